"""Empirical mode decomposition and its two noise-assisted forms, over many windows at once.

Each function takes `signals: (signals, samples)` and returns `(signals, imfs + 1, samples)`: the intrinsic mode
functions (IMFs), fastest first, and then the residual. They add up to the signal. Where a signal has run out of
oscillations its remaining IMFs are zero, so the shape never varies.

Every IMF is sifted a fixed number of times, as Wu and Huang (2009) advise for ensembles, so all signals move in step.
The noise is the same on every call and for every signal: a result depends on its own window and nothing else.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from wearwatch.features.envelopes import envelope_mean

Floats = NDArray[np.float64]

_FEWEST_EXTREMA = 3  # with fewer, a signal is a trend
_FLAT = 1e-12  # a spread below this share of the signal's level is rounding, not signal


def emd(signals: Floats, *, imfs: int, sifts: int) -> Floats:
    """Plain EMD (Huang et al., 1998).

    >>> time = np.arange(64)
    >>> fast, slow = np.sin(time * 1.2), time / 20
    >>> imf, residual = emd(np.array([fast + slow]), imfs=1, sifts=4)[0]
    >>> bool(np.abs(residual - slow)[8:-8].max() < 0.1)
    True
    """
    return _decompose(signals, lambda scaled: _emd_modes(scaled, imfs, sifts))


def eemd(signals: Floats, *, imfs: int, sifts: int, trials: int, noise: float) -> Floats:
    """Ensemble EMD: the mean of the whole decompositions of `trials` noisy copies.

    `noise` is the noise's standard deviation as a share of the signal's.
    """

    def modes(scaled: Floats) -> list[Floats]:
        noisy = _noisy_copies(scaled, noise * _white_noise(trials, scaled.shape[1]))
        return [_mean_of_trials(mode, trials) for mode in _emd_modes(noisy, imfs, sifts)]

    return _decompose(signals, modes)


def ceemd(signals: Floats, *, imfs: int, sifts: int, trials: int, noise: float) -> Floats:
    """Complete ensemble EMD (Torres et al., 2011): each IMF is the mean first mode of noisy copies of the residual.

    `noise` is the white noise's standard deviation as a share of the residual's. Each later stage takes only the
    matching mode of that noise, since white noise would be all that the first mode of a smooth residual held.
    """

    def modes(residual: Floats) -> list[Floats]:
        found = []
        for stage_noise in _noise_by_stage(trials, residual.shape[1], imfs, sifts):
            noisy = _noisy_copies(residual, noise * stage_noise)
            found.append(_mean_of_trials(_first_mode(noisy, sifts), trials))
            residual = residual - found[-1]
        return found

    return _decompose(signals, modes)


def _decompose(signals: Floats, modes: Callable[[Floats], list[Floats]]) -> Floats:
    """Find the modes at zero mean and unit spread, so that a sensor's units do not matter."""
    level = signals.mean(axis=1, keepdims=True)
    centred = signals - level
    spread = _spread(centred)
    scaled = np.divide(centred, spread, out=np.zeros(signals.shape), where=spread > _FLAT * np.abs(level))
    found = [mode * spread for mode in modes(scaled)]
    return np.stack([*found, signals - sum(found)], axis=1)


def _emd_modes(residual: Floats, imfs: int, sifts: int) -> list[Floats]:
    found = []
    for _ in range(imfs):
        found.append(_first_mode(residual, sifts))
        residual = residual - found[-1]
    return found


def _first_mode(signals: Floats, sifts: int) -> Floats:
    if signals.shape[1] < _FEWEST_EXTREMA + 2:
        return np.zeros(signals.shape)
    for _ in range(sifts):
        mean, extrema = envelope_mean(signals)
        signals = signals - mean
        signals[extrema < _FEWEST_EXTREMA] = 0
    return signals


def _spread(centred: Floats) -> Floats:
    spread: Floats = np.sqrt(np.square(centred).sum(axis=1, keepdims=True) / centred.shape[1])
    return spread


def _noisy_copies(signals: Floats, noise: Floats) -> Floats:
    """(signals * trials, samples), from `noise: (trials, samples)` scaled to each signal's spread."""
    spread = _spread(signals - signals.mean(axis=1, keepdims=True))
    return (signals[:, None] + spread[:, None] * noise).reshape(-1, signals.shape[1])


def _mean_of_trials(modes: Floats, trials: int) -> Floats:
    mean: Floats = modes.reshape(-1, trials, modes.shape[1]).sum(axis=1) / trials
    return mean


@lru_cache(maxsize=8)
def _white_noise(trials: int, samples: int) -> Floats:
    """Noise in pairs of opposite sign, which cancel in the mean (Yeh et al., 2010); `trials` is even.

    Trained models depend on these very numbers, and RandomState is the generator whose stream numpy has frozen.
    """
    half = np.random.RandomState(0).standard_normal((trials // 2, samples))
    return np.concatenate((half, -half))


@lru_cache(maxsize=8)
def _noise_by_stage(trials: int, samples: int, imfs: int, sifts: int) -> list[Floats]:
    white = _white_noise(trials, samples)
    return [white, *_emd_modes(white, imfs, sifts)[1:]]
