"""From a made-up fleet to training examples."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearwatch.features.decomposition import DecompositionSettings
from wearwatch.monitors.rul.spec import FeatureSettings
from wearwatch_training.rul.course import Course
from wearwatch_training.rul.design import design, tidy
from wearwatch_training.rul.fleet import Fleet, Life
from wearwatch_training.rul.folds import assign_folds
from wearwatch_training.rul.histories import examples, take_in

REPAIRED = 3


def life(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(60, 100))
    wear = np.linspace(0, 1, count) ** 3
    if seed == REPAIRED:
        wear = np.r_[wear, wear]
    load = rng.choice([50, 100], len(wear))
    sensors = np.array([load + 10 * wear, 2 * load - 8 * wear, 0 * wear + 7]) + rng.normal(0, 0.3, (3, len(wear)))
    values = np.c_[load, sensors.T].astype(np.float32)
    return Life(f"u{seed}", Path("made-up"), 1.0 + np.arange(len(wear)), values, None if seed > 17 else 0)


@pytest.fixture(scope="module")
def fleet():
    return tidy(Fleet(("load",), ("heat", "flow", "idle"), "cycle", "cycles", [life(seed) for seed in range(20)], []))


@pytest.fixture(scope="module")
def course(fleet):
    spec = design(fleet, FeatureSettings())
    return Course(spec, take_in(spec, fleet.lives)[0], np.arange(20) % 4)


def test_the_regimes_are_found_and_no_row_is_refused(fleet, course):
    assert sorted(regime.mean[0] for regime in course.spec.regimes.regimes) == [50, 100]
    assert take_in(course.spec, fleet.lives)[1] == []


def test_a_setting_that_was_not_named_is_found_if_it_rules_the_sensors(fleet):
    lives = [replace(own, values=own.values + own.values[:, :1] * np.float32([0, 9, 9, 0])) for own in fleet.lives]
    assert tidy(replace(fleet, settings=(), sensors=fleet.fields, lives=lives)).settings == ("load",)


def test_a_life_with_an_unrecorded_repair_is_not_learnt_from(course):
    assert np.flatnonzero(course.variations.set_back).tolist() == [REPAIRED]
    assert set(course.without(0)[0]) == {index for index in range(20) if index % 4} - {REPAIRED}


@given(st.integers(0, 2**32 - 1))
def test_any_variation_is_a_finite_example_with_a_true_countdown(course, seed):
    lives, draw = course.without(1)
    for index, example in zip(lives[-4:], draw(lives[-4:], np.random.default_rng(seed)), strict=True):
        assert np.isfinite(example.features).all()
        assert np.all((example.target >= 0) & (example.target <= 1))
        assert np.all(np.diff(example.target) <= 0)
        assert np.all(example.known[example.target < 1] != course.histories[index].censored)


@pytest.mark.parametrize("decomposition", [None, DecompositionSettings(method="wpt")])
def test_examples_owe_nothing_to_the_held_out_fold(course, decomposition):
    spec = course.spec.model_copy(update={"features": FeatureSettings(decomposition=decomposition)})
    spoilt = Course(spec, course.histories, course.folds)
    for index in np.flatnonzero(course.folds == 2):
        spoilt.variations.courses[index][:] = np.nan
    spoilt.variations._histories = [None if index % 4 == 2 else own for index, own in enumerate(course.histories)]
    lives, draw = spoilt.without(2)
    drawn = draw(lives * 10, np.random.default_rng(0))
    whole = Course(spec, course.histories, course.folds).without(2)[1](lives * 10, np.random.default_rng(0))
    assert all(np.array_equal(one.features, other.features) for one, other in zip(drawn, whole, strict=True))


def test_no_input_changes_when_later_rows_do(course):
    spec = course.spec.model_copy(update={"features": FeatureSettings(decomposition=DecompositionSettings())})
    whole, part = examples(spec, [course.histories[0], course.histories[0].take(slice(40))])
    np.testing.assert_allclose(whole.features[:40], part.features, atol=1e-5)


def test_rows_that_come_faster_than_the_step_are_averaged_into_it(fleet, course):
    usual = fleet.lives[0]
    wobble = np.tile([[0, -0.2, 0, 0], [0, 0.2, 0, 0]], (len(usual.time), 1)).astype(np.float32)
    fast = replace(usual, time=np.arange(1, 2 * len(usual.time) + 1) / 2, values=usual.values.repeat(2, 0) + wobble)
    (slow, pooled), _ = take_in(course.spec, [usual, replace(fast, time=fast.time[1:], values=fast.values[1:])])
    np.testing.assert_array_equal(pooled.time, slow.time)
    np.testing.assert_allclose(pooled.steps.z[1:], slow.steps.z[1:], atol=1e-4)


def test_folds_are_even_and_a_life_keeps_its_fold_when_it_is_copied_or_grows(fleet):
    first = fleet.lives[0]
    shorter = replace(first, name="copy", time=first.time[:30], values=first.values[:30])
    folds = assign_folds([*fleet.lives[:15], shorter], 5, seed=0)
    assert folds[0] == folds[-1]
    assert np.ptp(np.bincount(folds)) <= 2
