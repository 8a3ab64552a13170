import os
import signal
import socket
import tempfile

import pytest

from tests.support.brokers import wait_for
from tests.support.frames import GYRO

pytestmark = pytest.mark.linux


@pytest.fixture
def systemd():
    """The manager's end of a notify socket. Its path must be short."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock:
        sock.bind(f"{folder}/notify")
        sock.settimeout(60)
        yield sock


def hear(systemd, word):
    wait_for(lambda: word in systemd.recv(4096).decode().split("\n"), word)


def test_systemd_hears_of_readiness_reload_and_stop(mosquitto, new_site, systemd):
    site = new_site(mosquitto.url, GYRO)
    site.start(NOTIFY_SOCKET=systemd.getsockname())
    hear(systemd, "READY=1")
    hear(systemd, "STATUS=online")
    site.process.send_signal(signal.SIGHUP)
    hear(systemd, "RELOADING=1")
    hear(systemd, "READY=1")
    assert site.stop() == 0
    hear(systemd, "STOPPING=1")


def test_the_watchdog_is_fed_without_a_broker_but_not_by_a_stuck_loop(mosquitto, new_site, systemd):
    site = new_site(mosquitto.url, GYRO)
    mosquitto.stop()
    site.start(NOTIFY_SOCKET=systemd.getsockname(), WATCHDOG_USEC="200000")
    for _ in range(3):
        hear(systemd, "WATCHDOG=1")
    site.config.unlink()
    os.mkfifo(site.config)  # a reload now waits for ever, as on a hung disk
    site.process.send_signal(signal.SIGHUP)
    hear(systemd, "RELOADING=1")
    systemd.settimeout(0.5)
    with pytest.raises(TimeoutError):
        systemd.recv(4096)
