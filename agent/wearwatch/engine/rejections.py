"""Reports of frames that could not be used, limited in rate so that a flood of them costs little."""

import math
from collections.abc import Callable

from wearwatch.errors import quote
from wearwatch.messages import Message, Topics
from wearwatch.times import iso

BURST = 20  # enough to show every distinct mistake in a first attempt
PER_SECOND = 1.0


class Rejections:
    def __init__(self, topics: Topics, publish: Callable[[Message], None]) -> None:
        self._topics = topics
        self._publish = publish
        self._allowance = float(BURST)
        self._filled = -math.inf
        self._suppressed = 0

    def report(self, monitor: str, topic: str, reason: str, now: float) -> None:
        self._allowance = min(BURST, self._allowance + max(now - self._filled, 0) * PER_SECOND)
        self._filled = now
        if self._allowance < 1:
            self._suppressed += 1
            return
        payload = {
            "agent": self._topics.agent,
            "monitor": monitor,
            "topic": topic[:300] if topic.isprintable() else quote(topic, 300)[1:-1],
            "reason": reason,
            "ts": iso(now),
            "suppressed": self._suppressed,
        }
        self._allowance -= 1
        self._suppressed = 0
        self._publish(Message("rejected", self._topics.own("rejected"), payload))
