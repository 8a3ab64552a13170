"""Train, export and evaluate as a user would, on a small simulated fleet."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from wearwatch.bundle import load_bundle
from wearwatch.cli import main
from wearwatch.tools.simulator import turbofan
from wearwatch_training.rul import paper


def table(path, seeds):
    rows = [{"unit": seed, **frame} for seed in seeds for frame in list(turbofan.frames(seed, start=0))[::-3][::-1]]
    pd.DataFrame(rows).to_csv(path, index=False)
    return path


def wearwatch(*args):
    return main([str(arg) for arg in args])


def train(data, out, *flags):
    assert wearwatch("train", "rul", data, "--out", out, "--quick", *flags) == 0
    return json.loads((out / "run.json").read_text())


def rmse(text):
    return [float(row.split()[2]) for row in text.splitlines() if row.startswith("all ")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rul")
    train(table(folder / "fleet.csv", range(12)), folder / "run", "--updates", 40, "--credit", "Made <up>")
    assert wearwatch("export", folder / "run", "--out", folder / "own.bundle") == 0
    table(folder / "new.csv", range(20, 32))
    return folder


def test_a_trained_model_beats_age_alone_on_units_that_it_never_saw(folder, capsys):
    report = folder / "evaluation.html"
    assert wearwatch("evaluate", folder / "own.bundle", folder / "new.csv", "--report", report) == 0
    row = next(row.split() for row in capsys.readouterr().out.splitlines() if row.startswith("all "))
    error, coverage, by_age, withheld = float(row[2]), float(row[5][:-1]), float(row[7]), row[8]
    assert error < 0.7 * by_age
    assert coverage > 80
    assert withheld == "0"
    for page in (report.read_text(), (folder / "run" / "report.html").read_text()):
        assert "What the alarms would have done" in page
        assert "Made &lt;up&gt;" in page
        assert not re.search(r'(src|href)="http', page)


def test_the_agent_gives_training_units_the_very_figures_of_the_held_out_networks(folder, capsys):
    assert wearwatch("evaluate", folder / "own.bundle", folder / "fleet.csv", "--report", folder / "seen.html") == 0
    out = capsys.readouterr().out
    assert "12 of the 12 units were trained on" in out
    assert rmse(out) == pytest.approx([load_bundle(folder / "own.bundle").manifest.metrics["rmse"]], abs=0.02)


def test_against_names_the_better_model(folder, capsys):
    train(folder / "fleet.csv", folder / "raw", "--updates", 1)
    assert "hardly better than going by age" in capsys.readouterr().err
    assert wearwatch("export", folder / "raw", "--out", folder / "raw.bundle") == 0
    against = "--against", folder / "own.bundle", "--report", folder / "against.html"
    assert wearwatch("evaluate", folder / "raw.bundle", folder / "new.csv", *against) == 0
    assert re.search(r"own@\w+ is better", capsys.readouterr().out)


def test_training_from_a_model_keeps_its_inputs_and_its_credit_and_what_it_knew(folder):
    run = train(folder / "new.csv", folder / "more", "--from", folder / "own.bundle", "--updates", 5)
    base = load_bundle(folder / "own.bundle")
    assert run["spec"]["inputs"] == base.manifest.spec["inputs"]
    assert "Made <up>" in run["credit"]
    assert len(run["origin"]["folds"]) == 24
    assert run["metrics"]["rmse"] < 0.7 * run["metrics"]["baseline_rmse"]


def test_the_same_seed_gives_the_same_model(folder):
    for name in "ab":
        train(folder / "fleet.csv", folder / name, "--updates", 2, "--decompose", "wpt", "--activation", "power")
    assert (folder / "a" / "weights.npz").read_bytes() == (folder / "b" / "weights.npz").read_bytes()


def test_a_fleet_with_dates_and_rows_faster_than_the_step_keeps_all_its_failures(tmp_path, capsys):
    rng, lives = np.random.default_rng(0), []
    for unit, rows in enumerate(range(600, 660, 11)):
        heat = 50 + 20 * np.linspace(0, 1, rows) ** 3 + rng.normal(size=rows)
        lives.append(pd.DataFrame({"unit": unit, "time": pd.date_range("2024", periods=rows, freq="h"), "heat": heat}))
    pd.concat(lives).to_csv(tmp_path / "pumps.csv", index=False)
    pace = train(tmp_path / "pumps.csv", tmp_path / "run", "--updates", 1)["spec"]["inputs"]["pace"]
    assert (pace["counter"], pace["unit"], pace["step"]) == (None, "hours", 2)
    assert "of 6 failures" in capsys.readouterr().out


def test_export_refuses_weights_that_have_diverged(folder, tmp_path, capsys):
    weights = dict(np.load(folder / "run" / "weights.npz"))
    weights["lstm.output.bias"][:] = np.nan
    np.savez(tmp_path / "weights.npz", **weights)
    (tmp_path / "run.json").write_bytes((folder / "run" / "run.json").read_bytes())
    assert wearwatch("export", tmp_path, "--out", tmp_path / "bad.bundle") != 0
    assert "export refused" in capsys.readouterr().err
    assert not (tmp_path / "bad.bundle").exists()


@pytest.mark.parametrize(
    ("seeds", "flags", "message"),
    [
        (range(4), [], "too few failed units: 4"),
        (range(12), ["--cap", 9000], "--cap must be from"),
        (range(12), ["--updates", 0], "--updates must be"),
        (range(12), ["--from", "turbofan", "--cap", 50], "--from keeps"),
    ],
)
def test_what_cannot_work_is_refused_by_name(tmp_path, capsys, seeds, flags, message):
    assert wearwatch("train", "rul", table(tmp_path / "few.csv", seeds), "--out", tmp_path / "run", *flags) != 0
    assert message in capsys.readouterr().err


def test_the_papers_tables_have_a_row_for_each_network_and_method(folder, capsys):
    flags = "--folds", "2", "--updates", "30", "--channels", "1", "--features", "trends", "ceemd-wpt"
    assert paper.main([str(folder / "fleet.csv"), *flags]) == 0
    rows = [row.split(" | ") for row in capsys.readouterr().out.splitlines() if re.match(r"\| [^|]+ \| \d", row)]
    assert {"RNN", "RNN, power sigmoid", "LSTM", "RNN-LSTM", "trends", "ceemd-wpt"} < {row[0][2:] for row in rows}
    assert all(3 < float(row[1]) < 25 for row in rows)
