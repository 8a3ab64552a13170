"""Turns irregular, unreliable frames into one sample per period and channel."""

import math
from dataclasses import astuple, fields
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from wearwatch.errors import quote
from wearwatch.monitors.protocol import Batch, Condition
from wearwatch.monitors.state import StateTable
from wearwatch.monitors.temperature.config import TemperatureConfig
from wearwatch.monitors.temperature.grid import Grid
from wearwatch.monitors.temperature.probe import Probe, Rules
from wearwatch.times import span

_WARM_UP = 40  # periods beyond the longest horizon: by then the weights have seen two blocks of outcomes
_SETTLING = 10  # periods after a break, during which the latest lags still describe the time before it
_LARGEST_INPUT = 1e15
_GRID_ROW = attrgetter(*(field.name for field in fields(Grid)))
_PROBE_ROW = attrgetter(*(field.name for field in fields(Probe)))


class Reading(NamedTuple):
    """A channel after a frame."""

    value: float
    """The value believed; NaN if there is none that is recent enough."""
    first: bool
    """It is the only reading that the probe has given."""
    shown: float | None
    """The value to publish."""
    status: str
    reason: str | None


class Sampled(NamedTuple):
    """A batch, sampled."""

    frames: list[tuple[list[Reading], float, bool, list[Condition]]]
    """For each frame: its channels, the ambient, whether it closes a period, and the faults of its asset's probes."""
    lanes: list[int]
    """(samples,) Whose each sample is."""
    changes: list[float]
    """(samples × (1 + inputs),) What the learner is to take in."""
    forecast_from: list[int]
    """The sample behind each reading that is `ok` and closes a period, in order."""
    forecast_values: list[float]
    """Those readings' values."""


class Sampler:
    def __init__(self, config: TemperatureConfig) -> None:
        self._config = config
        self._period_s, self._hold_s = config.period, config.hold_s
        self._warm_up = config.horizons[-1] + _WARM_UP
        self._names = names = config.fields
        self._channels = range(len(config.channels))
        self._ambient = names.index(config.ambient) if config.ambient else None
        self._inputs = [names.index(name) for name in config.inputs]
        self._temperatures = len({*config.channels, *filter(None, [config.ambient])})
        watched = Rules(*config.valid_range, config.jump, config.period, config.hold_s, config.stuck_after)
        ambient = watched._replace(stuck_after_s=math.inf)  # a controlled room may well read the same for ever
        other = ambient._replace(lowest=-_LARGEST_INPUT, highest=_LARGEST_INPUT, jump=math.inf)
        self.rules = [
            watched if name in config.channels else ambient if name == config.ambient else other for name in names
        ]
        self.initial = {
            "grid": np.array(astuple(Grid()), np.float64),
            "probes": np.array([astuple(Probe())] * len(names), np.float64),
        }

    def run(self, state: StateTable, batch: Batch) -> Sampled:
        rows = batch.rows.tolist()
        distinct = list(dict.fromkeys(rows))
        index = np.array(distinct, np.intp)
        grids = [Grid(*saved) for saved in state["grid"].take(index, 0).tolist()]
        probes = [[Probe(*saved) for saved in asset] for asset in state["probes"].take(index, 0).tolist()]
        assets = dict(zip(distinct, zip(grids, probes, strict=True), strict=True))

        readings = batch.values.astype(np.float64)
        readings[:, : self._temperatures] = readings[:, : self._temperatures].round(4)  # 70.1, not float32's 70.099998
        sampled = Sampled([], [], [], [], [])
        for row, ts, clock_s, frame in zip(
            rows, batch.ts.tolist(), batch.clock_s.tolist(), readings.tolist(), strict=True
        ):
            self._take(sampled, row, *assets[row], ts, clock_s, frame)

        state["grid"][index] = list(map(_GRID_ROW, grids))
        state["probes"][index] = [list(map(_PROBE_ROW, asset)) for asset in probes]
        return sampled

    def _take(
        self, out: Sampled, row: int, grid: Grid, probes: list[Probe], ts: float, clock_s: float, frame: list[float]
    ) -> None:
        watched = not all(map(math.isnan, frame[: len(self._channels)]))
        periods = grid.advance(clock_s, watched, self._period_s, self._hold_s)
        oldest_s = clock_s - self._hold_s
        changes, faults = [], []
        for index, probe in enumerate(probes):
            held = probe.value
            probe.read(frame[index], clock_s, self.rules[index])
            alive = probe.believed_s >= oldest_s
            changes.append(probe.sample(periods, held) if periods and alive else [])
            if (probe.failing or probe.stuck or not alive) and index < self._temperatures:
                faults += self._fault(self._names[index], probe, grid, ts, clock_s)

        readings = []
        for channel in self._channels:
            probe, own = probes[channel], changes[channel]
            reading = self._reading(probe, frame[channel], clock_s)
            readings.append(reading)
            if own:
                out.lanes.extend([row * len(self._channels) + channel] * len(own))
                out.changes.extend(self._with_inputs(own, changes) if self._inputs else own)
                if reading.status == "ok":
                    out.forecast_from.append(len(out.lanes) - 1)
                    out.forecast_values.append(probe.value)
        ambient = math.nan
        if self._ambient is not None and probes[self._ambient].believed_s >= oldest_s:
            ambient = probes[self._ambient].value
        out.frames.append((readings, ambient, periods > 0, faults))

    def _with_inputs(self, own: list[float], changes: list[list[float]]) -> list[float]:
        """An input that is silent counts as unchanged."""
        others = [([0.0] * len(own) + changes[index])[-len(own) :] for index in self._inputs]
        return [change for sample in zip(own, *others, strict=True) for change in sample]

    def _reading(self, probe: Probe, sent: float, clock_s: float) -> Reading:
        value, shown, status, reason = probe.value, probe.value, "ok", None
        if probe.doubted == probe.doubted:
            shown, reason = probe.doubted, "a sudden change is waiting for the next reading to confirm it"
        elif sent != value and sent == sent:
            reason = f"{sent:g} is not a possible reading"
        if clock_s - probe.believed_s > self._hold_s:
            if probe.doubted == probe.doubted:
                return Reading(math.nan, False, shown, "learning", reason)
            return Reading(math.nan, False, None, "stale", reason or "no recent reading")
        if probe.failing and not probe.good:
            return Reading(value, probe.believed == 1, None, "stale", "the probe keeps failing")
        if probe.stuck:
            return Reading(value, False, None, "stale", f"the probe seems stuck at {value:g}")
        if probe.periods < self._warm_up:
            status, reason = "learning", f"forecasts start in {self._warm_up - probe.periods:.0f} periods"
        elif probe.unbroken < _SETTLING:
            status, reason = "learning", f"settling after a silence of more than {span(self._hold_s)} (`hold`)"
        return Reading(value, probe.believed == 1, shown, status, reason)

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
