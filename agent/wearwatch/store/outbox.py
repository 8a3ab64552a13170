"""Alarm changes that the broker has not yet confirmed, and each alarm's present state."""

import sqlite3
from collections.abc import Iterator

from pydantic_core import to_json

from wearwatch.alarms import Alarm, AlarmBook
from wearwatch.messages import encode
from wearwatch.store.database import parse

MAX_MESSAGES = 100_000  # reached only if the broker refuses alarms for good; the oldest changes then go


class Outbox:
    def __init__(self, db: sqlite3.Connection, book: AlarmBook) -> None:
        self._book = book
        for (text,) in db.execute("SELECT json FROM alarms"):
            book.restore(Alarm(**parse(text)))
        rows = db.execute("SELECT id, topic, payload FROM outbox ORDER BY id")
        self.messages: dict[int, tuple[str, bytes]] = {number: (topic, payload) for number, topic, payload in rows}
        self.last = self.saved = max(self.messages, default=0)
        """The numbers of the newest message, and of the newest that has been committed."""
        self._alarms: dict[bytes, Alarm | None] = {}
        self._delivered: list[tuple[int]] = []
        book.on_change = self._changed

    @property
    def has_work(self) -> bool:
        return bool(self._delivered or self._alarms) or self.last > self.saved

    def add(self, topic: str, payload: bytes) -> None:
        self.last += 1
        self.messages[self.last] = topic, payload
        if len(self.messages) > MAX_MESSAGES:
            self.delivered(next(iter(self.messages)))

    def delivered(self, number: int) -> None:
        if self.messages.pop(number, None) and number <= self.saved:
            self._delivered.append((number,))

    def erase(self, monitor: str, asset: str) -> None:
        """Take an asset's alarms out of the database, and off the broker."""
        for alarm in self._book.of(monitor, asset):
            self._alarms[_key(alarm)] = None
            self.add(self._book.message(alarm).topic, b"")

    def standing(self) -> Iterator[tuple[str, bytes]]:
        """The retained message that each alarm should have, each as it is when asked for."""
        for alarm in list(self._book):
            if alarm in self._book.of(alarm.monitor, alarm.asset):
                _, topic, payload = self._book.message(alarm)
                yield topic, encode(payload)

    def write(self, db: sqlite3.Connection) -> None:
        for key, alarm in self._alarms.items():
            if alarm is None:
                db.execute("DELETE FROM alarms WHERE key = ?", (key,))
            else:
                db.execute("INSERT OR REPLACE INTO alarms VALUES (?, ?)", (key, to_json(alarm)))
        new = (number for number in range(self.saved + 1, self.last + 1) if number in self.messages)
        db.executemany("INSERT INTO outbox VALUES (?, ?, ?)", [(number, *self.messages[number]) for number in new])
        db.executemany("DELETE FROM outbox WHERE id = ?", self._delivered)

    def committed(self) -> None:
        self.saved = self.last
        self._alarms.clear()
        self._delivered.clear()

    def rewrite(self) -> None:
        """Have the next commit write everything, into a new database."""
        self.saved = min(self.messages, default=self.last + 1) - 1
        self._alarms = {_key(alarm): alarm for alarm in self._book}

    def _changed(self, alarm: Alarm) -> None:
        self._alarms[_key(alarm)] = alarm
        _, topic, payload = self._book.message(alarm)
        self.add(topic, encode(payload))


def _key(alarm: Alarm) -> bytes:
    return to_json([alarm.monitor, alarm.asset, alarm.alarm, alarm.channel])
