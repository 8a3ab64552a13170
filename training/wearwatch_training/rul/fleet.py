"""Run-to-failure histories, as training and evaluation take them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wearwatch.errors import WearwatchError

MIN_FAILURES = 10  # one for each of the paper's ten folds; `train` has five folds, and asks for five


@dataclass(frozen=True, eq=False)
class Life:
    name: str
    """Unique in its fleet."""
    source: Path
    time: NDArray[np.float64]
    """(rows,) Strictly rising, in the fleet's time unit. Dates count from the life's first row."""
    values: NDArray[np.float32]
    """(rows, settings + sensors) NaN for missing."""
    remaining: float | None
    """Life left after the last row: 0 if the unit failed there, None if nobody knows (running, or replaced)."""
    start_ts: float | None = None
    """Unix time of the first row, where the time is dates."""

    @property
    def failed(self) -> bool:
        return self.remaining == 0

    @property
    def censored(self) -> bool:
        return self.remaining is None


@dataclass(frozen=True)
class Columns:
    """What a model reads."""

    settings: tuple[str, ...]
    sensors: tuple[str, ...]
    counter: str | None
    """The field that holds a unit's age ("cycle" where row order is time), or None where the time is dates."""
    time_unit: str
    """One of "cycles", "ms", "s", "min", "hours" and "days"."""

    @property
    def fields(self) -> tuple[str, ...]:
        return (*self.settings, *self.sensors)


@dataclass(frozen=True)
class Fleet(Columns):
    lives: list[Life]
    notes: list[str]
    """What was assumed and which columns were left out, for a report. Already shown on stderr."""


def require_failures(fleet: Fleet, minimum: int = MIN_FAILURES) -> None:
    """Refuse a fleet in which too few units have a known time of failure."""
    known = sum(not life.censored for life in fleet.lives)
    if known >= minimum:
        return
    if len(fleet.lives) == 1:
        advice = "If the table holds several units, name their column with --unit"
    elif known < len(fleet.lives):
        advice = "Units that are running or were replaced do not count; if that is wrong, see --outcome and --failed"
    else:
        advice = "Add more run-to-failure histories"
    raise WearwatchError(f"too few failed units: {known} of {len(fleet.lives)}, and {minimum} are needed. {advice}")
