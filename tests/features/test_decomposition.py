import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import ValidationError
from scipy import stats

from benchmarks.ceemd import plain_features
from wearwatch.features.decomposition import METHODS, DecompositionSettings, decomposition_features, six_statistics

each_method = pytest.mark.parametrize("settings", [DecompositionSettings(method=m) for m in METHODS], ids=METHODS)


def awkward_windows():
    """Noise, quantised readings full of ties, padded starts, ramps, a square wave and constants."""
    random = np.random.default_rng(0)
    windows = random.standard_normal((70, 3, 32))
    windows[10:30] = windows[10:30].round() * 0.1 + 47.3
    windows[30:50, :, :20] = windows[30:50, :, 20:21]
    windows[50:55] = np.arange(32) * windows[50:55, :, :1]
    windows[55:60] = np.arange(32) // 2 % 2 * windows[55:60, :, :1]
    windows[60:] = windows[60:, :, :1]
    return windows


def test_statistics_are_scipys():
    parts = np.random.default_rng(0).gamma(2, size=(5, 4, 10)) - 1
    expected = [
        stats.entropy(parts**2, axis=2),
        stats.kurtosis(parts, axis=2),
        stats.skew(parts, axis=2),
        np.ptp(parts, axis=2),
        parts.std(axis=2),
        parts.mean(axis=2),
    ]
    np.testing.assert_allclose(six_statistics(parts, np.zeros((5, 1))), np.stack(expected, axis=2))


def test_packet_features_are_those_of_the_plain_libraries():
    settings = DecompositionSettings(method="wpt", wavelet="coif1")
    window = np.random.default_rng(0).standard_normal((3, 32))
    np.testing.assert_allclose(
        decomposition_features([window], settings)[0], plain_features(window, settings), atol=1e-5
    )


@each_method
def test_the_plain_version_has_the_same_layout(settings):
    window = np.array([np.random.default_rng(0).normal(100, 1, 32)])
    ours, plain = decomposition_features([window], settings)[0], plain_features(window, settings)
    assert ours.shape == plain.shape == (settings.feature_count(1),)
    assert ours.argmax() == plain.argmax()  # the mean of the residual's lowest band


@each_method
@given(windows=arrays(np.float64, array_shapes(min_dims=3, max_dims=3, min_side=0, max_side=9)))
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_input_gives_finite_features(settings, windows):
    features = decomposition_features(windows, settings)
    assert features.shape == (len(windows), settings.feature_count(windows.shape[1]))
    assert np.isfinite(features).all()


@given(st.sampled_from(METHODS), st.sampled_from([8, 33, 128]), st.sampled_from(["haar", "db10", "coif5"]))
def test_the_largest_settings_stay_finite(method, window, wavelet):
    settings = DecompositionSettings(method=method, window=window, imfs=6, sifts=16, trials=4, wavelet=wavelet, level=4)
    windows = np.random.default_rng(0).standard_normal((1, 2, window)) * 1e300
    assert np.isfinite(decomposition_features(windows, settings)).all()


@each_method
def test_a_constant_has_no_shape(settings):
    features = decomposition_features(np.full((1, 1, 32), 518.67), settings).reshape(-1, 6)
    np.testing.assert_allclose(features[:, 1:5], 0, atol=1e-6)


@each_method
def test_batching_does_not_change_a_result(settings):
    windows = awkward_windows()
    alone = np.concatenate([decomposition_features(window[None], settings) for window in windows])
    np.testing.assert_allclose(decomposition_features(windows, settings), alone, atol=1e-5)


@each_method
def test_rounding_in_the_input_does_not_move_extrema(settings):
    windows = awkward_windows()
    nudged = windows * (1 + np.random.default_rng(1).uniform(-3e-16, 3e-16, windows.shape))
    expected = decomposition_features(windows, settings)
    np.testing.assert_allclose(decomposition_features(nudged, settings), expected, atol=1e-3)


@each_method
def test_no_feature_changes_when_later_rows_do(settings):
    life = np.random.default_rng(0).standard_normal((100, 3))
    changed = life.copy()
    changed[60:] = [np.nan, np.inf, 1e9]
    before, after = (decomposition_features(sliding_window_view(x, 32, axis=0), settings) for x in (life, changed))
    np.testing.assert_array_equal(before[: 60 - 31], after[: 60 - 31])
    assert (before[60 - 31] != after[60 - 31]).any()


def test_the_input_is_left_alone():
    windows = np.full((1, 1, 32), np.nan)
    decomposition_features(windows, DecompositionSettings())
    assert np.isnan(windows).all()


def test_working_memory_does_not_grow_with_the_batch():
    windows = sliding_window_view(np.random.default_rng(0).standard_normal((2000, 3)), 32, axis=0)
    decomposition_features(windows[:1], DecompositionSettings())
    tracemalloc.start()
    features = decomposition_features(windows, DecompositionSettings())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - features.nbytes < 4e6


@pytest.mark.parametrize(
    "setting",
    [{"method": "fft"}, {"window": 10**6}, {"trials": 7}, {"trials": 10**6}, {"level": 30}, {"wavelet": "db2\n"}],
)
def test_settings_from_a_damaged_bundle_are_refused(setting):
    with pytest.raises(ValidationError, match=next(iter(setting))):
        DecompositionSettings(**setting)
