"""`wearwatch export`: a training run -> a checked bundle."""

import argparse
import importlib
import re
import sys
from pathlib import Path

from pydantic import BaseModel

from wearwatch.bundle import Bundle, Kind
from wearwatch.errors import WearwatchError
from wearwatch_training.runs import load_record


class _AnyRun(BaseModel):
    kind: Kind


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="the --out folder of `wearwatch train`")
    parser.add_argument("--out", type=Path, required=True, metavar="NAME.bundle", help="the file to write")


def main(args: argparse.Namespace) -> int:
    if args.out.suffix != ".bundle":
        raise WearwatchError(f"--out must end in .bundle, as in {args.out.stem or 'pump'}.bundle")
    exporter = importlib.import_module(f"wearwatch_export.{load_record(args.run, _AnyRun).kind}")
    bundle: Bundle = exporter.export(args.run, re.sub(r"^\W|[^\w.-]", "_", args.out.stem)[:64])
    bundle.save(args.out)
    print(f"wrote {args.out}: {bundle.label}, {args.out.stat().st_size / 1000:.0f} kB", file=sys.stderr)
    return 0
