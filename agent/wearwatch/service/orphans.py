"""Take back the alarms that the broker retains for this agent, but that a new or salvaged database does not hold.

Left alone they could never be acknowledged or cleared. This is the only time that the agent reads its own topics.
"""

import time
from contextlib import suppress
from itertools import islice

from wearwatch.alarms import CLEARED, Alarm, State
from wearwatch.config import Config
from wearwatch.errors import FrameError
from wearwatch.frames.jsontext import parse_json
from wearwatch.frames.topics import asset_name
from wearwatch.service.feed import client_id
from wearwatch.service.link import Link
from wearwatch.store.database import ALARMS_COMPLETE
from wearwatch.store.store import Store

_QUIET_LOOKS = 4  # with no retained message, after which the broker is taken to have sent them all
_MOST_LOOKS = 120
_WEAR = ("rul", "onset")  # it does not heal, though a monitor that starts afresh may learn it as normal


class Orphans:
    def __init__(self, config: Config, store: Store) -> None:
        self._store = store
        filters = [(f"{config.mqtt.prefix}/alarm/{monitor.name}/#", 0) for monitor in config.monitor]
        self._link = Link(config.mqtt, f"{client_id(config)}::alarms", filters)
        self._looks = self._quiet = 0

    def look(self) -> None:
        """Call now and then while the broker can be reached. A broker that refuses the subscription ends the search."""
        if self._store.notes.get(ALARMS_COMPLETE):
            return
        self._link.maintain(time.monotonic())
        self._looks += 1
        self._quiet += self._link.ready
        self._link.write()
        for message in islice(self._link.read(), 2000):
            with suppress(FrameError, ValueError):  # anyone may have written there
                self._adopt(message.topic, bytes(message.payload))
        if self._quiet >= _QUIET_LOOKS or self._looks >= _MOST_LOOKS or "refused" in (self._link.problem or ""):
            self._link.close()
            self._store.notes[ALARMS_COMPLETE] = True

    def _adopt(self, topic: str, payload: bytes) -> None:
        engine, fields = self._store.engine, parse_json(payload)
        if not isinstance(fields, dict) or fields.get("agent") != engine.topics.agent:
            self._quiet = 0
            return
        from wearwatch.schemas import Alarm as Published

        sent = Published.model_validate(fields)
        monitor, asset, name, channel = key = sent.monitor, asset_name(sent.asset), sent.alarm, sent.channel
        known = any((alarm.alarm, alarm.channel) == (name, channel) for alarm in engine.alarms.of(monitor, asset))
        if known or engine.topics.alarm(*key) != topic:
            return
        self._quiet = 0
        states: tuple[State, State] = (
            ("unacknowledged", "acknowledged") if sent.active else ("cleared-unacknowledged", "normal")
        )
        alarm = Alarm(*key, states[sent.acknowledged], sent.severity, value=sent.value, threshold=sent.threshold)
        alarm.ts, alarm.since = sent.ts.timestamp(), sent.since.timestamp()
        alarm.shelved_until = sent.shelved_until.timestamp() if sent.shelved_until else None
        alarm.advice = sent.message.removeprefix(f"{asset}: ").removeprefix(CLEARED)
        alarm.latched = sent.active and name in _WEAR
        engine.alarms.restore(alarm)
        engine.alarms.on_change(alarm)
