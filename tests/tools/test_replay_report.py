from types import SimpleNamespace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from wearwatch.messages import Message
from wearwatch.monitors.bearing.config import BearingConfig
from wearwatch.monitors.rul.config import RulConfig
from wearwatch.times import iso
from wearwatch.tools import replay_report
from wearwatch.tools.replay_report import Report
from wearwatch.tools.replay_tracks import Curve, Moment, Track

START = 1798884000


def estimate(asset, step, **more):
    return {"monitor": "m", "asset": asset, "ts": iso(START + 10 * step), "status": "ok", **more}


def life(value, unit):
    return {"value": value, "low": value / 2, "high": value * 2, "unit": unit, "at_least": False}


def alarm(asset, step, severity, active=True):
    facts = {"alarm": "rul", "channel": None, "active": active, "severity": severity, "value": 9, "threshold": 20}
    return {"monitor": "m", "asset": asset, "ts": iso(START + 10 * step), "message": f"{asset}: service it", **facts}


@settings(max_examples=5)
@given(st.integers(5000, 20_000), st.integers(0, 1000))
def test_a_long_curve_is_thinned_but_keeps_its_extremes_ends_and_gaps(length, seed):
    values = np.random.default_rng(seed).normal(size=length)
    values[1000:1300] = np.nan
    curve = Curve()
    for number, value in enumerate(values.tolist()):
        curve.add(Moment(number, number, number), value)
    rows = curve.rows()
    assert len(rows) < 4000 and (np.diff(rows[:, 0]) > 0).all() and (rows[0, 0], rows[-1, 0]) == (0, length - 1)
    assert (np.nanmin(rows[:, 3]), np.nanmax(rows[:, 3])) == (np.nanmin(values), np.nanmax(values))
    assert np.isnan(rows[:, 3]).any()


def test_an_escalation_is_a_new_episode_of_the_same_alarm():
    track = Track()
    for cycle, change in enumerate([("warning",), ("critical",), ("critical", False), ("warning",)]):
        track.add_estimate(estimate("e", cycle, cycle=cycle))
        track.add_alarm(alarm("e", cycle, *change))
    spans = [(episode.severity, episode.start.cycle, episode.end and episode.end.cycle) for episode in track.episodes]
    assert spans == [("warning", 0, 1), ("critical", 1, 2), ("warning", 3, None)]
    assert (track.raised, track.worst) == ({"rul": 2}, "critical")


def test_a_large_fleet_plots_only_its_worst_assets(tmp_path, monkeypatch):
    monkeypatch.setattr(replay_report, "MOST_PLOTS", 2)
    monkeypatch.setattr(replay_report, "MOST_ROWS", 50)
    config = RulConfig(name="m", kind="rul", topic="t/{asset}", model="any")
    report = Report(tmp_path / "r.html", [(config, SimpleNamespace(counter="cycle", model="any@1"))])
    for cycle in range(1, 6):
        for number in range(300):
            report.add(
                Message("estimate", "", estimate(f"e{number}", cycle, cycle=cycle, rul=life(400 - number, "cycles")))
            )
    report.add(Message("alarm", "", alarm("e7", 5, "warning")))
    report.save([tmp_path / "in.csv"])
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert page.count("<img") == 3 and page.index("<h3>e7</h3>") < page.index("<h3>e299</h3>")
    assert "The first 50 of 300 rows" in page and "cycle 5" in page


def test_a_bearing_is_plotted_through_every_status(tmp_path):
    config = BearingConfig(name="m", kind="bearing", topic="t/{asset}", velocity="v", velocity_warning=4.5)
    report = Report(tmp_path / "r.html", [(config, SimpleNamespace(counter=None, model="any@1"))], plot=["b"])
    stages = [
        {"status": "learning", "anomaly": None, "rul": None},
        {"anomaly": {"score": 0.0, "threshold": 1}, "rul": None},
        {"anomaly": {"score": 30.0, "threshold": 1}, "rul": life(600, "s")},
        {"status": "stopped", "anomaly": None, "rul": None, "reason": "the machine is stopped"},
    ]
    for step, stage in enumerate(stages):
        report.add(Message("estimate", "", estimate("b", step, velocity_mm_s=step, **stage)))
    report.add(Message("alarm", "", alarm("never estimated", 2, "warning")))
    report.save([tmp_path / "in.npz"])
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert page.count("<img") == 1 and "the machine is stopped" in page and "2027-01-02 10:00:20" in page
