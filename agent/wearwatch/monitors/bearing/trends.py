"""The life networks' inputs: how fast the damage is growing, how far it has come, and whether its onset is fresh.

Growth and height are those of the calmest axis. A failing bearing shakes in every direction, while a loose sensor or a
rattle shows on one. Training runs this too.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wearwatch.monitors.bearing.baseline import Deviation
from wearwatch.monitors.bearing.spec import LIFE_INPUTS, LIFE_STEPS
from wearwatch.monitors.bearing.windows import push
from wearwatch.monitors.protocol import Batch
from wearwatch.monitors.state import StateTable

HEIGHT = 1
"""The inputs are growth, height and freshness, in that order."""

# Tuned on all 13 PRONOSTIA bearings.
_NOISE = np.array([0.1, 0.5])  # a growth, and a height, well below these mean little
_FRESH = 3  # an onset fades over this many times `trend_s`
_CADENCE_STEP = 0.1  # how far one interval moves the logarithm of the cadence, so that a pause hardly does
_NONE = np.empty((0, LIFE_STEPS, LIFE_INPUTS), np.float32)


class Trends:
    def __init__(self, axes: int, tracked: Sequence[str], chosen: Sequence[str], trend_s: float) -> None:
        """Follows the `chosen` among the `tracked` features, which come after the level in a `Deviation`."""
        self._axes, self._trend_s = axes, trend_s
        self._chosen = np.array([1 + tracked.index(name) for name in chosen])

    def initial_state(self) -> dict[str, Any]:
        return {
            "averages": np.zeros((self._axes, len(self._chosen)), np.float32),
            "trends": np.zeros((LIFE_INPUTS, LIFE_STEPS), np.float32),
            "damaged_s": np.float64(0),
            "age_s": np.float64(0),
            "last_s": np.float64(np.nan),
            "log_cadence": np.float32(np.nan),
        }

    def step(self, state: StateTable, wave: Batch, deviation: Deviation, due: NDArray[np.intp]) -> NDArray[np.float32]:
        """Follow every frame, and return (due, LIFE_STEPS, LIFE_INPUTS) for the scored frames after onset."""
        rows = wave.rows
        elapsed_s = np.fmax(wave.clock_s - state["last_s"][rows], 0)
        state["last_s"][rows] = wave.clock_s
        cadence = state["log_cadence"][rows]
        interval = np.log(elapsed_s, out=cadence.astype(np.float64), where=elapsed_s > 0)
        state["log_cadence"][rows] = np.fmin(np.fmax(interval, cadence - _CADENCE_STEP), cadence + _CADENCE_STEP)
        running_s = elapsed_s * deviation.scored
        state["age_s"][rows] += running_s

        height = deviation.current.take(self._chosen, 2)
        growth = (height - state["averages"].take(rows, 0)) * np.exp(running_s / -self._trend_s)[:, None, None]
        state["averages"][rows] = height - growth
        if not len(due):
            return _NONE

        rows = rows[due]
        first = state["damaged_s"][rows] == 0
        damaged_s = state["damaged_s"][rows] = state["damaged_s"][rows] + running_s[due]
        # A feature that falls must not hide another's rise.
        by_axis = np.maximum([growth[due], height[due]], 0).sum(3) / len(self._chosen)
        calmest = np.fmin.reduce(by_axis, 2, where=deviation.heard[due], initial=np.nan)
        inputs = np.empty((len(due), LIFE_INPUTS), np.float32)
        inputs[:, :2] = np.log1p(np.fmax(calmest.T, 0) / _NOISE)
        inputs[:, 2] = 2 * np.exp(damaged_s / (-_FRESH * self._trend_s))  # spans about as much as the others
        state["trends"][rows[first]] = inputs[first, :, None]  # an empty window would read as no growth
        return push(state["trends"], rows, inputs).transpose(0, 2, 1)
