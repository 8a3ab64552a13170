"""Forecast accuracy through the engine: `python -m benchmarks.temperature_accuracy DATA/temperature`."""

import argparse
from pathlib import Path

import numpy as np

from benchmarks import temperature_data as data
from wearwatch.features.embedding import embedding_dimension

PAPER = {
    "hidden": 50,
    "strides": [1] * 5,
    "block": 1,
    "ridge": 0.01,
    "differences": False,
    "linear": False,
    "autoencode_every": 1,
    "season": False,
    "quick_network": False,
    "joint": False,
    "clip": False,
    "baselines": False,
    "shrink": False,
    "ensemble": "least-squares",
}
ABLATIONS = {
    "levels, not changes": {"differences": False},
    "all strides 1": {"strides": [1] * 5},
    "no linear path": {"linear": False},
    "no hidden units": {"hidden": 0},
    "no autoencoders": {"autoencode_every": 0},
    "no season": {"season": False},
    "no quick network": {"quick_network": False},
    "no joint member": {"joint": False},
    "no clipping": {"clip": False},
    "no baseline members": {"baselines": False},
    "no shrinking": {"shrink": False},
    "least-squares ensemble": {"ensemble": "least-squares"},
}


def forecast(values, **learner):
    return data.estimates(data.config(learner=learner), {"value": values})


def with_embedding(values, **learner):
    """The embedding dimension comes from the samples that are not scored."""
    return forecast(values, embedding=max(3, embedding_dimension(values[: data.WARM_UP])[0]), **learner)


def river(values):
    model, found = data.snarimax(), np.full((len(values), len(data.HORIZONS), 3), np.nan)
    for at, value in enumerate((values - values[0]).tolist()):
        model.learn_one(value)
        if at >= data.WARM_UP:
            found[at] = values[0] + np.array(model.forecast(20))[np.array(data.HORIZONS) - 1, None]
    return found


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def score_row(name, series, forecasts):
    scores = [data.score_and_coverage(*pair)[0] for pair in zip(series.values(), forecasts, strict=True)]
    row(name, *(f"{score:.3f}" for score in scores), f"**{np.exp(np.log(scores).mean()):.3f}**")


def paper_measures(series, forecasts):
    header("NRMSE; MAPE, in % (last value's in brackets)", *(f"{steps} steps" for steps in data.HORIZONS))
    for (name, values), found in zip(series.items(), forecasts, strict=True):
        last, made, truth = data.judged(values, found)
        errors = np.stack([made[..., 0] - truth, last - truth])
        nrmse = 100 * np.sqrt(np.square(errors).mean(axis=1)) / truth.mean(axis=0)
        mape = 100 * np.abs(errors).sum(axis=1) / np.abs(truth).sum(axis=0)
        row(name, *("{:.2f} ({:.2f}); {:.2f} ({:.2f})".format(*cell) for cell in np.vstack([nrmse, mape]).T))


def other_inputs(folder):
    header("ISS bearing", "alone", "with current and speed")
    for name in (f"cmg{number}_bearing_temp_{side}_side" for number in (1, 2) for side in ("motor", "hall")):
        times, values = data.iss(folder, name)
        at = np.arange(times[0], times[-1], 60)
        columns = {"value": data.held(times, values, at)}
        inputs = ["spin_current", "wheel_speed"]
        columns |= {field: data.held(*data.iss(folder, f"{name[:4]}_{field}"), at) for field in inputs}
        runs = [data.estimates(data.config(inputs=used), columns) for used in ([], inputs)]
        row(name, *(f"{data.score_and_coverage(columns['value'], run)[0]:.3f}" for run in runs))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--series", choices=("reported", "tuning", "unseen"), default="reported")
    parser.add_argument("--ablation", action="store_true", help="also switch each part off in turn (2 minutes)")
    args = parser.parse_args()
    series = getattr(data, args.series)(args.folder)

    header("Score", *series, "all")
    forecasts = [forecast(values) for values in series.values()]
    score_row("Default", series, forecasts)
    coverage = [data.score_and_coverage(*pair)[1] for pair in zip(series.values(), forecasts, strict=True)]
    row("Its 90% intervals' coverage", *(f"{share:.3f}" for share in coverage), f"{np.mean(coverage):.3f}")
    if args.series != "tuning":  # river diverges on two of those
        score_row("river SNARIMAX(8,1,0)", series, map(river, series.values()))
    if args.ablation:
        score_row("The paper's settings", series, (with_embedding(values, **PAPER) for values in series.values()))
        score_row("Default, Grassberger-Procaccia m", series, map(with_embedding, series.values()))
        for name, change in ABLATIONS.items():
            score_row(f"Default, {name}", series, (forecast(values, **change) for values in series.values()))
    if args.series == "reported":
        paper_measures(series, forecasts)
        other_inputs(args.folder)


if __name__ == "__main__":
    main()
