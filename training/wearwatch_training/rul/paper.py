"""Reproduce the turbofan paper's experiments: k-fold cross-validation by engine, of each network and feature method.

    python -m wearwatch_training.rul.paper data/cmapss

The tables go to stdout, as Markdown. docs/turbofan-paper.md gives the protocol.
"""

import argparse
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from wearwatch.errors import WearwatchError
from wearwatch.features.decomposition import METHODS, DecompositionSettings
from wearwatch.monitors.rul.spec import FeatureSettings, InputSpec
from wearwatch.tools.display import note, printable
from wearwatch.tools.file_names import file_stem
from wearwatch_training.progress import progress
from wearwatch_training.rul.comparison import difference, frames_between
from wearwatch_training.rul.cross_validation import COMBINED, Protocol, cross_validate
from wearwatch_training.rul.design import design, tidy
from wearwatch_training.rul.evaluation import Track, score
from wearwatch_training.rul.lives import add_table_arguments, read_fleet, require_failures

TRENDS, PAPERS = "trends", "ceemd-wpt"
_INSTANT = 0.01  # steps: an average this short is the reading itself
FEATURES: dict[str, FeatureSettings] = {
    "readings": FeatureSettings(spans=(_INSTANT,), baseline=_INSTANT),
    **{str(m): FeatureSettings(spans=(), decomposition=DecompositionSettings(method=m)) for m in METHODS},
    TRENDS: FeatureSettings(),
    f"{TRENDS}+{PAPERS}": FeatureSettings(decomposition=DecompositionSettings()),
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m wearwatch_training.rul.paper", description=__doc__.partition("\n")[0])
    parser.add_argument("data", metavar="DATA", type=Path, nargs="+", help="run-to-failure tables, or their folder")
    parser.add_argument("--folds", type=int, default=10, help="(default: 10)")
    parser.add_argument("--updates", type=int, default=400, help="gradient steps for each network (default: 400)")
    parser.add_argument("--channels", type=int, default=4, help="wear channels that every method reads (default: 4)")
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=list(FEATURES), help="(default: all)")
    parser.add_argument("--bipolar-only", action="store_true", help="leave out the slow power-sigmoid RNN")
    parser.add_argument("--cap", type=float, help="the longest remaining life to tell apart (default: from the lives)")
    parser.add_argument("--seed", type=int, default=0)
    add_table_arguments(parser)
    args = parser.parse_args(argv)
    for name, least in {"folds": 2, "updates": 1, "channels": 1, "seed": 0}.items():
        if getattr(args, name) < least:
            parser.error(f"--{name} must be at least {least}")
    try:
        _run(args)
    except WearwatchError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


def _run(args: argparse.Namespace) -> None:
    fleet = read_fleet(args.data, args)
    require_failures(fleet)
    fleet = tidy(fleet)
    spec = _strongest_channels(design(fleet, FeatureSettings(), args.cap), args.channels)
    protocol = Protocol.deal(spec, fleet.lives, args.folds, args.updates, args.seed)
    results: dict[str, dict[str, list[Track]]] = {}
    for name in dict.fromkeys(args.features):
        features = FEATURES[name].model_copy(update={"decomposed_channels": args.channels})
        with progress(name, args.folds * args.updates) as advance:
            results[name] = cross_validate(protocol, features, name == PAPERS and not args.bipolar_only, advance)
        note(f"{name}: RMSE {_error(results[name][COMBINED], spec.cap)}")

    print(
        f"{args.folds} folds of {len(protocol.lives)} units, {args.updates} updates, {spec.mixing.channels} channels, "
        f"seed {args.seed}. RMSE in {spec.pace.unit} over every frame, with the truth capped at {spec.cap:g}."
    )
    for name in (PAPERS, TRENDS):
        if name in results:
            _print_table(f"Networks on {name}", results[name], COMBINED, spec.cap)
    combined = {name: networks[COMBINED] for name, networks in results.items()}
    _print_table(f"Features, with {COMBINED}", combined, TRENDS if TRENDS in combined else args.features[0], spec.cap)


def _strongest_channels(spec: InputSpec, count: int) -> InputSpec:
    """Decomposing every channel would take too long, and no method should see more of the sensors than another."""
    mixing = spec.mixing.model_copy(update={"weights": np.array(spec.mixing.weights)[..., :count].tolist()})
    return spec.model_copy(update={"mixing": mixing})


def _print_table(title: str, rows: Mapping[str, list[Track]], reference: str, cap: float) -> None:
    files = list(dict.fromkeys(track.source for track in rows[reference]))
    names = [printable(file_stem(Path(file))).replace("|", r"\|") for file in files]
    header = [title, *names, "All", "MAE", "Under the cap", f"All, less {reference} (95% interval)"]
    print(f"\n{_row(header)}\n|---|{'---:|' * (len(header) - 1)}")
    for name, tracks in rows.items():
        by_file = [_error([track for track in tracks if track.source == file], cap) for file in files]
        overall = _error(tracks, cap), _error(tracks, cap, "mae"), _error([frames_between(tracks, 0, cap)], cap)
        gap = None if name == reference else difference(tracks, rows[reference], cap)
        print(_row([name, *by_file, *overall, f"{gap.rmse:+.2f} ({gap.low:+.2f} to {gap.high:+.2f})" if gap else ""]))


def _error(tracks: Sequence[Track], cap: float, measure: str = "rmse") -> str:
    found = score(tracks, cap)
    return f"{getattr(found, measure):.2f}" if found else ""


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    sys.exit(main())
