"""The mean of the upper and lower spline envelopes of many short signals at once: the inner step of EMD.

Windows are so short that a spline library would spend all its time on calls. Here the knots of every envelope lie end
to end in one flat array, one banded solve finds all their curvatures, and one matrix product draws all the curves.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

# A smaller step, in a signal of unit spread, is a tie. Otherwise rounding would decide where the extrema of quantised
# readings lie, and one extremum more or less moves a whole envelope.
_TIE = 1e-5


def envelope_mean(signals: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Return the envelopes' mean (signals, samples), and each signal's number of extrema.

    `signals` is (signals, samples), finite, of about unit spread and at least two samples long. An envelope is the
    natural cubic spline through the maxima (or minima). At each end of the window it takes the value of the nearest
    one, or of the end sample if that lies further out.
    """
    count, samples = signals.shape
    flat = signals.ravel()
    rising = flat[1:] > flat[:-1] + _TIE
    is_knot = np.empty((2, flat.size), np.bool_)
    np.greater(rising[:-1], rising[1:], out=is_knot[0, 1:-1])
    np.less(rising[:-1], rising[1:], out=is_knot[1, 1:-1])
    is_knot[:, ::samples] = is_knot[:, samples - 1 :: samples] = True

    # The upper envelopes come first, then the lower ones turned upside down, so that one rule serves both.
    knots = is_knot.ravel().nonzero()[0]
    bounds = knots.searchsorted(np.arange(0, is_knot.size + 1, samples))
    first, last = bounds[:-1], bounds[1:] - 1
    ends = np.concatenate((first, last))
    heights = np.concatenate((flat, -flat), dtype=np.float32).take(knots)
    end_heights = np.maximum(heights[ends], heights[np.concatenate((first + 1, last - 1))])
    heights[ends] = end_heights

    gaps = (knots[1:] - knots[:-1]).astype(np.float32)
    curvatures = _curvatures(gaps, heights, ends).astype(np.float64)
    jerks = (curvatures[1:] - curvatures[:-1]) / gaps
    weights = np.empty(knots.size)
    np.subtract(jerks[1:], jerks[:-1], out=weights[1:-1])
    weights[ends] = end_heights
    by_sample = np.zeros(is_knot.size)
    by_sample[knots] = weights
    mean = (by_sample[: flat.size] - by_sample[flat.size :]).reshape(count, samples) @ _half_basis(samples)
    inner_knots = last - first - 1
    return mean, inner_knots[:count] + inner_knots[count:]


def _curvatures(gaps: NDArray[np.float32], heights: NDArray[np.float32], ends: NDArray[np.intp]) -> NDArray[np.float32]:
    """A sixth of the second derivative at each knot, for natural splines laid end to end.

    Each knot has an equation x = own + left * (x before) + right * (x after). At a spline's `ends` all three terms
    are zero, which keeps neighbouring splines exactly apart. A round of cyclic reduction (Hockney, 1965) doubles the
    equations' reach and shrinks left + right, from 1/2 to about 1/7 and then 1/100. Two substitutions then leave an
    error near that of float32.
    """
    slopes = (heights[1:] - heights[:-1]) / gaps
    scale = -0.5 / (gaps[:-1] + gaps[1:])
    own, left, right = np.empty((3, heights.size), np.float32)
    np.multiply(slopes[:-1] - slopes[1:], scale, out=own[1:-1])
    np.multiply(gaps[:-1], scale, out=left[1:-1])
    np.multiply(gaps[1:], scale, out=right[1:-1])
    own[ends] = left[ends] = right[ends] = 0

    for reach in (1, 2):
        before, after = left[reach:], right[:-reach]
        echo = before * after
        pivot = np.ones(heights.size, np.float32)
        pivot[reach:] -= echo
        pivot[:-reach] -= echo
        own = _substitute(own, left, right, own, reach)
        before *= left[:-reach]
        after *= right[reach:]
        own /= pivot
        left /= pivot
        right /= pivot
    return _substitute(own, left, right, _substitute(own, left, right, own, 4), 4)


def _substitute(
    own: NDArray[np.float32], left: NDArray[np.float32], right: NDArray[np.float32], x: NDArray[np.float32], reach: int
) -> NDArray[np.float32]:
    result = own.copy()
    result[reach:] += left[reach:] * x[:-reach]
    result[:-reach] += right[:-reach] * x[reach:]
    return result


@lru_cache(maxsize=8)
def _half_basis(samples: int) -> NDArray[np.float64]:
    """Half of the curves (knot, sample) that add up to any natural spline with knots on the samples.

    An inner knot's curve is zero at both ends and has a jump of six in its third derivative at the knot, like a beam
    under a point load. The two end knots have straight ramps.
    """
    span = samples - 1
    time = np.arange(samples, dtype=np.float64)
    near, far = np.minimum.outer(time, time), span - np.maximum.outer(time, time)
    basis: NDArray[np.float64] = near * far * (span**2 - near**2 - far**2) / span
    basis[0], basis[-1] = 1 - time / span, time / span
    return basis / 2
