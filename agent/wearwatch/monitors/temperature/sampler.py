"""Turns irregular, unreliable frames into one sample per period and channel."""

import math
from dataclasses import dataclass, replace

from wearwatch.errors import quote
from wearwatch.monitors.protocol import Batch, Condition
from wearwatch.monitors.state import StateTable
from wearwatch.monitors.temperature.config import TemperatureConfig
from wearwatch.monitors.temperature.grid import Grid
from wearwatch.monitors.temperature.probe import Probe, Rules
from wearwatch.monitors.temperature.records import Records
from wearwatch.times import span

_WARM_UP = 40.0  # periods beyond the longest horizon: by then the weights have learnt from a block of outcomes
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
    lone: float
    """It is the probe's first, and could be a glitch."""
    erratic: bool = False
    """The probe has been failing, so a reading inside the limits proves nothing."""
    guess: bool = False
    """The forecast starts from a reading that is not yet believed."""
    believed_after_s: float = 0.0
    """If set, the value shown is not yet believed, but will be after this much silence."""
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
    origins: list[float]
    """The value that each one's forecast starts from."""


class Sampler:
    def __init__(self, config: TemperatureConfig) -> None:
        self._period_s, self._hold_s = config.period, config.hold_s
        self._warm_up = config.horizons[-1] + _WARM_UP
        self._settling = (
            f"settling after a stuck probe, or a silence of over {span(self._hold_s)} (hold); "
            "if frames always come that seldom, set a longer period"
        )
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
        self._grids, self._probes = Records(Grid, 1), Records(Probe, len(names))
        self.initial = {"grid": self._grids.initial, "probes": self._probes.initial}

    def run(self, state: StateTable, batch: Batch) -> Sampled:
        grids, probes = state["grid"].data, state["probes"].data
        sampled = Sampled([], [], [], [], [], [])
        for row, ts, clock_s, frame in zip(
            batch.rows.tolist(), batch.ts.tolist(), batch.clock_s.tolist(), batch.values.tolist(), strict=True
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
        for index, rules in enumerate(self._rules):
            probe, sent = self._probes.load(probes, first + index), frame[index]
            held, is_temperature = probe.value, index < self._temperatures
            if is_temperature:
                sent = (sent * 1e4 + 0.5) // 1.0 / 1e4  # 70.1, not float32's 70.099998
            probe.read(sent, clock_s, rules)
            alive = clock_s - probe.believed_s <= self._hold_s
            own = probe.sample(periods, held, grid) if periods and alive and not probe.stuck else []
            changes.append(own)
            if index < self._channels:
                reading = Reading(index, probe.value, probe.value, probe.lone)
                readings.append(reading)
                if sent != probe.value or probe.faults or probe.stuck or probe.unbroken < self._warm_up or not alive:
                    self._qualify(reading, probe, sent, alive)
                if own:
                    out.lanes += [row * self._channels + index] * len(own)
                    if reading.status == "ok":
                        out.to_forecast.append(reading)
                        out.forecast_from.append(len(out.lanes) - 1)
                        out.origins.append(probe.doubted if reading.guess else probe.value)
            if (probe.failing or probe.stuck or not alive) and is_temperature:
                faults += self._fault(self._names[index], probe, grid, ts, clock_s)
            if self._ambient == index and alive:
                ambient = probe.value
            self._probes.save(probes, first + index, probe)

        for own in changes[: self._channels]:
            out.changes += self._with_inputs(own, changes) if own and self._inputs else own
        out.frames.append((readings, ambient, periods > 0, faults))

    def _with_inputs(self, own: list[float], changes: list[list[float]]) -> list[float]:
        """An input that is silent counts as unchanged."""
        others = [([0.0] * len(own) + changes[index])[-len(own) :] for index in self._inputs]
        return [change for sample in zip(own, *others, strict=True) for change in sample]

    def _qualify(self, reading: Reading, probe: Probe, sent: float, alive: bool) -> None:
        """Say what is amiss with a reading, if anything."""
        reading.erratic = bool(probe.failing)
        if not alive:
            reading.value = math.nan
        waiting = probe.doubted == probe.doubted
        if waiting:
            reading.shown, reading.reason = probe.doubted, "a sudden change waits for the next reading to confirm it"
            reading.guess = probe.jump_is_likely(self._rules[reading.channel])
            reading.believed_after_s = probe.silence_confirms * probe.patience_s(self._rules[reading.channel])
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
            reading.status, reading.reason = "learning", self._settling
        elif probe.periods < self._warm_up:
            reading.status = "learning"
            reading.reason = f"forecasts start in {span((self._warm_up - probe.periods) * self._period_s)}"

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
