"""`wearwatch demo`: a broker, the real agent, a synthetic fleet and the live view, with nothing to set up."""

import argparse
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from wearwatch.commands.init import EXAMPLE
from wearwatch.config import Config, load_config
from wearwatch.errors import WearwatchError
from wearwatch.service.desk import Desk

_RATE = 12  # frames a second from each machine, which shows whole lives in about 40 s


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seconds", type=float, metavar="N", help="stop after this long (default: at the last failure)"
    )


def main(args: argparse.Namespace) -> int:
    from wearwatch.tools.embedded_broker import embedded_broker
    from wearwatch.tools.fleet_view import watch, watch_filters

    if args.seconds is not None and not args.seconds > 0:
        raise WearwatchError("--seconds must be above 0")
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)  # so that the agent and the broker are stopped too
    with tempfile.TemporaryDirectory(prefix="wearwatch-demo-") as folder, embedded_broker() as url:
        path = Path(folder, "wearwatch.toml")
        text = EXAMPLE.read_text(encoding="utf-8").replace("/var/lib/wearwatch", "state").replace("gateway-1", "demo")
        path.write_text(text.replace('"mqtt://localhost:1883"', f'"{url}"\nprotocol = "3.1.1"'), encoding="utf-8")
        config, stop = load_config(path), threading.Event()
        with (
            _agent(path, config),
            Desk(config.mqtt, watch_filters(config.mqtt.prefix)) as desk,
            ThreadPoolExecutor(1) as pool,
        ):
            # A short demo runs faster, so that it too shows alarms.
            fleet = pool.submit(_simulate, config, max(_RATE, 400 / (args.seconds or 400)), stop)
            try:
                finished = fleet.done if args.seconds is None else lambda: False
                watch(desk, args.seconds, "demo: synthetic machines, in fast simulated time", finished)
            finally:
                stop.set()
            fleet.result()
    print("\nThat was synthetic data. For your own machines, start with: wearwatch init")
    return 0


@contextmanager
def _agent(path: Path, config: Config) -> Iterator[None]:
    log = path.with_name("agent.log")
    command = [sys.executable, "-m", "wearwatch", "run", "--config", str(path)]
    with log.open("wb") as errors, subprocess.Popen(command, stderr=errors, start_new_session=True) as agent:
        try:
            with Desk(config.mqtt, [config.topics.own("status")]) as desk:
                while not any(b'"online"' in message.payload for message in desk.messages(0.2)):
                    if agent.poll() is not None:
                        raise WearwatchError(f"the agent did not start: {log.read_text(errors='replace').strip()}")
            yield
        finally:
            agent.terminate()


def _simulate(config: Config, rate: float, stop: threading.Event) -> None:
    from wearwatch.tools.publisher import publish
    from wearwatch.tools.simulator.fleet import rounds

    with Desk(config.mqtt) as desk:
        publish(desk, rounds(config.monitor, 3, seed=1), rate, stop.is_set)
    stop.wait(1)  # for the last estimates to be shown
