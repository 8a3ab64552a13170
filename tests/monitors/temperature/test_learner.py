import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from benchmarks.temperature_accuracy import ABLATIONS, PAPER
from tests.support.temperatures import configured, ripple
from wearwatch.monitors.temperature.config import LearnerConfig
from wearwatch.monitors.temperature.learner import Learner
from wearwatch.monitors.temperature.tuning import skill

HORIZONS = (5, 10, 15, 20)


def started(lanes=1, inputs=0, horizons=HORIZONS, **settings):
    learner = Learner(LearnerConfig(**settings), horizons, inputs)
    return learner, learner.lanes({name: np.array([lane] * lanes) for name, lane in learner.initial.items()})


def changes_of(*columns):
    return np.stack([np.diff(column, prepend=column[0]) for column in columns], axis=1).astype(np.float32)


def issued(values, *inputs, **settings):
    learner, state = started(inputs=len(inputs), **settings)
    return learner.run(state, [0] * len(values), changes_of(values, *inputs))


def judged(values, *inputs, start=300, horizons=HORIZONS, **settings):
    """The score against repeating the last value, and the intervals' coverage."""
    values, times = np.asarray(values), np.arange(start, len(values) - horizons[-1])
    forecasts, half_widths = np.split(issued(values, *inputs, horizons=horizons, **settings)[times], 2, axis=1)
    outcomes = values[times[:, None] + horizons] - values[times, None]
    return skill(forecasts, outcomes), np.mean(np.abs(forecasts - outcomes) <= half_widths)


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


def test_it_comes_close_to_the_best_possible_forecast_of_an_autoregression():
    score, coverage = judged(lfilter([1], [1, -0.8], noise(5000)))
    best = np.mean([np.sqrt((1 + 0.8**steps) / 2) for steps in HORIZONS])
    assert best < score < best + 0.06  # `best` knows the mean, which the learner takes from its last 96 samples
    assert 0.88 < coverage < 0.92


def test_it_finds_nothing_in_a_random_walk_and_loses_little_by_looking():
    score, coverage = judged(noise(4000).cumsum())
    assert 0.99 < score < 1.02
    assert 0.87 < coverage < 0.93


def test_a_warm_up_does_not_leave_it_chasing_every_turn():
    runs = [
        60 * (1 - np.exp(-np.arange(700) / 50)) + lfilter([0.1], [1, -1.45, 0.5], noise(700, seed)) for seed in range(4)
    ]
    assert np.mean([judged(values)[0] for values in runs]) < 1.03
    assert np.mean([judged(values, shrink=False)[0] for values in runs]) > 1.05


def test_it_learns_a_cycle_that_is_longer_than_its_lags():
    cycle = np.tile(lfilter([1], [1, -0.8], noise(250)), 12) + 0.1 * noise(3000, seed=1)
    assert judged(cycle, start=1500)[0] < 0.6 * judged(cycle, start=1500, season=False)[0]


def test_it_follows_a_runaway_before_the_longest_horizon_has_passed():
    values = np.array(ripple(620)) + 0.3 * np.maximum(np.arange(620) - 600, 0)
    assert 3 < issued(values)[612, 3] < 7


def test_a_sharp_turn_widens_the_interval_at_once_and_is_not_blown_up():
    bump = np.interp(np.arange(520), [400, 410, 422, 440], [0, 5, -5, 0])
    found = issued(np.array(ripple(520)) + bump)
    assert np.abs(found[400:, 3]).max() < 20 * 10 / 12  # no more than the steepest slope carried on
    assert found[403, 7] > 5 * found[399, 7]
    assert found[500, 7] < found[400:, 7].max() / 4


def test_a_step_is_not_taken_for_a_trend():
    values = np.array(ripple(660)) + 20 * (np.arange(660) >= 600)
    assert np.abs(issued(values)[600:, :4]).max() < 5


def test_an_input_that_leads_the_temperature_helps():
    current = np.repeat(noise(200), 25)
    values = lfilter([0] * 10 + [0.1], [1, -0.9], current) + 0.02 * noise(5000, seed=1)
    assert judged(values, current, start=2500)[0] < 0.9 * judged(values, start=2500)[0]


def test_the_unit_of_temperature_does_not_matter():
    values = np.array(ripple(400))
    assert issued(1.8 * values + 32)[60:] == pytest.approx(1.8 * issued(values)[60:], abs=0.01)


@pytest.mark.parametrize("cut", [24, 49, 200])
def test_the_future_changes_no_forecast(cut):
    values = np.array(ripple(300))
    other = np.concatenate([values[:cut], 5 * noise(300 - cut)])
    assert np.array_equal(issued(values)[:cut], issued(other)[:cut])
    assert not np.allclose(issued(values)[cut], issued(other)[cut])


@settings(max_examples=10)
@given(st.randoms(use_true_random=True), st.sampled_from([{}, {"block": 5, "ensemble": "least-squares"}]))
def test_neither_batches_nor_other_lanes_change_a_forecast(random, options):
    series = [(ripple(170, seed=lane), noise(170, lane)) for lane in range(3)]
    lanes = np.array(random.sample([0, 1, 2] * 170, 510))
    changes = np.empty((510, 2), np.float32)
    for lane, columns in enumerate(series):
        changes[lanes == lane] = changes_of(*columns)
    learner, state = started(lanes=3, inputs=1, **options)
    ends = np.cumsum(random.choices([1, 1, 2, 3, 50], k=510))
    batches = np.split(np.arange(510), ends[ends < 510])
    found = np.concatenate([learner.run(state, lanes[batch].tolist(), changes[batch]) for batch in batches])
    for lane, columns in enumerate(series):
        assert found[lanes == lane] == pytest.approx(issued(*columns, **options), abs=2e-3)


def test_a_fleet_larger_than_one_call_gets_the_same_forecasts():
    learner, state = started(lanes=300)
    changes = changes_of(ripple(80))
    for change in changes:
        found = learner.run(state, list(range(300)), np.tile(change, (300, 1)))
    assert found == pytest.approx(np.tile(issued(ripple(80))[-1], (300, 1)), abs=1e-3)


def test_it_learns_again_after_a_long_flat_run():
    values = ripple(1200)
    score, coverage = judged([*values[::-1], *[values[0]] * 15_000, *values], start=16_500)
    assert score < 0.2
    assert 0.85 < coverage < 0.95


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from([0, 1e-6, 0.01, 1, 1e3, 1e6]), st.integers(1, 400)), min_size=1, max_size=6))
def test_no_mix_of_calm_and_violence_breaks_it(spells):
    values = np.concatenate([size * noise(length, length) for size, length in spells])
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        found = issued(values, values[::-1] * 1e9)
    assert np.abs(found).max() <= 100 * np.ptp(values) + 1e-3
    assert (found[:, 4:] >= 0).all()


@pytest.mark.parametrize("options", [PAPER | {"hidden": 8}, *ABLATIONS.values()], ids=["paper", *ABLATIONS])
def test_each_switch_changes_the_forecasts_and_still_learns(options):
    values = np.array(ripple(500)) + 3 * (np.arange(500) > 40)
    assert np.abs(issued(values, **options) - issued(values)).max() > 1e-3
    assert judged(values, **options)[0] < 0.95


@pytest.mark.parametrize("horizons", [(1,), (3, 300)])
def test_other_horizons(horizons):
    assert judged(ripple(1800), start=900, horizons=horizons)[0] < 0.8


def test_a_channel_stays_small():
    assert configured().build().state.row_bytes < 35_000
