"""The alarm life cycle, after ISA-18.2.

Monitors only say which conditions hold. The book compares that with what it knows, and each difference is an event
that moves the alarm through the table below. Every move is published.

Shelving runs beside the table: a shelved alarm still moves and is still published, with `shelved_until` set so that
whatever pages people can hold back. The shelf outlasts a clear, which is its use against a nuisance alarm, but not an
escalation, since the operator shelved something milder.
"""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from wearwatch.messages import Message, Topics
from wearwatch.monitors.protocol import Condition, Severity
from wearwatch.times import iso

State = Literal["normal", "unacknowledged", "acknowledged", "cleared-unacknowledged"]
Event = Literal["raise", "escalate", "ease", "clear", "acknowledge", "reset"]

CLEARED = "cleared. It was: "

# An event that a state does not list changes nothing.
TRANSITIONS: dict[State, dict[Event, State]] = {
    "normal": {"raise": "unacknowledged"},
    "unacknowledged": {
        "escalate": "unacknowledged",
        "ease": "unacknowledged",
        "clear": "cleared-unacknowledged",
        "acknowledge": "acknowledged",
        "reset": "normal",
    },
    "acknowledged": {"escalate": "unacknowledged", "ease": "acknowledged", "clear": "normal", "reset": "normal"},
    "cleared-unacknowledged": {"raise": "unacknowledged", "acknowledge": "normal", "reset": "normal"},
}


@dataclass(slots=True)
class Alarm:
    monitor: str
    asset: str
    alarm: str
    channel: str | None
    state: State = "normal"
    severity: Severity = "warning"
    shelved_until: float | None = None
    ts: float = 0.0
    since: float = 0.0
    value: float | None = None
    threshold: float | None = None
    advice: str = ""
    revision: int = 0
    latched: bool = False
    """The monitor has forgotten why it raised this, so only a reset can end it."""

    @property
    def active(self) -> bool:
        return self.state in ("unacknowledged", "acknowledged")


class AlarmBook:
    def __init__(self, topics: Topics, publish: Callable[[Message], None]) -> None:
        self._topics = topics
        self._publish = publish
        self._by_asset: dict[tuple[str, str], dict[tuple[str, str | None], Alarm]] = {}
        self._shelved: dict[int, Alarm] = {}
        self.alarming: set[tuple[str, str]] = set()
        """Each (monitor, asset) with an active alarm, so that a healthy frame costs one look-up."""
        self.on_change: Callable[[Alarm], None] = lambda alarm: None

    def __iter__(self) -> Iterator[Alarm]:
        return (alarm for alarms in self._by_asset.values() for alarm in alarms.values())

    def of(self, monitor: str, asset: str) -> Collection[Alarm]:
        return self._by_asset.get((monitor, asset), {}).values()

    def is_active(self, monitor: str, asset: str, name: str) -> bool:
        alarm = self._by_asset.get((monitor, asset), {}).get((name, None))
        return alarm is not None and alarm.active

    def restore(self, alarm: Alarm) -> None:
        self._by_asset.setdefault((alarm.monitor, alarm.asset), {})[alarm.alarm, alarm.channel] = alarm
        self._index(alarm)

    def forget(self, monitor: str, asset: str) -> None:
        """Drop an asset's alarms, once they have been reset."""
        self._by_asset.pop((monitor, asset), None)

    def hold(self, monitor: str, asset: str, condition: Condition, ts: float) -> None:
        """This condition holds: raise its alarm, or change its severity."""
        alarms = self._by_asset.setdefault((monitor, asset), {})
        key = condition.alarm, condition.channel
        alarm = alarms.get(key) or alarms.setdefault(key, Alarm(monitor, asset, *key))
        event: Event = "raise"
        if alarm.latched and (alarm.severity, condition.severity) != ("warning", "critical"):
            return
        if alarm.active:
            if alarm.severity == condition.severity:
                return
            event = "escalate" if condition.severity == "critical" else "ease"
        if (alarm.severity, condition.severity) == ("warning", "critical"):
            alarm.shelved_until = None
        alarm.severity, alarm.since, alarm.advice = condition.severity, condition.since, condition.message
        alarm.value, alarm.threshold = condition.value, condition.threshold
        self.apply(alarm, event, ts)

    def settle(self, monitor: str, asset: str, conditions: Iterable[Condition], ts: float) -> None:
        """These conditions hold, and no others."""
        holding = set()
        for condition in conditions:
            holding.add((condition.alarm, condition.channel))
            self.hold(monitor, asset, condition, ts)
        for alarm in self.of(monitor, asset):
            if (alarm.alarm, alarm.channel) not in holding and not alarm.latched:
                self.apply(alarm, "clear", ts)

    def release(self, monitor: str, asset: str, name: str, ts: float) -> None:
        """This one condition no longer holds."""
        if alarm := self._by_asset.get((monitor, asset), {}).get((name, None)):
            self.apply(alarm, "clear", ts)

    def reset(self, monitor: str, asset: str, ts: float) -> None:
        for alarm in self.of(monitor, asset):
            self.apply(alarm, "reset", ts)

    def apply(self, alarm: Alarm, event: Event, ts: float) -> bool:
        state = TRANSITIONS[alarm.state].get(event)
        unshelved = event == "reset" and alarm.shelved_until is not None
        if state is None and not unshelved:
            return False
        alarm.state = state or alarm.state
        alarm.latched &= alarm.active
        if unshelved:
            alarm.shelved_until = None
        self._changed(alarm, ts)
        return True

    def shelve(self, alarm: Alarm, until: float | None, ts: float) -> bool:
        if alarm.shelved_until == until:
            return False
        alarm.shelved_until = until
        self._changed(alarm, ts)
        return True

    def expire_shelves(self, now: float) -> None:
        for alarm in list(self._shelved.values()):
            if alarm.shelved_until is not None and alarm.shelved_until <= now:
                self.shelve(alarm, None, now)

    def message(self, alarm: Alarm) -> Message:
        topic = self._topics.alarm(alarm.monitor, alarm.asset, alarm.alarm, alarm.channel)
        # The time is in the id because revisions start again if the database is lost.
        change = f"{self._topics.agent} {topic} {alarm.revision} {float(alarm.ts)}"
        payload: dict[str, Any] = {
            "id": hashlib.sha256(change.encode()).hexdigest()[:20],
            "agent": self._topics.agent,
            "asset": alarm.asset,
            "monitor": alarm.monitor,
            "alarm": alarm.alarm,
            "channel": alarm.channel,
            "active": alarm.active,
            "severity": alarm.severity,
            "acknowledged": alarm.state in ("acknowledged", "normal"),
            "shelved_until": None if alarm.shelved_until is None else iso(alarm.shelved_until),
            "ts": iso(alarm.ts),
            "since": iso(alarm.since),
            "value": alarm.value,
            "threshold": alarm.threshold,
            "message": f"{alarm.asset}: {'' if alarm.active else CLEARED}{alarm.advice}",
        }
        return Message("alarm", topic, payload)

    def _changed(self, alarm: Alarm, ts: float) -> None:
        alarm.ts = ts
        alarm.revision += 1
        self._index(alarm)
        self.on_change(alarm)
        self._publish(self.message(alarm))

    def _index(self, alarm: Alarm) -> None:
        if any(other.active for other in self.of(alarm.monitor, alarm.asset)):
            self.alarming.add((alarm.monitor, alarm.asset))
        else:
            self.alarming.discard((alarm.monitor, alarm.asset))
        if alarm.shelved_until is None:
            self._shelved.pop(id(alarm), None)
        else:
            self._shelved[id(alarm)] = alarm
