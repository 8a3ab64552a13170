"""`wearwatch train`: hands over to the kind's own trainer."""

import argparse
from pathlib import Path

from wearwatch.errors import WearwatchError
from wearwatch_training.bearing import command as bearing
from wearwatch_training.rul import command as rul

KINDS = {
    "rul": (rul, "remaining life from sensor readings"),
    "bearing": (bearing, "damage onset and life from vibration"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="kind", required=True)
    for kind, (trainer, summary) in KINDS.items():
        own = kinds.add_parser(kind, help=summary)
        own.add_argument("data", type=Path, nargs="+", metavar="DATA", help="files or folders of recorded lives")
        own.add_argument("--out", type=Path, required=True, metavar="RUN", help="the folder for weights and report")
        own.add_argument("--force", action="store_true", help="replace the run that is already in that folder")
        own.add_argument("--seed", type=_seed, default=0, help="the same seed and data give the same model")
        own.add_argument("--quick", action="store_true", help="a short trial, to see that the data is read rightly")
        trainer.add_train_arguments(own)


def main(args: argparse.Namespace) -> int:
    import torch  # noqa: F401  (if it is missing, say so before the data is read)

    if args.out.exists() and any(args.out.iterdir()) and not args.force:
        raise WearwatchError(f"{args.out} is not empty; choose another --out, or add --force")
    args.out.mkdir(parents=True, exist_ok=True)
    KINDS[args.kind][0].train(args)
    return 0


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise argparse.ArgumentTypeError("a seed is a whole number from 0 to 2147483647")
    return int(text)
