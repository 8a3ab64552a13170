"""The networks' output as a calibrated 90% interval."""

import numpy as np
from numpy.typing import NDArray

# A mean of lives that are cut off at the cap never quite reaches it, so this near counts as there.
_AT_CAP = 0.98


def estimate(output: NDArray[np.float32]) -> NDArray[np.float64]:
    """The remaining life as a share of the cap, from the graph's `output: (..., 3)`."""
    value = output[..., 0].astype(np.float64)
    return np.where(value >= _AT_CAP, 1.0, np.maximum(value, 0))


def interval(output: NDArray[np.float32], case: NDArray[np.intp], widening: NDArray[np.float64]) -> NDArray[np.float64]:
    """(frames, 3) The value, low and high, as shares of the cap.

    `output: (frames, 3)` holds the networks' value, and how far below and above it they put the interval's ends.
    """
    value = estimate(output)
    knots = widening.shape[1]
    factor = np.interp(value * (knots - 1) + case * knots, np.arange(widening.size), widening.ravel())
    bounds = np.empty(output.shape)
    bounds[:, 0] = value
    bounds[:, 1] = np.maximum(value - factor * output[:, 1], 0)
    bounds[:, 2] = np.minimum(value + factor * output[:, 2], 1)
    return bounds
