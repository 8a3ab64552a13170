"""A model's estimates beside the truth, and the figures that sum them up. Nothing here needs torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wearwatch.monitors.rul.spec import InputSpec
from wearwatch_training.rul.fleet import Life
from wearwatch_training.rul.record import Weighing

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Track:
    """One unit's life. Each array is `(frames,)`, in the model's unit of time."""

    name: str
    source: str
    """The name of its file."""
    time: Array
    truth: Array
    """The remaining life, not cut off at the cap. All NaN for a censored unit, and 0 at the end for a failed one."""
    value: Array
    """NaN where the model gave no estimate, as are `low` and `high`."""
    low: Array
    high: Array
    baseline: Array
    """What age alone would say: the mean capped life left to the training units that lasted this long."""
    warning_at: float | None
    """The time at which the alarm was first raised, at either severity."""
    critical_at: float | None

    @property
    def failed(self) -> bool:
        return bool(self.truth[-1] == 0)

    @property
    def censored(self) -> bool:
        return bool(np.isnan(self.truth[-1]))


@dataclass(frozen=True)
class Evaluation:
    model: str
    protocol: str
    """A sentence on where the estimates come from."""
    unit: str
    cap: float
    warning: float
    """The alarm levels."""
    critical: float
    tracks: list[Track]
    front: list[Weighing]
    """By rising RMSE; the first is in use."""
    credit: str


class Score(NamedTuple):
    estimates: int
    withheld: int
    """Frames with a known truth and no estimate. They are in no other figure."""
    rmse: float
    """Against the truth cut off at the cap, as is every figure but the next."""
    uncapped_rmse: float
    mae: float
    nasa: float
    """The PHM08 challenge's score, a sum that punishes late estimates the more. It means something only in cycles."""
    coverage: float
    width: float
    baseline_rmse: float


def score(tracks: Sequence[Track], cap: float, last: bool = False) -> Score | None:
    """Figures over every frame, or each unit's `last`. None if no frame has both a truth and an estimate."""
    frames = slice(-1 if last else 0, None)
    rows = [np.array([t.truth, t.value, t.low, t.high, t.baseline])[:, frames] for t in tracks]
    table = np.concatenate([np.empty((5, 0)), *rows], axis=1)
    table = table[:, ~np.isnan(table[0])]
    given = ~np.isnan(table[1])
    if not given.any():
        return None
    truth, value, low, high, baseline = np.minimum(table[:, given], cap)
    error = value - truth
    slack = 1e-9 * cap  # a truth in hours is rounded differently from the bound that it equals
    return Score(
        estimates=int(given.sum()),
        withheld=int((~given).sum()),
        rmse=_rms(error),
        uncapped_rmse=_rms(table[1, given] - table[0, given]),
        mae=float(np.abs(error).mean()),
        nasa=float(np.expm1(np.minimum(np.maximum(error / 10, -error / 13), 100)).sum()),
        coverage=float(((low - slack <= truth) & (truth <= high + slack)).mean()),
        width=float((high - low).mean()),
        baseline_rmse=_rms(baseline - truth),
    )


def track(
    life: Life, time: Array, bounds: Array, alarms: dict[str, float], spec: InputSpec, lifetimes: Sequence[float]
) -> Track:
    """Set a life's `bounds: (frames, 3)` at `time` beside the truth. `alarms` is when each severity first held."""
    ages = time - birth(life, spec)
    # Sums over the lifetimes in order give every age's mean at once: those past age + cap count as a whole cap.
    ends = np.sort(lifetimes)
    totals = np.r_[0, ends.cumsum()]
    first, far = np.searchsorted(ends, [ages, ages + spec.cap])
    left = totals[far] - totals[first] - (far - first) * ages + (len(ends) - far) * spec.cap
    return Track(
        life.name,
        life.source.name,
        time,
        life.time[-1] - time + (np.nan if life.remaining is None else life.remaining),
        value=bounds[:, 0],
        low=bounds[:, 1],
        high=bounds[:, 2],
        baseline=left / np.maximum(len(ends) - first, 1),
        warning_at=min(alarms.values(), default=None),
        critical_at=alarms.get("critical"),
    )


def birth(life: Life, spec: InputSpec) -> float:
    """The time from which a unit's age is counted."""
    return 0.0 if spec.pace.max_age else float(life.time[0])


def _rms(errors: Array) -> float:
    return float(np.sqrt(np.square(errors).mean()))
