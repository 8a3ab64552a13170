"""The `temperature` monitor: sample the frames, forecast, then judge the limits."""

import math
from collections.abc import Mapping
from dataclasses import astuple
from typing import Any

import numpy as np

from wearwatch.frames.values import numbers
from wearwatch.monitors.protocol import Batch, Condition, Outcome
from wearwatch.monitors.state import StateTable
from wearwatch.monitors.temperature.alarms import Latch, Limits
from wearwatch.monitors.temperature.config import TemperatureConfig
from wearwatch.monitors.temperature.learner import Learner
from wearwatch.monitors.temperature.recursive import Arrays
from wearwatch.monitors.temperature.sampler import Reading, Sampled, Sampler

_STATE_VERSION = 1  # raise it when saved state changes its meaning but not its layout
_DECIMALS = 3
_BOUNDS = np.array([[1.0, 0], [1, -1], [1, 1]])  # (change, half width) -> (value, low, high)

Forecast = list[list[float]]
"""Values, lows and highs, each by horizon."""
_NO_FORECAST: Forecast = [[], [], []]


class TemperatureMonitor:
    counter = None
    model = None

    def __init__(self, config: TemperatureConfig) -> None:
        self.columns = self.inputs = config.fields
        self.step_s = config.period
        self.quiet_s = config.hold_s
        self._channels = config.channels
        self._horizons = [(steps, _plain(steps * config.period)) for steps in config.horizons]
        self._limits = [Limits(config, channel) for channel in config.channels]
        self._sampler = Sampler(config)
        self._learner = Learner(config.learner, config.horizons, len(config.inputs))
        per_channel = self._learner.initial | {"latches": np.array([astuple(Latch())] * 3, np.float64)}
        self.state = StateTable(
            **self._sampler.initial, **{name: [row] * len(config.channels) for name, row in per_channel.items()}
        )
        meaning = config.model_dump_json(
            include={"channels", "ambient", "inputs", "period", "horizons", "hold", "jump", "valid", "learner"}
        )
        self.fingerprint = f"{_STATE_VERSION};{meaning};{self.state.layout}"
        self._lanes: Arrays = {}
        self._lanes_of: object = None

    def read(self, fields: Mapping[str, Any]) -> list[float]:
        return numbers(fields, self.columns)

    def step(self, batch: Batch) -> list[Outcome]:
        sampled = self._sampler.run(self.state, batch)
        forecasts = iter(self._forecast(sampled))
        saved = self.state["latches"]
        # Nearly always an asset is well inside its limits, and then its latches are neither read nor written.
        remembered = np.count_nonzero(saved.take(batch.rows, 0), axis=(1, 2, 3)).tolist()
        latches: dict[int, list[list[Latch]]] = {}
        outcomes = []
        for row, ts, alert, (readings, ambient, closes, conditions) in zip(
            batch.rows.tolist(), batch.ts.tolist(), remembered, sampled.frames, strict=True
        ):
            ahead = [next(forecasts) if closes and reading.status == "ok" else _NO_FORECAST for reading in readings]
            estimate = self._estimate(readings, ahead) if closes else None
            if row not in latches and (alert or self._near_a_limit(readings, ahead, ambient)):
                latches[row] = [[Latch(*latch) for latch in channel] for channel in saved[row].tolist()]
            if row in latches:
                conditions += self._judge(latches[row], ts, readings, ahead, ambient, estimate)
            outcomes.append(Outcome(estimate, conditions))
        for row, channels in latches.items():
            saved[row] = [[latch.row() for latch in channel] for channel in channels]
        return outcomes

    def _forecast(self, sampled: Sampled) -> list[Forecast]:
        if not sampled.lanes:
            return []
        if self._lanes_of is not self.state["samples"]:  # the table has grown
            self._lanes_of = self.state["samples"]
            self._lanes = self._learner.lanes({name: self.state[name] for name in self._learner.initial})
        changes = np.array(sampled.changes, np.float32).reshape(len(sampled.lanes), -1)
        issued = self._learner.run(self._lanes, np.array(sampled.lanes, np.intp), changes)
        if len(sampled.forecast_from) < len(issued):
            issued = issued[sampled.forecast_from]
        issued[:, 1] += 10**-_DECIMALS  # rounding must not narrow an interval
        bounds = _BOUNDS @ issued + np.array(sampled.forecast_values)[:, None, None]
        forecasts: list[Forecast] = bounds.round(_DECIMALS).tolist()
        return forecasts

    def _estimate(self, readings: list[Reading], ahead: list[Forecast]) -> dict[str, Any]:
        channels: dict[str, dict[str, Any]] = {}
        estimate: dict[str, Any] = {"status": "ok", "channels": channels}
        reasons = []
        for name, reading, forecast in zip(self._channels, readings, ahead, strict=True):
            channels[name] = {
                "value": reading.shown,
                "forecast": [
                    {"steps": steps, "in_s": in_s, "value": value, "low": low, "high": high}
                    for (steps, in_s), value, low, high in zip(self._horizons, *forecast, strict=False)
                ],
            }
            if reading.reason:
                channels[name] |= {"status": reading.status, "reason": reading.reason}
                reasons.append(f"{name}: {reading.reason}")
        if reasons:
            estimate["status"] = min((reading.status for reading in readings), key=["ok", "learning", "stale"].index)
            estimate["reason"] = "; ".join(reasons)
        return estimate

    def _near_a_limit(self, readings: list[Reading], ahead: list[Forecast], ambient: float) -> bool:
        for limits, reading, forecast in zip(self._limits, readings, ahead, strict=True):
            low, high, rise = limits.low, limits.high, limits.rise
            for value in (reading.value, *forecast[0]):
                if value <= low or value >= high or value - ambient >= rise:
                    return True
        return False

    def _judge(
        self,
        latches: list[list[Latch]],
        ts: float,
        readings: list[Reading],
        ahead: list[Forecast],
        ambient: float,
        estimate: dict[str, Any] | None,
    ) -> list[Condition]:
        """Move an asset's latches on, and add to its estimate when each channel is expected to reach a limit."""
        conditions = []
        for name, limits, own, reading, (forecast, _, _) in zip(
            self._channels, self._limits, latches, readings, ahead, strict=True
        ):
            if not math.isnan(reading.value):
                limits.judge_reading(own, ts, reading.value, reading.first)
                if estimate:
                    limits.judge_period(own, ts, reading.value, forecast, ambient)
            if estimate and forecast and (in_s := limits.time_to_limit_s(reading.value, forecast)) is not None:
                estimate["channels"][name]["time_to_limit_s"] = round(in_s, 1)
            conditions += limits.conditions(own)
        return conditions


def _plain(seconds: float) -> float:
    return int(seconds) if seconds == int(seconds) else round(seconds, 6)
