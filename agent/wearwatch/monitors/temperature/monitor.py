"""The `temperature` monitor: sample the frames, forecast, then judge the limits."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from wearwatch.frames.values import numbers
from wearwatch.monitors.protocol import Batch, Condition, Outcome
from wearwatch.monitors.state import StateTable
from wearwatch.monitors.temperature.alarms import LATCHES, Latch, Limits
from wearwatch.monitors.temperature.config import TemperatureConfig
from wearwatch.monitors.temperature.learner import Learner
from wearwatch.monitors.temperature.records import Records
from wearwatch.monitors.temperature.recursive import Arrays
from wearwatch.monitors.temperature.sampler import Reading, Sampled, Sampler

_STATE_VERSION = 2  # raise it when saved state changes its meaning but not its layout
_LEARNT_FROM = {"channels", "ambient", "inputs", "period", "horizons", "hold", "jump", "valid", "learner"}
_RESOLUTION = 1000.0  # forecasts are rounded to thousandths
_new_tuple = tuple.__new__  # a NamedTuple's own constructor takes twice as long
_BEST_FIRST = ("ok", "learning", "stale")


class TemperatureMonitor:
    counter = None
    model = None

    def __init__(self, config: TemperatureConfig) -> None:
        self.columns = self.inputs = config.fields
        self.step_s = config.period
        self.quiet_s = config.hold_s
        self._channels = config.channels
        count = len(config.horizons)
        self._horizons = [
            (steps, _plain(steps * config.period), at, at + count, at + 2 * count)
            for at, steps in enumerate(config.horizons)
        ]
        # (changes, half widths) -> (values, lows, highs). Each interval is widened by what rounding could take off.
        self._to_bounds = np.kron([[1, 1, 1], [0, -1, 1]], np.eye(count)) * _RESOLUTION
        self._margins = np.repeat([[0.0, -1, 1]], count, axis=1)
        self._limits = [Limits(config, channel) for channel in config.channels]
        self._latches = Records(Latch, LATCHES * len(config.channels))
        self._sampler = Sampler(config)
        self._learner = Learner(config.learner, config.horizons, len(config.inputs))
        self.state = StateTable(
            alert=np.False_,
            latches=self._latches.initial,
            **self._sampler.initial,
            **{name: [lane] * len(config.channels) for name, lane in self._learner.initial.items()},
        )
        self.fingerprint = f"{_STATE_VERSION};{config.model_dump_json(include=_LEARNT_FROM)};{self.state.layout}"
        self._lanes: Arrays = {}
        self._lanes_of: object = None

    def read(self, fields: Mapping[str, Any]) -> list[float]:
        return numbers(fields, self.columns)

    def step(self, batch: Batch) -> list[Outcome]:
        sampled = self._sampler.run(self.state, batch)
        if sampled.lanes:
            self._forecast(sampled)
        alert = self.state["alert"].data
        outcomes = []
        for row, ts, (readings, ambient, closes, conditions) in zip(
            batch.rows.tolist(), batch.ts.tolist(), sampled.frames, strict=True
        ):
            estimate = self._estimate(readings) if closes else None
            # Nearly always an asset is inside its limits with every latch at rest, and there is nothing to judge.
            for reading in readings:
                if alert[row] or self._limits[reading.channel].reached(reading, ambient):
                    conditions += self._judge(row, ts, readings, ambient, estimate)
                    break
            outcomes.append(_new_tuple(Outcome, (estimate, conditions)))
        return outcomes

    def _forecast(self, sampled: Sampled) -> None:
        if self._lanes_of is not self.state["samples"]:  # the table has grown
            self._lanes_of = self.state["samples"]
            self._lanes = self._learner.lanes({name: self.state[name] for name in self._learner.initial})
        changes = np.array(sampled.changes, np.float32).reshape(len(sampled.lanes), -1)
        issued = self._learner.run(self._lanes, sampled.lanes, changes)
        if len(sampled.forecast_from) < len(issued):
            issued = issued[sampled.forecast_from]
        values = np.array(sampled.origins)[:, None]
        bounds = np.rint(issued.dot(self._to_bounds) + self._margins + values * _RESOLUTION) / _RESOLUTION
        for reading, forecast in zip(sampled.to_forecast, bounds.tolist(), strict=True):
            reading.forecast = forecast

    def _estimate(self, readings: list[Reading]) -> dict[str, Any]:
        channels: dict[str, dict[str, Any]] = {}
        estimate: dict[str, Any] = {"status": "ok", "channels": channels}
        reasons = []
        for reading in readings:
            name, ahead = self._channels[reading.channel], reading.forecast
            forecast = []
            if ahead:
                for steps, in_s, value, low, high in self._horizons:
                    forecast.append(
                        {"steps": steps, "in_s": in_s, "value": ahead[value], "low": ahead[low], "high": ahead[high]}
                    )
            channels[name] = {"value": reading.shown, "forecast": forecast}
            if reading.reason:
                channels[name] |= {"status": reading.status, "reason": reading.reason}
                reasons.append(f"{name}: {reading.reason}")
        if reasons:
            estimate["status"] = min((reading.status for reading in readings), key=_BEST_FIRST.index)
            estimate["reason"] = "; ".join(reasons)
        return estimate

    def _judge(
        self, row: int, ts: float, readings: list[Reading], ambient: float, estimate: dict[str, Any] | None
    ) -> list[Condition]:
        """Move an asset's latches on, and add to its estimate when each channel is expected to reach a limit."""
        saved = self.state["latches"].data
        first = row * LATCHES * len(readings)
        latches = [self._latches.load(saved, first + index) for index in range(LATCHES * len(readings))]
        conditions = []
        for name, limits, reading in zip(self._channels, self._limits, readings, strict=True):
            own = latches[LATCHES * reading.channel : LATCHES * (reading.channel + 1)]
            limits.judge(own, ts, reading, ambient, closes=estimate is not None)
            conditions += limits.conditions(own, ts, reading)
            if estimate and (in_s := limits.time_to_limit_s(reading)) is not None:
                estimate["channels"][name]["time_to_limit_s"] = in_s
        for index, latch in enumerate(latches):
            self._latches.save(saved, first + index, latch)
        self.state["alert"][row] = not all(latch.at_rest for latch in latches)
        return conditions


def _plain(seconds: float) -> float:
    return int(seconds) if seconds == int(seconds) else round(seconds, 6)
