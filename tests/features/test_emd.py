from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PyEMD import CEEMDAN, EEMD, EMD

from wearwatch.features.emd import ceemd, eemd, emd

METHODS = {"emd": emd, "eemd": partial(eemd, trials=8, noise=0.2), "ceemd": partial(ceemd, trials=8, noise=0.2)}
each_method = pytest.mark.parametrize("decompose", METHODS.values(), ids=METHODS)

TIME = np.arange(128)
FAST, SLOW, TREND = np.sin(2 * np.pi * TIME / 5.3), np.sin(2 * np.pi * TIME / 27), TIME / 40
INSIDE = slice(20, -20)  # each implementation treats the ends in its own way


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@each_method
@given(seed=st.integers(0, 2**32), samples=st.integers(1, 64), imfs=st.integers(1, 6))
def test_modes_add_up_to_the_signal_and_stay_of_its_size(decompose, seed, samples, imfs):
    signals = np.random.default_rng(seed).standard_normal((4, samples))
    modes = decompose(signals, imfs=imfs, sifts=3)
    assert modes.shape == (4, imfs + 1, samples)
    np.testing.assert_allclose(modes.sum(axis=1), signals, atol=1e-12)
    assert np.abs(modes).max() <= 3 * np.abs(signals).max()


@each_method
def test_known_tones_are_separated(decompose):
    modes = decompose(np.array([FAST + SLOW + TREND]), imfs=4, sifts=3)[0]
    assert rms((modes[0] - FAST)[INSIDE]) < 0.15
    assert rms((modes[1:-1].sum(axis=0) - SLOW)[INSIDE]) < 0.15
    assert rms((modes[-1] - TREND)[INSIDE]) < 0.15


def test_emd_agrees_with_pyemd():
    signals = np.random.default_rng(0).standard_normal((10, 128))
    ours = emd(signals, imfs=2, sifts=3)
    theirs = np.array([EMD(FIXE=3)(signal, max_imf=2) for signal in signals])
    assert rms((ours - theirs)[:, 0, INSIDE]) < 0.002
    assert rms((ours - theirs)[:, 1:, 40:-40]) < 0.01


def test_ensembles_agree_with_pyemd():
    signal = FAST + SLOW + TREND + np.random.default_rng(0).normal(0, 0.3, 128)
    their_eemd = EEMD(40, 0.2 * signal.std() / np.ptp(signal), parallel=False, FIXE=3)
    their_eemd.noise_seed(0)
    their_ceemd = CEEMDAN(40, 0.2, parallel=False, seed=0, FIXE=3)
    for ours, theirs in ((eemd, their_eemd), (ceemd, their_ceemd)):
        modes = ours(signal[None], imfs=3, sifts=3, trials=40, noise=0.2)[0]
        assert rms((modes - theirs(signal, max_imf=3))[:, INSIDE]) < 0.1 * signal.std()


@pytest.mark.parametrize("ensemble", [eemd, ceemd])
def test_noise_keeps_a_slow_tone_out_of_the_mode_of_a_brief_burst(ensemble):
    burst = 0.3 * FAST * (np.abs(TIME - 64) < 10)
    signals = np.array([SLOW + burst])
    plain = emd(signals, imfs=1, sifts=3)[0, 0]
    assisted = ensemble(signals, imfs=1, sifts=3, trials=40, noise=0.3)[0, 0]
    assert rms(assisted - burst) < rms(plain - burst) / 4


def test_a_trend_is_all_residual():
    modes = emd(np.array([TREND**2]), imfs=3, sifts=3)[0]
    assert not modes[:-1].any()


@each_method
@pytest.mark.parametrize("level", [0.0, 0.1, 518.67])
def test_a_constant_is_all_residual(decompose, level):
    modes = decompose(np.full((1, 30), level), imfs=3, sifts=3)[0]
    assert not modes[:-1].any()


@each_method
def test_units_do_not_matter(decompose):
    signals = np.random.default_rng(0).standard_normal((20, 32))
    converted = decompose(signals * 1e-4 + 500, imfs=3, sifts=3)
    np.testing.assert_allclose(converted[:, :-1] * 1e4, decompose(signals, imfs=3, sifts=3)[:, :-1], atol=1e-3)
