"""Remaining life after onset, for a bearing like those that the model was trained on."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wearwatch.bundle import Bundle
from wearwatch.monitors.bearing.reader import CONTEXT
from wearwatch.monitors.bearing.spec import LIFE_GRAPH, LifeSpec
from wearwatch.monitors.bearing.trends import Trends
from wearwatch.monitors.protocol import Batch, Condition
from wearwatch.monitors.state import StateTable
from wearwatch.times import span

# How far outside its training data a life model is still trusted.
_CADENCE_MARGIN = 1.5
_LEVEL_MARGIN = math.log(1.6)
_FEATURE_MARGIN = math.log(2.5)
_LENGTH_MARGIN = 4
_AGE_MARGIN = 3
_USUAL, _UNJUDGED = -1, -2  # in place of the index of a baseline that is outside them

_FINAL_RATIO = 2  # the model's own limit also needs this level over the baseline; any quick rise shortens the estimate
_RECOVERED = 3  # the `rul` alarm clears at this many times its limit


class Life(NamedTuple):
    rul: dict[str, Any] | None
    reason: str | None


class LifeEstimator:
    def __init__(
        self, spec: LifeSpec, axes: int, tracked: tuple[str, ...], bundle: Bundle, critical_s: float | None
    ) -> None:
        self.trends = Trends(axes, tracked, spec.features, spec.trend_s)
        self._session, self._spec = bundle.session(LIFE_GRAPH), spec
        self._critical_s, self._final_ratio = (critical_s, 0) if critical_s else (spec.critical_s, _FINAL_RATIO)
        self._names = ("overall level", *tracked)
        margins = np.array([_LEVEL_MARGIN] + [_FEATURE_MARGIN] * len(tracked))
        self._lowest, self._highest = np.array(spec.baselines).T + np.outer([-1, 1], margins)

    def initial_state(self) -> dict[str, Any]:
        own = {"odd": np.int16(_UNJUDGED), "life_s": np.float32(np.nan), "final_ts": np.float64(np.nan)}
        return self.trends.initial_state() | own

    def estimate(
        self,
        state: StateTable,
        wave: Batch,
        trends: NDArray[np.float32],
        baselines: NDArray[np.float32],
        ratios: NDArray[np.float32],
    ) -> list[Life]:
        """Estimate for frames after onset."""
        spec, rows = self._spec, wave.rows
        signals = wave.values[:, -len(CONTEXT) :][:, :2]  # sample rate and length, if these are waveforms
        bounds = spec.seconds(self._session.run(None, {"trends": trends})[0])
        odd = state["odd"][rows]
        if np.count_nonzero(new := odd == _UNJUDGED):  # once, at onset, or life would come and go with the regime
            usual = baselines.mean(1)
            outside = (usual < self._lowest) | (usual > self._highest)
            odd = state["odd"][rows] = np.where(new, np.where(outside.any(1), outside.argmax(1), _USUAL), odd)
        facts = (
            np.exp(state["log_cadence"][rows]).tolist(),
            state["age_s"][rows].tolist(),
            signals.tolist(),
            odd.tolist(),
        )
        reasons = [self._mismatch(baselines.shape[1], *frame) for frame in zip(*facts, strict=True)]

        life_s = state["life_s"][rows] = np.where([reason is None for reason in reasons], bounds[:, 0], np.nan)
        final_ts = state["final_ts"][rows]
        final = (life_s <= self._critical_s) & (ratios >= self._final_ratio)
        final_ts = np.where(np.isnan(final_ts) & final, wave.ts, final_ts)
        state["final_ts"][rows] = np.where(life_s > _RECOVERED * self._critical_s, np.nan, final_ts)
        return [
            Life(None, f"no life estimate: {reason}")
            if reason
            else Life({"value": value, "low": low, "high": high, "unit": "s", "at_least": False}, None)
            for reason, (value, low, high) in zip(reasons, bounds.round(1).tolist(), strict=True)
        ]

    def _mismatch(self, axes: int, cadence_s: float, age_s: float, signal: list[float], odd: int) -> str | None:
        spec = self._spec
        if trained := spec.signal:
            sample_rate, samples = signal
            if axes != trained.axes:
                return f"the model learnt life from {trained.axes} axes, not {axes}"
            if not math.isclose(sample_rate, trained.sample_rate, rel_tol=0.01):
                return f"the model learnt life at {trained.sample_rate:g} samples a second, not {sample_rate:g}"
            if not trained.samples / _LENGTH_MARGIN <= samples <= trained.samples * _LENGTH_MARGIN:
                return f"the model learnt life from waveforms of {trained.samples} samples, not {samples:g}"
        if not spec.cadence_s[0] / _CADENCE_MARGIN <= cadence_s <= spec.cadence_s[1] * _CADENCE_MARGIN:
            apart = " to ".join(dict.fromkeys(map(span, spec.cadence_s)))
            return f"the model learnt life from frames {apart} apart, and these come at another rate"
        if odd != _USUAL:
            return f"this bearing's healthy {self._names[odd]} is unlike that of the bearings the model learnt from"
        if age_s > _AGE_MARGIN * spec.longest_s:
            return f"this bearing has run far longer than the {span(spec.longest_s)} that the model has seen"
        return None

    def condition(self, state: StateTable, row: int) -> Condition | None:
        since, life_s = state["final_ts"].item(row), state["life_s"].item(row)
        if math.isnan(since):
            return None
        known = not math.isnan(life_s)
        left = f", with about {span(life_s)} left" if known else ""
        message = f"the bearing is in its final stage{left}. Stop the machine and replace it."
        return Condition("rul", "critical", since, round(life_s, 1) if known else None, self._critical_s, message)
