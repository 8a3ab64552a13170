"""What is known of a fleet from its agents' messages. Anyone may have published them, so nothing is taken on trust."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic_core import from_json

from wearwatch.tools.display import printable
from wearwatch.tools.headlines import headline, number_at, text_at

# Each is far above real use, and together they bound the memory that a flood of made-up topics can take.
MAX_ASSETS = 100_000
MAX_ALARMS = 200_000
MAX_AGENTS = 1000
MAX_PAYLOAD_BYTES = 2**18
TREND_LENGTH = 48

# Silence and refusal rank above "ok", since neither is health.
STATES = ("critical", "warning", "offline", "stale", "out_of_range", "unknown", "learning", "stopped", "ok")


class ActiveAlarm(NamedTuple):
    name: str
    severity: str
    handled: str
    """ "ack", "shelved" or empty."""
    ts: str
    message: str
    channel: str


@dataclass(slots=True)
class Asset:
    monitor: str
    name: str
    agent: str = ""
    status: str = "unknown"
    reading: str = ""
    danger: tuple[float, float] = (0, 0)
    notable: float = 0.0
    ts: str = ""
    channel: str = ""
    trend: deque[float] = field(default_factory=lambda: deque(maxlen=TREND_LENGTH))
    alarms: dict[str, ActiveAlarm] = field(default_factory=dict)


class Board:
    def __init__(self, prefix: str) -> None:
        self._prefix = prefix + "/"
        self._alarm_count = 0
        self.assets: dict[tuple[str, str], Asset] = {}
        self.online: dict[str, bool] = {}
        self.broker_lost = False
        self.rejected = ""
        """The latest frame that an agent refused, and why."""
        self.ignored = 0
        """Messages that were malformed or past a limit."""

    def receive(self, topic: str, payload: bytes | bytearray) -> None:
        """Take in one message. An empty one withdraws what was retained on its topic."""
        if not topic.startswith(self._prefix):
            return
        kind, *levels = (printable(level, 128) for level in topic.removeprefix(self._prefix).split("/", 4))
        try:
            if len(payload) > MAX_PAYLOAD_BYTES:
                raise ValueError("too large")
            body = from_json(payload, cache_strings="keys") if payload else {}
            if not isinstance(body, dict):
                raise ValueError("not an object")
            match kind, levels:
                case "estimate", [monitor, name]:
                    self._estimate(monitor, name, body)
                case "alarm", [monitor, name, *alarm] if alarm:
                    self._alarm(monitor, name, "/".join(alarm), body)
                case "status", [agent]:
                    self._status(agent, body)
                case "rejected", [_] if body:
                    self.rejected = f"{text_at(body, 'topic')}: {text_at(body, 'reason')}"
        except ValueError:
            self.ignored += 1

    def state(self, asset: Asset) -> str:
        if asset.alarms:
            return "critical" if any(alarm.severity == "critical" for alarm in asset.alarms.values()) else "warning"
        return asset.status if self.online.get(asset.agent, True) and not self.broker_lost else "offline"

    def worst_first(self) -> list[tuple[str, Asset]]:
        """Each asset with its state. Monitors measure in units of their own, so within a state they take turns."""
        groups = defaultdict(list)
        for asset in self.assets.values():
            groups[self.state(asset), asset.monitor].append(asset)
        placed = [
            ((STATES.index(state), place, monitor), state, asset)
            for (state, monitor), assets in groups.items()
            for place, asset in enumerate(sorted(assets, key=lambda own: (-own.danger[0], -own.danger[1], own.name)))
        ]
        return [(state, asset) for _, state, asset in sorted(placed, key=lambda entry: entry[0])]

    def _asset(self, monitor: str, name: str, body: dict[str, Any]) -> Asset:
        if (monitor, name) not in self.assets:
            if len(self.assets) >= MAX_ASSETS:
                raise ValueError("too many assets")
            self.assets[monitor, name] = Asset(monitor, name)
        asset = self.assets[monitor, name]
        asset.agent = text_at(body, "agent")
        return asset

    def _estimate(self, monitor: str, name: str, body: dict[str, Any]) -> None:
        if not body:
            if (gone := self.assets.pop((monitor, name), None)) and gone.alarms:
                self.assets[monitor, name] = Asset(monitor, name, gone.agent, alarms=gone.alarms)
            return
        asset = self._asset(monitor, name, body)
        status = text_at(body, "status")
        asset.status = status if status in STATES[3:] else "unknown"
        alarmed = {alarm.channel for alarm in asset.alarms.values()}
        reading, trend, asset.danger, asset.notable, channel = headline(body, alarmed)
        if trend is not None and channel != asset.channel:
            asset.channel = channel
            asset.trend.clear()
        asset.reading = reading if reading and status != "stale" else text_at(body, "reason")
        stamp = f"{text_at(body, 'ts')} {number_at(body, 'cycle')}"
        if trend is not None and stamp != asset.ts:  # an agent repeats its latest estimates when it reconnects
            asset.trend.append(trend)
        asset.ts = stamp

    def _alarm(self, monitor: str, name: str, alarm: str, body: dict[str, Any]) -> None:
        if body and not isinstance(body.get("active"), bool):
            raise ValueError("neither active nor clear")
        if (known := self.assets.get((monitor, name))) and known.alarms.pop(alarm, None):
            self._alarm_count -= 1
        if body.get("active"):
            if self._alarm_count >= MAX_ALARMS:
                raise ValueError("too many alarms")
            severity = "critical" if body.get("severity") == "critical" else "warning"
            handled = "shelved" if body.get("shelved_until") else "ack" if body.get("acknowledged") is True else ""
            active = ActiveAlarm(
                alarm, severity, handled, *(text_at(body, key) for key in ("ts", "message", "channel"))
            )
            self._asset(monitor, name, body).alarms[alarm] = active
            self._alarm_count += 1

    def _status(self, agent: str, body: dict[str, Any]) -> None:
        if not body:
            self.online.pop(agent, None)
        elif agent in self.online or len(self.online) < MAX_AGENTS:
            self.online[agent] = body.get("state") == "online"
        else:
            raise ValueError("too many agents")
