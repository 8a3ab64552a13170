"""`wearwatch history`: the stored frames as the CSV table that `train` and `evaluate` read."""

import argparse
import csv
import io
import math
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TextIO

import numpy as np
from pydantic_core import to_json

from wearwatch.config import load_config
from wearwatch.engine.records import Layout, Records
from wearwatch.errors import WearwatchError
from wearwatch.logs import configure_logs
from wearwatch.store import database
from wearwatch.store.history import stored_lives
from wearwatch.times import iso


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, default=Path("wearwatch.toml"), metavar="FILE")
    parser.add_argument("--monitor", required=True, metavar="NAME")
    parser.add_argument("--asset", action="append", metavar="NAME", help="only this asset; repeatable")
    parser.add_argument("--exclude", action="append", default=[], metavar="NAME", help="not this asset; repeatable")
    parser.add_argument("--out", type=Path, metavar="FILE.csv", help="a new file (default: standard output)")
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
            with args.out.open("x", encoding="utf-8", newline="") if args.out else nullcontext(sys.stdout) as out:
                lives, rows = _write(out, db, layout, args)
    except sqlite3.Error as error:
        raise WearwatchError(f"{path}: {error}") from None
    if not rows:
        raise WearwatchError(f"no stored frame of monitor {args.monitor} matches")
    print(f"{rows:,} rows of {lives:,} lives", file=sys.stderr)
    return 0


def _all_columns(db: sqlite3.Connection, monitor: str) -> Layout:
    """The latest model's columns, then any that only earlier ones had."""
    layouts = list(database.read_layouts(db, monitor).values())[::-1]
    if not layouts:
        stored = ", ".join(name for (name,) in db.execute("SELECT DISTINCT monitor FROM layouts")) or "no monitor yet"
        raise WearwatchError(f"nothing is stored for monitor {monitor}; there is history for {stored}")
    columns = (name for layout in layouts if layout.kind == layouts[0].kind for name in layout.columns)
    return Layout(layouts[0].kind, layouts[0].counter, tuple(dict.fromkeys(columns)))


def _write(out: TextIO, db: sqlite3.Connection, layout: Layout, args: argparse.Namespace) -> tuple[int, int]:
    header = ["unit", "asset", "ts", *filter(None, [layout.counter]), *layout.columns, "outcome"]
    out.write(_cells(header) + "\n")
    lives = rows = 0
    for life, runs in stored_lives(db, args.monitor):
        if (args.asset and life.asset not in args.asset) or life.asset in args.exclude:
            continue
        start, end, before = _cells([f"{life.asset}#{life.number}", life.asset]), life.outcome or "running", rows
        for source, packed in runs:
            records = layout.adopt(source.view(packed), source)
            out.writelines(f"{start},{line},{end}\n" for line in _lines(records, layout))
            rows += len(records)
        lives += rows > before
    return lives, rows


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
