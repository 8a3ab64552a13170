"""Onset and life on PRONOSTIA, each bearing held out in turn, through the engine and beside plain baselines.

    python -m benchmarks.bearing_accuracy DATA/bearings/pronostia

The folder holds the `.npz` lives and `onset_windows.csv`. The whole of `train bearing` runs once per bearing.
"""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.ensemble import ExtraTreesRegressor

from wearwatch.features.vibration import LEVELS
from wearwatch_export.bearing import to_bundle
from wearwatch_training.bearing.command import add_evaluate_arguments
from wearwatch_training.bearing.evaluation import SCORE_OFFSET_S, Verdict, life_score, play, read_windows, warning_share
from wearwatch_training.bearing.fit import Settings, fit
from wearwatch_training.bearing.fleet import Fleet
from wearwatch_training.bearing.networks import VARIANTS
from wearwatch_training.bearing.recordings import read_fleet
from wearwatch_training.bearing.tracks import evenly
from wearwatch_training.bearing.verdicts import as_text, describe, evaluation_report

_FRAMES = 200  # per bearing, so that each weighs the same in the baselines


def hold_out(fleet: Fleet, seed: int) -> dict[str, list[Verdict]]:
    """What the model, and each life network alone, said of each bearing when it had not seen it."""
    verdicts: dict[str, list[Verdict]] = {name: [] for name in ("held out", *VARIANTS)}
    for life in fleet.lives:
        model = fit(
            replace(fleet, lives=tuple(other for other in fleet.lives if other is not life)), Settings(seed)
        ).model
        assert model.life
        for name, own in verdicts.items():
            if name in VARIANTS:
                model.life.chosen = (name,)
            own += play(to_bundle(model, "held-out"), replace(fleet, lives=(life,)))
    return verdicts


def rms_rules(fleet: Fleet, windows: Mapping[str, float]) -> list[list[str]]:
    """Either axis over a limit for three frames in a row, with the baseline from the first 50."""
    rules = {
        "RMS over mean + 3σ": lambda first: first.mean(0) + 3 * first.std(0),
        "RMS over 1.5 × median": lambda first: 1.5 * np.median(first, 0),
        "RMS over 2 × median": lambda first: 2 * np.median(first, 0),
    }
    rows = [["Onset baseline", "Missed", "Early", "Warning share"]]
    for name, limit in rules.items():
        timed = []
        for life in fleet.lives:
            rms = fleet.reader.features(life.values, ["rms"])[:, :, 0]
            over = sliding_window_view((rms[50:] > limit(rms[:50])).any(1), 3).all(1)
            timed.append((life.age_s[52 + over.argmax()] if over.any() else None, windows[life.name], life.age_s[-1]))
        missed = sum(alarm is None for alarm, _, _ in timed)
        early = sum(alarm is not None and alarm < healthy for alarm, healthy, _ in timed)
        rows.append([name, str(missed), str(early), f"{np.mean([warning_share(*times) for times in timed]):.3f}"])
    return rows


def extra_trees(fleet: Fleet, verdicts: Sequence[Verdict], seed: int) -> float:
    """After the same onsets, on each level relative to the bearing's first 50 frames."""
    lives = []
    for verdict in verdicts:
        logs = np.log(fleet.reader.features(verdict.life.values, ("rms", "peak", "kurtosis", *LEVELS)))
        relative = (logs - np.median(logs[:50], 0)).reshape(len(logs), -1)
        lives.append((relative[verdict.judged], verdict.truth_s))
    scores = []
    for held, (inputs, truth_s) in enumerate(lives):
        others = [(x[picked := evenly(len(y), _FRAMES)], y[picked]) for x, y in lives[:held] + lives[held + 1 :]]
        seen, seen_s = map(np.concatenate, zip(*others, strict=True))
        trees = ExtraTreesRegressor(60, min_samples_leaf=5, max_features=0.4, random_state=seed)
        trees.fit(seen, np.log(seen_s + SCORE_OFFSET_S))
        scores.append(life_score(np.exp(trees.predict(inputs)) - SCORE_OFFSET_S, truth_s))
    return float(np.mean(scores))


def life_rows(fleet: Fleet, verdicts: Mapping[str, Sequence[Verdict]], seed: int) -> list[list[str]]:
    held = verdicts["held out"]
    scores = {name: np.mean([verdict.life_score for verdict in own]) for name, own in verdicts.items()}
    scores["extra trees"] = extra_trees(fleet, held, seed)
    constants = {life_s: np.mean([life_score(life_s, v.truth_s) for v in held]) for life_s in range(0, 10_000, 50)}
    best_s = min(constants, key=constants.get)
    scores[f"best constant, in hindsight ({best_s} s)"] = constants[best_s]
    return [
        ["Life", "Score", "Over the constant's"],
        *([name, f"{score:.3f}", f"{score / constants[best_s]:.3f}"] for name, score in scores.items()),
    ]


def interval_rows(verdicts: Sequence[Verdict]) -> list[list[str]]:
    """Beside the narrowest constant interval, chosen in hindsight for each measure, with the same coverage."""
    coverage = np.mean([verdict.coverage for verdict in verdicts])
    truth_s = np.sort(np.concatenate([v.truth_s[evenly(len(v.truth_s), _FRAMES)] for v in verdicts]))
    inside = int(np.ceil(coverage * len(truth_s)))
    rows = [["Mean interval width", "Model", f"Constant, at coverage {coverage:.3f}"]]
    for name, scale in (
        ("seconds", lambda s: s),
        ("ln((high + 60) / (low + 60))", lambda s: np.log(s + SCORE_OFFSET_S)),
    ):
        ours = np.mean([np.nanmean(np.diff(scale(v.rul[v.judged, 1:]))) for v in verdicts])
        constant = np.min(scale(truth_s[inside - 1 :]) - scale(truth_s[: len(truth_s) - inside + 1]))
        rows.append([name, f"{ours:.5g}", f"{constant:.5g}"])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--report", type=Path, help="also draw every held-out life")
    add_evaluate_arguments(parser)
    args = parser.parse_args()
    fleet = read_fleet([args.folder], args)
    windows = read_windows(Path(args.windows or args.folder / "onset_windows.csv"), fleet)
    verdicts = hold_out(fleet, args.seed)
    held = {"held out": verdicts["held out"]}
    tables = rms_rules(fleet, windows), life_rows(fleet, verdicts, args.seed), interval_rows(held["held out"])
    print(describe(held, windows), *map(as_text, tables), sep="\n\n")
    if args.report:
        evaluation_report(held, windows).save(args.report)


if __name__ == "__main__":
    main()
