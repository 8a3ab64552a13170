"""Tell systemd how the agent is doing (sd_notify(3)). Without systemd this does nothing."""

import os
import socket
import time
from contextlib import suppress


class Notifier:
    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        ours = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        self.period_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6 / 4 if ours else 0.0
        """Between signs of life: a quarter of the watchdog's time, so that one slow turn does no harm. 0: none."""
        self._due = self._busy_due = 0.0

    def send(self, *lines: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock:
                sock.sendto("\n".join(lines).encode(), socket.MSG_DONTWAIT, self._address)

    def busy(self) -> None:
        """During a long job that is getting on, whether before or after the start."""
        if (now := time.monotonic()) >= self._busy_due:
            self._busy_due = now + min(self.period_s or 10, 10)
            self.send("WATCHDOG=1", f"EXTEND_TIMEOUT_USEC={120 * 10**6}")

    def progress(self) -> None:
        """Called by the loop itself and by no timer, so that a stuck loop is restarted."""
        if self.period_s and (now := time.monotonic()) >= self._due:
            self._due = now + self.period_s
            self.send("WATCHDOG=1")
