"""`wearwatch evaluate`: hands over to the evaluation of the bundle's kind."""

import argparse
from pathlib import Path

from wearwatch.bundle import load_bundle
from wearwatch_training.commands.train import KINDS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bundle", metavar="BUNDLE", help="a bundle's path, or a shipped model's name")
    parser.add_argument("data", type=Path, nargs="+", metavar="DATA", help="units that the model was not trained on")
    parser.add_argument("--against", metavar="BUNDLE", help="a second model to score on the same units")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="default: NAME-evaluation.html")
    for holder in (parser, *parser._action_groups):
        holder.conflict_handler = "resolve"  # both kinds offer the table flags
    for evaluation, _ in KINDS.values():
        evaluation.add_evaluate_arguments(parser)


def main(args: argparse.Namespace) -> int:
    bundle = load_bundle(args.bundle)
    kind = bundle.manifest.kind
    against = load_bundle(args.against, kind) if args.against else None
    args.report = args.report or Path(f"{bundle.manifest.name}-evaluation.html")
    KINDS[kind][0].evaluate(bundle, against, args)
    return 0
