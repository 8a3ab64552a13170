"""What a replay's report remembers of each asset, in memory that does not grow with the length of the recording."""

import math
from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wearwatch.times import parse_time

_MOST_POINTS = 4000
_BUCKETS = 700  # about one for each second pixel of a plot
MOST_EPISODES = 2000  # of one asset; later ones are counted only


class Moment(NamedTuple):
    """A point in an asset's history, on each axis that a plot might use."""

    number: float
    ts: float
    cycle: float


@dataclass(slots=True)
class Episode:
    """A stretch with one alarm at one severity, or with one status other than "ok"."""

    name: str
    severity: str | None
    start: Moment
    end: Moment | None = None
    value: float | None = None
    threshold: float | None = None
    message: str = ""


class Curve:
    """Rows of a Moment, a value and its interval. When they grow too many, each stretch keeps its extremes."""

    def __init__(self) -> None:
        self._flat = array("d")

    def add(self, moment: Moment, value: float | None, low: float | None = None, high: float | None = None) -> None:
        self._flat.extend((*moment, *(math.nan if number is None else number for number in (value, low, high))))
        if len(self._flat) >= 6 * _MOST_POINTS:
            self._flat = array("d", _extremes(self.rows()).tobytes())

    def rows(self) -> NDArray[np.float64]:
        return np.array(self._flat).reshape(-1, 6)


class Track:
    def __init__(self) -> None:
        self.curves: defaultdict[tuple[str, str], Curve] = defaultdict(Curve)
        """By quantity ("life", "anomaly", "velocity", "measured", "forecast") and channel."""
        self.episodes: list[Episode] = []
        self.raised = Counter[str]()
        """How often each alarm became active."""
        self.alarmed: set[str] = set()
        """The channels that had an alarm."""
        self.worst: str | None = None
        self.latest: dict[str, Any] = {}
        self.life_unit = ""
        self.first = self.last = Moment(0, math.nan, math.nan)
        self.counts_cycles = True
        """Whether every estimate had a cycle, and none went back."""
        self._open: dict[str, Episode] = {}

    def add_estimate(self, estimate: dict[str, Any]) -> None:
        ts, cycle, status = parse_time(estimate["ts"]), estimate.get("cycle"), estimate["status"]
        if status != "stale":
            self.counts_cycles &= cycle is not None and not cycle < self.last.cycle
        now = self.last = Moment(self.last.number + 1, ts, self.last.cycle if cycle is None else cycle)
        if not self.latest:
            self.first = now
        if status != self.latest.get("status"):
            self._change("status", now, None if status == "ok" else Episode(status.replace("_", " "), None, now))
        self.latest = estimate

        if life := estimate.get("rul"):
            self.life_unit = life["unit"]
            self.curves["life", ""].add(now, life["value"], life["low"], life["high"])
        elif ("life", "") in self.curves:
            self.curves["life", ""].add(now, None)
        if "anomaly" in estimate:
            self.curves["anomaly", ""].add(now, (estimate["anomaly"] or {}).get("score"))
        if "velocity_mm_s" in estimate:
            self.curves["velocity", ""].add(now, estimate["velocity_mm_s"])
        for name, channel in (estimate.get("channels") or {}).items():
            self.curves["measured", name].add(now, channel["value"])
            if channel["forecast"]:  # the furthest one, at the time that it is for
                ahead = channel["forecast"][-1]
                due = Moment(now.number + ahead["steps"], ts + ahead["in_s"], now.cycle)
                self.curves["forecast", name].add(due, ahead["value"], ahead["low"], ahead["high"])
            elif ("forecast", name) in self.curves:
                self.curves["forecast", name].add(now, None)

    def add_alarm(self, alarm: dict[str, Any]) -> None:
        """An alarm follows the estimate of the frame that decided it."""
        now = self.last._replace(ts=parse_time(alarm["ts"]))
        name = ": ".join(filter(None, (alarm["alarm"], alarm.get("channel"))))
        if not alarm["active"]:
            self._change(name, now, None)
            return
        self.raised[name] += name not in self._open
        self.alarmed.add(alarm.get("channel") or "")
        self.worst = "critical" if self.worst == "critical" else alarm["severity"]
        advice = alarm["message"].removeprefix(f"{alarm['asset']}: ")
        self._change(name, now, Episode(name, alarm["severity"], now, None, alarm["value"], alarm["threshold"], advice))

    def _change(self, lane: str, now: Moment, episode: Episode | None) -> None:
        if ended := self._open.pop(lane, None):
            ended.end = now
        if episode:
            self._open[lane] = episode
            if len(self.episodes) < MOST_EPISODES:
                self.episodes.append(episode)


def _extremes(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """The lowest and highest row of each of some equal stretches. A stretch with no value stays a gap."""
    index, values = rows[:, 0], rows[:, 3]
    buckets = ((index - index.min()) * _BUCKETS // (np.ptp(index) + 1)).astype(np.intp)
    starts = np.unique(np.sort(buckets), return_index=True)[1]
    lowest, highest = (np.lexsort((sign * values, buckets))[starts] for sign in (1, -1))  # NaN sorts last
    kept: NDArray[np.float64] = rows[np.unique([0, len(rows) - 1, *lowest, *highest])]
    return kept
