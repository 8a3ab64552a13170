"""Whether a model depends on how its table was written. Training and export go through the command line.

python -m benchmarks.user_files DATA/cmapss [--subset FD001] [--updates 150] [--seeds 1]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from wearwatch.bundle import load_bundle
from wearwatch.monitors.rul.spec import RulSpec
from wearwatch_training.rul.fleet import Columns
from wearwatch_training.rul.lives import add_table_arguments, read_fleet
from wearwatch_training.rul.trial import run_trial

HOURS_PER_CYCLE = 2.5
CAP_CYCLES = 125
RANKINE, PSI, RPM, POUNDS = (5 / 9, -273.15), (6.894757, 0), (1 / 60, 0), (0.453592, 0)
METRIC = {  # C-MAPSS's columns in order, each under a new name, with the scale and offset to its new unit
    "Altitude (m)": (304.8, 0),
    "Mach": (1, 0),
    "Throttle": (0.01, 0),
    **{f"{place} (°C)": RANKINE for place in ("Fan inlet", "LPC outlet", "HPC outlet", "LPT outlet")},
    **{f"{place} pressure (kPa)": PSI for place in ("Inlet", "Bypass", "HPC")},
    **{f"{shaft} speed (Hz)": RPM for shaft in ("Fan", "Core")},
    "Pressure ratio (%)": (100, 0),
    "Static pressure (kPa)": PSI,
    "Fuel to pressure": (0.0657881, 0),
    **{f"Corrected {shaft} speed (Hz)": RPM for shaft in ("fan", "core")},
    **{f"{ratio} (%)": (100, 0) for ratio in ("Bypass ratio", "Fuel to air")},
    "Bleed enthalpy": (2.326, 0),
    "Demanded speed (Hz)": RPM,
    "Demanded corrected speed": (0.01, 0),
    **{f"{turbine} bleed (kg/s)": POUNDS for turbine in ("HPT", "LPT")},
}


def wearwatch(*words: object) -> None:
    done = subprocess.run([sys.executable, "-m", "wearwatch", *map(str, words)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)


def rewrite(source: Path, target: Path) -> None:
    """The columns are sorted by name too, so that the reader cannot recognise the data set."""
    raw = pd.read_csv(source, sep=r"\s+", header=None)
    table = {"Engine": raw[0].map("E-{:03}".format), "Operating hours": raw[1] * HOURS_PER_CYCLE}
    table |= {name: raw[at] * scale + offset for at, (name, (scale, offset)) in enumerate(METRIC.items(), 2)}
    pd.DataFrame(table).sort_index(axis=1).to_csv(target, sep=";", decimal=",", index=False, float_format="%.7g")


def last_estimates(bundle_path: Path, test: Path) -> tuple[np.ndarray, float]:
    """Each test engine's estimate at its last row, and the model's cap, both in cycles."""
    bundle, parser = load_bundle(str(bundle_path)), argparse.ArgumentParser()
    add_table_arguments(parser)
    spec = bundle.spec(RulSpec).inputs
    like = Columns(spec.settings, spec.sensors, spec.pace.counter, spec.pace.unit)
    lives = read_fleet([test], parser.parse_args([]), like).lives
    per_cycle = {"cycles": 1, "hours": HOURS_PER_CYCLE}[spec.pace.unit]
    return np.array([track.value[-1] for track in run_trial(bundle, lives).tracks]) / per_cycle, spec.cap / per_cycle


def accuracy(args: argparse.Namespace, folder: Path) -> None:
    train, test, truth = (next(args.data.glob(f"{part}_{args.subset}.txt*")) for part in ("train", "test", "RUL"))
    rewrite(train, folder / "failed.csv")
    rewrite(test, folder / "later.csv")
    forms = {
        "original": (train, test, []),
        "rewritten": (folder / "failed.csv", folder / "later.csv", ["--settings", "Altitude,Mach,Throttle"]),
    }
    left = np.minimum(np.loadtxt(truth), CAP_CYCLES)
    for seed in range(args.seeds):
        for form, (learn, judge, flags) in forms.items():
            run = folder / f"{form}-{seed}"
            wearwatch("train", "rul", learn, "--out", run, "--seed", seed, "--quick", "--updates", args.updates, *flags)
            wearwatch("export", run, "--out", run.with_suffix(".bundle"))
            estimates, cap = last_estimates(run.with_suffix(".bundle"), judge)
            rmse = np.sqrt(np.mean((np.minimum(estimates, CAP_CYCLES) - left) ** 2))
            print(f"{args.subset}, seed {seed}, {form}: RMSE {rmse:.2f} cycles, derived cap {cap:g}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--subset", default="FD001")
    parser.add_argument("--updates", type=int, default=150)
    parser.add_argument("--seeds", type=int, default=1)
    with tempfile.TemporaryDirectory() as folder:
        accuracy(parser.parse_args(), Path(folder))


if __name__ == "__main__":
    main()
