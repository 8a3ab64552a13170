"""`wearwatch history`: the stored frames as the CSV table that `train` and `evaluate` read."""

import argparse
import csv
import gzip
import io
import math
import sqlite3
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from fnmatch import fnmatchcase
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np
from pydantic_core import to_json

from wearwatch.config import load_config
from wearwatch.engine.records import Layout, Records
from wearwatch.errors import WearwatchError
from wearwatch.logs import configure_logs
from wearwatch.store import database
from wearwatch.store.history import stored_lives
from wearwatch.times import iso
from wearwatch.tools.display import note


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, default=Path("wearwatch.toml"), metavar="FILE")
    parser.add_argument("--monitor", required=True, metavar="NAME")
    parser.add_argument(
        "--asset", action="append", metavar="NAME", help="only this asset, or those like 'pump-*'; repeatable"
    )
    parser.add_argument("--exclude", action="append", default=[], metavar="NAME", help="not these; repeatable")
    parser.add_argument(
        "--out", type=Path, metavar="FILE.csv", help="a new file, or .csv.gz (default: standard output)"
    )
    parser.add_argument("--database", type=Path, metavar="FILE", help="read a backup, or a file that was set aside")


def main(args: argparse.Namespace) -> int:
    configure_logs()
    path = args.database or load_config(args.config).agent.state_dir / database.FILE
    if not path.exists():
        raise WearwatchError(f"{path} does not exist; the agent makes it when it first runs")
    try:
        with closing(database.open_to_read(path)) as db:
            db.execute("BEGIN")  # one consistent view, while the agent goes on writing
            layout = _all_columns(db, args.monitor)
            with _output(args.out) as out:
                outcomes, rows = _write(out, db, layout, args)
    except sqlite3.Error as error:
        raise WearwatchError(f"{path}: {error}") from None
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in sorted(outcomes.items()))
    note(f"rows: {rows:,}; lives: {counts}")
    return 0


@contextmanager
def _output(path: Path | None) -> Iterator[BinaryIO]:
    """A file that was cut short is removed, since its last life would seem to have failed early."""
    if path is None:
        yield sys.stdout.buffer
        return
    if path.suffix.lower() in (".xlsx", ".parquet", ".jsonl", ".json"):
        raise WearwatchError(f"history is written as CSV, so name the file {path.stem}.csv or {path.stem}.csv.gz")
    if path.exists():
        raise WearwatchError(f"{path} exists, and may hold frames that have since been thinned; choose another name")
    with path.open("xb") as file:
        try:
            packed = path.suffix.lower() == ".gz"
            with gzip.open(file, "wb", compresslevel=3) if packed else nullcontext(file) as out:
                yield cast(BinaryIO, out)
            file.flush()
        except BaseException:
            path.unlink()
            raise


def _all_columns(db: sqlite3.Connection, monitor: str) -> Layout:
    """The latest model's columns, then any that only earlier ones had."""
    layouts = list(database.read_layouts(db, monitor).values())[::-1]
    if not layouts:
        stored = ", ".join(name for (name,) in db.execute("SELECT DISTINCT monitor FROM layouts")) or "no monitor yet"
        raise WearwatchError(f"nothing is stored for monitor {monitor}; there is history for {stored}")
    columns = (name for layout in layouts if layout.kind == layouts[0].kind for name in layout.columns)
    return Layout(layouts[0].kind, layouts[0].counter, tuple(dict.fromkeys(columns)))


def _write(out: BinaryIO, db: sqlite3.Connection, layout: Layout, args: argparse.Namespace) -> tuple[Counter[str], int]:
    """Returns how many lives had each outcome, and the number of rows."""
    header = ["unit", "asset", "ts", *filter(None, [layout.counter]), *layout.columns, "outcome"]
    outcomes, rows = Counter[str](), 0
    for life, runs in stored_lives(db, args.monitor):
        if (args.asset and not _among(life.asset, args.asset)) or _among(life.asset, args.exclude):
            continue
        start, end, before = _cells([f"{life.asset}#{life.number}", life.asset]), life.outcome or "running", rows
        for source, packed in runs:
            records = layout.adopt(source.view(packed), source).copy()
            records["cycle"] -= life.origin
            if len(records) and not rows:
                out.write(f"{_cells(header)}\n".encode())
            out.write("".join([f"{start},{line},{end}\n" for line in _lines(records, layout)]).encode())
            rows += len(records)
        if rows > before:
            outcomes[end] += 1
    if not rows:
        raise WearwatchError(f"no stored frame of monitor {args.monitor} matches")
    return outcomes, rows


def _among(asset: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(asset, pattern.replace("[", "[[]")) for pattern in patterns)


def _lines(records: Records, layout: Layout) -> Iterator[str]:
    # The JSON writer is many times faster at numbers than `csv`.
    values = to_json(_shortened(records["values"]).tolist(), inf_nan_mode="null").decode().replace("null", "")
    # The monitor's clock is the frames' own time, except that it never steps back; so a life stays in order.
    for clock_s, cycle, line in zip(
        records["clock_s"].tolist(), records["cycle"].tolist(), values[2:-2].split("],["), strict=False
    ):
        counter = "" if layout.counter is None else "," if math.isnan(cycle) else f"{cycle:.15g},"
        yield f"{iso(clock_s)},{counter}{line}"


def _shortened(values: np.ndarray) -> np.ndarray:
    """Float32 values as the short decimals that they were sent as: 518.67, and not 518.6699829101562."""
    wide = values.astype(np.float64)
    with np.errstate(all="ignore"):
        exponent = np.floor(np.log10(np.abs(wide)))
        for digits in (9, 7, 6):
            scale = 10 ** (digits - 1 - exponent)
            rounded = np.round(values * scale) / scale
            wide = np.where(rounded.astype(np.float32) == values, rounded, wide)
    return wide


def _cells(texts: list[str]) -> str:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    line = io.StringIO()
    csv.writer(line).writerow("'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text for text in texts)
    return line.getvalue().removesuffix("\r\n")
