"""The conditions behind a channel's alarms, with their persistence and hysteresis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from wearwatch.errors import quote
from wearwatch.monitors.protocol import Condition
from wearwatch.monitors.temperature.config import TemperatureConfig
from wearwatch.times import span

# A probe's first reading has nothing to be compared with. Silence may follow it, so one that is over the high limit
# alarms at once, unless it is over by more than this. A probe that is starting up tends to read low, so a first
# reading under the low limit waits for the second.
_BELIEVABLE_EXCESS = 60


@dataclass(slots=True)
class Latch:
    """One alarm's memory. All zeros when there is nothing to remember."""

    active: float = False
    count: float = 0
    """Judgements in a row that speak for a change."""
    since: float = 0
    value: float = 0
    threshold: float = 0
    in_s: float = 0

    def judge(self, raises: bool, clears: bool, ts: float, to_raise: int = 1, to_clear: int = 1) -> None:
        self.count = self.count + 1 if (clears if self.active else raises) else 0
        if not self.active and self.count == 1:
            self.since = ts
        if self.count >= (to_clear if self.active else to_raise):
            self.active, self.count = not self.active, 0

    def row(self) -> tuple[float, ...]:
        if not (self.active or self.count):
            return (0,) * 6
        return self.active, self.count, self.since, self.value, self.threshold, self.in_s


class Limits:
    """One channel's limits. Its latches are those of `temperature`, `temperature-forecast` and `temperature-rise`."""

    def __init__(self, config: TemperatureConfig, channel: str) -> None:
        low, high, rise = config.limits(channel)
        self.low = -math.inf if low is None else low
        self.high = math.inf if high is None else high
        self.rise = math.inf if rise is None else rise
        self._config = config
        self._channel = channel
        self._ahead_s = [steps * config.period for steps in config.horizons]

    def time_to_limit_s(self, value: float, forecast: Sequence[float]) -> float | None:
        """When the forecast, taken as straight between horizons, first reaches a limit."""
        if not self.low < value < self.high:
            return 0.0
        before_s, before = 0.0, value
        for after_s, after in zip(self._ahead_s, forecast, strict=True):
            if not self.low < after < self.high:
                limit = self.high if after >= self.high else self.low
                return before_s + (after_s - before_s) * (limit - before) / (after - before)
            before_s, before = after_s, after
        return None

    def judge_reading(self, latches: list[Latch], ts: float, value: float, first: bool) -> None:
        if not first or self.high <= value <= self.high + _BELIEVABLE_EXCESS:
            self._judge(latches[0], ts, value, value, self.low, self.high, self._config.limit_frames)

    def judge_period(
        self, latches: list[Latch], ts: float, value: float, forecast: Sequence[float], ambient: float
    ) -> None:
        """`forecast` is empty while there is none, and `ambient` is NaN while it is unknown."""
        measured, expected, rise = latches
        persistence = self._config.persistence
        if forecast and (expected.active or not measured.active):  # too late to give warning once it has happened
            self._judge(expected, ts, min(forecast), max(forecast), self.low, self.high, persistence)
            in_s = self.time_to_limit_s(value, forecast)
            expected.in_s = math.inf if in_s is None else in_s
        elif not expected.active:
            expected.count = 0
        if ambient == ambient and self.rise < math.inf:
            over = max([value, *forecast]) - ambient
            self._judge(rise, ts, over, over, -math.inf, self.rise, persistence)

    def _judge(self, latch: Latch, ts: float, least: float, most: float, low: float, high: float, needed: int) -> None:
        hot = most - high >= low - least
        excess = most - high if hot else low - least
        latch.judge(excess >= 0, excess < -self._config.hysteresis, ts, needed, self._config.persistence)
        if excess >= 0 or latch.threshold == (high if hot else low):
            latch.value, latch.threshold = (most, high) if hot else (least, low)

    def conditions(self, latches: list[Latch]) -> list[Condition]:
        measured, expected, rise = latches
        name, found = quote(self._channel), []
        if measured.active:
            side, advice = self._side(measured)
            text = f"{name} reads {measured.value:.1f}; its {side} limit is {measured.threshold:g}. {advice} now."
            found.append(self._condition("temperature", measured, text))
        if expected.active:
            side, advice = self._side(expected)
            limit = f"its {side} limit of {expected.threshold:g}"
            if expected.in_s == 0:
                outlook = f"has reached {limit} and is heading for {expected.value:.1f}"
            elif expected.in_s == math.inf:
                outlook = f"is expected to come close to {limit}"
            else:
                outlook = f"is expected to reach {limit} in about {span(expected.in_s)}"
            found.append(self._condition("temperature-forecast", expected, f"{name} {outlook}. {advice}."))
        if rise.active:
            text = (
                f"{name} is at or heading for {rise.value:.1f} over ambient; the limit is {rise.threshold:g}. "
                "Check for friction, overload or blocked cooling."
            )
            found.append(self._condition("temperature-rise", rise, text))
        return found

    def _side(self, latch: Latch) -> tuple[str, str]:
        if latch.threshold - self.low < self.high - latch.threshold:
            return "low", "Check the heaters and insulation"
        return "high", "Reduce the load and check cooling and lubrication"

    def _condition(self, alarm: str, latch: Latch, message: str) -> Condition:
        return Condition(
            alarm,
            "critical" if alarm == "temperature" else "warning",
            latch.since,
            round(latch.value, 3),
            latch.threshold,
            message,
            self._channel,
        )
