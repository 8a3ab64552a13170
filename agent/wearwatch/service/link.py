"""One connection to the broker, driven from the caller's own `select` loop.

Each attempt uses a new paho client. That drops what must not cross a reconnect: acknowledgements still owed, whose
packet numbers the broker may have reused, and paho's own unbounded queue of unsent messages.
"""

import random
import socket
import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from wearwatch.config import MqttConfig
from wearwatch.errors import WearwatchError
from wearwatch.frames.decoder import MAX_PAYLOAD_BYTES
from wearwatch.service.broker import new_client, versions

RECEIVE_MAXIMUM = 1000  # frames that an MQTT 5 broker may send ahead of our commit
SESSION_EXPIRY_S = 30 * 86400  # how long it keeps frames for an absent agent
_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.25, 15.0
_STEADY_S = 10.0  # a connection that ends sooner, as when two agents share a name, does not reset the backoff


class Link:
    def __init__(
        self, config: MqttConfig, client_id: str, subscriptions: Sequence[tuple[str, int]], persistent: bool = False
    ) -> None:
        """A persistent link keeps its session at the broker, and leaves acknowledging to the caller."""
        self.client_id = client_id
        self.client: Client | None = None
        self.ready = False
        """Connected, and subscribed."""
        self.problem: str | None = None
        self.unacknowledged: list[int] = []
        self.will: tuple[str, bytes] | None = None
        self.unsubscribe: Sequence[str] = ()
        self.on_ready: Callable[[], None] = lambda: None
        self.on_delivered: Callable[[int, ReasonCode], None] | None = None
        self._config, self._subscriptions, self._persistent = config, subscriptions, persistent
        self._versions = versions(config)
        self._inbox: list[MQTTMessage] = []
        self._answered = self._subscribed = False
        self._retry_s, self._retry_at, self._opened = _FIRST_RETRY_S, 0.0, 0.0

    def fileno(self) -> int:
        sock = self.client and self.client.socket()
        return sock.fileno() if sock else -1

    @property
    def congested(self) -> bool:
        return self.client is not None and self.client.want_write()

    @property
    def buffered(self) -> bool:
        """Whether there is input that `select` cannot see, as when TLS has read ahead."""
        sock = self.client and self.client.socket()
        return bool(self._inbox) or (isinstance(sock, ssl.SSLSocket) and sock.pending() > 0)

    def maintain(self, now: float) -> None:
        """Connect when it is time to, and keep the connection alive. `now` is monotonic."""
        if self.client is None:
            if now >= self._retry_at:
                self._connect()
        elif not self.ready and now - self._opened > max(self._config.keepalive, 10):
            self._lost("the broker does not answer")
        else:
            self.client.loop_misc()

    def read(self) -> Iterator[MQTTMessage]:
        """The messages that have arrived. The caller may stop at any one; the rest stay in the socket."""
        inbox = self._inbox
        while (client := self.client) is not None:
            if not inbox:
                client.loop_read()
                if self._subscribed and not self.ready:
                    self.ready, self.problem = True, None
                    self.on_ready()
                if not inbox:
                    return
            message = inbox.pop(0)
            if self._persistent and message.qos:
                self.unacknowledged.append(message.mid)
            yield message

    def write(self) -> None:
        if self.client:
            self.client.loop_write()

    def publish(self, topic: str, payload: bytes, qos: int = 0, retain: bool = False) -> int | None:
        """Returns the packet's number, or None with no connection."""
        return self.client.publish(topic, payload, qos, retain).mid if self.client and self.ready else None

    def acknowledge(self) -> None:
        owed, self.unacknowledged = self.unacknowledged, []
        if client := self.client:
            with self.corked(len(owed)):
                for mid in owed:
                    client.ack(mid, 1)

    @contextmanager
    def corked(self, packets: int) -> Iterator[None]:
        """Send many small packets as few large ones, which costs both ends much less."""
        client = self.client
        if packets < 3 or client is None:
            yield
            return
        client.on_socket_register_write = lambda *_: None  # with this set, paho queues packets and sends none
        try:
            yield
        finally:
            client.on_socket_register_write = None
            _cork(client, True)
            client.loop_write()
            _cork(client, False)

    def close(self) -> None:
        """Say goodbye, and wait briefly for the broker to hang up.

        Closing a socket with unread data resets it, and the broker could then lose our last packets.
        """
        client, self.client, self.ready = self.client, None, False
        if client is None or client.socket() is None:
            return
        client.on_disconnect = None
        with suppress(OSError), socket.socket(fileno=socket.dup(client.socket().fileno())) as copy:  # type: ignore[union-attr]
            client.disconnect()
            deadline = time.monotonic() + 1
            copy.settimeout(0.5)
            while copy.recv(65536) and time.monotonic() < deadline:
                pass

    def _connect(self) -> None:
        config, v5 = self._config, self._versions[0]
        self._answered = self._subscribed = False
        self._opened = time.monotonic()
        try:
            client = new_client(config, self.client_id, v5, self._persistent)
            client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
            client.on_disconnect = self._on_disconnect
            client.on_message = lambda _client, _userdata, message: self._inbox.append(message)
            if delivered := self.on_delivered:
                client.on_publish = lambda _client, _userdata, mid, reason, _properties: delivered(mid, reason)
            if self.will:
                client.will_set(*self.will, qos=1, retain=True)
            if v5:
                wishes = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
                wishes.ReceiveMaximum = RECEIVE_MAXIMUM
                # Somewhat over our own limit, so that a payload just too large earns a message, not silence.
                wishes.MaximumPacketSize = 2 * MAX_PAYLOAD_BYTES
                wishes.SessionExpiryInterval = SESSION_EXPIRY_S if self._persistent else 0
                clean = not self._persistent
                client.connect(config.host, config.port, int(config.keepalive), clean_start=clean, properties=wishes)
            else:
                client.connect(config.host, config.port, int(config.keepalive))
        except (OSError, UnicodeError, WearwatchError) as error:
            self._answered = True
            self._lost(f"cannot connect: {getattr(error, 'strerror', None) or error}")
        else:
            self.client = client if client.socket() else None

    def _on_connect(self, client: Client, userdata: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        self._answered = reason != "Unsupported protocol version"
        if reason.is_failure:
            self._lost(f"the broker refused the connection: {reason}")
            return
        if self.unsubscribe:
            client.unsubscribe(list(self.unsubscribe))
        if not self._subscriptions:
            self._subscribed = True
        elif self._versions[0]:
            # Commands keep their retain flag, so that one sent with it is refused at once. Frames do not, so there
            # the flag marks an old message that the broker replays for a new subscription.
            keep = not self._persistent
            client.subscribe(
                [(name, SubscribeOptions(qos, retainAsPublished=keep)) for name, qos in self._subscriptions]
            )
        else:
            client.subscribe(list(self._subscriptions))

    def _on_subscribe(
        self, client: Client, userdata: Any, mid: int, reasons: list[ReasonCode], properties: Any
    ) -> None:
        for (name, _), reason in zip(self._subscriptions, reasons, strict=False):
            if reason.is_failure:
                self._lost(f"the broker refused the subscription to {name}: {reason}; check its ACL")
                return
        self._subscribed = True

    def _on_disconnect(self, client: Client, userdata: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        if self.client is not client:
            return
        if reason == "Session taken over":
            self._lost("another client connected with our id; give each agent its own name")
        elif reason == "Keep alive timeout":
            self._lost("the broker does not answer")
        elif self.ready and time.monotonic() - self._opened < _STEADY_S and self._retry_s > 2:
            self._lost("the connection keeps being closed; does another agent have this one's name?")
        else:
            self._lost("the connection was lost" if self._answered else "the broker hung up; does it expect TLS?")

    def _lost(self, problem: str) -> None:
        now = time.monotonic()
        if self.ready and now - self._opened > _STEADY_S:
            self._retry_s = _FIRST_RETRY_S
        client, self.client = self.client, None
        if client and (sock := client.socket()):
            sock.close()
        self.ready = self._subscribed = False
        self.unacknowledged = []
        self._inbox.clear()
        # A broker without MQTT 5 refuses the version or just hangs up.
        if not self._answered and len(self._versions) > 1:
            self._versions, self._retry_at = self._versions[1:], now
            return
        self._versions, self.problem = versions(self._config), problem
        self._retry_at = now + self._retry_s * random.uniform(0.5, 1)
        self._retry_s = min(2 * self._retry_s, _LONGEST_RETRY_S)


def _cork(client: Client, on: bool) -> None:
    sock: Any = client.socket()
    if sock and hasattr(socket, "TCP_CORK"):
        with suppress(OSError):  # the connection may have been lost meanwhile
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, on)
