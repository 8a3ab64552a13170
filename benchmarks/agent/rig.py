"""A broker, one program under test, and the means to load and measure it."""

import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.agent import loads
from tests.support.brokers import Mosquitto
from tests.support.site import Site, memory_mb
from wearwatch.frames.topics import TopicPattern

_BACKLOG = 10_000  # frames queued at a time, which keeps waveforms within the broker's limit
_SLOW_FSYNC = """
#include <sys/syscall.h>
#include <unistd.h>
int fsync(int file) { usleep(10000); return syscall(SYS_fsync, file); }
int fdatasync(int file) { usleep(10000); return syscall(SYS_fdatasync, file); }
"""


class Cost(NamedTuple):
    cpu_us: float
    per_second: float
    memory_mb: float
    written: float
    """Bytes a frame."""


def cpu_s(pid):
    return time.clock_gettime(~pid << 3 | 2)  # what clock_getcpuclockid(3) gives on Linux


def written(pid):
    """Bytes sent towards the disk, in the whole pages that the file system writes."""
    return int(re.search(r"^write_bytes: (\d+)", Path(f"/proc/{pid}/io").read_text(), re.MULTILINE)[1])


class Rig(Site):
    """It hears only what it asks for, so that listening takes little from the program under test."""

    def __init__(self, folder, broker, monitors, agent):
        super().__init__(
            folder,
            broker.url,
            monitors,
            agent,
            topic="wearwatch/status/+",
            prepare=lambda client: client.max_inflight_messages_set(0),
        )
        self.port, self._marks = broker.port, 0

    def listen(self, topic, hear):
        self.observer.client.message_callback_add(topic, lambda client, userdata, message: hear(message))
        self.observer.client.subscribe(topic, 1)

    def slow_disk(self):
        """The environment in which each fsync takes 10 ms longer."""
        library = self.folder / "slow_fsync.so"
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-x", "c", "-o", library, "-"], input=_SLOW_FSYNC.encode(), check=True
        )
        return {"LD_PRELOAD": str(library)}

    def start_peer(self, module, load, argument):
        words = map(str, (self.port, load.config.name, TopicPattern(load.config.topic).filter, argument))
        self.process = subprocess.Popen([sys.executable, "-m", f"benchmarks.agent.{module}", *words], stdout=-1)
        assert self.process.stdout.readline() == b"ready\n"

    def queue(self, load, messages):
        """Publish these, and then a new asset's first frame. Returns an event that its estimate sets."""
        self._marks += 1
        done, name = threading.Event(), f"last{self._marks}"
        self.listen(f"wearwatch/estimate/{load.config.name}/{name}", lambda message: done.set())
        self.send_all([*messages, (load.topic(name), messages[0][1])])
        return done

    def drain(self, load, messages, count):
        """Queue frames at the broker while the program is paused, and time it as it works them off."""
        pid, wall_s = self.process.pid, 0.0
        cpu_before, written_before = cpu_s(pid), written(pid)
        for start in range(0, count, _BACKLOG):
            backlog = list(islice(messages, min(_BACKLOG, count - start)))
            self.process.send_signal(signal.SIGSTOP)
            done = self.queue(load, backlog)
            began = time.perf_counter()
            self.process.send_signal(signal.SIGCONT)
            assert done.wait(600), "the backlog was not worked off"
            wall_s += time.perf_counter() - began
        cpu_us = (cpu_s(pid) - cpu_before) / count * 1e6
        return Cost(cpu_us, count / wall_s, memory_mb(pid, "VmHWM"), (written(pid) - written_before) / count)

    def pace(self, messages, per_second):
        """Publish at a steady rate. Returns when each topic was last sent to."""
        began, sent = time.perf_counter(), {}
        for index, (topic, payload) in enumerate(messages):
            time.sleep(max(began + index / per_second - time.perf_counter(), 0))
            sent[topic] = time.perf_counter()
            self.send(topic, payload)
        return sent

    def fleet(self, load, assets):
        """Store a healthy fleet, and return the frames that it will send."""
        pasts, machines = loads.healthy(load)
        loads.populate(self.config, load, assets, pasts[:assets])
        return loads.rounds(load, assets, machines)


@contextmanager
def new_rig(*monitors, agent=""):
    with ExitStack() as stack:
        # Not /tmp, which may be in memory.
        Path("build").mkdir(exist_ok=True)
        folder = stack.enter_context(tempfile.TemporaryDirectory(dir=Path("build").absolute()))
        broker = stack.enter_context(Mosquitto(folder, "persistence false"))
        rig = Rig(folder, broker, "".join(load.toml for load in monitors), agent)
        stack.callback(rig.close)
        yield rig
