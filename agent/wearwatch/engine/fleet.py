"""One monitor's assets: step their frames in a batch, and turn the outcomes into estimates and alarms."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from wearwatch.alarms import AlarmBook
from wearwatch.engine.asset import Asset, LifeOutcome, withheld
from wearwatch.engine.recorder import Recorder
from wearwatch.engine.records import HEAD, Layout, as_batch
from wearwatch.engine.rejections import Rejections
from wearwatch.engine.silence import Silence
from wearwatch.errors import FrameError
from wearwatch.messages import Message, Topics
from wearwatch.monitors.config import MonitorConfig
from wearwatch.monitors.protocol import Condition, Monitor, Outcome
from wearwatch.times import iso

SENSOR_FRAMES = 5  # unusable frames in a row that raise `sensor`; fewer is a glitch
_PROBATION_FRAMES = 20


class Outlets(NamedTuple):
    """What all of an engine's fleets share."""

    topics: Topics
    publish: Callable[[Message], None]
    alarms: AlarmBook
    rejections: Rejections
    recorder: Recorder


class Fleet:
    def __init__(self, config: MonitorConfig, monitor: Monitor, outlets: Outlets) -> None:
        self.name = config.name
        self.outlets = outlets
        self.assets: dict[str, Asset] = {}
        self.counters = Counter[str]()
        self.silence = Silence(self)
        self.tap: Callable[[Layout, bytes], None] | None = None
        """Hears of applied frames while a new model is being warmed."""
        self._free_rows: list[int] = []
        self._waiting: list[Asset] = []
        self._records: list[bytes] = []
        self.use(config, monitor)

    def use(self, config: MonitorConfig, monitor: Monitor) -> None:
        """Go on with this monitor, whose state has the same row for each asset."""
        self.config, self.monitor = config, monitor
        self.layout = layout_of(config, monitor)
        self.fingerprint = fingerprint_of(config, monitor)
        self.silence.reconsider()

    @property
    def cold(self) -> bool:
        """Whether the monitor's state must be rebuilt from history before it is given a frame."""
        return not self.fingerprint

    def chill(self) -> None:
        self.fingerprint = ""
        for asset in self.assets.values():
            self.monitor.state.clear(asset.row)

    def add(self, name: str, life: int | None = None) -> Asset:
        """Take on an asset: a new one, or with `life` one that is being restored."""
        if life is None and len(self.assets) >= self.config.max_assets:
            raise FrameError(f"monitor {self.name} already has its max_assets of {self.config.max_assets}")
        row = self._free_rows.pop() if self._free_rows else self.monitor.state.add()
        asset = self.assets[name] = Asset(name, row, life or 0, self.outlets.topics.estimate(self.name, name))
        if life is None:
            self.outlets.recorder.begin_life(self, asset)
        return asset

    def queue(self, asset: Asset, ts: float, clock_s: float, cycle: float, arrived: float, values: bytes) -> None:
        timeline = asset.timeline
        if not timeline.frames and (origin := timeline.origin(cycle)):
            asset.origin = origin
            self.outlets.recorder.changed(self, asset)
        if timeline.note(ts, clock_s, cycle, arrived, values, self.silence.resumed):
            self.counters["gaps"] += 1
        self.silence.heard(asset, arrived)
        self._waiting.append(asset)
        self._records.append(HEAD.pack(asset.life, ts, clock_s, cycle, arrived) + values)

    def step(self) -> None:
        """Apply every queued frame."""
        if not self._waiting:
            return
        assets, records, self._waiting, self._records = self._waiting, self._records, [], []
        packed = b"".join(records)
        batch = as_batch(self.layout.view(packed), assets)
        outcomes = self.monitor.step(batch)
        self.counters["frames"] += len(assets)
        self.outlets.recorder.frames(self, assets, records)
        if self.tap:
            self.tap(self.layout, packed)
        name, every_s = self.name, self.config.publish_every
        publish, alarming = self.outlets.publish, self.outlets.alarms.alarming
        for asset, ts, clock_s, outcome in zip(
            assets, batch.ts.tolist(), batch.clock_s.tolist(), outcomes, strict=True
        ):
            if (estimate := outcome.estimate) is not None:
                before = asset.estimate
                estimate = self.remember(asset, estimate, ts)
                if not (
                    every_s
                    and clock_s - asset.published_s < every_s
                    and before is not None
                    and before["status"] == estimate["status"]
                    and not self.outlets.alarms.is_active(name, asset.name, "stale")
                ):
                    asset.published_s = clock_s
                    publish(Message("estimate", asset.topic, estimate))
            if (
                outcome.conditions
                or asset.out_of_range
                or asset.pending
                or (alarming and (name, asset.name) in alarming)
            ):
                self._judge(asset, outcome, ts)

    def remember(self, asset: Asset, estimate: dict[str, Any], ts: float) -> dict[str, Any]:
        """Address an estimate, and keep it as the asset's latest."""
        agent = self.outlets.topics.agent
        asset.estimate = {"agent": agent, "asset": asset.name, "monitor": self.name, "ts": iso(ts), **estimate}
        if asset.origin and estimate.get("cycle") is not None:
            cycle = round(estimate["cycle"] + asset.origin, 9)
            asset.estimate["cycle"] = int(cycle) if cycle.is_integer() else cycle
        if estimate["status"] != "out_of_range":
            asset.out_of_range = 0
        else:
            asset.out_of_range += 1
            if asset.out_of_range == 1:
                asset.out_of_range_since = ts
        return asset.estimate

    def _judge(self, asset: Asset, outcome: Outcome, ts: float) -> None:
        alarms = self.outlets.alarms
        own: Sequence[Condition] = ()
        if asset.out_of_range >= SENSOR_FRAMES and asset.estimate:
            advice = f"no estimate, as readings stay out of range ({asset.estimate.get('reason')}); check the sensors"
            own = [Condition("sensor", "warning", asset.out_of_range_since, asset.out_of_range, SENSOR_FRAMES, advice)]
        elif asset.probation:
            asset.probation -= 1
            own = [Condition("sensor", "warning", ts, None, None, "its frames keep being refused")]
        if outcome.estimate is None and asset.estimate and alarms.is_active(self.name, asset.name, "stale"):
            asset.estimate = withheld(asset.estimate, "learning", "frames have just resumed")
            self.outlets.publish(Message("estimate", asset.topic, asset.estimate))
        if outcome.conditions is not None:
            alarms.settle(self.name, asset.name, [*self._defer(asset, outcome.conditions), *own], ts)
            return
        alarms.release(self.name, asset.name, "stale", ts)
        if own:
            alarms.hold(self.name, asset.name, own[0], ts)
        else:
            alarms.release(self.name, asset.name, "sensor", ts)

    def _defer(self, asset: Asset, conditions: Sequence[Condition]) -> list[Condition]:
        """Set aside those that wait for a silence, unless it has already raised them, and return the rest."""
        active = {
            (alarm.alarm, alarm.channel) for alarm in self.outlets.alarms.of(self.name, asset.name) if alarm.active
        }
        asset.pending = [it for it in conditions if it.after_s and (it.alarm, it.channel) not in active]
        if asset.pending:
            self.outlets.recorder.changed(self, asset)
            self.silence.reconsider()
        return [condition for condition in conditions if condition not in asset.pending]

    def distrust(self, name: str, condition: Condition, now: float) -> None:
        """Raise `sensor` for refused frames. One good frame clears it, unless it has only just been raised before."""
        self.step()  # good frames that came first must not clear it
        if asset := self.assets.get(name):
            asset.probation = _PROBATION_FRAMES * (asset.timeline.frames - asset.refused_at < _PROBATION_FRAMES)
            asset.refused_at = asset.timeline.frames
        self.outlets.alarms.hold(self.name, name, condition, now)

    def latest(self, asset: Asset) -> Message | None:
        """The estimate that the asset's retained topic should hold."""
        estimate = asset.estimate
        if self.outlets.alarms.is_active(self.name, asset.name, "stale"):
            heard = iso(asset.timeline.arrived)
            blank = {"agent": self.outlets.topics.agent, "asset": asset.name, "monitor": self.name, "ts": heard}
            estimate = withheld(estimate or blank, "stale", f"no usable frame since {heard}")
        return None if estimate is None else Message("estimate", asset.topic, estimate)

    def announce(self, asset: Asset) -> None:
        if message := self.latest(asset):
            self.outlets.publish(message)

    def renew(self, asset: Asset, outcome: LifeOutcome, now: float) -> None:
        """End the asset's life and begin its next."""
        self._end_life(asset, outcome, now)
        asset.unexplained_life = asset.life if outcome == "unknown" else None
        self.outlets.recorder.begin_life(self, asset)
        asset.timeline = asset.timeline.for_next_life(now)
        asset.published_s = asset.refused_at = -math.inf
        asset.out_of_range, asset.probation, asset.origin, asset.pending = 0, 0, 0.0, ()
        self.outlets.recorder.changed(self, asset)
        self.silence.reconsider()
        if asset.estimate:
            blank = {key: None for key in ("cycle", "anomaly", "onset") if key in asset.estimate} | {"ts": iso(now)}
            asset.estimate = withheld(asset.estimate | blank, "learning", "a new life has begun, with no frame yet")
            self.announce(asset)

    def retire(self, asset: Asset, outcome: LifeOutcome, now: float) -> None:
        """End the asset's life and stop watching it."""
        self._end_life(asset, outcome, now)
        del self.assets[asset.name]
        self._free_rows.append(asset.row)

    def _end_life(self, asset: Asset, outcome: LifeOutcome, now: float) -> None:
        self.step()
        self.outlets.recorder.changed(self, asset)
        self.outlets.recorder.end_life(asset.life, outcome)
        self.monitor.state.clear(asset.row)
        self.outlets.alarms.reset(self.name, asset.name, now)


def layout_of(config: MonitorConfig, monitor: Monitor) -> Layout:
    return Layout(config.kind, monitor.counter, tuple(monitor.columns))


def fingerprint_of(config: MonitorConfig, monitor: Monitor) -> str:
    """Equal for two monitors only if each can go on from the other's state."""
    meaning = (layout_of(config, monitor), monitor.fingerprint, monitor.state.layout)
    return hashlib.sha256(repr(meaning).encode()).hexdigest()[:24]
