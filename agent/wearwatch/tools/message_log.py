"""Recordings of MQTT messages: JSON Lines as `mosquitto_sub -F %J` or `-F %j` writes them, plain or gzipped."""

import gzip
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from wearwatch.errors import FrameError, WearwatchError, quote
from wearwatch.frames.decoder import MAX_PAYLOAD_BYTES
from wearwatch.frames.jsontext import parse_json
from wearwatch.times import parse_time

MAX_LINE_BYTES = 2 * MAX_PAYLOAD_BYTES  # the largest payload, with room for its escapes
STDIN = Path("-")


class Recorded(NamedTuple):
    topic: str
    payload: Any
    """Parsed JSON, or bytes where the line holds the payload as text."""
    arrived: float | None
    retained: bool


def holds_recordings(paths: Sequence[Path]) -> bool:
    """Whether a command's inputs are recordings, rather than tables and waveform files. They must all exist."""
    if absent := [path for path in paths if path != STDIN and not path.exists()]:
        raise WearwatchError(f"{absent[0]}: no such file")
    if len(set(map(is_recording, paths))) > 1:
        raise WearwatchError("give either recordings (.jsonl) or tables, and the others in a command of their own")
    return is_recording(paths[0])


def is_recording(path: Path) -> bool:
    return path == STDIN or path.name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson", ".json"))


def read_recording(path: Path, complain: Callable[[str], None]) -> Iterator[Recorded]:
    """Each line's message. A bad line is passed to `complain`, and skipped."""
    name = "standard input" if path == STDIN else path
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    number = 0
    try:
        with nullcontext(sys.stdin.buffer) if path == STDIN else opener(path, "rb") as file:
            next_piece = partial(file.readline, MAX_LINE_BYTES + 1)
            for number, line in enumerate(iter(next_piece, b""), 1):
                try:
                    if len(line) > MAX_LINE_BYTES:
                        while line and not line.endswith(b"\n"):
                            line = next_piece()
                        raise FrameError(f"longer than the limit of {MAX_LINE_BYTES // 2**20} MB")
                    if not line.isspace():
                        yield parse_line(line)
                except FrameError as error:
                    complain(f"{name}, line {number}: {error}")
    except (OSError, EOFError, zlib.error) as error:
        problem = getattr(error, "strerror", None) or error
        if not number:
            raise WearwatchError(f"{name}: cannot read it: {problem}") from None
        complain(f"{name}, after line {number}: {problem}")  # as when a recorder was killed; the start is still good


def parse_line(line: bytes) -> Recorded:
    """Read one line.

    >>> parse_line(b'{"tst": "1970-01-01T01:00:05.000000Z+0100", "topic": "a/b", "retain": 0, "payload": 61.2}')
    Recorded(topic='a/b', payload=61.2, arrived=5.0, retained=False)
    """
    try:
        record = parse_json(line)
    except FrameError:
        raise FrameError(f"not one JSON object in UTF-8: {quote(line.strip())}") from None
    if not isinstance(record, dict) or not isinstance(record.get("topic"), str) or "payload" not in record:
        raise FrameError('expected {"topic": ..., "payload": ...}, as `mosquitto_sub -F %J` writes')
    payload, arrived = record["payload"], record.get("tst")
    if isinstance(arrived, str):
        arrived = arrived.replace("Z+", "+").replace("Z-", "-")  # Mosquitto 2.0 writes local time, a Z, and the offset
    return Recorded(
        record["topic"],
        payload.encode() if isinstance(payload, str) else b"" if payload is None else payload,
        None if arrived is None else parse_time(arrived),
        bool(record.get("retain")),
    )
