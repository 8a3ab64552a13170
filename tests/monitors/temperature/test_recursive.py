import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from wearwatch.monitors.temperature.recursive import LeastSquares, RunningMean

LANE = np.array([0])
NONE = np.array([], np.intp)


def fitted(model, features, targets, block, **options):
    state = {name: value[None].copy() for name, value in model.initial.items()}
    for first in range(0, len(features), block):
        some = slice(first, first + block)
        model.learn(state, LANE, features[None, None, some], targets[None, None, some], **options)
    return state


def problem(seed, samples=120):
    random = np.random.default_rng(seed)
    features = random.normal(size=(samples, 5))
    targets = features @ random.normal(size=(5, 2)) + random.normal(0, 0.3, (samples, 2))
    return features.astype(np.float32), targets.astype(np.float32)


@given(st.lists(st.integers(1, 8), min_size=1, max_size=10))
def test_running_means_are_a_first_order_filter_however_they_are_cut(cuts):
    keep = np.array([0.9, 0.987])
    samples = np.random.default_rng(0).random((sum(cuts), 3, 2), np.float32)
    mean, means, lanes = RunningMean(keep, 8), np.zeros((4, 2), np.float32), np.array([3, 0, 2])
    parts = np.split(samples, np.cumsum(cuts)[:-1])
    found = np.concatenate(
        [mean(means, lanes, part if len(part) > 1 else part[0]).reshape(part.shape) for part in parts]
    )
    for value, own in enumerate(keep):
        assert found[..., value] == pytest.approx(lfilter([1 - own], [1, -own], samples[..., value], axis=0), rel=1e-5)
    assert not means[1].any()


def test_with_nothing_forgotten_it_is_the_papers_recursion():
    features, targets = problem(0)
    weights, p = np.zeros((5, 2)), np.eye(5) / 2
    for h, y in zip(features, targets, strict=True):
        gain = p @ h / (1 + h @ p @ h)
        weights += np.outer(gain, y - h @ weights)
        p -= np.outer(gain, h @ p)
    state = fitted(LeastSquares("w", np.zeros((1, 5, 2)), 2.0, 1.0), features, targets, block=1)
    assert state["w"][0, 0] == pytest.approx(weights, abs=1e-4)


@given(st.integers(0, 1000), st.sampled_from([1, 6, 24]), st.floats(0.8, 1), st.booleans())
def test_it_is_ridge_regression_on_faded_samples(seed, block, keep, lazy):
    features, targets = problem(seed)
    model = LeastSquares("w", np.zeros((1, 5, 2)), 3.0, keep, lazy=lazy)
    state = fitted(model, features[:-block], targets[:-block], block, due=NONE)
    assert state["w"].any() != lazy
    model.learn(state, LANE, features[None, None, -block:], targets[None, None, -block:], due=LANE)

    roots = np.sqrt(keep ** (np.arange(len(features))[::-1, None] // block))
    stacked = np.vstack([features * roots, np.sqrt(3.0) * np.eye(5)]), np.vstack([targets * roots, np.zeros((5, 2))])
    assert state["w"][0, 0] == pytest.approx(np.linalg.lstsq(*stacked)[0], abs=2e-4)


def test_an_outlier_teaches_little_when_it_is_distrusted():
    features, targets = problem(1)
    spoilt = targets.copy()
    spoilt[100] += 1000
    model, distrust = LeastSquares("w", np.zeros((1, 5, 2)), 1.0, 1.0), np.full(2, 0.02, np.float32)
    clean = fitted(model, features, targets, 6)["w"]
    assert np.abs(fitted(model, features, spoilt, 6)["w"] - clean).max() > 1
    assert np.abs(fitted(model, features, spoilt, 6, distrust=distrust)["w"] - clean).max() < 0.05


def test_a_long_flat_input_leaves_it_as_it_began():
    model = LeastSquares("w", np.zeros((1, 5, 2)), 3.0, 0.9)
    features, targets = (np.pad(part, ((0, 1200), (0, 0))) for part in problem(2))
    for name, value in fitted(model, features, targets, 6).items():
        assert value[0] == pytest.approx(model.initial[name], abs=1e-4)
