"""`wearwatch replay`: the engine over a recording or a table, with no broker and no stored state."""

import argparse
import select
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wearwatch.errors import WearwatchError, quote
from wearwatch.tools.display import note
from wearwatch.tools.table_options import add_table_arguments

if TYPE_CHECKING:
    from wearwatch.engine import Engine
    from wearwatch.messages import Message
    from wearwatch.tools.replay_report import Report

_MOST_COMPLAINTS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        metavar="INPUT",
        nargs="+",
        type=Path,
        help="recordings (.jsonl, .jsonl.gz, or - for standard input), or tables and waveform files",
    )
    parser.add_argument("--config", metavar="FILE", type=Path, required=True)
    parser.add_argument("--monitor", metavar="NAME", help="the monitor that a table is for; or the only one to run")
    parser.add_argument("--report", metavar="FILE.html", type=Path, help="plot the estimates, limits and alarms")
    parser.add_argument(
        "--plot", metavar="ASSET", action="append", default=[], help="plot this asset and not the worst; repeatable"
    )
    add_table_arguments(parser)


def main(args: argparse.Namespace) -> int:
    from wearwatch.config import load_config
    from wearwatch.engine import Engine
    from wearwatch.offline import run_frames, run_messages
    from wearwatch.tools.message_log import holds_recordings
    from wearwatch.tools.recordings import files_frames

    config = load_config(args.config)
    chosen = [config.named(args.monitor)] if args.monitor else config.monitor
    tables = [] if holds_recordings(args.inputs) else args.inputs
    if tables and len(chosen) > 1:
        names = ", ".join(monitor.name for monitor in chosen)
        raise WearwatchError(f"{tables[0]} is not a .jsonl recording, so add --monitor with one of {names}")
    monitors = [(settings, settings.build()) for settings in chosen]

    output = _Output()
    if args.report:
        from wearwatch.tools.replay_report import Report

        output.report = Report(args.report, monitors, args.plot)
    if tables:
        ((settings, monitor),) = monitors
        output.write(run_frames(settings, files_frames(tables, settings, monitor, args), monitor, config.topics))
    else:
        engine = Engine(config.topics, monitors)
        output.write(run_messages(engine, _recorded(args.inputs, engine, output)))
    sys.stdout.flush()
    note(output.summary())
    if output.report:
        output.report.save(args.inputs, output.bad_lines)
        note(f"wrote {args.report}")
    if not output.counts["estimate"]:
        raise WearwatchError("no frame led to an estimate")
    return 1 if output.bad_lines else 0


class _Output:
    def __init__(self) -> None:
        self.report: Report | None = None
        self.bad_lines = 0
        self.counts = Counter[str]()
        self._first_refusal = ""

    def write(self, messages: Iterable["Message"]) -> None:
        from wearwatch.messages import encode

        write = sys.stdout.buffer.write
        for message in messages:
            write(encode({"topic": message.topic, "payload": message.payload}) + b"\n")
            self.counts[message.kind] += 1
            if message.kind == "rejected" and not self._first_refusal:
                self._first_refusal = f"; frames were refused, the first because {message.payload['reason']}"
            if self.report:
                self.report.add(message)

    def complain(self, problem: str) -> None:
        self.bad_lines += 1
        if self.bad_lines <= _MOST_COMPLAINTS:
            note(f"skipped {problem}")

    def summary(self) -> str:
        skipped = f", bad lines skipped: {self.bad_lines:,}" if self.bad_lines else ""
        counts = self.counts
        skipped += f", old retained messages passed over: {counts['retained']:,}" * bool(counts["retained"])
        return f"estimates: {counts['estimate']:,}, alarm changes: {counts['alarm']:,}{skipped}{self._first_refusal}"


def _recorded(paths: list[Path], engine: "Engine", output: _Output) -> Iterator[tuple[str, Any, float | None]]:
    from wearwatch.tools.message_log import STDIN, read_recording

    patterns = [gate.pattern for gate in engine.gates.values()]
    matched, topic = False, None
    for path in paths:
        for topic, payload, arrived, retained in read_recording(path, output.complain):
            matched = matched or any(pattern.match(topic) for pattern in patterns)
            if retained:  # an old message that the broker replayed to the recorder; the service passes these over
                output.counts["retained"] += 1
                continue
            yield topic, payload, arrived
            if path == STDIN and not select.select([sys.stdin], [], [], 0)[0]:  # a live feed must not wait for a batch
                output.write(engine.flush())
                sys.stdout.flush()
    if topic is None:
        raise WearwatchError(
            'no messages were read. A recording has one {"topic": ..., "payload": ...} on each line; '
            "record payloads that are not JSON with `mosquitto_sub -F %j`"
        )
    if not matched:
        wanted = ", ".join(quote(pattern.text, 80) for pattern in patterns)
        raise WearwatchError(
            f"no message is for a monitor: the last topic is {quote(topic, 80)}, and not like {wanted}"
        )
