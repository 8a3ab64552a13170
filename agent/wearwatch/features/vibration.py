"""What a vibration waveform is reduced to: 21 statistics, and levels read from its spectrum.

Both functions take `waves: (axes, samples)` in float32 and return `(axes, features)`. They run for every frame, so each
makes few passes over the samples and leaves the arithmetic on single numbers to Python, which is quicker at it.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

STATISTICS = (
    "mean_square",
    "rms",
    "crest_factor",
    "peak",
    "smallest",
    "mean",
    "median",
    "mode",
    "variance",
    "std",
    "peak_to_peak",
    "entropy",
    "third_moment",
    "skewness",
    "fourth_moment",
    "kurtosis",
    "change_coefficient",
    "wave_factor",
    "peak_factor",
    "impulse_factor",
    "clearance_factor",
)
BAND_EDGES = (0, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 3 / 8, 1 / 2, 3 / 4, 1)
"""Shares of the Nyquist frequency, so that every band exists at every sample rate."""
BANDS = tuple(f"band{number}" for number in range(1, len(BAND_EDGES)))
LEVELS = (*BANDS, "velocity", "envelope")
FEATURES = STATISTICS + LEVELS

MIN_SAMPLES = 64  # the narrowest band then holds one spectral line
STANDARD_GRAVITY = 9.80665  # m/s² in one g
VELOCITY_BAND_HZ = (10, 1000)  # the band that ISO 20816 judges
_ENVELOPE_BLOCK = 8  # samples
_TINY = np.float32(1e-37)  # keeps 0 × log 0 at 0


def statistics(waves: NDArray[np.float32]) -> list[list[float]]:
    """The `STATISTICS` of each axis. A ratio whose divisor is zero, as on a flat signal, is 0.

    >>> square = statistics(np.array([[2, -2, 2, -2]], np.float32))[0]
    >>> [square[STATISTICS.index(name)] for name in ("rms", "peak_to_peak", "kurtosis")]
    [2.0, 4.0, 1.0]
    """
    axes, samples = waves.shape
    ordered = np.sort(waves)
    means = np.add.reduce(waves, 1, np.float64, keepdims=True) / samples

    terms = np.empty((7, axes, samples), np.float32)  # each is summed over its samples, all in one call
    size, root, change, second, third, fourth, information = terms
    np.sqrt(np.abs(waves, size), root)
    np.subtract(waves.ravel()[1:], waves.ravel()[:-1], change.ravel()[1:])
    np.abs(change, change)[:, 0] = 0
    centred = waves - means.astype(np.float32)
    np.multiply(np.square(centred, second), centred, third)
    np.square(second, fourth)
    power = np.square(waves)
    power += _TINY
    np.multiply(np.log(power, information), power, information)
    averages = ((terms.reshape(-1, samples) @ _ones(samples)) / samples).reshape(-1, axes).T.tolist()

    rows = []
    for axis, ((mean,), smallest) in enumerate(zip(means.tolist(), np.minimum.reduce(size, 1).tolist(), strict=True)):
        mean_size, mean_root, mean_change, variance, third_moment, fourth_moment, mean_information = averages[axis]
        values = ordered[axis]
        low, high = values.item(0), values.item(-1)
        peak, mean_square = max(-low, high), variance + mean * mean
        rms, std = math.sqrt(mean_square), math.sqrt(variance)
        rows.append(
            [
                mean_square,
                rms,
                _ratio(peak, rms),
                peak,
                smallest,
                mean,
                (values.item((samples - 1) // 2) + values.item(samples // 2)) / 2,
                _mode(values),
                variance,
                std,
                high - low,
                math.log(samples * mean_square) - mean_information / mean_square if mean_square else 0.0,
                third_moment,
                _ratio(third_moment, variance * std),
                fourth_moment,
                _ratio(fourth_moment, variance * variance),
                _ratio(mean_change * samples / (samples - 1), std),
                _ratio(rms, mean_size),
                _ratio(high - low, rms),
                _ratio(peak, mean_size),
                _ratio(peak, mean_root * mean_root),
            ]
        )
    return rows


def levels(waves: NDArray[np.float32], sample_rate: float) -> NDArray[np.float32]:
    """The `LEVELS` of each axis, for waveforms in g: band and envelope RMS in g, and velocity RMS in mm/s."""
    axes, samples = waves.shape
    window, starts, judged, integration = _spectral_plan(samples, sample_rate)
    centred = waves - (waves @ _ones(samples))[:, None] / samples
    power = np.fft.rfft(centred * window).view(np.float64)  # each line's real part, then its imaginary part
    power *= power
    if samples % 2 == 0:
        power[:, -2] /= 2  # the Nyquist line has no twin among the negative frequencies
    squares = np.empty((axes, len(LEVELS)), np.float32)
    squares[:, :-2] = np.add.reduceat(power, starts, 1)
    squares[:, -2] = power[:, judged] @ integration

    # A second difference is a high-pass filter. Rectified and averaged over short blocks, it follows the ringing that
    # each impact sets off, at a fraction of the cost of a Hilbert transform.
    blocks = (samples - 2) // _ENVELOPE_BLOCK
    slope = waves[:, 1:] - waves[:, :-1]
    rectified = np.abs(slope[:, 1:] - slope[:, :-1])[:, : blocks * _ENVELOPE_BLOCK]
    envelope = rectified.reshape(axes, blocks, _ENVELOPE_BLOCK) @ _ones(_ENVELOPE_BLOCK)
    envelope -= (envelope @ _ones(blocks))[:, None] / blocks
    squares[:, -1] = np.vecdot(envelope, envelope) / (blocks * (4 * _ENVELOPE_BLOCK) ** 2)  # the filter's gain is 4
    return np.sqrt(squares, squares)


def _ratio(above: float, below: float) -> float:
    return above / below if below else 0.0


def _mode(ordered: NDArray[np.float32]) -> float:
    """The commonest of sorted values; the lowest, if several tie."""
    edge = np.empty(len(ordered) + 1, np.bool_)
    edge[0] = edge[-1] = True
    np.not_equal(ordered[1:], ordered[:-1], edge[1:-1])
    starts = edge.nonzero()[0]
    return float(ordered.item(starts[(starts[1:] - starts[:-1]).argmax()]))


@lru_cache(maxsize=8)
def _ones(length: int) -> NDArray[np.float32]:
    """A product with ones sums several times faster than `sum`."""
    return np.ones(length, np.float32)


@lru_cache(maxsize=4)
def _spectral_plan(
    samples: int, sample_rate: float
) -> tuple[NDArray[np.float64], NDArray[np.intp], slice, NDArray[np.float64]]:
    """A window that makes a spectrum's squares add up to the mean square; and, among those squares, where each band
    starts, which lie in the velocity band, and the weights that turn those into mm²/s²."""
    window = np.hanning(samples + 1)[:-1]  # without one, a tone leaks into the low lines, which integration magnifies
    window *= np.sqrt(2 / np.mean(window**2)) / samples
    line = np.arange(samples // 2 + 1).repeat(2)
    hertz = line * sample_rate / samples
    judged = slice(hertz.searchsorted(VELOCITY_BAND_HZ[0]), hertz.searchsorted(VELOCITY_BAND_HZ[1], "right"))
    starts = (2 * line / samples).searchsorted(BAND_EDGES[:-1], "right")
    return window, starts, judged, (1000 * STANDARD_GRAVITY / (2 * np.pi * hertz[judged])) ** 2
