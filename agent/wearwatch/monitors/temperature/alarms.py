"""The conditions behind a channel's alarms, with their persistence and hysteresis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from wearwatch.errors import quote
from wearwatch.monitors.protocol import Condition, Severity
from wearwatch.monitors.temperature.config import TemperatureConfig
from wearwatch.monitors.temperature.probe import BELIEVABLE_LEAP
from wearwatch.monitors.temperature.sampler import Reading
from wearwatch.times import span

_ROUNDING = 1e-6
_SOON = 10  # times as many judgements as clear an alarm: if it comes back within them, it is chattering
_MOST_RELAPSES = 3
LATCHES = 3
"""Per channel: those of `temperature`, `temperature-forecast` and `temperature-rise`."""


@dataclass(slots=True)
class Latch:
    """One alarm's memory. Each time that it comes back soon after clearing, it takes twice as long to clear."""

    active: float = False
    count: float = 0
    """Judgements in a row that speak for a change."""
    since: float = 0
    value: float = 0
    threshold: float = 0
    in_s: float = 0
    relapses: float = 0
    wary: float = 0
    """Judgements left in which being raised again is a relapse."""

    @property
    def at_rest(self) -> bool:
        return not (self.active or self.count or self.wary)

    def judge(self, raises: bool, clears: bool, ts: float, to_raise: int, to_clear: int) -> None:
        self.count = self.count + 1 if (clears if self.active else raises) else 0
        if self.active:
            if self.count >= to_clear * 2**self.relapses:
                self.active, self.count, self.wary = False, 0, _SOON * to_clear
            return
        if self.count == 1:
            self.since = ts
        if self.count >= to_raise:
            self.relapses = min(self.relapses + 1, _MOST_RELAPSES) if self.wary else 0
            self.active, self.count, self.wary = True, 0, 0
        elif self.wary:
            self.wary -= 1


class Limits:
    """One channel's limits. An absent one is infinite, and an ambient that is unknown is NaN."""

    def __init__(self, config: TemperatureConfig, channel: str) -> None:
        low, high, rise = config.limits(channel)
        self._low = -math.inf if low is None else low
        self._high = math.inf if high is None else high
        self._rise = math.inf if rise is None else rise
        self._config = config
        self._channel = channel
        self._horizons = len(config.horizons)

    def reached(self, reading: Reading, ambient: float) -> bool:
        """Whether the value or a forecast may be at a limit. If not, latches that are at rest stay so."""
        low, high, value = self._low, self._high, reading.value
        if ambient + self._rise < high + _ROUNDING:
            high = ambient + self._rise - _ROUNDING
        if reading.believed_after_s or not low < value < high:
            return True
        if reading.forecast:
            for value in reading.forecast[: self._horizons]:
                if not low < value < high:
                    return True
        return False

    def time_to_limit_s(self, reading: Reading) -> float | None:
        """When the forecast, taken as straight between horizons, first reaches the high or the low limit."""
        if not reading.forecast or reading.guess:
            return None
        if not self._low < reading.value < self._high:
            return 0.0
        last_steps, last = 0, reading.value
        for steps, value in zip(self._config.horizons, self._expected(reading), strict=True):
            if not self._low < value < self._high:
                share = ((self._high if value >= self._high else self._low) - last) / (value - last)
                return round((last_steps + share * (steps - last_steps)) * self._config.period, 1)
            last_steps, last = steps, value
        return None

    def judge(self, latches: Sequence[Latch], ts: float, reading: Reading, ambient: float, closes: bool) -> None:
        """Judge the value on every frame, and the rest when a period closes. With no sound value, alarms stand."""
        measured, foreseen, rise = latches
        value, expected, persistence = reading.value, self._expected(reading), self._config.persistence
        if math.isnan(value) or reading.status == "stale":
            return
        # Silence may follow a first reading, so one that is too hot alarms at once. A probe that is starting up tends
        # to read low, so one that is too cold waits for the second.
        if not reading.lone or 0 <= value - self._high <= BELIEVABLE_LEAP:
            self._judge(measured, ts, reading, [value], self._low, self._high, self._config.limit_frames)
        if not closes or reading.lone or reading.guess:
            return
        if expected and (foreseen.active or not measured.active):  # it is too late to warn once it has happened
            self._judge(foreseen, ts, reading, expected, self._low, self._high, persistence)
            in_s = self.time_to_limit_s(reading)
            foreseen.in_s = math.inf if in_s is None else in_s
        elif not foreseen.active:
            foreseen.count = 0
        if not math.isnan(ambient):
            self._judge(rise, ts, reading, [max([value, *expected]) - ambient], -math.inf, self._rise, persistence)
        elif not rise.active:
            rise.count = 0

    def _expected(self, reading: Reading) -> Sequence[float]:
        return reading.forecast[: self._horizons] if reading.forecast else ()

    def _judge(
        self, latch: Latch, ts: float, reading: Reading, values: Sequence[float], low: float, high: float, needed: int
    ) -> None:
        most, least = max(values), min(values)
        excess, value, limit = max((most - high, most, high), (low - least, least, low))
        clears = excess < -self._config.hysteresis and not reading.erratic
        latch.judge(excess >= 0, clears, ts, needed, self._config.persistence)
        if excess >= 0 or limit == latch.threshold:
            latch.value, latch.threshold = value, limit

    def conditions(self, latches: Sequence[Latch], ts: float, reading: Reading) -> list[Condition]:
        measured, foreseen, rise = latches
        found, after_s = [], 0.0
        if reading.believed_after_s and reading.shown is not None and not measured.active:
            measured, after_s = Latch(), reading.believed_after_s  # as it would be, were the reading believed
            self._judge(measured, ts, reading, [reading.shown], self._low, self._high, self._config.limit_frames)
        if measured.active:
            side, advice = self._side(measured)
            text = f"reads {measured.value:.1f}; its {side} limit is {measured.threshold:g}. {advice} now."
            found.append(self._condition("temperature", "critical", measured, text)._replace(after_s=after_s))
        if foreseen.active:
            side, advice = self._side(foreseen)
            limit = f"its {side} limit of {foreseen.threshold:g}"
            if foreseen.in_s == 0:
                outlook = f"has reached {limit} and is heading for {foreseen.value:.1f}"
            elif foreseen.in_s == math.inf:
                outlook = f"is expected to come close to {limit}"
            else:
                outlook = f"is expected to reach {limit} in about {span(foreseen.in_s)}"
            found.append(self._condition("temperature-forecast", "warning", foreseen, f"{outlook}. {advice}."))
        if rise.active:
            text = (
                f"is at or heading for {rise.value:.1f} over ambient; the limit is {rise.threshold:g}. "
                "Check for friction, overload or blocked cooling."
            )
            found.append(self._condition("temperature-rise", "warning", rise, text))
        return found

    def _side(self, latch: Latch) -> tuple[str, str]:
        if latch.threshold - self._low < self._high - latch.threshold:
            return "low", "Check the heaters and insulation"
        return "high", "Reduce the load and check cooling and lubrication"

    def _condition(self, alarm: str, severity: Severity, latch: Latch, text: str) -> Condition:
        message = f"{quote(self._channel)} {text}"
        return Condition(alarm, severity, latch.since, round(latch.value, 3), latch.threshold, message, self._channel)
