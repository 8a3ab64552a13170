"""`wearwatch simulate`: publish synthetic machines, or a recording, to the broker."""

import argparse
import math
import random
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from wearwatch.config import AnyMonitorConfig, Config
from wearwatch.errors import WearwatchError
from wearwatch.service.desk import Desk, add_broker_arguments, broker_settings
from wearwatch.tools.display import note
from wearwatch.tools.table_options import add_table_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", metavar="INPUT", nargs="*", type=Path, help="recordings or tables, as for replay")
    parser.add_argument("--monitor", metavar="NAME", help="publish for this monitor only")
    parser.add_argument(
        "--assets", type=int, default=3, metavar="N", help="synthetic machines per monitor (default: 3)"
    )
    parser.add_argument("--seed", type=int, metavar="N", help="the first machine's number (default: a random one)")
    parser.add_argument(
        "--rate",
        type=float,
        metavar="N",
        help="frames a second: per synthetic machine (default: 10), or of the input (default: 200); 0: no pause",
    )
    parser.add_argument("--seconds", type=float, default=math.inf, metavar="N", help="stop after this long")
    add_broker_arguments(parser)
    add_table_arguments(parser)


def main(args: argparse.Namespace) -> int:
    from wearwatch.commands.init import example_config
    from wearwatch.tools.publisher import publish
    from wearwatch.tools.simulator.fleet import rounds

    if not (1 <= args.assets <= 10_000 and (args.seed or 0) >= 0 and (args.rate or 0) >= 0):
        raise WearwatchError("--assets is from 1 to 10000, and neither --seed nor --rate can be negative")
    mqtt, config = broker_settings(args)
    monitors = _chosen(config or example_config(), args.monitor)
    if args.inputs:
        source, rate = _recorded(monitors, args), 200
    else:
        seed = random.randrange(1, 1000) * 10 if args.seed is None else args.seed
        source, rate = rounds(monitors, args.assets, seed), 10
        note(f"publishing synthetic machines, from synthetic-{seed} on, in simulated time")
    deadline = time.monotonic() + args.seconds
    with Desk(mqtt) as desk:
        count = publish(desk, source, rate if args.rate is None else args.rate, lambda: time.monotonic() >= deadline)
    note(f"published {count:,} messages to {mqtt.url}")
    return 0


def _chosen(config: Config, name: str | None) -> list[AnyMonitorConfig]:
    return [config.named(name)] if name else config.monitor


def _recorded(monitors: list[AnyMonitorConfig], args: argparse.Namespace) -> Iterable[Sequence[tuple[str, Any]]]:
    from wearwatch.frames.topics import TopicPattern
    from wearwatch.tools.message_log import is_recording, read_recording
    from wearwatch.tools.recordings import files_frames
    from wearwatch.tools.simulator.fleet import topic_of

    if all(map(is_recording, args.inputs)):
        # A recording of `#` also holds commands and alarms, which must not be sent again.
        patterns = [TopicPattern(monitor.topic) for monitor in monitors]
        lines = (line for path in args.inputs for line in read_recording(path, lambda why: note(f"skipped {why}")))
        return (
            [(line.topic, line.payload)]
            for line in lines
            if any(pattern.match(line.topic) for pattern in patterns) and not {"+", "#"} & set(line.topic)
        )
    if len(monitors) > 1:
        raise WearwatchError(f"a table needs --monitor, one of {', '.join(monitor.name for monitor in monitors)}")
    frames = files_frames(args.inputs, monitors[0], monitors[0].build(), args)
    return ([(topic_of(monitors[0], asset), fields)] for asset, fields in frames)
