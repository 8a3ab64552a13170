"""Each bearing's own normal, and how far each feature has risen above it for good.

Everything is in logarithms, so a rise is a ratio and the sensor's scale drops out. A baseline is learnt quickly at
first. It then follows the bearing ever more slowly as it ages, which absorbs run-in and warm-up but not wear, and
it stays put once damage has begun. A rise counts only if nearly all recent frames show it, so impulses do not.

The rates and the window were tuned on all 13 PRONOSTIA bearings, against their onset windows.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wearwatch.monitors.bearing import regimes
from wearwatch.monitors.bearing.reader import Signals
from wearwatch.monitors.state import StateTable

RECENT = 9  # frames, of which all but one must show a rise
SUDDEN = 3  # frames that are enough for a rise beyond `_SUDDEN_MARGIN`: some bearings fail within a minute
REGIME_FRAMES = 20  # that a further regime, or an axis that comes late, is learnt from
_SUDDEN_MARGIN = 0.5
_WARM_FRAMES = 10  # until then a baseline is too rough to measure a rise from

# A baseline moves by rate / frames seen, times the residual cut to the bound.
_LEARNING_RATE, _LEARNING_BOUND = np.float32(3), np.float32(0.5)
_UP_RATE, _DOWN_RATE, _BOUND = np.float32(2), np.float32(4), np.float32(0.1)
_USUAL_DIP = 0.04  # the mean residual below the baseline that PRONOSTIA shows; a noisier signal gets an allowance

_STOPPED = math.log(0.2)  # of the baseline's level
_IDLING = math.log(0.5)  # a frame this quiet is scored, but not learnt from
_NOT_SETTLED = math.log(2)  # a lasting rise this large while learning starts the learning again
_STARTED = math.log(5)  # a smooth jump this large from a very quiet baseline is a machine starting
_MOST_RESTARTS = 3  # so that a machine with a wide duty cycle finishes learning


class Deviation(NamedTuple):
    stopped: NDArray[np.bool_]
    """(frames,)"""
    remaining: NDArray[np.float32]
    """(frames,) Frames still to learn from; 0 once the frame can be scored."""
    rise: NDArray[np.float32]
    """(frames, axes, features) The lasting rise above the baseline, never negative."""
    latest: NDArray[np.float32]
    """(frames, axes, features) This frame's own residual."""
    current: NDArray[np.float32]
    """(frames, axes, features) The median residual of the last three frames."""
    baseline: NDArray[np.float32]
    """(frames, axes, features)"""


class Baselines:
    """Works on `Signals.logs`, whose first feature is the level. `features` counts it."""

    def __init__(self, axes: int, features: int, frames: int, quiet_level: float, has_regimes: bool) -> None:
        self._shape, self._frames, self._has_regimes = (axes, features), frames, has_regimes
        self._quiet = math.log(quiet_level) if quiet_level else -math.inf

    def initial_state(self) -> dict[str, Any]:
        slots = regimes.SLOTS if self._has_regimes else 1
        return (regimes.initial_state() if self._has_regimes else {}) | {
            "baseline": np.zeros((slots, *self._shape), np.float32),
            "learnt": np.zeros((slots, *self._shape), np.float32),
            "recent": np.zeros((*self._shape, RECENT), np.float32),
            "dip": np.zeros(self._shape, np.float32),
            "swing": np.zeros(self._shape, np.float32),
            "rise": np.zeros(self._shape, np.float32),
            "seen": np.float32(0),
            "since_stop": np.float32(np.inf),
            "loud": np.int8(0),
            "restarts": np.int8(0),
        }

    def step(
        self, state: StateTable, rows: NDArray[np.intp], signals: Signals, damaged: NDArray[np.bool_]
    ) -> Deviation:
        """Take one frame of each row."""
        slots: NDArray[np.intp] | int = 0
        stopped, unexplained = signals.silent, signals.smooth & ~damaged
        if self._has_regimes:
            slots, new, allowance, halted, turning = regimes.place(state, rows, signals.point, signals.silent)
            state["learnt"][rows[new], slots[new]] = 0
            stopped, unexplained = stopped | halted, unexplained & ~turning
        baseline, learnt, seen = state["baseline"][rows, slots], state["learnt"][rows, slots], state["seen"][rows]
        regime_frames = learnt.max((1, 2))
        remaining = np.maximum(np.maximum(self._frames - seen, REGIME_FRAMES - regime_frames), 0)
        learning, first_learning = remaining > 0, seen < self._frames

        residual = signals.logs - baseline
        jump = np.fmax.reduce(np.where(learnt[:, :, 0] >= SUDDEN, residual[:, :, 0], np.nan), 1)
        stopped = stopped | (jump < _STOPPED)
        since_stop = state["since_stop"][rows] = np.where(stopped, 0, state["since_stop"][rows] + 1)
        loud = (jump > _NOT_SETTLED) & ~stopped
        if loud.any():
            standstill = (jump > _STARTED) & (baseline[:, :, 0].max(1) < self._quiet) & np.isinf(since_stop)
            loud &= (first_learning | (standstill & unexplained)) & (state["restarts"][rows] < _MOST_RESTARTS)
        streak = state["loud"][rows] = (state["loud"][rows] + 1) * loud
        used = ~(stopped | loud)

        present = ~np.isnan(residual) & used[:, None, None]
        residual = np.where(present, residual, 0)
        young = learning[:, None, None] | (learnt < REGIME_FRAMES)
        taught = present & (young | ~(damaged | (jump < _IDLING))[:, None, None])
        step = residual.clip(-_BOUND, _BOUND) * np.where(residual > 0, _UP_RATE, _DOWN_RATE)
        if young.any():
            # A regime first met after damage began must not learn the damage as normal.
            target = residual - state["rise"][rows] * ~first_learning[:, None, None]
            bounded = np.where(learnt > 0, np.minimum(target, _LEARNING_BOUND), target)
            step = np.where(young, _LEARNING_RATE * bounded, step)
            residual = np.where(learnt >= _WARM_FRAMES, residual, 0)
        state["baseline"][rows, slots] = baseline + taught * step / (learnt + _LEARNING_RATE)
        state["learnt"][rows, slots] = learnt + taught
        state["seen"][rows] = seen + used

        counted = used & (first_learning | ~learning)
        dip = state["dip"][rows]
        dip_rate = taught * (counted * _LEARNING_RATE / (seen + _LEARNING_RATE))[:, None, None]
        dip = state["dip"][rows] = dip + dip_rate * ((-residual).clip(0, -_IDLING / 2) - dip)
        if self._has_regimes:
            residual -= residual.clip(0, allowance[:, None, None])
        rise, current = self._lasting(state, rows, residual, counted, since_stop > RECENT)
        swing = state["swing"][rows]
        if first_learning.any():  # what the bearing did while it was being learnt is never an alarm
            swing = state["swing"][rows] = np.maximum(swing, rise * first_learning[:, None, None])
        rise = state["rise"][rows] = np.maximum(rise - np.maximum(swing, 2 * (dip - _USUAL_DIP)), 0)

        if (restart := streak >= SUDDEN).any():
            self._restart(state, rows[restart])
        return Deviation(stopped, remaining, rise, residual, current, baseline)

    @staticmethod
    def _lasting(
        state: StateTable,
        rows: NDArray[np.intp],
        residual: NDArray[np.float32],
        counted: NDArray[np.bool_],
        settled: NDArray[np.bool_],
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The rise that recent frames agree on, and the median of the last three."""
        recent = push(state["recent"], rows, residual, counted)
        first, second, third = recent[..., -3], recent[..., -2], recent[..., -1]
        low, high = np.minimum(first, second), np.maximum(first, second)
        sudden = (np.minimum(low, third) - _SUDDEN_MARGIN) * settled[:, None, None]  # a start is loud for a moment
        return np.maximum(np.sort(recent)[..., 1], sudden), np.maximum(low, np.minimum(high, third))

    def _restart(self, state: StateTable, rows: NDArray[np.intp]) -> None:
        for name in ("learnt", "recent", "dip", "swing", "rise", "seen", "loud"):
            state[name][rows] = 0
        state["restarts"][rows] += 1


def push(
    windows: NDArray[np.float32], rows: NDArray[np.intp], newest: NDArray[np.float32], wanted: NDArray[np.bool_]
) -> NDArray[np.float32]:
    """Slide the wanted rows' windows, whose last axis is time, on by one step. Returns the windows of all `rows`."""
    old = windows[rows]
    new = np.concatenate((old[..., 1:], newest[..., None]), -1, dtype=np.float32)
    if not wanted.all():
        new[~wanted] = old[~wanted]
    windows[rows] = new
    return new
