"""A broker for the demo and the tests, so that neither needs one installed. It listens on loopback only."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

from iotcore import Broker

from wearwatch.frames.decoder import MAX_PAYLOAD_BYTES


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Yields its URL. It speaks MQTT 3.1.1."""
    port = free_port()
    with Broker(port, "127.0.0.1", max_payload_size=2 * MAX_PAYLOAD_BYTES):
        yield f"mqtt://127.0.0.1:{port}"
