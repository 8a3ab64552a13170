"""The way into a fleet: decode a message, check each frame, and let it in once and in order."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from wearwatch.engine import strays
from wearwatch.engine.asset import Asset
from wearwatch.engine.fleet import SENSOR_FRAMES, Fleet
from wearwatch.engine.strays import Held
from wearwatch.errors import FrameError, quote
from wearwatch.frames.decoder import Decoder
from wearwatch.frames.join import Joiner
from wearwatch.frames.topics import TopicPattern, asset_name
from wearwatch.frames.values import number, unreadable
from wearwatch.monitors.protocol import Condition
from wearwatch.times import iso, parse_time

RECENT_FRAMES = 8192  # repeats are recognised at least this far back, far beyond any broker's window
_FROZEN_FIELDS = 8  # fewer coarse readings may well all stay the same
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
        self._wanted = frozenset([*monitor.inputs, *filter(None, [monitor.counter])])
        self._spellings = {name.casefold(): name for name in self._wanted}
        self._can_freeze = not config.can_be_flat and len(monitor.columns) >= _FROZEN_FIELDS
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
        if not fields.keys() >= self._wanted:
            fields = self._respelt(fields)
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
        if self._can_freeze and values == timeline.values and timeline.frozen and self._is_running(asset):
            self._refuse(name, topic, f"its readings are frozen: exactly the same for {timeline.repeats} frames", now)
            return
        if stamp is None and math.isnan(cycle):
            fleet.queue(asset, ts, timeline.untimed_clock(now, fleet.silence.resumed), cycle, now, values)
        elif (clock_s := self._place(asset, ts, cycle, values, now, topic, redelivered)) is not None:
            fleet.queue(asset, ts, clock_s, cycle, now, values)
        else:
            return
        if self._refused:
            self._refused.pop(name, None)

    def _place(
        self, asset: Asset, ts: float, cycle: float, values: bytes, now: float, topic: str | None, redelivered: bool
    ) -> float | None:
        """The monitor's clock for a frame that is next in order. Any other is dropped or held."""
        name, timeline, timed = asset.name, asset.timeline, math.isnan(cycle)
        key = ts if timed else cycle
        identity, order, clock_s = _identity(name, key, values), timeline.order(ts, cycle, now), timeline.clock(ts)
        if order == "same" and timed and timeline.clock_is_stuck(values, now, self.fleet.silence.resumed):
            order, clock_s = "next", clock_s + max(now - timeline.arrived, 1e-3)
        doubtful = order != "next" or redelivered or timeline.ends_previous_life(key)
        known = doubtful and (identity in self._recent or identity in self._older)
        if known or (order == "same" and not self._adds_fields(values, timeline.values)):
            self.fleet.counters["duplicates"] += 1
            if not redelivered:
                self._report(name, topic, f"{self._show(ts, cycle)} is a repeat; it was dropped", now)
            return None
        if order in ("ahead", "behind"):
            self._hold(asset, Held(ts, cycle, now, values), topic)
            return None
        if self.held:
            self._give_up(name, self.held.pop(name, []), topic, now)
        self._recall(identity)
        return clock_s

    def _respelt(self, fields: Mapping[str, Any]) -> Mapping[str, Any]:
        """The fields, with those that differ from the monitor's names only in letter case also under those names."""
        others = fields.keys() - self._wanted
        found = {name: fields[key] for key in others if (name := self._spellings.get(str(key).casefold()))}
        return {**found, **fields} if found else fields

    def _is_running(self, asset: Asset) -> bool:
        self.fleet.step()
        return not asset.estimate or asset.estimate["status"] != "stopped"

    def _adds_fields(self, values: bytes, before: bytes) -> bool:
        """Whether a frame with the last one's time is another part of it, as when each channel has a message."""
        if self._counter or self.fleet.config.waveforms or len(values) != len(before):
            return False
        return bool((np.isnan(np.frombuffer(before, "<f4")) & ~np.isnan(np.frombuffer(values, "<f4"))).any())

    def _recall(self, identity: int) -> None:
        self._recent.add(identity)
        if len(self._recent) >= RECENT_FRAMES:
            self._recent, self._older = set(), self._recent

    def recall_frame(self, name: str, ts: float, cycle: float, values: bytes) -> None:
        """Know a frame again if the broker sends it a second time."""
        self._recall(_identity(name, ts if math.isnan(cycle) else cycle, values))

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

    def _hold(self, asset: Asset, frame: Held, topic: str | None) -> None:
        fleet, timeline, name, now = self.fleet, asset.timeline, asset.name, frame.arrived
        held = self.held.setdefault(name, [])
        if held and not strays.continues(held[-1], frame, timeline):
            if any(other.key == frame.key for other in held):
                fleet.counters["duplicates"] += 1
                return
            self._give_up(name, held, topic, now)
            held.clear()
        held.append(frame)
        if len(held) > strays.MAX_HELD:
            self._give_up(name, [held.pop(0)], topic, now)
        last = self._show(timeline.ts, math.nan if math.isnan(frame.cycle) else timeline.cycle)
        verdict = strays.verdict(held, timeline, fleet.silence.resumed)
        if verdict == "wait":
            side = "far ahead of" if strays.is_ahead(frame, timeline) else "behind"
            where = f"{self._show(frame.ts, frame.cycle)} is {side} {last}"
            self._report(name, topic, f"{where}; it is held, and used if the next frames follow on from it", now)
            return
        self.forget(name)
        if verdict == "new life":
            restart = f"the count restarted at {self._show(held[0].ts, held[0].cycle)} after {last}"
            self._report(name, topic, f"{restart}, so a new life has begun", now)
            fleet.renew(asset, "unknown", held[0].ts)
        for ts, cycle, arrived, values in held:
            self.recall_frame(name, ts, cycle, values)
            fleet.queue(asset, ts, asset.timeline.clock(ts), cycle, arrived, values)

    def _give_up(self, name: str, frames: list[Held], topic: str | None, now: float) -> None:
        """The asset's usual series may be sound, so these do not count towards `sensor`."""
        for frame in frames:
            self.fleet.counters["rejected"] += 1
            self._report(name, topic, f"{self._show(frame.ts, frame.cycle)} was out of order; it was dropped", now)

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
            advice = f"its frames are being refused ({reason}); check what it sends"
            fleet.distrust(name, Condition("sensor", "warning", since, SENSOR_FRAMES, SENSOR_FRAMES, advice), now)


def _identity(name: str, key: float, values: bytes) -> int:
    """The values count too, to tell a repeat from a counter that has restarted."""
    return hash((name, key, values))
