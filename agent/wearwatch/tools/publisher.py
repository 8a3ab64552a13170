"""Publish frames at a steady pace."""

import base64
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from pydantic_core import to_json

from wearwatch.service.desk import Desk


def publish(desk: Desk, rounds: Iterable[Sequence[tuple[str, Any]]], rate: float, until: Callable[[], bool]) -> int:
    """Publish `rate` rounds of (topic, payload) a second, or with 0 as fast as the broker takes them."""
    count, due = 0, time.monotonic()
    for messages in rounds:
        while not until() and (wait_s := due - time.monotonic()) > 0:
            list(desk.messages(min(wait_s, 0.2)))
        if until():
            break
        for topic, payload in messages:
            desk.publish(topic, encode_frame(payload))
        count += len(messages)
        due = max(due, time.monotonic() - 1) + 1 / rate if rate else due
    return count


def encode_frame(payload: Any) -> bytes:
    """Bytes go as they are, and anything else as JSON, with arrays in base64."""
    return payload if isinstance(payload, bytes) else to_json(payload, fallback=_waveform)


def _waveform(samples: np.ndarray) -> dict[str, str]:
    return {"dtype": "float32", "base64": base64.b64encode(samples.astype("<f4").tobytes()).decode()}
