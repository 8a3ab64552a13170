"""Delay embeddings of a series, and how many delays it needs."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

_POINTS = 600  # the pairs grow with the square of this
_LARGEST_DIMENSION = 10
_THEILER_WINDOW = 10  # points this close in time are neighbours whatever the dynamics, so their pairs are left out
_SCALING_REGION = np.geomspace(0.005, 0.1, 8)  # as shares of all pairs: above the noise, below the attractor's size


def block_means(blocks: int, stride: int, span: int) -> NDArray[np.float64]:
    """(span, blocks) Turns a series' last `span` changes, oldest first, into means of its past, newest first.

    Each mean covers `stride` samples and is relative to the newest sample, which no block includes.

    >>> (np.diff([1.0, 2, 4, 8, 16]) @ block_means(2, 2, 4)).tolist()
    [-10.0, -14.5]
    """
    past = -np.triu(np.ones((span, blocks * stride)))[::-1]
    means: NDArray[np.float64] = past.reshape(span, blocks, stride).mean(axis=2)
    return means


def correlation_dimension(series: NDArray[np.float64], dimension: int) -> float:
    """The slope of ln C(r) against ln r, where C(r) is the share of pairs of delay vectors closer than r.

    Grassberger and Procaccia (1983). A series that hardly varies has dimension 0.
    """
    vectors = sliding_window_view(series, dimension)
    times = np.unique(np.linspace(0, len(vectors) - 1, _POINTS).astype(np.intp))
    first, second = np.nonzero(times[:, None] - times > _THEILER_WINDOW)
    distances = np.linalg.norm(vectors[times[first]] - vectors[times[second]], axis=1)
    distances = distances[distances > 0]  # a quantised series repeats itself exactly
    if len(distances) == 0:
        return 0.0
    log_radii = np.log(np.quantile(distances, _SCALING_REGION))
    if np.ptp(log_radii) < 0.01:
        return 0.0
    return float(np.polyfit(log_radii, np.log(_SCALING_REGION), 1)[0])


def embedding_dimension(series: NDArray[np.float64]) -> tuple[int, float]:
    """The least m with m ≥ 2D + 1, and D: the correlation dimension once more delays stop raising it.

    Noise fills any space it is given, so D may still be rising at the last dimension tried.
    """
    found = correlation_dimension(series, 1)
    for dimension in range(2, _LARGEST_DIMENSION + 1):
        before, found = found, correlation_dimension(series, dimension)
        if 0 < found < 1.1 * before:
            break
    return math.ceil(2 * found + 1), found
