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
from wearwatch.monitors.bearing.reader import Reader, Signals, WaveformReader
from wearwatch.monitors.bearing.windows import push
from wearwatch.monitors.state import StateTable

RECENT = 9  # frames, of which all but one must show a rise
SUDDEN = 3  # frames that are enough for a rise beyond `_SUDDEN_MARGIN`: some bearings fail within a minute
REGIME_FRAMES = 20  # that a further regime, or an axis that comes late, is learnt from
_SUDDEN_MARGIN = 0.5
_WARM_FRAMES = 10  # until then a baseline is too rough to measure a rise from

# A baseline moves by rate / frames seen, times the residual cut to the bound.
_LEARNING_RATE, _LEARNING_BOUND = np.float32(3), np.float32(0.5)
_UP_RATE, _DOWN_RATE, _BOUND = np.float32(2), np.float32(4), np.float32(0.1)
_BAND_LEAD = 3  # how many times as far as the level a band may rise while the speed varies
_USUAL_DIP = 0.04  # the mean residual below the baseline that PRONOSTIA shows; a noisier signal gets an allowance

_STOPPED = math.log(0.2)  # of the baseline's level
_IDLING = math.log(0.5)  # a frame this quiet is scored, but not learnt from
_NOT_SETTLED = math.log(2)  # a lasting rise this large while learning starts the learning again
_STARTED = math.log(5)  # a smooth jump this large from a very quiet baseline is a machine starting
_SURELY_STARTED = math.log(20)  # so is this from any baseline, for a sensor whose scale is not the model's
_MOST_RESTARTS = 3  # so that a machine with a wide duty cycle finishes learning


class Deviation(NamedTuple):
    stopped: NDArray[np.bool_]
    """(frames,)"""
    turning: NDArray[np.bool_]
    """(frames,) Whether the frame has a speed, which says that the shaft turns."""
    remaining: NDArray[np.float32]
    """(frames,) Frames still to learn from."""
    scored: NDArray[np.bool_]
    """(frames,) The machine runs, and its baseline is learnt."""
    heard: NDArray[np.bool_]
    """(frames, axes)"""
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

    def __init__(self, reader: Reader, features: int, frames: int, quiet_level: float, has_regimes: bool) -> None:
        self._shape, self._frames, self._has_regimes = (len(reader.axes), features), frames, has_regimes
        self._has_bands = isinstance(reader, WaveformReader)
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
        """Take one frame of each row. What only some frames need is skipped when none does."""
        stopped, turning, cells = signals.silent, np.zeros(len(rows), np.bool_), rows
        baselines, counts = (state[name].reshape(-1, *self._shape) for name in ("baseline", "learnt"))
        if regime := self._has_regimes and regimes.place(state, rows, signals.point, signals.silent):
            stopped, turning, cells = stopped | regime.halted, regime.turning, rows * regimes.SLOTS + regime.slots
            counts[cells[regime.new]] = 0
        baseline, learnt, seen = baselines.take(cells, 0), counts.take(cells, 0), state["seen"][rows]
        remaining = np.maximum(np.maximum(self._frames - seen, REGIME_FRAMES - learnt.max((1, 2))), 0)
        learning, first_learning = remaining > 0, seen < self._frames

        residual = signals.logs - baseline
        jump = np.fmax.reduce(residual[:, :, 0], 1, where=learnt[:, :, 0] >= SUDDEN, initial=np.nan)
        stopped = stopped | (jump < _STOPPED)
        since_stop = state["since_stop"][rows] = np.where(stopped, 0, state["since_stop"][rows] + 1)
        loud = jump > _NOT_SETTLED
        if any_loud := np.count_nonzero(loud):
            standstill = jump > np.where(baseline[:, :, 0].max(1) < self._quiet, _STARTED, _SURELY_STARTED)
            starting = standstill & signals.smooth & np.isinf(since_stop) & ~(damaged | turning)
            loud &= (first_learning | starting) & ~stopped & (state["restarts"][rows] < _MOST_RESTARTS)
        streak = state["loud"][rows] = (state["loud"][rows] + 1) * loud if any_loud else 0
        used = ~(stopped | loud)

        present = used[:, None, None] > np.isnan(residual)
        residual[~present] = 0
        taught = present > (damaged | (jump < _IDLING))[:, None, None]
        step = np.minimum(np.maximum(residual, -_BOUND), _BOUND)
        step = np.minimum(step * _UP_RATE, step * _DOWN_RATE)  # down is the faster
        counted, young = used, learning[:, None, None] | (learnt < REGIME_FRAMES)
        if np.count_nonzero(young):
            # A regime first met after damage began must not learn the damage as normal.
            target = residual - state["rise"][rows] * ~first_learning[:, None, None]
            bounded = np.where(learnt > 0, np.minimum(target, _LEARNING_BOUND), target)
            step, taught = np.where(young, _LEARNING_RATE * bounded, step), taught | (present & young)
            residual[learnt < _WARM_FRAMES] = 0
            counted = used & (first_learning | ~learning)
        baselines[cells] = baseline + taught * step / (learnt + _LEARNING_RATE)
        counts[cells], state["seen"][rows] = learnt + taught, seen + used

        noise = _noise(state, rows, residual, taught * (counted / (seen / _LEARNING_RATE + 1))[:, None, None])
        if regime:
            _excuse(residual, regime.allowance, regime.unsteady & ~damaged & self._has_bands)
        rise, current = _lasting(push(state["recent"], rows, residual, counted), since_stop > RECENT)
        swing = state["swing"].take(rows, 0)
        if np.count_nonzero(first_learning):  # what the bearing did while it was being learnt is never an alarm
            swing = state["swing"][rows] = np.maximum(swing, rise * first_learning[:, None, None])
        rise = state["rise"][rows] = np.maximum(rise - np.maximum(swing, noise), 0)

        if any_loud:
            _restart(state, rows[streak >= SUDDEN])
        scored = ~(stopped | learning)
        return Deviation(stopped, turning, remaining, scored, present[:, :, 0], rise, residual, current, baseline)


def _noise(
    state: StateTable, rows: NDArray[np.intp], residual: NDArray[np.float32], rate: NDArray[np.float32]
) -> NDArray[np.float32]:
    """The rise that scatter alone could explain. It is judged from dips below the baseline, which damage leaves be."""
    dip: NDArray[np.float32] = state["dip"].take(rows, 0)
    dip += rate * (np.minimum(np.maximum(-residual, 0), -_IDLING / 2) - dip)
    state["dip"][rows] = dip
    return 2 * (dip - _USUAL_DIP)


def _excuse(residual: NDArray[np.float32], allowance: NDArray[np.float32], shifting: NDArray[np.bool_]) -> None:
    """Take off the rise that the speed and load could explain.

    A change of speed also carries tones from band to band. That leaves the level be, so where tones may be `shifting`,
    a band's rise counts only as far as the level bears it out.
    """
    residual -= np.minimum(np.maximum(residual, 0), allowance[:, None, None])
    borne_out = _BAND_LEAD * np.maximum(residual[:, :, :1], 0)
    np.minimum(residual, borne_out, out=residual, where=shifting[:, None, None])


def _lasting(
    recent: NDArray[np.float32], settled: NDArray[np.bool_]
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The rise that recent frames agree on, and the median of the last three. Sorts `recent`."""
    first, second, third = recent.transpose(3, 0, 1, 2)[-SUDDEN:].copy()
    low, high = np.minimum(first, second), np.maximum(first, second)
    sudden = (np.minimum(low, third) - _SUDDEN_MARGIN) * settled[:, None, None]  # a start is loud for a moment
    recent.sort()
    return np.maximum(recent[..., 1], sudden), np.maximum(low, np.minimum(high, third))


def _restart(state: StateTable, rows: NDArray[np.intp]) -> None:
    for name in ("learnt", "recent", "dip", "swing", "rise", "seen", "loud"):
        state[name][rows] = 0
    state["restarts"][rows] += 1
