"""One monitor's connection: its frames in, its estimates out.

Each monitor has a connection, and so a queue at the broker, of its own. A flood on one cannot delay another's frames.
"""

import time

from wearwatch.config import Config
from wearwatch.engine.gate import Gate
from wearwatch.service.link import Link
from wearwatch.service.window import MOST, Window

_TURN_S = 0.01  # of reading, before the other monitors have their turn


class Feed:
    def __init__(self, config: Config, gate: Gate, old_filter: str | None) -> None:
        self.gate, self.fleet = gate, gate.fleet
        self.filter = gate.pattern.filter
        self.link = Link(config.mqtt, f"{client_id(config)}:{self.fleet.name}", [(self.filter, 1)], persistent=True)
        if old_filter and old_filter != self.filter:
            self.link.unsubscribe = [old_filter]
        self.window = Window()

    def take(self) -> None:
        """Read for one turn."""
        receive, began, arrived = self.gate.receive, time.monotonic(), time.time()
        for count, message in enumerate(self.link.read(), 1):
            if count == 1:
                self.window.heard(began)
            # A retained frame is an old one, which the broker replays at each new subscription.
            if message.retain:
                self.fleet.counters["retained"] += 1
            else:
                receive(message.topic, bytes(message.payload), arrived, message.dup)
            if count >= MOST or time.monotonic() - began >= _TURN_S:
                break

    def commit_due(self) -> float | None:
        return self.window.commit_due(len(self.link.unacknowledged))

    def acknowledge(self) -> None:
        self.window.acknowledged(len(self.link.unacknowledged), time.monotonic())
        self.link.acknowledge()


def client_id(config: Config) -> str:
    return f"{config.mqtt.prefix}:{config.agent.name}"
