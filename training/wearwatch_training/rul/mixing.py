"""Learn the channels of wear from z-scores alone; the remaining life plays no part."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from wearwatch.features.channels import Mixer, Mixing
from wearwatch_training.rul.scaling import Array, leeway, without_spikes

# Tuned on C-MAPSS and on fleets of 8 and 24 of its engines. Further channels are noise that is learnt by heart.
_CHANNELS = (3, 10)
_LEAST_MOVEMENT = 0.15  # a channel's variance over a life, where its noise has 1
_POWERS = np.array([0, 2, 5, 12])  # of a life's elapsed share: enough to follow wear that speeds up, and no more
_SHRINK_ROWS = 10  # a regime's own matrix counts against the shared one as its rows do against this many
_RIDGE = 1e-3  # on unit variances; keeps a sensor that is a copy of another from making the matrices singular
_SETBACK_ROWS = 5  # on each side of a fall in wear
_SETBACK_SHARE, _SETBACK_NOISE = 0.2, 6  # the least fall: of a life's whole wear, and in deviations of the noise
_RARE = 0.1  # of the lives


def smooth(time: Array, series: Array) -> Array:
    """The slow course of `series: (rows, columns)` over one life. It looks ahead, so it is never a network's input."""
    basis = ((time - time[0]) / (np.ptp(time) or 1))[:, None] ** _POWERS[: 1 + len(time) // 4]
    return np.asarray(basis @ np.linalg.lstsq(basis, series)[0])


def set_back(lives: Sequence[Array]) -> NDArray[np.bool_]:
    """Which of these lives of `(rows, channels)` lose much of their wear at a stroke, as at an unrecorded repair.

    Such a life misleads: it looks about to fail, and goes on. If many do so, it is how the fleet runs, and none counts.
    """
    found = np.zeros(len(lives), bool)
    for index, life in enumerate(lives):
        if len(life) > 4 * _SETBACK_ROWS:
            levels = np.median(sliding_window_view(life, _SETBACK_ROWS, axis=0), axis=2)
            worn = levels[-1] - levels[0]
            size = np.linalg.norm(worn) + 1e-9
            fall = ((levels[:-_SETBACK_ROWS] - levels[_SETBACK_ROWS:]) @ worn).max() / size
            found[index] = fall > max(_SETBACK_SHARE * size, _SETBACK_NOISE)
    return found if found.mean() <= _RARE else np.zeros_like(found)


def fit_mixing(
    times: Sequence[Array], scores: Sequence[Array], regimes: Sequence[NDArray[np.intp]], count: int
) -> Mixing:
    """Fit each of `count` regimes' matrices, given each life's times, z-scores `(rows, sensors)` and regimes."""
    mixing = _fit(times, scores, regimes, count)
    mixer = Mixer(mixing)
    odd = set_back([mixer.mix(z, regime) for z, regime in zip(scores, regimes, strict=True)])
    if not odd.any():
        return mixing
    kept = np.flatnonzero(~odd).tolist()
    return _fit([times[i] for i in kept], [scores[i] for i in kept], [regimes[i] for i in kept], count)


def _fit(times: Sequence[Array], scores: Sequence[Array], regimes: Sequence[NDArray[np.intp]], count: int) -> Mixing:
    """A regime's matrix predicts a life's slow course, which spans all regimes, from one row in that regime.

    Of the results, the mixtures that move the most over a life, for their noise, are the channels.
    """
    z, regime = np.concatenate(scores), np.concatenate(regimes)
    ends = np.cumsum([len(time) for time in times])[:-1]
    sensors = z.shape[1]

    def courses(series: Array) -> list[Array]:
        return [smooth(time, life) for time, life in zip(times, np.split(series, ends), strict=True)]

    shared = _covariance(z, np.eye(sensors))
    precision = np.linalg.inv([_covariance(z[regime == index], shared) for index in range(count)]).tolist()
    draft = Mixing(weights=np.zeros((count, sensors + 1, 1)).tolist(), precision=precision, tolerance=[1.0] * sensors)
    mixer = Mixer(draft)
    design = np.c_[mixer.fill(z, regime), np.ones(len(z))]
    weights = regress(design, np.concatenate(courses(design[:, :-1])), regime, count)
    mixed = np.empty_like(z)
    for index in range(count):
        mixed[regime == index] = design[regime == index] @ weights[index]

    slow = courses(mixed)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov((mixed - np.concatenate(slow)).T)))
    whiten = axes / np.sqrt(np.maximum(variances, 0) + 1e-6)
    moves = np.concatenate([(course - course.mean(axis=0)) @ whiten for course in slow])
    movement, mixtures = np.linalg.eigh(moves.T @ moves / len(moves))
    worthwhile = np.clip(np.count_nonzero(movement > _LEAST_MOVEMENT), *_CHANNELS)
    channels = whiten @ mixtures[:, ::-1][:, :worthwhile]
    channels *= np.where(channels.sum(axis=0) < 0, -1, 1)  # an eigenvector's sign is otherwise up to rounding
    weights = weights @ channels
    weights[:, -1] -= np.median([course[0] for course in slow], axis=0) @ channels  # a usual life starts at 0

    discord = mixer.discord(z, regime)
    lasting = np.concatenate([without_spikes(life) for life in np.split(discord, ends)]).max(axis=0)
    tolerance = leeway(len(times)) * np.maximum(2 * np.maximum(lasting, np.quantile(discord, 0.999, axis=0)), 10)
    return Mixing(weights=weights.tolist(), precision=precision, tolerance=tolerance.tolist())


def regress(x: Array, y: Array, regime: NDArray[np.intp], count: int) -> Array:
    """(regimes, x's columns, y's columns) Least squares in each regime, drawn to the shared fit where rows are few."""
    gram, moment = x.T @ x / len(x) + 1e-6 * np.eye(x.shape[1]), x.T @ y / len(x)
    own = [(x[regime == index], y[regime == index]) for index in range(count)]
    return np.array([np.linalg.solve(a.T @ a + _SHRINK_ROWS * gram, a.T @ b + _SHRINK_ROWS * moment) for a, b in own])


def _covariance(z: Array, prior: Array) -> Array:
    """Over the rows in which both of a pair are present, drawn to `prior`, and made positive definite."""
    present = (~np.isnan(z)).astype(float)
    z = np.nan_to_num(z)
    covariance = (z.T @ z + _SHRINK_ROWS * prior) / (present.T @ present + _SHRINK_ROWS)
    np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), 1))  # less is a coarse sensor standing still
    variances, axes = np.linalg.eigh(covariance)
    return np.asarray(axes * np.maximum(variances, _RIDGE) @ axes.T)
