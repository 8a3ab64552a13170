"""Frames into the networks' steps: checked against the training data, scaled, and brought to the model's cadence.

A frame that fails a check changes nothing but the time, so the next good one counts as coming after a gap.
"""

from math import isnan, nan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wearwatch.errors import quote
from wearwatch.features.channels import Mixer
from wearwatch.features.regimes import RegimeScaler, Scores
from wearwatch.monitors.protocol import Batch
from wearwatch.monitors.rul.spec import InputSpec
from wearwatch.monitors.state import StateTable

_DUE = 0.75  # of a step: a frame this late starts the next one, which leaves room for jitter
_SLOW_GAPS = 3  # one long gap is an outage; this many in a row are a cadence
_NAMED = 8  # fields listed in a reason


class Steps(NamedTuple):
    """What the networks are told at each step. The leading axes are `(steps,)` or `(steps, assets)`."""

    z: NDArray[np.float64]
    """(..., used sensors) NaN where missing."""
    regime: NDArray[np.intp]
    gap: NDArray[np.float64]
    """Time since the step before, in steps."""
    age: NDArray[np.float64]
    """In steps; NaN where unknown."""

    def take(self, index: Any) -> "Steps":
        return Steps(self.z[index], self.regime[index], self.gap[index], self.age[index])


class Taken(NamedTuple):
    steps: Steps
    frames: NDArray[np.intp]
    """(steps,) The frame that made each step. Any other good frame is averaged into its asset's next step."""
    reasons: dict[int, str]
    """For each frame that can have no estimate, why."""


class Intake:
    def __init__(self, spec: InputSpec) -> None:
        self._spec = spec
        self._scaler = RegimeScaler(spec.regimes)
        self._mixer = Mixer(spec.mixing)
        self._tolerance = np.array(spec.mixing.tolerance)
        self._used = np.array([spec.columns.index(name) for name in spec.used], np.intp)
        self._needed = np.array([spec.columns.index(name) for name in spec.needed], np.intp)
        self.start: dict[str, ArrayLike] = {
            # The last frame's time and age; time since the last step, and owed to the next; slow gaps; pooled frames.
            "pace": np.array([nan, nan, nan, 1, 0, 0]),
            "pool": np.zeros((2, len(spec.used)), np.float32),  # the sum and the count of the pooled z-scores
        }

    def take(self, state: StateTable, batch: Batch) -> Taken:
        pace = self._spec.pace
        scores = self._scaler.score(batch.values)
        z = scores.z[:, self._used]
        reasons = self._check(batch.values, scores, self._mixer.discord(z, scores.regime) / self._tolerance)
        times = (batch.cycle if pace.unit_s is None else batch.clock_s / pace.unit_s) / pace.step
        frame_steps, max_age, max_gap = 1 / pace.step, pace.max_age / pace.step, pace.max_gap
        rows = batch.rows.tolist()
        assets = dict(zip(rows, state["pace"][batch.rows].tolist(), strict=True))
        frames, gaps, ages = [], [], []
        for frame, (row, time) in enumerate(zip(rows, times.tolist(), strict=True)):
            before, age, gap, owed, slow, pooled = assets[row]
            if isnan(time) and pace.unit != "cycles":  # only cycles can be told by counting frames
                reasons.setdefault(frame, f"field {quote(pace.counter)} is missing; the model needs it to tell time")
                continue
            elapsed = time - before
            if not elapsed >= 0:  # this frame or the last has no time
                elapsed = frame_steps
            age = age + elapsed if isnan(time) else time
            gap += elapsed
            owed += elapsed
            if frame in reasons:
                pass
            elif owed < _DUE:
                state["pool"][row] += _sum_and_count(z[frame])
                pooled = 1
            else:
                if pooled:
                    z[frame] = _drain(state["pool"][row], z[frame])
                frames.append(frame)
                gaps.append(1.0 if isnan(gap) else gap)
                ages.append(age if 0 <= age < max_age else nan)
                slow = slow + 1 if gap > max_gap else 0
                if slow >= _SLOW_GAPS:
                    reasons[frame] = self._too_slow(gap)
                gap, owed, pooled = 0, min(owed - 1, 0), 0
            assets[row] = time, age, gap, owed, slow, pooled
        state["pace"][list(assets)] = list(assets.values())
        index = np.array(frames, np.intp)
        steps = Steps(z[index], scores.regime[index], np.array(gaps), np.array(ages))
        return Taken(steps, index, reasons)

    def _check(self, values: NDArray[np.float32], scores: Scores, discord: NDArray[np.float64]) -> dict[int, str]:
        bad = scores.outside.any(axis=1) | (discord > 1).any(axis=1)
        missing = np.isnan(values)
        if missing.any():
            bad |= missing[:, self._needed].any(axis=1) | (missing[:, self._used].sum(axis=1) > self._spec.max_missing)
        return {
            frame: self._reason(values[frame], scores.outside[frame], int(scores.regime[frame]), discord[frame])
            for frame in np.flatnonzero(bad).tolist()
        }

    def _reason(
        self, values: NDArray[np.float32], outside: NDArray[np.bool_], regime: int, discord: NDArray[np.float64]
    ) -> str:
        spec = self._spec
        if len(lacking := self._needed[np.isnan(values[self._needed])]):
            return f"missing {self._names(lacking)}: the sensors cannot be read without the operating settings"
        if len(lacking := self._used[np.isnan(values[self._used])]) > spec.max_missing:
            spare = f"the model can do without {spec.max_missing} of its {len(spec.used)} sensors"
            return f"missing {self._names(lacking)}: {spare}"
        if not outside.any():
            odd = self._used[(discord * self._tolerance).argmax()]
            return f"field {quote(spec.columns[odd])} is {values[odd]:.6g}, at odds with the other sensors; check it"
        first, *others = outside.nonzero()[0].tolist()
        low, high = self._scaler.accepted(regime, first)
        reading = f"field {quote(spec.columns[first])} is {values[first]:.6g}"
        if first < len(spec.settings):
            return f"unknown operating regime: {reading}, and the nearest one in training has {low:.6g} to {high:.6g}"
        also = f" (also outside: {self._names(others)})" if others else ""
        return f"{reading}, outside the model's range of {low:.6g} to {high:.6g}{also}; check its unit and its sensor"

    def _names(self, columns: NDArray[np.intp] | list[int]) -> str:
        names = ", ".join(quote(self._spec.columns[column]) for column in columns[:_NAMED])
        return names if len(columns) <= _NAMED else f"{names} and {len(columns) - _NAMED} more"

    def _too_slow(self, gap: float) -> str:
        pace = self._spec.pace
        return (
            f"usable frames come {gap * pace.step:.4g} {pace.unit} apart, but the model was trained on one every "
            f"{pace.step:.4g} and needs one every {pace.max_gap * pace.step:.4g}; publish more often, or retrain"
        )


def _sum_and_count(z: NDArray[np.float64]) -> NDArray[np.float64]:
    present = z == z
    return np.array([np.where(present, z, 0), present])


def _drain(pool: NDArray[np.float32], z: NDArray[np.float64]) -> NDArray[np.float64]:
    """Empty the pool, and return the mean of what it held and `z`."""
    total, count = pool + _sum_and_count(z)
    pool[:] = 0
    return np.asarray(total / np.where(count, count, nan))
