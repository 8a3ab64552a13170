"""A private Mosquitto on loopback, with the settings that `deploy/` recommends."""

import getpass
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

from wearwatch.tools.embedded_broker import free_port

DEPLOY = Path(__file__).parents[2] / "deploy"
PROGRAM = shutil.which(os.environ.get("MOSQUITTO", "mosquitto"), path=os.environ["PATH"] + ":/usr/sbin:/usr/local/sbin")


def wait_for(condition, what="the condition", seconds=60):
    """The limit is only there to end a test that has already failed."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(0.02)
    return result


class Mosquitto:
    def __init__(self, folder, *settings):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.folder = Path(folder, f"mosquitto-{self.port}")
        self.folder.mkdir()
        access = ("allow_anonymous", "password_file", "acl_file", "listener", "#")
        lines = [line for line in (DEPLOY / "mosquitto.conf").read_text().splitlines() if not line.startswith(access)]
        lines += [f"user {getpass.getuser()}", f"persistence_location {self.folder}/", "log_dest none"]
        lines += [f"listener {self.port} 127.0.0.1", *settings]
        lines += ["allow_anonymous true"] * ("allow_anonymous false" not in settings)
        (self.folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        self.start()

    def start(self):
        self.process = subprocess.Popen([PROGRAM, "-c", self.folder / "mosquitto.conf"], stderr=subprocess.DEVNULL)
        wait_for(self._listening, "Mosquitto to listen")

    def _listening(self):
        assert self.process.poll() is None, "Mosquitto did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def crash_and_forget(self):
        self.process.kill()
        self.process.wait()
        (self.folder / "mosquitto.db").unlink(missing_ok=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
