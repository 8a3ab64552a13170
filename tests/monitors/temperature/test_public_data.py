import numpy as np
import pytest

from benchmarks import temperature_data as data
from benchmarks.temperature_endurance import alarms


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
