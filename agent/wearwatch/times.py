"""Times as devices write them, and as people read them."""

from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from numbers import Real

from wearwatch.errors import FrameError, quote

_LATEST = 1e11  # the year 5138 in seconds and 1973 in milliseconds, so the units cannot be confused


def parse_time(value: object, zone: tzinfo = UTC) -> float:
    """Unix seconds from ISO 8601, or from Unix time in s, ms, µs or ns. `zone` serves times that name none."""
    if type(value) is float and 0 <= value < _LATEST:
        return value
    try:
        if isinstance(value, str):
            text = value.strip()
            if text.replace(".", "", 1).isdecimal():
                return parse_time(float(text) if "." in text else int(text))
            moment = datetime.fromisoformat(text.upper())
            ts = (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
            if 0 <= ts < _LATEST:
                return ts
        elif isinstance(value, Real) and not isinstance(value, bool):
            for per_second in (1, 10**3, 10**6, 10**9):
                if 0 <= (ts := float(value) / per_second) < _LATEST:
                    return ts
    except (ValueError, OverflowError):
        pass
    raise FrameError(f"time {quote(value)} is neither ISO 8601 nor Unix time in s, ms, µs or ns, from 1970 on")


@lru_cache(maxsize=256)  # the frames of a batch often share a time
def iso(ts: float) -> str:
    """ISO 8601 in UTC, with only as many decimals as the time needs.

    >>> iso(1798884000), iso(1798884000.25)
    ('2027-01-02T10:00:00Z', '2027-01-02T10:00:00.250Z')
    """
    text = datetime.fromtimestamp(ts, UTC).isoformat()[:-6]
    return (text[:-3] if text.endswith("000") else text) + "Z"


def span(seconds: float) -> str:
    """A duration for a technician.

    >>> span(45), span(720), span(9000), span(400_000)
    ('45 s', '12 min', '2.5 h', '4.6 days')
    """
    for unit, size, most in (("s", 1, 120), ("min", 60, 7200), ("h", 3600, 172_800)):
        if seconds < most:
            return f"{round(seconds / size, 1 if seconds < 10 * size else None):g} {unit}"
    return f"{round(seconds / 86400, 1):g} days"
