"""`wearwatch train bearing`, and `wearwatch evaluate` for a bearing model."""

import argparse
from typing import TYPE_CHECKING

from wearwatch.errors import WearwatchError
from wearwatch.monitors.bearing.config import BASELINE_FRAMES, LEAST_BASELINE_FRAMES
from wearwatch.tools.display import note
from wearwatch.tools.table_options import add_table_arguments

if TYPE_CHECKING:
    from wearwatch.bundle import Bundle

_QUICK_STEPS = 30
_NETWORKS = ("vanilla", "bidirectional", "convlstm", "encoder-decoder")


def add_train_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--from", dest="start", metavar="BUNDLE", help="start from this model's features and weights")
    parser.add_argument("--network", choices=_NETWORKS, help="the one life network to use (default: by validation)")
    parser.add_argument("--credit", metavar="TEXT", help="whose data this is; kept in the bundle")
    parser.add_argument("--features", metavar="COL,COL", help='a table\'s feature columns, such as "rms,fft_*"')
    parser.add_argument("--ignore", metavar="COL,COL", help="columns that are not to be inputs")
    _add_data_arguments(parser)


def add_evaluate_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--windows", metavar="FILE", help="a table of each bearing's healthy_until_s, to score onsets")
    _add_data_arguments(parser)


def _add_data_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("bearing lives")
    group.add_argument("--outcome", metavar="COL", help='the column that says how a life ended: "failed" or 1, ...')
    group.add_argument("--failed", metavar="UNIT,UNIT", help='the units that failed at their last row, or "all"')
    group.add_argument("--healthy", action="store_true", help="every recording is of a healthy bearing")
    group.add_argument("--speed", metavar="COL", help="the column of shaft speed")
    group.add_argument("--load", metavar="COL", help="the column of load")
    group.add_argument("--sample-rate", type=float, metavar="HZ", help="of waveforms that state none (default: 25600)")
    group.add_argument(
        "--baseline-frames", type=int, default=BASELINE_FRAMES, metavar="N", help="as in the monitor's settings"
    )
    add_table_arguments(parser)


def _check(args: argparse.Namespace) -> None:
    if args.healthy and (args.failed or args.outcome):
        raise WearwatchError("--healthy says that no life failed; leave out --failed and --outcome")
    if args.baseline_frames < LEAST_BASELINE_FRAMES:
        raise WearwatchError(f"--baseline-frames must be at least {LEAST_BASELINE_FRAMES}")


def train(args: argparse.Namespace) -> None:
    from dataclasses import replace

    from wearwatch.bundle import load_bundle
    from wearwatch.tables.names import listed
    from wearwatch_training.bearing.fit import Settings, fit
    from wearwatch_training.bearing.model import Model
    from wearwatch_training.bearing.recordings import read_fleet
    from wearwatch_training.bearing.report import training_report
    from wearwatch_training.runs import save_record, save_weights

    _check(args)
    start = Model.from_bundle(load_bundle(args.start, "bearing")) if args.start else None
    fleet = read_fleet(args.data, args, [start.record.spec] if start else ())
    credit = args.credit or f"Trained on {listed([path.name for path in args.data], 5)}."
    if start:
        credit += f" Started from: {start.record.credit}"
    settings = Settings(
        args.seed, baseline_frames=args.baseline_frames, network=args.network, credit=credit, start=start
    )
    result = fit(fleet, replace(settings, steps=_QUICK_STEPS) if args.quick else settings)
    save_weights(args.out, result.model)
    training_report(result).save(args.out / "report.html")
    save_record(args.out, result.model.record)

    onsets = sum(result.onset.first_alarm(life) is not None for life in range(len(result.tracks)))
    print(f"Onset in {onsets} of {len(result.tracks)} lives.")
    for name, score in result.life.scores.items() if result.life else ():
        print(f"Life error on held-out lives, {name}: {score:.3f}")


def evaluate(bundle: "Bundle", against: "Bundle | None", args: argparse.Namespace) -> None:
    from pathlib import Path

    from wearwatch.monitors.bearing.spec import BearingSpec
    from wearwatch.tables.names import listed
    from wearwatch_training.bearing.evaluation import play, read_windows
    from wearwatch_training.bearing.recordings import read_fleet
    from wearwatch_training.bearing.verdicts import describe, evaluation_report

    _check(args)
    bundles = [bundle, against] if against else [bundle]
    fleet = read_fleet(args.data, args, [own.spec(BearingSpec) for own in bundles])
    windows = read_windows(Path(args.windows), fleet) if args.windows else None
    warnings = []
    for own in bundles:
        level, known = own.spec(BearingSpec).level, own.manifest.metrics.get("trained_on", ())
        if seen := [life.name for life in fleet.lives if fleet.fingerprint(life, level) in known]:
            warnings.append(f"{own.label} was trained on {listed(seen, 5)}, so its figures here flatter it.")
            note(warnings[-1])
    models = {own.label: play(own, fleet, args.baseline_frames) for own in bundles}
    print(describe(models, windows))
    evaluation_report(models, windows, warnings).save(args.report)
