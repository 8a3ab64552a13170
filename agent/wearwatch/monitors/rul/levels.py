"""When an estimate is an alarm: two levels, each with persistence and hysteresis."""

from wearwatch.errors import WearwatchError
from wearwatch.monitors.protocol import Severity

# The default warning level over the cap, and critical over warning: 50 and 20 cycles for C-MAPSS.
_LEVEL_RATIO = 0.4
# How far back over a level the estimate must climb, as a share of the cap: about twice its error near those levels.
_HYSTERESIS = 0.15

START = (0.0, 0.0, 0.0, 0.0, 0.0)
"""An asset's latches: for warning and then critical, whether it is on and the estimates in a row that say otherwise;
last, when the alarm's condition began."""


class Levels:
    """
    >>> levels, latches = Levels(cap=100, persistence=2), list(START)
    >>> [levels.update(latches, life, ts=0) for life in (39, 39, 45, 45, 15, 15)]
    [None, 'warning', 'warning', 'warning', 'warning', 'critical']
    """

    def __init__(
        self, cap: float, persistence: int, warning: float | None = None, critical: float | None = None
    ) -> None:
        if max(warning or 0, critical or 0) >= cap:
            raise WearwatchError(f"warning and critical must be below {cap:g}, the longest life that the model tells")
        if warning is None:
            warning = _LEVEL_RATIO * cap
            if critical is not None:
                warning = max(warning, min(critical / _LEVEL_RATIO, (critical + cap) / 2))
        self.warning = warning
        self.critical = critical or float(f"{_LEVEL_RATIO * warning:.6g}")
        self._persistence = persistence
        self._latches = [
            (place, level, min(level + _HYSTERESIS * cap, (level + cap) / 2))
            for place, level in ((0, self.warning), (2, self.critical))
        ]

    def update(self, latches: list[float], life: float, ts: float) -> Severity | None:
        """Move an asset's latches on by one estimate, and return the alarm's severity."""
        if life > self.warning and not (latches[0] or latches[1]):
            return None
        if not (latches[0] or latches[1]):
            latches[4] = ts
        for place, raise_at, clear_at in self._latches:
            if (life > clear_at) if latches[place] else (life <= raise_at):
                latches[place + 1] += 1
                if latches[place + 1] >= self._persistence:
                    latches[place], latches[place + 1] = 1 - latches[place], 0
            else:
                latches[place + 1] = 0
        return "critical" if latches[2] else "warning" if latches[0] else None
