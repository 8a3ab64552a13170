"""A short-lived connection for the commands that a person runs: `check`, `watch`, `simulate` and the actions."""

import argparse
import secrets
import select
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from paho.mqtt.reasoncodes import ReasonCode
from pydantic import ValidationError

from wearwatch.config import Config, MqttConfig, load_config
from wearwatch.errors import WearwatchError, explain
from wearwatch.service.link import Link

INSTALLED_CONFIG = Path("/etc/wearwatch/wearwatch.toml")
_WINDOW = 100  # unconfirmed QoS 1 messages, beyond which `publish` waits
_PATIENCE_S = 15.0


class Incoming(NamedTuple):
    topic: str
    payload: bytes
    retain: bool


class BrokerSettings(NamedTuple):
    mqtt: MqttConfig
    config: Config | None


def add_broker_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("broker")
    group.add_argument(
        "--config",
        type=Path,
        metavar="FILE",
        help=f"take the broker from it (default: ./wearwatch.toml, {INSTALLED_CONFIG})",
    )
    group.add_argument("--url", help="the broker, as mqtt://host:port; without --config no file is then read")
    group.add_argument("--prefix", help="the agents' topic prefix")
    group.add_argument("--username", help="connect as this user, rather than as the agent")
    group.add_argument("--password-file", type=Path, metavar="FILE")
    group.add_argument("--ca-file", type=Path, metavar="FILE")


def broker_settings(args: argparse.Namespace) -> BrokerSettings:
    path = args.config
    if path is None and args.url is None:
        path = next(filter(Path.exists, (Path("wearwatch.toml"), INSTALLED_CONFIG)), None)
    config = load_config(path) if path else None
    values = config.mqtt.model_dump() if config else {}
    if args.url and config and args.url != config.mqtt.url:
        values = {"prefix": config.mqtt.prefix}  # the agent's credentials are for its own broker only
    if args.username:
        values["password_file"] = None
    given = {name: getattr(args, name) for name in ("url", "prefix", "username", "password_file", "ca_file")}
    try:
        mqtt = MqttConfig.model_validate(values | {name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        raise WearwatchError(explain(error)) from None
    return BrokerSettings(mqtt, config)


class Desk:
    """Connects on entry or raises WearwatchError, and reconnects by itself afterwards."""

    def __init__(self, mqtt: MqttConfig, filters: Sequence[str] = ()) -> None:
        self.mqtt = mqtt
        self.link = Link(mqtt, f"wearwatch-desk-{secrets.token_hex(4)}", [(name, 0) for name in filters])
        self.link.on_delivered = self._delivered
        self._arrived: list[Incoming] = []
        self._unconfirmed: dict[int, str] = {}
        self._refused: str | None = None

    def __enter__(self) -> Self:
        while not self.link.ready:
            self._turn(0.05)
            if self.link.problem:
                raise WearwatchError(f"{self.mqtt.url}: {self.link.problem}")
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None:
                self._await_confirmation(0)
        finally:
            self.link.close()

    def messages(self, seconds: float) -> Iterator[Incoming]:
        """Yield what arrives in the next `seconds`."""
        deadline = time.monotonic() + seconds
        while True:
            self._turn(0 if self._arrived else min(max(deadline - time.monotonic(), 0), 0.25))
            arrived, self._arrived = self._arrived, []
            yield from arrived
            if time.monotonic() >= deadline:
                return

    def publish(self, topic: str, payload: bytes, retain: bool = False) -> None:
        """Publish at QoS 1."""
        self._await_confirmation(_WINDOW)
        mid = self.link.publish(topic, payload, 1, retain)
        if mid is None:
            raise WearwatchError(f"{self.mqtt.url}: {self.link.problem}")
        self._unconfirmed[mid] = topic

    def _delivered(self, mid: int, reason: ReasonCode) -> None:
        topic = self._unconfirmed.pop(mid, None)
        if reason.is_failure:
            self._refused = f"the broker refused a message on {topic}: {reason}; check its ACL"

    def _await_confirmation(self, allowed: int) -> None:
        deadline = time.monotonic() + _PATIENCE_S
        while len(self._unconfirmed) > allowed and self.link.ready and time.monotonic() < deadline:
            self._turn(0.25)
        if self._refused or len(self._unconfirmed) > allowed:
            raise WearwatchError(
                f"{self.mqtt.url}: {self._refused or self.link.problem or 'the broker does not answer'}"
            )

    def _turn(self, wait_s: float) -> None:
        link = self.link
        link.maintain(time.monotonic())
        if link.client is None:
            time.sleep(wait_s)
            return
        select.select([link], [link] if link.congested else [], [], 0 if link.buffered else wait_s)
        link.write()
        for count, message in enumerate(link.read()):
            self._arrived.append(Incoming(message.topic, bytes(message.payload), message.retain))
            if count >= 1000:
                break
        if self._refused:
            raise WearwatchError(f"{self.mqtt.url}: {self._refused}")
