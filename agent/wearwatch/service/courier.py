"""Carry the outbox to the broker, in order, at least once."""

import time
from collections.abc import Iterator

from paho.mqtt.reasoncodes import ReasonCode

from wearwatch.service.link import Link
from wearwatch.store.outbox import Outbox

_WINDOW = 16  # within paho's own limit of 20 in flight, which leaves room for the status and replies
_RETRY_S = 30.0


class Courier:
    def __init__(self, link: Link, outbox: Outbox) -> None:
        self._link, self._outbox = link, outbox
        self._in_flight: dict[int, tuple[int | None, str]] = {}
        self._sent = 0
        self._standing: Iterator[tuple[str, bytes]] = iter(())
        self._retry_at: float | None = None
        self.problem: str | None = None
        link.on_delivered = self._delivered

    @property
    def idle(self) -> bool:
        return not self._in_flight

    def begin(self) -> None:
        """Send all that is unconfirmed, and then each alarm as it stands, in case the broker has forgotten it."""
        self._in_flight.clear()
        self._sent = min(self._outbox.messages, default=self._outbox.last + 1) - 1
        self._standing, self._retry_at = self._outbox.standing(), None

    def send(self, newest: int) -> None:
        """Go on, as far as the message numbered `newest`."""
        if self._retry_at is not None and self.idle and time.monotonic() >= self._retry_at:
            self.begin()
        while self._link.ready and len(self._in_flight) < _WINDOW:
            number = None
            if self._sent < newest:
                number = self._sent = self._sent + 1
                if (message := self._outbox.messages.get(number)) is None:
                    continue
            elif self._sent < self._outbox.last or (message := next(self._standing, None)) is None:
                return
            if (mid := self._link.publish(*message, qos=1, retain=True)) is not None:
                self._in_flight[mid] = number, message[0]

    def _delivered(self, mid: int, reason: ReasonCode) -> None:
        if mid not in self._in_flight:
            return
        number, topic = self._in_flight.pop(mid)
        if reason.is_failure:
            self.problem = f"the broker refuses alarms ({reason}), as on {topic}; check its ACL"
            self._retry_at = self._retry_at or time.monotonic() + _RETRY_S
            return
        if number is not None:
            self._outbox.delivered(number)
        if self._retry_at is None:
            self.problem = None
