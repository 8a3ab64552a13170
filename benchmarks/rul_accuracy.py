"""Accuracy of `rul` bundles on C-MAPSS's official test engines, through the agent's engine.

    python -m benchmarks.rul_accuracy data/cmapss [BUNDLE ...]

Each figure is taken at an engine's last cycle, against its true remaining life capped at the model's cap.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from wearwatch.bundle import Bundle, load_bundle
from wearwatch.monitors.rul.spec import InputSpec, RulSpec
from wearwatch_training.rul.evaluation import Score, score
from wearwatch_training.rul.fleet import Columns, Life
from wearwatch_training.rul.lives import add_table_arguments, read_fleet
from wearwatch_training.rul.trial import run_trial

Change = Callable[[Life, InputSpec, Generator], Life]


def rows(life: Life, kept: slice | np.ndarray) -> Life:
    return replace(life, time=life.time[kept], values=life.values[kept])


def dropped(life: Life, spec: InputSpec, rng: Generator) -> Life:
    """The last cycle stays, since the truth is given for it."""
    return rows(life, np.r_[rng.random(len(life.time) - 1) >= 0.1, True])


def blind(count: int) -> Change:
    def change(life: Life, spec: InputSpec, rng: Generator) -> Life:
        values = life.values.copy()
        values[:, [spec.columns.index(name) for name in rng.choice(spec.used, count, replace=False)]] = np.nan
        return replace(life, values=values)

    return change


CHANGES: dict[str, Change] = {
    "whole history": lambda life, spec, rng: life,
    "last 30 cycles only": lambda life, spec, rng: rows(life, slice(-30, None)),
    "10% of cycles dropped": dropped,
    "every 5th cycle only": lambda life, spec, rng: rows(life, slice((len(life.time) - 1) % 5, None, 5)),
    "1 sensor missing": blind(1),
    "4 sensors missing": blind(4),
}


def measure(bundle: Bundle, lives: list[Life], change: Change) -> tuple[list[Score], Score, int]:
    """Each subset's score, the score over all engines, and how many frames of any cycle had no estimate."""
    spec, rng = bundle.spec(RulSpec).inputs, np.random.default_rng(0)
    tracks = run_trial(bundle, [change(life, spec, rng) for life in lives]).tracks
    subsets = [[track for track in tracks if track.source == source] for source in sorted({t.source for t in tracks})]
    *each, whole = (score(own, spec.cap, last=True) for own in (*subsets, tracks))
    if whole is None or whole.withheld:
        raise SystemExit(f"{bundle.label} gave no estimate at the last cycle of some engines")
    return [own for own in each if own], whole, sum(int(np.isnan(track.value).sum()) for track in tracks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of test_FD00x and RUL_FD00x files")
    parser.add_argument("bundles", nargs="*", default=["turbofan", "turbofan-ceemd"])
    add_table_arguments(parser)
    args = parser.parse_args()
    for name in args.bundles:
        bundle = load_bundle(name, "rul")
        spec = bundle.spec(RulSpec).inputs
        like = Columns(spec.settings, spec.sensors, spec.pace.counter, spec.pace.unit)
        lives = read_fleet([args.data], args, like, testing=True).lives
        print(f"\n{bundle.label}: {len(lives)} engines, truth capped at {spec.cap:g}")
        print(f"{'':24}{'RMSE by subset':>28}{'mean':>7}{'NASA sum':>10}{'coverage':>10}{'width':>7}{'withheld':>10}")
        for title, change in CHANGES.items():
            each, whole, withheld = measure(bundle, lives, change)
            print(
                f"{title:24}{spread([own.rmse for own in each])}"
                f"{whole.nasa:10.0f}{whole.coverage:10.3f}{whole.width:7.1f}{withheld:10}"
            )
            if title == "whole history":
                print(f"{'  truth uncapped':24}{spread([own.uncapped_rmse for own in each])}")
                print(f"{'  age alone':24}{spread([own.baseline_rmse for own in each])}")
                print(f"{'  NASA score':24}{''.join(f'{own.nasa:7.0f}' for own in each)}")
                print(f"{'  coverage':24}{''.join(f'{own.coverage:7.3f}' for own in each)}")


def spread(figures: list[float]) -> str:
    return "".join(f"{figure:7.2f}" for figure in (*figures, np.mean(figures)))


if __name__ == "__main__":
    main()
