"""What the engine knows of one asset, beside its row in the monitor's state."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from wearwatch.engine.timeline import Timeline

LifeOutcome = Literal["failed", "replaced", "unknown"]


class Held(NamedTuple):
    """A frame out of order, waiting to see whether the next ones bear it out."""

    ts: float
    cycle: float
    arrived: float
    values: bytes


@dataclass(slots=True, eq=False)
class Asset:
    name: str
    row: int
    life: int
    """Identifies its present life among all that the agent has seen."""
    topic: str
    timeline: Timeline = field(default_factory=Timeline)
    estimate: dict[str, Any] | None = None
    """The latest, whether or not `publish_every` let it out."""
    published_s: float = -math.inf
    out_of_range: int = 0
    """Estimates in a row with that status, and when the first was."""
    out_of_range_since: float = 0.0
    unexplained_life: int | None = None
    """The life before this one, if a restarted counter ended it and nobody has yet said why."""


def withheld(estimate: dict[str, Any], status: str, reason: str) -> dict[str, Any]:
    """An estimate with its predictions taken out, for when they no longer hold."""
    result: dict[str, Any] = estimate | {"status": status, "reason": reason}
    if "rul" in result:
        result["rul"] = None
    if "drivers" in result:
        result["drivers"] = []
    if "channels" in result:
        result["channels"] = {name: channel | {"forecast": []} for name, channel in result["channels"].items()}
    return result
