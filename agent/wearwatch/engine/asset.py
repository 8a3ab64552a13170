"""What the engine knows of one asset, beside its row in the monitor's state."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from wearwatch.engine.timeline import Timeline
from wearwatch.monitors.protocol import Condition

LifeOutcome = Literal["failed", "replaced", "unknown"]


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
    origin: float = 0.0
    """The count at which this life began, where the counter ran on through a reset. Monitors count from there."""
    refused_at: float = -math.inf
    """Its count of frames when refusals last raised `sensor`."""
    probation: int = 0
    """Frames to come before that alarm may clear."""
    pending: Sequence[Condition] = ()
    """Conditions that will hold if it sends nothing more."""

    def forget_cycles(self) -> None:
        """The monitor now counts by another field."""
        self.timeline.cycle, self.timeline.step_cycles, self.origin = math.nan, 0.0, 0.0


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
