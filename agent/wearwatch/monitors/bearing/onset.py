"""The anomaly score, and what it says about when damage began and how bad it is."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wearwatch.bundle import Bundle
from wearwatch.monitors.bearing.baseline import Deviation
from wearwatch.monitors.bearing.config import BearingConfig
from wearwatch.monitors.bearing.spec import ONSET_GRAPH, ONSET_STEPS, BearingSpec
from wearwatch.monitors.bearing.windows import push
from wearwatch.monitors.protocol import Batch, Condition
from wearwatch.monitors.state import StateTable

_DRIVERS = 3  # features that an alarm names
_EASED = 0.5  # critical returns to warning at this share of the critical rise, in logarithms
_MOST_EVIDENCE = 5  # so that a passing rise is forgotten within about as many quiet frames


class Scores(NamedTuple):
    score: NDArray[np.float32]
    """(frames,) 1 at the model's threshold."""
    ratio: NDArray[np.float32]
    """(frames,) The level over its baseline, on the worst axis."""
    damaged: NDArray[np.bool_]
    """(frames,) Damage does not heal, so this stays true until the asset is reset."""


class OnsetDetector:
    def __init__(self, config: BearingConfig, spec: BearingSpec, bundle: Bundle, axes: tuple[str, ...]) -> None:
        self._session = bundle.session(ONSET_GRAPH)
        self._config = config
        self._to_score = np.full(len(spec.watched), 1 / (len(spec.watched) * spec.threshold), np.float32)
        self._shape = (len(axes), len(spec.watched))
        self._watched = slice(1, 1 + len(spec.watched))
        self._names = [f"{axis}_{name}" if axis else name for axis in axes for name in spec.watched]
        self._drivers = min(_DRIVERS, len(self._names))

    def initial_state(self) -> dict[str, Any]:
        return {
            "rises": np.zeros((*self._shape, ONSET_STEPS), np.float32),
            "evidence": np.float32(0),
            "began_ts": np.float64(0),
            "damaged": np.False_,
            "critical": np.False_,
            "drivers": np.zeros(self._drivers, np.int16),
            "driver_rises": np.zeros(self._drivers, np.float32),
        }

    def step(self, state: StateTable, wave: Batch, deviation: Deviation) -> Scores:
        rows, scored, limit = wave.rows, deviation.scored, self._config.threshold
        rises = push(state["rises"], rows, deviation.rise[:, :, self._watched], scored)
        windows = rises.reshape(-1, self._shape[1], ONSET_STEPS).transpose(0, 2, 1)
        errors = self._session.run(None, {"rises": windows})[0].reshape(len(rows), *self._shape)
        score = (errors @ self._to_score).max(1)
        level = deviation.current[:, :, 0].max(1)

        # The score lags the change by several frames. A cumulative sum of each frame's own rise dates its start.
        was_damaged, evidence = state["damaged"][rows], state["evidence"][rows]
        own = (np.maximum(deviation.latest[:, :, self._watched], 0) @ self._to_score).max(1)
        fresh = (scored > was_damaged) & (evidence == 0)
        state["began_ts"][rows[fresh]] = wave.ts[fresh]
        evidence += scored * np.minimum(own / limit - 1, 0.5)
        state["evidence"][rows] = np.minimum(np.maximum(evidence, 0), _MOST_EVIDENCE)

        damaged = was_damaged | (scored & (score > limit))
        if np.count_nonzero(damaged):
            was_critical = state["critical"][rows]
            needed = math.log(self._config.critical_ratio) * np.where(was_critical, _EASED, 1)
            critical = np.where(scored, damaged & (level >= needed), was_critical)
            state["damaged"][rows], state["critical"][rows] = damaged, critical
            if np.count_nonzero(worse := (damaged > was_damaged) | (critical > was_critical)):
                moved = deviation.current[worse][:, :, self._watched].reshape(worse.sum(), -1)
                drivers = np.argsort(-moved, stable=True)[:, : self._drivers]
                state["drivers"][rows[worse]] = drivers
                state["driver_rises"][rows[worse]] = np.take_along_axis(moved, drivers, 1)
        return Scores(score, np.exp(np.minimum(level, 50)), damaged)

    def drivers(self, state: StateTable, row: int) -> dict[str, float]:
        """The features that had risen most when the alarm last grew worse, each with its ratio to the baseline."""
        pairs = zip(state["drivers"][row].tolist(), state["driver_rises"][row].tolist(), strict=True)
        return {self._names[index]: math.exp(rise) for index, rise in pairs if rise > 0}

    def condition(self, state: StateTable, row: int, score: float, drivers: dict[str, float], began: str) -> Condition:
        moved = ", ".join(f"{name} {ratio:.1f}×" for name, ratio in drivers.items())
        found = f"vibration has been rising since {began}" + (f" (against its baseline: {moved})" if moved else "")
        since = state["began_ts"].item(row)
        if state["critical"][row]:
            advice = f"it has passed {self._config.critical_ratio:g}× its normal level. Replace the bearing soon"
            return Condition("onset", "critical", since, score, self._config.threshold, f"{found}; {advice}.")
        advice = "Check the bearing and its lubrication, and plan a replacement"
        return Condition("onset", "warning", since, score, self._config.threshold, f"{found}. {advice}.")
