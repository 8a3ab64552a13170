"""An estimate of any kind in a few words. Any key may be absent or of the wrong type."""

from collections.abc import Container
from typing import Any, NamedTuple

from wearwatch.times import span
from wearwatch.tools.display import figure, printable


class Headline(NamedTuple):
    words: str
    value: float | None
    """The number whose trend tells most."""
    danger: tuple[float, float]
    """Orders the assets of one monitor: the larger, the worse."""
    notable: float = 0.0
    """A change of `value` that is more than noise, whatever its level."""
    channel: str = ""
    """The channel that `value` is of, if it was chosen for its alarm."""


def headline(estimate: dict[str, Any], alarmed: Container[str] = ()) -> Headline:
    """Sum up an estimate. Of several channels it takes the hottest of the `alarmed`, or else of all.

    >>> headline({"rul": {"value": 41.2, "low": 30.5, "high": 55.0, "unit": "cycles"}}).words
    '41 cycles left (30–55)'
    """
    life, score = number_at(estimate.get("rul"), "value"), number_at(estimate.get("anomaly"), "score")
    if life is not None:
        return Headline(
            _life(estimate["rul"], life), life if score is None else score, (1, -life), 0 if score is None else 1
        )
    if score is not None:
        return Headline(f"anomaly {score:.2f}", score, (0, score), 1)
    channels = estimate.get("channels")
    readings = []
    for name, channel in channels.items() if isinstance(channels, dict) else ():
        if (value := number_at(channel, "value")) is not None:
            forecasts = channel.get("forecast")
            last = forecasts[-1] if isinstance(forecasts, list) and forecasts else None
            readings.append((value, printable(name, 300), number_at(last, "value"), number_at(last, "in_s")))
    if not readings:
        return Headline("", None, (-1, 0))
    value, name, ahead, in_s = max(readings, key=lambda reading: (reading[1] in alarmed, reading[0]))
    words = f"{value:.1f}°" if ahead is None or in_s is None else f"{value:.1f}° → {ahead:.1f}° in {span(in_s)}"
    danger = (0, value if ahead is None else max(value, ahead))
    if len(readings) == 1:
        return Headline(words, value, danger, 2)
    return Headline(f"{printable(name, 24)} {words}", value, danger, 2, name if name in alarmed else "")


def _life(rul: dict[str, Any], life: float) -> str:
    unit = text_at(rul, "unit")

    def amount(value: float) -> str:
        return span(value) if unit == "s" else figure(round(value, 0 if value >= 10 else 1))

    named = unit[:-1] if amount(life) == "1" and unit in ("cycles", "hours", "days") else unit
    words = f"{amount(life)} left" if unit == "s" else f"{amount(life)} {named} left"
    low, high = number_at(rul, "low"), number_at(rul, "high")
    if rul.get("at_least") is True:
        return f"≥ {words}"
    return words if low is None or high is None else f"{words} ({amount(low)}–{amount(high)})"


def number_at(holder: object, key: str) -> float | None:
    value = holder.get(key) if isinstance(holder, dict) else None
    return (
        float(value) if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e15 else None
    )


def text_at(holder: dict[str, Any], key: str) -> str:
    value = holder.get(key)
    return printable(value, 300) if isinstance(value, str) else ""
