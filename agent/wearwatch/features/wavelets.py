"""Wavelet packets of fixed-length windows, as one matrix product."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray


def wavelet_packets(signals: NDArray[np.float64], wavelet: str, level: int) -> NDArray[np.float64]:
    """Split `signals: (signals, samples)` into `(signals, 2**level, coefficients)`, lowest band first.

    The coefficients are those of `pywt.WaveletPacket` with its default, symmetric, extension.

    >>> wavelet_packets(np.array([[1.0, 1.0, 3.0, 3.0]]), "haar", 2).round(6).ravel().tolist()
    [4.0, -2.0, 0.0, 0.0]
    """
    matrix = _packet_matrix(signals.shape[1], wavelet, level)
    return (signals @ matrix).reshape(len(signals), 2**level, matrix.shape[1] // 2**level)


@lru_cache(maxsize=8)
def _packet_matrix(samples: int, wavelet: str, level: int) -> NDArray[np.float64]:
    """The transform is linear, so its matrix is the transform of the identity."""
    import pywt  # slow to load, and most models never need it

    tree = pywt.WaveletPacket(np.eye(samples), wavelet, maxlevel=level)
    return np.concatenate([node.data for node in tree.get_level(level, order="freq")], axis=1)
