"""`wearwatch simulate`: publish synthetic machines, or a recording, to the broker."""

import argparse
import math
import random
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from wearwatch.config import AnyMonitorConfig
from wearwatch.errors import FrameError, WearwatchError, quote
from wearwatch.frames.topics import TopicPattern
from wearwatch.service.desk import Desk, add_broker_arguments, broker_settings
from wearwatch.times import iso
from wearwatch.tools.display import note
from wearwatch.tools.table_options import EARLIEST_DATE, add_table_arguments

Rounds = Iterator[list[tuple[str, Any]]]

_MOST_ASSETS = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", metavar="INPUT", nargs="*", type=Path, help="recordings or tables, as for replay")
    parser.add_argument("--monitor", metavar="NAME", help="publish for this monitor only")
    parser.add_argument(
        "--assets",
        type=int,
        default=3,
        metavar="N",
        help="synthetic machines per monitor; every third stays healthy (default: 3)",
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
    from wearwatch.tools.message_log import holds_recordings
    from wearwatch.tools.publisher import publish

    if not 1 <= args.assets <= _MOST_ASSETS:
        raise WearwatchError(f"--assets must be from 1 to {_MOST_ASSETS}")
    if not ((args.seed or 0) >= 0 and (args.rate or 0) >= 0 and args.seconds > 0):
        raise WearwatchError("--seconds must be above 0, and neither --seed nor --rate can be negative")
    mqtt, config = broker_settings(args)
    config = config or example_config()
    monitors = [config.named(args.monitor)] if args.monitor else config.monitor
    if not args.inputs:
        source, rate = _synthetic(monitors, args), 10
    else:
        source, rate = (_recorded if holds_recordings(args.inputs) else _tabled)(monitors, args), 200
    # Reading a large table takes a while, during which nothing would keep a connection alive.
    if (first := next(source, None)) is None:
        wanted = ", ".join(quote(monitor.topic, 80) for monitor in monitors)
        raise WearwatchError(f"nothing to publish: no message of the input has a topic like {wanted}")
    with Desk(mqtt) as desk:
        deadline = time.monotonic() + args.seconds
        rate = rate if args.rate is None else args.rate
        count = publish(desk, chain([first], source), rate, lambda: time.monotonic() >= deadline)
    note(f"published {count:,} messages to {mqtt.url}")
    return 0


def _synthetic(monitors: list[AnyMonitorConfig], args: argparse.Namespace) -> Rounds:
    from wearwatch.tools.simulator.fleet import machine, rounds, topic_of

    seed = random.randrange(1, 1000) * 10 if args.seed is None else args.seed
    for config in monitors:
        topic_of(config, "synthetic")
        if args.assets > 1 and not TopicPattern(config.topic).has_asset:
            raise WearwatchError(f"monitor {config.name} has no {{asset}} in its topic, so add --assets 1")
        try:
            config.build().read(next(machine(config, seed, time.time(), healthy=True)))
        except FrameError as error:
            raise WearwatchError(
                f"monitor {config.name} cannot read a synthetic machine ({error}); give it a table or a recording"
            ) from None
    last = f" to synthetic-{seed + args.assets - 1}" * (args.assets > 1)
    note(f"publishing synthetic-{seed}{last} in simulated time, until all but every third have failed")
    return rounds(monitors, args.assets, seed)


def _recorded(monitors: list[AnyMonitorConfig], args: argparse.Namespace) -> Rounds:
    """A recording of `#` also holds commands and alarms, which must not be sent again."""
    from wearwatch.tools.message_log import read_recording

    patterns = [TopicPattern(monitor.topic) for monitor in monitors]
    for path in args.inputs:
        for line in read_recording(path, lambda why: note(f"skipped {why}")):
            if any(pattern.match(line.topic) for pattern in patterns) and not {"+", "#", "\0"} & set(line.topic):
                yield [(line.topic, line.payload)]


def _tabled(monitors: list[AnyMonitorConfig], args: argparse.Namespace) -> Rounds:
    from wearwatch.tools.recordings import files_frames
    from wearwatch.tools.simulator.fleet import topic_of

    if len(monitors) > 1:
        raise WearwatchError(f"a table needs --monitor, one of {', '.join(monitor.name for monitor in monitors)}")
    (config,), start = monitors, int(time.time())
    topics: dict[str, str] = {}
    for asset, fields in files_frames(args.inputs, config, config.build(), args):
        if asset not in topics:
            if topics and not TopicPattern(config.topic).has_asset:
                raise WearwatchError(f"monitor {config.name} has no {{asset}} in its topic, so give it one unit only")
            if not topics and (fields["ts"] or 0) < EARLIEST_DATE:
                note(f"the input has no dates, so its times count from {iso(start)}")
            topics[asset] = topic_of(config, asset)
        if fields["ts"] is not None and fields["ts"] < EARLIEST_DATE:
            fields["ts"] += start
        yield [(topics[asset], fields)]
