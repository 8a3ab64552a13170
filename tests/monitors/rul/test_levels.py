import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearwatch.monitors.rul.levels import START, Levels


def severities(lives, levels=None):
    levels, latches = levels or Levels(cap=125, persistence=3), list(START)
    return [levels.update(latches, life, ts) for ts, life in enumerate(lives)], latches


@given(st.integers(0, 2**32 - 1))
def test_a_noisy_countdown_raises_each_severity_once(seed):
    lives = np.arange(125, -5, -0.1) + np.random.default_rng(seed).normal(0, 5, 1300)
    assert [severity for severity, _ in itertools.groupby(severities(lives)[0])] == [None, "warning", "critical"]


@given(st.lists(st.floats(0, 125), max_size=60))
def test_the_alarm_comes_and_goes_only_after_three_estimates_that_agree(lives):
    found, _ = severities(lives)
    for place, (before, now) in enumerate(itertools.pairwise([None, *found])):
        if bool(before) != bool(now):
            assert place >= 2
            assert all((life <= 50) == bool(now) for life in lives[place - 2 : place + 1])


def test_a_real_recovery_clears_the_alarm():
    assert severities([10] * 3 + [45] * 3 + [65] * 3 + [70] * 3)[0][2::3] == ["critical", "warning", "warning", None]


def test_the_condition_began_with_the_first_estimate_of_the_run():
    assert severities([40, 60, 60, 45, 44, 43, 42])[1][-1] == 3


@pytest.mark.parametrize(
    ("given_levels", "expected"),
    [({}, (50, 20)), ({"warning": 30}, (30, 12)), ({"critical": 30}, (75, 30)), ({"critical": 115}, (120, 115))],
)
def test_a_level_that_is_left_out_follows_the_other(given_levels, expected):
    levels = Levels(125, 3, **given_levels)
    assert (levels.warning, levels.critical) == expected
