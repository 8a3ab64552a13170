import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline
from scipy.signal import argrelmax

from wearwatch.features.envelopes import envelope_mean


def upper_envelope(signal):
    knots = [0, *argrelmax(signal)[0], len(signal) - 1]
    heights = signal[knots]
    heights[[0, -1]] = np.maximum(heights[[0, -1]], heights[[1, -2]])
    return CubicSpline(knots, heights, bc_type="natural")(np.arange(len(signal)))


@given(st.integers(0, 2**32), st.integers(2, 128), st.floats(0.05, 0.95), st.floats(0, 1))
def test_envelopes_are_scipys_natural_splines(seed, samples, rising_share, turning_share):
    random = np.random.default_rng(seed)
    signs = np.where(random.random((5, samples)) < rising_share, 1, -1)
    signs[0] = np.where(random.random(samples) < turning_share, -1, 1).cumprod()  # long and short runs mixed
    signals = (signs * random.uniform(0.1, 1, signs.shape)).cumsum(axis=1)
    signals = (signals - signals.mean(axis=1, keepdims=True)) / signals.std(axis=1, keepdims=True)

    mean, extrema = envelope_mean(signals)

    np.testing.assert_allclose(mean, [(upper_envelope(x) - upper_envelope(-x)) / 2 for x in signals], atol=1e-3)
    assert extrema.tolist() == [len(argrelmax(x)[0]) + len(argrelmax(-x)[0]) for x in signals]


def test_a_flat_top_is_one_maximum():
    _, extrema = envelope_mean(np.array([[0.0, 1, 1, 1, 0], [1, 1, 1, 1, 1]]))
    assert extrema.tolist() == [1, 0]
