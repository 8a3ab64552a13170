"""Decides which frames close a period."""

import math
from dataclasses import dataclass

_ONE_A_PERIOD = 0.55  # frames this many periods apart, or more, are each given to the nearest period
_PUNCTUAL = 0.35  # in periods: the mean distance of a punctual sender's intervals from one period


@dataclass(slots=True)
class Grid:
    """An asset's periods, counted from its first frame.

    The frame nearest to a period's end closes it. If the asset sends once a period, the grid follows its phase, so
    neither jitter nor a drifting clock makes it skip a frame or count one twice.
    """

    due_s: float = math.nan
    last_s: float = math.nan
    """When the last frame with a watched channel came."""
    intervals: float = 0
    interval: float = 1
    """The recent mean time between such frames, in periods."""
    jitter: float = 0
    heard_s: float = -math.inf
    """When the last frame of any kind came."""
    awake_s: float = math.nan
    """When the asset's present spell of sending began."""

    @property
    def punctual(self) -> bool:
        """The asset sends once a period, so a silence is frames lost and not a value that stood."""
        return self.jitter < _PUNCTUAL

    def advance(self, clock_s: float, watched: bool, period_s: float, hold_s: float) -> int:
        """Return how many periods this frame closes. `watched` says that it carries a watched channel."""
        if clock_s - self.heard_s > hold_s:
            self.awake_s = self.last_s = clock_s
            self.heard_s, self.due_s = clock_s, clock_s + period_s
            return 1
        self.heard_s = clock_s
        late = (clock_s - self.due_s) / period_s
        if not watched:  # leave the period to the channels' own frame, unless that is a whole period late
            periods = max(0, math.floor(late))
            self.due_s += periods * period_s
            return periods

        interval = (clock_s - self.last_s) / period_s
        if interval > 2.0:  # a dropout
            interval = 2.0
        self.last_s = clock_s
        self.intervals += 1.0
        gain = 0.1 if self.intervals > 10.0 else 1.0 / self.intervals
        self.interval += gain * (interval - self.interval)
        self.jitter += gain * (abs(interval - 1.0) - self.jitter)
        periods = math.floor(late + (0.5 if self.interval > _ONE_A_PERIOD else self.interval / 2.001)) + 1
        if periods <= 0:
            return 0
        drift = late * gain / (1.0 + gain) if periods == 1 and self.jitter < _PUNCTUAL else 0
        self.due_s += (periods + drift) * period_s
        return periods
