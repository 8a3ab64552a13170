"""`wearwatch train rul`, and `wearwatch evaluate` for a `rul` bundle."""

import argparse
import io
from typing import TYPE_CHECKING, get_args

from wearwatch.bundle import Bundle, load_bundle
from wearwatch.errors import WearwatchError
from wearwatch.features.decomposition import METHODS, DecompositionSettings
from wearwatch.monitors.rul.spec import FeatureSettings, InputSpec, RulSpec
from wearwatch.tools.display import note
from wearwatch_training import runs
from wearwatch_training.rul.evaluation import Evaluation, score
from wearwatch_training.rul.fleet import Columns, Fleet, require_failures
from wearwatch_training.rul.lives import add_table_arguments, read_fleet
from wearwatch_training.rul.record import Activation, Origin, Run
from wearwatch_training.rul.summary import compare, summarise

if TYPE_CHECKING:
    from wearwatch_training.rul.trainer import Start

MIN_FAILURES = 5  # one for each fold to hold out


def add_train_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)
    group = parser.add_argument_group("model")
    group.add_argument(
        "--cap", type=float, metavar="N", help="the longest remaining life to tell apart (default: derived)"
    )
    group.add_argument(
        "--from", dest="start", metavar="BUNDLE", help="carry on from this model: a shipped name or a path"
    )
    group.add_argument("--decompose", choices=METHODS, help="add these decomposition features to the trends")
    group.add_argument("--activation", choices=get_args(Activation), help="the Elman RNN's sigmoid (default: bipolar)")
    group.add_argument("--updates", type=int, metavar="N", help="gradient steps for each fold (default: by fleet size)")
    group.add_argument("--credit", metavar="TEXT", help="whose data this is; kept in the bundle")


def add_evaluate_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)


def train(args: argparse.Namespace) -> None:
    if args.updates is not None and args.updates < 1:
        raise WearwatchError("--updates must be 1 or more")
    if args.start and (args.cap is not None or args.decompose or args.activation):
        raise WearwatchError("--from keeps the model's cap, features and activation; leave those flags out")
    base = load_bundle(args.start, "rul") if args.start else None
    inputs = base.spec(RulSpec).inputs if base else None
    fleet = read_fleet(args.data, args, _columns(inputs) if inputs else None)
    require_failures(fleet, MIN_FAILURES)

    from wearwatch_training.rul import design, trainer  # only now, so that a bad table is refused without waiting
    from wearwatch_training.rul.report import write_report

    if inputs is None:
        fleet = design.tidy(fleet)
        decomposition = DecompositionSettings(method=args.decompose, level=1) if args.decompose else None
        inputs = design.design(fleet, FeatureSettings(decomposition=decomposition), args.cap)
    note(_describe(fleet, inputs))
    options = trainer.Options(
        args.seed, args.quick, args.updates, args.activation or "bipolar", _start(base) if base else None
    )
    trained = trainer.train_model(inputs, fleet.lives, options)

    files = ", ".join(list(dict.fromkeys(life.source.name for life in fleet.lives))[:10])
    credit = args.credit or f"{files}." + (f" From {base.label}: {base.manifest.credit}" if base else "")
    levels = trainer.default_levels(inputs.cap)
    protocol = "Each unit is judged by the networks that were not trained on it."
    if args.quick:
        protocol += " This was a --quick trial; train without it for a model to rely on."
    evaluation = Evaluation(
        args.out.resolve().name,
        protocol,
        inputs.pace.unit,
        inputs.cap,
        levels.warning,
        levels.critical,
        trained.tracks,
        trained.origin.front,
        credit,
    )
    held_out = score(trained.tracks, inputs.cap)
    assert held_out is not None
    figures = {
        name: round(getattr(held_out, name), 4) for name in ("rmse", "mae", "coverage", "width", "baseline_rmse")
    }
    metrics = {"protocol": protocol, "units": len(trained.tracks), "seed": args.seed, **figures}
    runs.save_weights(args.out, trained.ensemble)
    write_report(args.out / "report.html", evaluation, notes=fleet.notes)
    runs.save_record(args.out, Run(credit=credit, metrics=metrics, origin=trained.origin, spec=trained.spec))
    print(summarise(evaluation))
    if held_out.rmse > 0.9 * held_out.baseline_rmse:
        note(
            "this model is hardly better than going by age alone: these sensors may not show the wear. "
            "If the report shows that they do near the end, train with a --cap of about that span"
        )


def evaluate(bundle: Bundle, against: Bundle | None, args: argparse.Namespace) -> None:
    units = {model.spec(RulSpec).inputs.pace.unit for model in (bundle, against) if model}
    if len(units) > 1:
        raise WearwatchError(f"the two models count time in {' and '.join(sorted(units))}, so they cannot be compared")
    fleet = _read_for(bundle, args)

    from wearwatch_training.rul.report import write_report
    from wearwatch_training.rul.trial import run_trial

    evaluation, other = run_trial(bundle, fleet.lives), None
    if against is None:
        print(summarise(evaluation))
    else:
        same_columns = _columns(against.spec(RulSpec).inputs) == _columns(bundle.spec(RulSpec).inputs)
        lives = fleet.lives if same_columns else _read_for(against, args).lives
        if [(life.name, len(life.time)) for life in lives] != [(life.name, len(life.time)) for life in fleet.lives]:
            raise WearwatchError("the two models go by different time columns here; choose one with --time")
        other = run_trial(against, lives)
        cap = min(evaluation.cap, other.cap)
        print(summarise(evaluation, cap), summarise(other, cap), compare(evaluation, other), sep="\n\n")
    write_report(args.report, evaluation, other, fleet.notes)


def _read_for(bundle: Bundle, args: argparse.Namespace) -> Fleet:
    fleet = read_fleet(args.data, args, _columns(bundle.spec(RulSpec).inputs), testing=True)
    if all(life.censored for life in fleet.lives):
        raise WearwatchError("no unit has a known end to judge the estimates by; see --truth, --outcome and --failed")
    return fleet


def _columns(inputs: InputSpec) -> Columns:
    return Columns(inputs.settings, inputs.sensors, inputs.pace.counter, inputs.pace.unit)


def _start(bundle: Bundle) -> "Start":
    from wearwatch_training.rul.networks import Ensemble
    from wearwatch_training.rul.trainer import Start

    origin = Origin.of(bundle)
    ensemble = Ensemble(origin.shape, bundle.spec(RulSpec).members)
    runs.read_weights(io.BytesIO(bundle.files.get(runs.WEIGHTS, b"")), ensemble, f"the weights of {bundle.label}")
    return Start(ensemble, origin)


def _describe(fleet: Fleet, inputs: InputSpec) -> str:
    ended = sum(not life.censored for life in fleet.lives)
    return (
        f"{ended} units with a known end and {len(fleet.lives) - ended} without; {len(inputs.used)} sensors in "
        f"{len(inputs.regimes.regimes)} regime(s); step {inputs.pace.step:g} and cap {inputs.cap:g} {inputs.pace.unit}"
    )
