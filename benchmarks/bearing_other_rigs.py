"""Onset away from the signal that the shipped model was trained on, through the engine.

    python -m benchmarks.bearing_other_rigs DATA/bearings

First PRONOSTIA's waveforms as other sensors would have sent them, under the shipped model. Then the IMS and Paderborn
feature tables, each life under a model that has not seen it.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.signal import resample_poly

from wearwatch.bundle import load_bundle
from wearwatch.monitors.bearing.reader import WaveformReader
from wearwatch.tools.waveform_files import AXES, PRONOSTIA_SAMPLE_RATE, read_waveforms
from wearwatch_export.bearing import to_bundle
from wearwatch_training.bearing.command import add_train_arguments
from wearwatch_training.bearing.evaluation import Verdict, play, read_windows, summarise
from wearwatch_training.bearing.fit import Settings, fit
from wearwatch_training.bearing.fleet import Fleet, Recording
from wearwatch_training.bearing.recordings import read_fleet
from wearwatch_training.bearing.verdicts import as_text, describe

# Each sensor's axes, its share of the sample rate, and what it makes of `(frames, 2, 2560)` waveforms.
SENSORS: dict[str, tuple[int, float, Callable[[np.ndarray], np.ndarray]]] = {
    "100 × the scale, with an offset": (2, 1, lambda waves: 100 * waves + 1000),
    "horizontal axis only": (1, 1, lambda waves: waves[:, :1]),
    "vertical axis only": (1, 1, lambda waves: waves[:, 1:]),
    "6.4 kHz": (2, 1 / 4, lambda waves: resample_poly(waves, 1, 4, axis=2)),
    "512 samples": (2, 1, lambda waves: waves[:, :, :512]),
}
FIGURES = ("Onset before failure", "Early onsets", "Warning share", "Critical onset before failure", "Life score")


def other_sensors(folder: Path) -> list[list[str]]:
    readers = {
        name: WaveformReader(AXES[:axes], share * PRONOSTIA_SAMPLE_RATE) for name, (axes, share, _) in SENSORS.items()
    }
    lives: dict[str, list[Recording]] = {name: [] for name in SENSORS}
    for path in sorted(folder.glob("*.npz")):
        frames = list(read_waveforms(path))
        ts, waves = np.array([frame["ts"] for frame in frames]), np.array([(f["x"], f["y"]) for f in frames])
        for name, (_, _, change) in SENSORS.items():
            values = [readers[name].read(dict(zip(AXES, frame, strict=False))) for frame in change(waves)]
            lives[name].append(Recording(path.stem, ts, np.array(values), "failed"))
    rows = [["Sensor", *FIGURES]]
    for name, own in lives.items():
        fleet = Fleet(readers[name], tuple(own))
        figures = summarise(play(load_bundle("pronostia"), fleet), read_windows(folder / "onset_windows.csv", fleet))
        rows.append([name, *(figures[figure] for figure in FIGURES)])
    return rows


def read(path: Path, *flags: str) -> Fleet:
    parser = argparse.ArgumentParser()
    add_train_arguments(parser)
    return read_fleet([path], parser.parse_args(flags))


def judge(seen: Fleet, unseen: Fleet) -> list[Verdict]:
    return play(to_bundle(fit(seen, Settings()).model, "held-out"), unseen)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    print(as_text(other_sensors(folder / "pronostia")), end="\n\n")

    first = read(folder / "ims" / "test1_features.csv", "--failed", "3,4")
    third = read(folder / "ims" / "test3_features.csv", "--failed", "3")
    print(describe({"IMS test 1, trained on test 3": judge(third, first)}, None), end="\n\n")
    print(describe({"IMS test 3, trained on test 1": judge(first, third)}, None), end="\n\n")

    fleet, verdicts = read(folder / "paderborn", "--failed", "all", "--load", "static_load_n"), []
    for life in fleet.lives:
        others = tuple(other for other in fleet.lives if other is not life)
        verdicts += judge(replace(fleet, lives=others), replace(fleet, lives=(life,)))
    print(describe({"Paderborn, each held out": verdicts}, None))
    print("Share of frames scored:", *(f"{v.life.name} {np.isfinite(v.scores).mean():.2f}" for v in verdicts))


if __name__ == "__main__":
    main()
