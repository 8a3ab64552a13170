"""What the agent publishes, and where."""

import re
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from pydantic_core import to_json


class Message(NamedTuple):
    kind: Literal["estimate", "alarm", "rejected"]
    topic: str
    payload: dict[str, Any]


def encode(payload: object) -> bytes:
    """Strict JSON: a NaN or an infinity becomes null."""
    return to_json(payload, inf_nan_mode="null")


class Topics(NamedTuple):
    """One agent's topics."""

    prefix: str
    agent: str

    def estimate(self, monitor: str, asset: str) -> str:
        return f"{self.prefix}/estimate/{monitor}/{asset}"

    def alarm(self, monitor: str, asset: str, alarm: str, channel: str | None) -> str:
        topic = f"{self.prefix}/alarm/{monitor}/{asset}/{alarm}"
        if channel is None:
            return topic
        # A channel may be named after a table's column, such as "flow l/min".
        return topic + "/" + re.sub(r"[/+#%\x00-\x1f\x7f-\x9f]", lambda found: quote(found[0], safe=""), channel)

    def own(self, kind: Literal["status", "rejected", "command", "reply"]) -> str:
        return f"{self.prefix}/{kind}/{self.agent}"
