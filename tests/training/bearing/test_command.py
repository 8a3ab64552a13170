"""From files to a bundle and its evaluation, by the commands that a user types."""

import json

import numpy as np
import pandas as pd
import pytest

from wearwatch.bundle import load_bundle
from wearwatch.cli import main
from wearwatch.frames.values import waveform
from wearwatch.monitors.bearing.config import BearingConfig
from wearwatch.monitors.bearing.reader import WaveformReader
from wearwatch.monitors.bearing.spec import LIFE_INPUTS, LIFE_STEPS, BearingSpec
from wearwatch.offline import run_frames
from wearwatch.tools.page import Page
from wearwatch.tools.simulator import bearing
from wearwatch_export.bearing import to_bundle
from wearwatch_training.bearing.model import Model
from wearwatch_training.bearing.networks import VARIANTS


def wearwatch(*words):
    return main([str(word) for word in words])


def train(folder, *words):
    assert wearwatch("train", "bearing", *words, "--out", folder / "run", "--quick") == 0
    assert wearwatch("export", folder / "run", "--out", folder / "own.bundle") == 0
    return folder / "own.bundle"


def spec_of(path):
    return load_bundle(path).spec(BearingSpec)


@pytest.fixture
def no_drawing(monkeypatch):
    monkeypatch.setattr(Page, "figure", lambda *_: None)  # rendering is most of a small run's time


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """As `wearwatch history` writes it. The replaced bearing was nearly worn out, and ran the longest."""
    reader = WaveformReader(("x", "y"), bearing.SAMPLE_RATE)
    lives = []
    for seed, (length, outcome) in enumerate([(140, "failed"), (160, "failed"), (180, "failed"), (240, "replaced")]):
        frames = list(bearing.frames(seed, start=1.8e9, life=length))
        life = pd.DataFrame([reader.read(frame) for frame in frames], columns=reader.columns).assign(outcome=outcome)
        times = pd.to_datetime([frame["ts"] for frame in frames], unit="s").strftime("%Y-%m-%dT%H:%M:%SZ")
        lives.append(
            pd.concat([pd.DataFrame({"unit": f"<b>$p{seed}#1", "asset": f"p{seed}", "ts": times}), life], axis=1)
        )
    path = tmp_path_factory.mktemp("history") / "history.csv"
    pd.concat(lives).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def trained(history):
    return train(history.parent, history)


def feature_table(path):
    random, age = np.random.default_rng(0), np.linspace(0, 1, 150)
    units = []
    for unit in range(3):
        rpm = random.choice([1000, 2000], len(age))
        wear = 1 + 30 * np.maximum(age - 0.6 - unit / 20, 0) ** 1.5
        rms, peak, kurtosis = np.exp(0.03 * random.standard_normal((3, len(age)))) * wear
        columns = {"RMS": rms * rpm, "peak": 4 * peak * rpm, "kurtosis": 3 * kurtosis, "rpm": rpm, "vel_rul": 2 - age}
        units.append(pd.DataFrame({"pump": f"p{unit}", "hours": 149 * age, "temp_c": 40 + age, **columns}))
    pd.concat(units).to_csv(path, index=False)
    return path


def test_only_failed_lives_of_a_history_export_teach_life(trained):
    spec = spec_of(trained)
    assert spec.life.longest_s == 1790
    assert (spec.life.signal.axes, spec.life.signal.sample_rate, spec.life.cadence_s) == (2, 25600, (10, 10))
    assert len(spec.life.features) >= 5
    report = (trained.parent / "run" / "report.html").read_text()
    assert all(word in report for word in ("Mutual information", "silhouette", *VARIANTS, "&lt;b&gt;$p0#1"))
    assert "<b>" not in report


def test_evaluate_compares_two_models_and_says_which_has_seen_the_lives(trained, history, tmp_path, capsys, no_drawing):
    assert wearwatch("evaluate", trained, history, "--against", "pronostia", "--report", tmp_path / "r.html") == 0
    out, err = capsys.readouterr()
    rows = {line.split("  ")[0]: line.split() for line in out.splitlines()}
    assert rows["Onset before failure"][-6:] == ["3", "of", "3"] * 2
    own, shipped = map(float, rows["Life score"][-2:])
    assert own < shipped < 3
    assert err.count("was trained on") == 1


def test_each_variant_exports_on_its_own(trained):
    model = Model.from_bundle(load_bundle(trained))
    trends = np.random.default_rng(0).random((3, LIFE_STEPS, LIFE_INPUTS), np.float32)
    answers = set()
    for variant in VARIANTS:
        model.life.chosen = (variant,)
        answers.add(to_bundle(model, variant).session("life.onnx").run(None, {"trends": trends})[0].tobytes())
    assert len(answers) == len(VARIANTS)


def test_training_from_a_model_keeps_its_features_and_its_credit(history, tmp_path, no_drawing):
    path = train(tmp_path, history, "--from", "pronostia", "--network", "convlstm")
    assert spec_of(path).life.features == spec_of("pronostia").life.features
    assert spec_of(path).life.networks == ("convlstm",)
    assert "PRONOSTIA" in load_bundle(path).manifest.credit


def test_healthy_waveforms_give_an_onset_only_model(tmp_path, no_drawing):
    frames = zip(range(100), bearing.frames(0, start=0, healthy=True), strict=False)
    np.savez(tmp_path / "good.npz", accel=[[waveform(frame, "x")] for _, frame in frames], t_s=np.arange(100) * 60)
    model = train(tmp_path, tmp_path / "good.npz", "--healthy")
    config = BearingConfig(
        name="b", kind="bearing", topic="{asset}", model=str(model), channels=["y"], sample_rate=25600
    )
    *_, last = (
        m.payload for m in run_frames(config, (("a", f) for f in bearing.frames(5, start=0))) if m.kind == "estimate"
    )
    assert last["onset"]
    assert last["rul"] is None
    assert "onset only" in last["reason"]


def test_a_table_of_features_trains_a_model_for_frames_of_features(tmp_path, no_drawing):
    table = feature_table(tmp_path / "pumps.csv")
    model = train(tmp_path, table, "--failed", "all")
    spec = spec_of(model)
    assert (set(spec.tracked), spec.level, spec.speed) == ({"RMS", "peak", "kurtosis"}, ("RMS",), "rpm")

    limits = {"velocity": "RMS", "velocity_critical": 3000}
    config = BearingConfig(name="b", kind="bearing", topic="{asset}", model=str(model), **limits)
    rows = pd.read_csv(table).query("pump == 'p1'").to_dict("records")
    messages = list(run_frames(config, (("p1", row | {"ts": 3600 * row["hours"]}) for row in rows)))
    assert {m.payload["alarm"] for m in messages if m.kind == "alarm"} >= {"onset", "vibration"}
    lives = [m.payload["rul"] for m in messages if m.kind == "estimate"]
    assert not any(lives[:97])
    assert lives[-20]["low"] < 19 * 3600 < lives[-20]["high"]


def test_a_bearing_replaced_under_the_same_name_is_a_new_life(tmp_path, capsys, no_drawing):
    pumps = pd.read_csv(feature_table(tmp_path / "t.csv"))[:300]
    outcome = np.where(np.arange(300) == 149, "failed", "running")
    pumps.assign(pump="p0", hours=np.arange(300), outcome=outcome).to_csv(tmp_path / "t.csv", index=False)
    assert wearwatch("train", "bearing", tmp_path / "t.csv", "--out", tmp_path / "run", "--quick") == 0
    assert "Onset in 2 of 2 lives" in capsys.readouterr().out


def test_lives_with_no_stated_outcome_are_not_taught_as_failures(tmp_path, capsys, no_drawing):
    assert wearwatch("train", "bearing", feature_table(tmp_path / "t.csv"), "--out", tmp_path / "run", "--quick") == 0
    assert json.loads((tmp_path / "run" / "run.json").read_text())["spec"]["life"] is None
    assert "--failed" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--failed", "p9"], 'no life is named "p9"'),
        (["--healthy", "--failed", "all"], "--healthy"),
        (["--features", "nothing"], "no column is named"),
        (["--baseline-frames", "500"], "too little data"),
        (["--from", "pronostia"], "reads waveforms"),
    ],
)
def test_a_request_that_cannot_be_met_gets_one_clear_error(tmp_path, capsys, words, complaint):
    assert wearwatch("train", "bearing", feature_table(tmp_path / "t.csv"), "--out", tmp_path / "run", *words) != 0
    assert complaint in capsys.readouterr().err
