"""Follows docs/tutorial.md to the letter, but on a free port."""

import os
import re
import shlex
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

from tests.conftest import ROOT, require
from tests.support.brokers import PROGRAM, wait_for
from tests.support.site import Observer
from wearwatch.bundle import load_bundle
from wearwatch.tools.embedded_broker import free_port


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def caught_up(observer):
    """Whether each engine's last frame has led to an estimate, as a reader sees in `watch` before going on."""
    latest = dict(observer.latest)
    frames = {topic.split("/")[1]: frame for topic, frame in latest.items() if topic.startswith("fleet/")}
    estimates = {asset: latest.get(f"wearwatch/estimate/engine/{asset}", {"cycle": 0}) for asset in frames}
    return all(estimate is None or estimate["cycle"] == frames[asset]["cycle"] for asset, estimate in estimates.items())


def test_the_tutorial_puts_a_model_trained_on_history_into_service(tmp_path):
    port = free_port()
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8").replace("18830", str(port))
    (tmp_path / "wearwatch.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    broker, agent, watch, *steps = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines()
    folders = [Path(sys.executable).parent, Path(require(PROGRAM, "Mosquitto")).parent, os.environ["PATH"]]
    here = {"cwd": tmp_path, "env": os.environ | {"PATH": os.pathsep.join(map(str, folders))}}

    with ExitStack() as stack:

        def terminal(command, name):
            screen = stack.enter_context((tmp_path / name).open("w"))
            process = stack.enter_context(subprocess.Popen(shlex.split(command), stdout=screen, stderr=screen, **here))
            stack.callback(process.kill)
            return process

        terminal(broker, "broker.log")
        wait_for(lambda: listening(port), "Mosquitto to listen")
        observer = stack.enter_context(closing(Observer(f"mqtt://127.0.0.1:{port}", "#")))
        running = terminal(agent, "agent.log")
        observer.expect("status/tutorial", state="online")
        terminal(watch, "watch.log")

        said = {}
        for step in steps:
            done = subprocess.run(["bash", "-ec", step], capture_output=True, text=True, timeout=300, **here)
            assert done.returncode == 0, f"{step}\n{done.stderr}"
            said[step] = done.stdout + done.stderr
            if "simulate" in step:
                wait_for(lambda: caught_up(observer), "the agent to catch up")

        tuned = load_bundle(str(tmp_path / "tuned.bundle")).label
        status = observer.expect("status/tutorial", models={"engine": tuned})
        assert status["counters"]["frames"] == sum(topic.startswith("fleet/") for topic, _ in observer.heard)
        observer.expect("estimate/engine/synthetic-29", model=tuned)
        running.send_signal(signal.SIGINT)
        assert running.wait(60) == 0

    def output(words):
        return [text for step, text in said.items() if words in step]

    assert re.search(r"It reports `(.*?)`", page)[1] in output("history")[0]
    assert ["6 units with a known end and 3 without" in text for text in output("train")] == [True, True]
    assert len(output("evaluate")) == 2
    for text in output("evaluate"):
        assert "On the same 6 units" in text and "were trained on" not in text
    for path in ("runs/fresh/report.html", "tuned-evaluation.html", "wearwatch.toml.old"):
        assert (tmp_path / path).is_file()
    assert re.search(r"synthetic-\d+ +engine", (tmp_path / "watch.log").read_text(encoding="utf-8"))
