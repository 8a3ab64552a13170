import subprocess
import sys

import numpy as np
import pytest
import pywt

from wearwatch.features.wavelets import wavelet_packets


@pytest.mark.parametrize("wavelet", ["haar", "db2", "db5", "db10", "coif1", "coif5"])
@pytest.mark.parametrize(("samples", "level"), [(1, 1), (30, 2), (32, 3), (8, 4)])
def test_packets_are_those_of_pywavelets(wavelet, samples, level):
    signals = np.random.default_rng(0).standard_normal((3, samples))
    trees = [pywt.WaveletPacket(signal, wavelet, maxlevel=level) for signal in signals]
    expected = [[node.data for node in tree.get_level(level, order="freq")] for tree in trees]
    np.testing.assert_allclose(wavelet_packets(signals, wavelet, level), expected, atol=1e-12)


def test_each_tone_lands_in_its_own_band():
    tones = np.sin(np.pi * np.outer((np.arange(4) + 0.5) / 4, np.arange(128)))
    energy = np.square(wavelet_packets(tones, "db4", 2)).sum(axis=2)
    assert energy.argmax(axis=1).tolist() == [0, 1, 2, 3]


def test_pywavelets_is_not_loaded_until_it_is_needed():
    code = "import sys, wearwatch.features.decomposition; print('pywt' in sys.modules, 'scipy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "False"]
