"""The measurements that need no broker. Each yields the rows of a table, its heading first."""

import csv
import os
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

from benchmarks.agent.loads import LOADS, SEEDS
from tests.support.frames import ENGINE, START, config_of
from tests.support.site import Agent
from wearwatch.config import load_config
from wearwatch.engine import Engine
from wearwatch.messages import encode
from wearwatch.offline import BATCH_FRAMES
from wearwatch.store.store import Store
from wearwatch.tools.simulator.fleet import machine

_REPLAY = "replay --config wearwatch.toml --monitor engine"
_COMMANDS = {
    "`replay` of a recording": f"{_REPLAY} lives.jsonl",
    "`replay` of a table": f"{_REPLAY} lives.csv",
    "`replay` of a table, with `--report`": f"{_REPLAY} lives.csv --report report.html",
    "`history`": "history --monitor engine",
    "`train rul --quick`": "train rul lives.csv --out run --quick",
}


def backlog(chosen, scale):
    """One asset through the engine"""
    yield "", "A frame at a time, frames/s", "As a backlog, frames/s", "Ratio"
    for load in chosen:
        frames, rates = list(islice(machine(load.config, SEEDS[0], START, healthy=True), int(4000 * scale))), []
        for size in (1, BATCH_FRAMES):
            engine, name = Engine.from_config(config_of(load.toml)), load.config.name
            began = time.process_time()
            for start in range(0, len(frames), size):
                for frame in frames[start : start + size]:
                    engine.submit(name, "a", frame, START)
                engine.flush()
            rates.append(len(frames) / (time.process_time() - began))
        yield load.name, *rates, rates[1] / rates[0]


def timed(folder, *words):
    """Seconds, and peak memory in MB."""
    # A child's peak counts its parent's memory at the fork, so a small process stands between.
    watch = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    began = time.perf_counter()
    with (folder / "out").open("w+") as out:
        command = [sys.executable, "-Sc", watch, sys.executable, "-m", "wearwatch", *words]
        errors = subprocess.run(command, cwd=folder, stdout=out, stderr=subprocess.PIPE, text=True, check=True).stderr
        seconds = time.perf_counter() - began
        assert f"wearwatch {words[0]}:" not in errors and "Traceback" not in errors, errors
        out.seek(max(out.seek(0, os.SEEK_END) - 100, 0))
        return seconds, int(out.read().split()[-1]) * 1024 / 1e6


def write_lives(site, engines):
    """The same failed engines as a table, a recording and the agent's history. Returns the number of rows."""
    config, rows = load_config(site.config), 0
    store = Store(config.agent.state_dir, 10**9, config.topics, config.monitor)
    with (site.folder / "lives.csv").open("w", newline="") as file, (site.folder / "lives.jsonl").open("wb") as lines:
        table = csv.writer(file)
        for unit in range(engines):
            for frame in machine(LOADS["turbofan"].config, SEEDS[0] + unit, START, healthy=False):
                table.writerows([["unit", *frame]] * (rows == 0) + [[unit, *frame.values()]])
                lines.write(encode({"topic": LOADS["turbofan"].topic(unit), "payload": frame}) + b"\n")
                store.engine.submit("engine", str(unit), frame, START)
                rows += 1
            store.engine.flush()
    store.close()
    return rows


def commands(chosen, scale):
    """Whole commands, on synthetic engines"""
    yield "", "Rows", "Seconds", "Peak memory, MB"
    with tempfile.TemporaryDirectory() as name:
        yield "`--help`", "", *timed(Path(name), "--help")
        measured = {title: [] for title in _COMMANDS}
        for engines in (10, 100, 1000):
            site = Agent(name, "mqtt://127.0.0.1", ENGINE, name=str(engines))
            rows = write_lives(site, max(int(engines * scale), 6))
            for title, line in _COMMANDS.items():
                measured[title].append((rows, *timed(site.folder, *line.split())))
        for title, sizes in measured.items():
            yield from ((title, *size) for size in sizes)
        yield "`export`", "", *timed(site.folder, "export", "run", "--out", "own.bundle")
