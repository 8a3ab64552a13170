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
    averages = ((terms @ _ones(samples)) / samples).T.tolist()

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
    window, weights = _spectral_plan(samples, sample_rate)
    centred = waves - (waves @ _ones(samples))[:, None] / samples
    spectrum = np.fft.rfft(centred * window, norm="forward")
    squares = np.empty((axes, len(LEVELS)), np.float32)
    squares[:, :-1] = np.square(np.abs(spectrum)) @ weights

    # A second difference is a high-pass filter. Rectified and averaged over short blocks, it follows the ringing that
    # each impact sets off, at a fraction of the cost of a Hilbert transform.
    blocks = (samples - 2) // _ENVELOPE_BLOCK
    slope = waves[:, 1:] - waves[:, :-1]
    rectified = np.abs(slope[:, 1:] - slope[:, :-1])[:, : blocks * _ENVELOPE_BLOCK]
    envelope = rectified.reshape(axes, blocks, _ENVELOPE_BLOCK) @ _ones(_ENVELOPE_BLOCK)
    envelope -= (envelope @ _ones(blocks))[:, None] / blocks
    squares[:, -1] = np.vecdot(envelope, envelope) / (blocks * (4 * _ENVELOPE_BLOCK) ** 2)  # the filter's gain is 4
    return np.sqrt(squares, squares)


_ENVELOPE_BLOCK = 8  # samples


def _ratio(above: float, below: float) -> float:
    return above / below if below else 0.0


def _mode(ordered: NDArray[np.float32]) -> float:
    """The commonest of sorted values; the lowest, if several tie."""
    edge = np.ones(len(ordered) + 1, np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], edge[1:-1])
    starts = edge.nonzero()[0]
    return float(ordered.item(starts[(starts[1:] - starts[:-1]).argmax()]))


@lru_cache(maxsize=8)
def _ones(length: int) -> NDArray[np.float32]:
    """A product with ones sums several times faster than `sum`."""
    return np.ones(length, np.float32)


@lru_cache(maxsize=4)
def _spectral_plan(samples: int, sample_rate: float) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """A window of unit power, and the `(lines, bands + 1)` weights that turn a power spectrum into mean squares."""
    window = np.hanning(samples + 1)[:-1]  # without one, a tone leaks into the low lines, which integration magnifies
    window /= np.sqrt(np.mean(window**2))
    line = np.arange(samples // 2 + 1)
    share, hertz = 2 * line / samples, line * sample_rate / samples
    weights = np.zeros((len(line), len(BANDS) + 1))
    weights[line[1:], np.searchsorted(BAND_EDGES, share[1:]) - 1] = 1
    judged = (hertz >= VELOCITY_BAND_HZ[0]) & (hertz <= VELOCITY_BAND_HZ[1])
    weights[judged, -1] = (1000 * STANDARD_GRAVITY / (2 * np.pi * hertz[judged])) ** 2
    weights[share < 1] *= 2  # the negative frequencies
    return window.astype(np.float32), weights.astype(np.float32)
