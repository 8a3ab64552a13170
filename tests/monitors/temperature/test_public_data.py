import re
from pathlib import Path

import numpy as np
import pytest

from benchmarks import temperature_data as data
from benchmarks.temperature_endurance import alarms
from wearwatch.cli import main


@pytest.fixture
def folder(shared_data):
    return shared_data / "temperature"


def test_the_scored_series_are_forecast_as_well_as_documented(folder):
    scores, coverages = np.transpose(
        [
            data.score_and_coverage(values, data.estimates(data.config(), {"value": values}))
            for values in data.reported(folder).values()
        ]
    )
    assert np.exp(np.log(scores).mean()) < 0.72 and scores.max() < 1
    assert coverages.min() > 0.85 and coverages.max() < 0.95


def test_a_real_runaway_is_foreseen_by_half_the_longest_horizon(folder):
    frames = ({"ts": 10 * row, "value": value} for row, value in enumerate(data.reported(folder)["femto1_4"]))
    warned, reached = alarms(data.config(period=10, limit=150.0), frames)
    assert (warned[0], reached[0]) == ("temperature-forecast", "temperature")
    assert reached[2] - warned[2] >= 100


@pytest.mark.parametrize(
    "name", [f"cmg{unit}_bearing_temp_{side}_side" for unit in (1, 2) for side in ("motor", "hall")]
)
def test_healthy_gyroscopes_raise_nothing(folder, name):
    frames = ({"ts": ts, "value": value} for ts, value in zip(*data.iss(folder, name), strict=True))
    assert alarms(data.config(limit=70.0), frames) == []


def test_the_documented_commands_go_from_file_to_report(shared_data, tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[3] / "docs" / "temperature.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"```(toml|sh)\n(.*?)```", manual, re.DOTALL))
    monkeypatch.chdir(tmp_path)
    Path("bench.toml").write_text(blocks["toml"], encoding="utf-8")
    Path("DATA").symlink_to(shared_data)
    *replays, tune = (line.partition(">")[0].split()[1:] for line in blocks["sh"].splitlines())
    for replay in replays:
        assert main(replay) == 0
        assert re.findall(r'"alarm": ?"(.*?)"', capsys.readouterr().out)[:2] == ["temperature-forecast", "temperature"]
        assert "<img" in Path(replay[-1]).read_text(encoding="utf-8")
    assert main(tune) == 0
    assert "[monitor.learner]" in capsys.readouterr().out
