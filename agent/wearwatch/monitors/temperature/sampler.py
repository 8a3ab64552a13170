"""Turns irregular, unreliable frames into one sample per period and channel."""

import math
from dataclasses import dataclass, replace

import numpy as np

from wearwatch.errors import quote
from wearwatch.monitors.protocol import Batch, Condition
from wearwatch.monitors.state import StateTable
from wearwatch.monitors.temperature.config import TemperatureConfig
from wearwatch.monitors.temperature.grid import Grid
from wearwatch.monitors.temperature.probe import Probe, Rules
from wearwatch.monitors.temperature.records import Records
from wearwatch.times import span

_WARM_UP = 40.0  # periods beyond the longest horizon: by then the weights have seen two blocks of outcomes
_SETTLING = 10.0  # periods after a break, during which the latest lags still describe the time before it
_LARGEST_INPUT = 1e15


@dataclass(slots=True)
class Reading:
    """A channel after a frame."""

    channel: int
    value: float
    """The value believed; NaN if there is none that is recent enough."""
    shown: float | None
    """The value to publish."""
    first: bool
    """It is the only reading that the probe has given."""
    abrupt: float
    """It could still be a glitch."""
    status: str = "ok"
    reason: str | None = None
    forecast: list[float] | None = None
    """The values, then the lows, then the highs, once the learner has run."""


@dataclass(slots=True)
class Sampled:
    """A batch, sampled."""

    frames: list[tuple[list[Reading], float, bool, list[Condition]]]
    """For each frame: its channels, the ambient, whether it closes a period, and the faults of its asset's probes."""
    lanes: list[int]
    """(samples,) Whose each sample is."""
    changes: list[float]
    """(samples × (1 + inputs),) What the learner is to take in."""
    to_forecast: list[Reading]
    forecast_from: list[int]
    """The sample behind each of those readings."""


class Sampler:
    def __init__(self, config: TemperatureConfig) -> None:
        self._period_s, self._hold_s = config.period, config.hold_s
        self._warm_up = config.horizons[-1] + _WARM_UP
        self._names = names = config.fields
        self._channels = len(config.channels)
        self._ambient = names.index(config.ambient) if config.ambient else None
        self._inputs = [names.index(name) for name in config.inputs]
        self._temperatures = len({*config.channels, *filter(None, [config.ambient])})
        watched = Rules(*config.valid_range, config.jump, config.period, config.hold_s, config.stuck_after)
        ambient = replace(watched, stuck_after_s=math.inf)  # a controlled room may well read the same for ever
        other = replace(ambient, lowest=-_LARGEST_INPUT, highest=_LARGEST_INPUT, jump=math.inf)
        self._rules = [
            watched if name in config.channels else ambient if name == config.ambient else other for name in names
        ]
        self._rounding = np.where(np.arange(len(names)) < self._temperatures, 1e4, 1e15)
        self._grids, self._probes = Records(Grid, 1), Records(Probe, len(names))
        self.initial = {"grid": self._grids.initial, "probes": self._probes.initial}

    def run(self, state: StateTable, batch: Batch) -> Sampled:
        readings = np.rint(batch.values * self._rounding) / self._rounding  # 70.1, not float32's 70.099998
        grids, probes = state["grid"].data, state["probes"].data
        sampled = Sampled([], [], [], [], [])
        for row, ts, clock_s, frame in zip(
            batch.rows.tolist(), batch.ts.tolist(), batch.clock_s.tolist(), readings.tolist(), strict=True
        ):
            self._take(sampled, grids, probes, row, ts, clock_s, frame)
        return sampled

    def _take(
        self,
        out: Sampled,
        grids: memoryview,
        probes: memoryview,
        row: int,
        ts: float,
        clock_s: float,
        frame: list[float],
    ) -> None:
        grid = self._grids.load(grids, row)
        watched = frame[0] == frame[0] or not all(map(math.isnan, frame[: self._channels]))
        periods = grid.advance(clock_s, watched, self._period_s, self._hold_s)
        self._grids.save(grids, row, grid)

        changes, readings, faults, ambient = [], [], [], math.nan
        first = row * len(frame)
        for index, sent in enumerate(frame):
            probe = self._probes.load(probes, first + index)
            held = probe.value
            probe.read(sent, clock_s, self._rules[index])
            alive = clock_s - probe.believed_s <= self._hold_s
            changes.append(probe.sample(periods, held) if periods and alive else [])
            if index < self._channels:
                readings.append(self._reading(index, probe, sent, alive))
            if (probe.failing or probe.stuck or not alive) and index < self._temperatures:
                faults += self._fault(self._names[index], probe, grid, ts, clock_s)
            if index == self._ambient and alive:
                ambient = probe.value
            self._probes.save(probes, first + index, probe)

        for reading in readings:
            if own := changes[reading.channel]:
                out.lanes += [row * self._channels + reading.channel] * len(own)
                out.changes += self._with_inputs(own, changes) if self._inputs else own
                if reading.status == "ok":
                    out.to_forecast.append(reading)
                    out.forecast_from.append(len(out.lanes) - 1)
        out.frames.append((readings, ambient, periods > 0, faults))

    def _with_inputs(self, own: list[float], changes: list[list[float]]) -> list[float]:
        """An input that is silent counts as unchanged."""
        others = [([0.0] * len(own) + changes[index])[-len(own) :] for index in self._inputs]
        return [change for sample in zip(own, *others, strict=True) for change in sample]

    def _reading(self, channel: int, probe: Probe, sent: float, alive: bool) -> Reading:
        reading = Reading(channel, probe.value if alive else math.nan, probe.value, probe.believed == 1.0, probe.abrupt)
        waiting = probe.doubted == probe.doubted
        if waiting:
            reading.shown, reading.reason = probe.doubted, "a sudden change waits for the next reading to confirm it"
        elif sent != probe.value and sent == sent:
            reading.reason = f"{sent:g} is not a possible reading"
        if probe.failing and not probe.good:
            reading.shown, reading.status, reading.reason = None, "stale", "the probe keeps failing"
        elif not alive and waiting:
            reading.status = "learning"
        elif not alive:
            reading.shown, reading.status, reading.reason = None, "stale", reading.reason or "no recent reading"
        elif probe.stuck:
            reading.shown, reading.status, reading.reason = None, "stale", f"the probe seems stuck at {probe.value:g}"
        elif probe.unbroken < _SETTLING and probe.unbroken < probe.periods:
            reading.status, reading.reason = "learning", f"settling after a silence of over {span(self._hold_s)} (hold)"
        elif probe.periods < self._warm_up:
            reading.status = "learning"
            reading.reason = f"forecasts start in {span((self._warm_up - probe.periods) * self._period_s)}"
        return reading

    def _fault(self, name: str, probe: Probe, grid: Grid, ts: float, clock_s: float) -> list[Condition]:
        # A silence counts only while the asset is sending: when all is silent, the alarm is `stale`.
        since_s = max(probe.believed_s, grid.awake_s)
        if probe.failing:
            since_s, value, problem = clock_s, None, "keeps giving impossible or wildly jumping readings"
        elif probe.stuck:
            since_s, value = probe.changed_s, probe.value
            problem = f"has read exactly {value:g} for {span(clock_s - since_s)} and seems stuck"
        elif clock_s - since_s > self._hold_s or probe.lost:
            probe.lost = True
            value, problem = None, f"has given no reading for more than {span(self._hold_s)}"
        else:
            return []
        message = f"{quote(name)} {problem}. Check the probe and its wiring."
        return [Condition("sensor", "warning", ts - (clock_s - since_s), value, None, message, name)]
