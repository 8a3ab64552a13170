"""The way into a fleet: decode a message, check each frame, and let it in once and in order.

A frame that repeats one already applied is dropped. One that is behind its asset's last, or absurdly far ahead, is
held: a lone stray is then given up when the usual series goes on, while a series that continues from it (a restarted
counter, a corrected clock) is taken in whole. So no single frame can shut an asset out.
"""

import math
from collections.abc import Mapping
from typing import Any

from wearwatch.engine.asset import Asset, Held
from wearwatch.engine.fleet import SENSOR_FRAMES, Fleet
from wearwatch.errors import FrameError, quote
from wearwatch.frames.decoder import Decoder
from wearwatch.frames.join import Joiner
from wearwatch.frames.topics import TopicPattern, asset_name
from wearwatch.frames.values import number, unreadable
from wearwatch.monitors.protocol import Condition
from wearwatch.times import iso, parse_time

RECENT_FRAMES = 8192  # repeats are recognised at least this far back, far beyond any broker's window
_CONFIRM_BEHIND = 3  # frames in a row that prove a clock stepped back, or a counter restarted
_CONFIRM_SLIGHTLY_BEHIND = 20  # a counter that is only a little behind is more likely late frames than a new life
_MAX_CYCLE = 1e15


class Gate:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self.held: dict[str, list[Held]] = {}
        self.joiner: Joiner | None = None
        self._recent: set[int] = set()
        self._older: set[int] = set()
        self._refused: dict[str, tuple[int, float]] = {}
        self._layout = fleet.layout
        self.configure()

    def configure(self) -> None:
        """Follow the fleet's present config and monitor."""
        config, monitor = self.fleet.config, self.fleet.monitor
        self.pattern = TopicPattern(config.topic)
        self.decoder = Decoder(config.payload, config.waveforms, monitor.counter)
        self._routes: dict[str, tuple[str | None, str | None]] = {}
        self._read, self._counter = monitor.read, monitor.counter
        self._scalars = [name for name in monitor.inputs if name not in config.waveforms]
        self._pack = self.fleet.layout.pack
        if self._layout != self.fleet.layout:
            self.held.clear()  # their values are in the old columns
        self._layout = self.fleet.layout
        partials = self.joiner.partials if self.joiner else {}
        self.joiner = None
        if within_s := config.payload.join_within or 2.0 * self.pattern.has_field:
            self.joiner = Joiner([*monitor.inputs, *filter(None, [monitor.counter])], within_s)
            self.joiner.partials = partials

    def receive(self, topic: str, payload: Any, now: float, redelivered: bool) -> bool:
        """Take one message. Returns whether its topic is this monitor's."""
        route = self._routes.get(topic)
        name = None
        try:
            if route is None:
                if (route := self.pattern.match(topic)) is None:
                    return False
                if route[0] is not None:
                    asset_name(route[0])
                if len(self._routes) >= 100_000 or len(topic) > 300:
                    self._routes.clear()
                self._routes[topic] = route
            name = route[0] or self.fleet.config.payload.asset_name
            frames = self.decoder.decode(payload, *route, now)
        except FrameError as error:
            self._refuse(name, topic, str(error), now)
            return True
        for frame in frames:
            if isinstance(frame, FrameError):
                self._refuse(name, topic, str(frame), now)
            elif self.joiner is None:
                self.admit(frame.asset, frame.fields, now, topic, redelivered)
            else:
                for partial in self.joiner.add(frame.asset, frame.fields, now):
                    self.admit(partial.asset, partial.fields, partial.began, topic, redelivered)
        return True

    def tick(self, now: float) -> None:
        if self.joiner:
            for partial in self.joiner.expired(now):
                self.admit(partial.asset, partial.fields, partial.began)

    def admit(
        self, name: str, fields: Mapping[str, Any], now: float, topic: str | None = None, redelivered: bool = False
    ) -> None:
        """Take one frame."""
        fleet = self.fleet
        try:
            stamp = fields.get("ts")
            ts = now if stamp is None else parse_time(stamp)
            cycle = math.nan if self._counter is None else self._cycle(self._counter, fields)
            read = self._read(fields)
            asset = fleet.assets.get(name) or fleet.add(name)
        except FrameError as error:
            self._refuse(name, topic, str(error), now)
            return
        values = self._pack(read)
        if not isinstance(read, list) or math.isnan(sum(read)):
            self._report_unreadable(name, topic, fields, now)
        timeline = asset.timeline
        if stamp is None and math.isnan(cycle):
            fleet.queue(asset, ts, timeline.untimed_clock(now, fleet.resumed), cycle, now, values)
        else:
            identity = _identity(name, ts, cycle, values)
            order = timeline.order(ts, cycle, now)
            if (order != "next" or redelivered) and (identity in self._recent or identity in self._older):
                fleet.counters["duplicates"] += 1
                if not redelivered:
                    self._report(name, topic, f"{self._show(ts, cycle)} is a repeat; it was dropped", now)
                return
            if order == "same":
                self._refuse(name, topic, f"{self._show(ts, cycle)} was already applied, with other values", now)
                return
            if order != "next":
                self._hold(asset, Held(ts, cycle, now, values), order == "ahead", topic)
                return
            if self.held:
                self._give_up(name, topic, now)
            self.recall(identity)
            fleet.queue(asset, ts, timeline.clock(ts), cycle, now, values)
        if self._refused:
            self._refused.pop(name, None)

    def recall(self, identity: int) -> None:
        self._recent.add(identity)
        if len(self._recent) >= RECENT_FRAMES:
            self._recent, self._older = set(), self._recent

    def recall_frame(self, name: str, ts: float, cycle: float, values: bytes) -> None:
        """Know a frame again if the broker sends it a second time."""
        self.recall(_identity(name, ts, cycle, values))

    def forget(self, name: str) -> None:
        self.held.pop(name, None)
        self._refused.pop(name, None)

    def _cycle(self, counter: str, fields: Mapping[str, Any]) -> float:
        value = fields.get(counter)
        if value is None:
            return math.nan
        cycle = float(value) if type(value) is int and abs(value) < _MAX_CYCLE else number(value)
        if not 0 <= cycle < _MAX_CYCLE:
            raise FrameError(f"field {quote(counter)} is {quote(value)}; it must be a number, 0 or more")
        return cycle

    def _hold(self, asset: Asset, frame: Held, ahead: bool, topic: str | None) -> None:
        fleet, timeline, now = self.fleet, asset.timeline, frame.arrived
        held = self.held.get(asset.name, [])
        if any(_key(other.ts, other.cycle) == _key(frame.ts, frame.cycle) for other in held):
            fleet.counters["duplicates"] += 1
            return
        if held and (
            _key(frame.ts, frame.cycle) < _key(held[-1].ts, held[-1].cycle)
            or math.isnan(frame.cycle) != math.isnan(held[-1].cycle)
            or ahead != (timeline.order(held[-1].ts, held[-1].cycle, held[-1].arrived) == "ahead")
        ):
            self._give_up(asset.name, topic, now)
        held = self.held.setdefault(asset.name, [])
        held.append(frame)
        behind = _CONFIRM_SLIGHTLY_BEHIND if held[0].cycle > timeline.cycle / 2 else _CONFIRM_BEHIND
        last = self._show(timeline.ts, math.nan if math.isnan(frame.cycle) else timeline.cycle)
        if len(held) < (2 if ahead else behind):
            where = f"{self._show(frame.ts, frame.cycle)} is {'far ahead of' if ahead else 'behind'} {last}"
            self._report(asset.name, topic, f"{where}; it is held, and used if the next frames follow on from it", now)
            return
        del self.held[asset.name]
        self._refused.pop(asset.name, None)
        if not ahead and not math.isnan(frame.cycle):
            restart = f"the count restarted at {self._show(held[0].ts, held[0].cycle)} after {last}"
            self._report(asset.name, topic, f"{restart}, so a new life has begun", now)
            fleet.renew(asset, "unknown", held[0].ts)
        for ts, cycle, arrived, values in held:
            self.recall_frame(asset.name, ts, cycle, values)
            fleet.queue(asset, ts, asset.timeline.clock(ts), cycle, arrived, values)

    def _give_up(self, name: str, topic: str | None, now: float) -> None:
        for frame in self.held.pop(name, ()):
            self._refuse(name, topic, f"{self._show(frame.ts, frame.cycle)} was out of order; it was dropped", now)

    def _show(self, ts: float, cycle: float) -> str:
        return f"time {iso(ts)}" if math.isnan(cycle) else f"{quote(self._counter)[1:-1]} {cycle:.15g}"

    def _report_unreadable(self, name: str, topic: str | None, fields: Mapping[str, Any], now: float) -> None:
        if fault := unreadable(fields, self._scalars):
            self.fleet.counters["bad_fields"] += 1
            self._report(name, topic, f"{fault}; it was taken as missing, and the rest of the frame used", now)

    def _report(self, name: str | None, topic: str | None, reason: str, now: float) -> None:
        source = topic or self.pattern.text.replace("{asset}", name or "")
        if name and not self.pattern.has_asset:
            reason = f"{name}: {reason}"
        self.fleet.outlets.rejections.report(self.fleet.name, source, reason, now)

    def _refuse(self, name: str | None, topic: str | None, reason: str, now: float) -> None:
        fleet = self.fleet
        fleet.counters["rejected"] += 1
        self._report(name, topic, reason, now)
        if name is None:
            return
        known = name in fleet.assets or name in self._refused
        if not known and max(len(fleet.assets), len(self._refused)) >= fleet.config.max_assets:
            return
        count, since = self._refused.get(name, (0, now))
        self._refused[name] = count + 1, since
        if count + 1 == SENSOR_FRAMES:
            fleet.step()  # good frames that came first must not clear this alarm
            advice = f"its frames are being refused ({reason}); check what it sends"
            condition = Condition("sensor", "warning", since, SENSOR_FRAMES, SENSOR_FRAMES, advice)
            fleet.outlets.alarms.hold(fleet.name, name, condition, now)


def _key(ts: float, cycle: float) -> float:
    return ts if math.isnan(cycle) else cycle


def _identity(name: str, ts: float, cycle: float, values: bytes) -> int:
    """The values count too, to tell a repeat from a counter that has restarted."""
    return hash((name, _key(ts, cycle), values))
