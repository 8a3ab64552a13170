import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from benchmarks.bearing_statistics import scipy_statistics
from wearwatch.features.vibration import BAND_EDGES, BANDS, LEVELS, STANDARD_GRAVITY, STATISTICS, levels, statistics

RATE = 25600
TIME = np.arange(25600) / RATE


def level(wave, name):
    return levels(np.array([wave], np.float32), RATE)[0, LEVELS.index(name)]


@given(st.integers(0, 999), st.integers(1, 3), st.integers(64, 3000), st.sampled_from([1e-3, 1, 1e4]), st.floats(-3, 3))
def test_the_statistics_equal_scipys(seed, axes, samples, scale, offset):
    waves = (scale * (np.random.default_rng(seed).standard_t(6, (axes, samples)).round(2) + offset)).astype(np.float32)
    ours, theirs = np.array(statistics(waves)), scipy_statistics(waves)
    for index, name in enumerate(STATISTICS):
        around_zero = {"third_moment": 1e-4 * scale**3, "skewness": 1e-4, "mean": 1e-7 * scale}.get(name, 0)
        assert ours[:, index] == pytest.approx(theirs[:, index], rel=1e-4, abs=around_zero), name


@pytest.mark.parametrize("value", [0, 9.81])
def test_a_flat_signal_gives_finite_features_and_no_spread(value):
    waves = np.full((1, 100), value, np.float32)
    (found,) = statistics(waves)
    assert np.isfinite(found).all()
    assert found[STATISTICS.index("std")] == 0
    assert levels(waves, RATE) == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("samples", [64, 1001, 2560])
def test_the_bands_equal_a_periodograms(samples):
    wave = np.random.default_rng(0).standard_normal(samples) + 1
    hertz, density = signal.periodogram(wave, RATE, "hann")
    for band, low, high in zip(BANDS, BAND_EDGES, BAND_EDGES[1:], strict=False):
        inside = (hertz > low * RATE / 2) & (hertz <= high * RATE / 2)
        assert level(wave, band) == pytest.approx(np.sqrt(density[inside].sum() * RATE / samples), rel=1e-3)


def test_velocity_is_the_integral_within_the_iso_band():
    expected = 1000 * STANDARD_GRAVITY / (2 * np.pi * 50) / np.sqrt(2)
    others = 1 + np.sin(2 * np.pi * 3 * TIME) + np.sin(2 * np.pi * 3000 * TIME)
    assert level(np.sin(2 * np.pi * 50 * TIME) + others, "velocity") == pytest.approx(expected, rel=0.01)


def test_the_envelope_tells_impacts_from_a_steady_tone_of_the_same_power():
    tone = np.sin(2 * np.pi * 8000 * TIME)
    ringing = tone * np.exp(-(TIME % 0.01) * 1000)
    assert level(ringing / ringing.std(), "envelope") > 10 * level(tone / tone.std(), "envelope")
