"""One monitor's connection: its frames in, its estimates out.

Each monitor has a connection, and so a queue at the broker, of its own. A flood on one cannot delay another's frames.
"""

import time

from wearwatch.config import Config
from wearwatch.engine.gate import Gate
from wearwatch.service.link import RECEIVE_MAXIMUM, Link

_TURN_S = 0.01  # of reading, before the other monitors have their turn
_TURN_MESSAGES = RECEIVE_MAXIMUM // 2  # so that the broker can be sending the other half meanwhile
_LEAST_WINDOW = 16  # unacknowledged frames that any common broker allows
_LINGER_S = 0.05
_LINGER_EVERY = 200  # commits, after a wait that brought nothing


class Feed:
    def __init__(self, config: Config, gate: Gate, old_filter: str | None) -> None:
        self.gate, self.fleet = gate, gate.fleet
        self.filter = gate.pattern.filter
        self.link = Link(config.mqtt, f"{client_id(config)}:{self.fleet.name}", [(self.filter, 1)], persistent=True)
        if old_filter and old_filter != self.filter:
            self.link.unsubscribe = [old_filter]
        self.restart()

    def restart(self) -> None:
        self._window = _LEAST_WINDOW
        self._heard = 0.0
        self._commits_to_linger = 0

    def take(self) -> None:
        """Read for one turn, and apply what came."""
        gate, counters = self.gate, self.fleet.counters
        until = time.monotonic() + _TURN_S
        for count, message in enumerate(self.link.read(), 1):
            # A retained frame is an old one, which the broker replays at each new subscription.
            if message.retain:
                counters["retained"] += 1
            else:
                gate.receive(message.topic, message.payload, time.time(), message.dup)
            self._heard = time.monotonic()
            if count >= _TURN_MESSAGES or self._heard >= until:
                break

    def commit_due(self) -> float | None:
        """When the broker will need acknowledgements before it sends more, on the monotonic clock.

        No broker says how many frames it lets go unacknowledged, so this commits at the most that it has been seen to
        send. Now and then it lingers there, to see whether more come: fewer commits spare the disk.
        """
        owed = len(self.link.unacknowledged)
        if owed < self._window:
            return None
        if self._commits_to_linger or owed >= _TURN_MESSAGES:
            return 0.0
        return self._heard + _LINGER_S

    def acknowledge(self) -> None:
        owed = len(self.link.unacknowledged)
        if owed >= self._window:
            self._commits_to_linger = (self._commits_to_linger or _LINGER_EVERY) - 1
            self._window = min(owed, _TURN_MESSAGES)
        self.link.acknowledge()


def client_id(config: Config) -> str:
    return f"{config.mqtt.prefix}:{config.agent.name}"
