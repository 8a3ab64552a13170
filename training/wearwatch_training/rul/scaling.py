"""Find a fleet's operating regimes, and each column's usual level and range in each."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans

from wearwatch.features.regimes import MAX_REGIMES, Regime, Regimes, RegimeScaler

Array = NDArray[np.float64]

_SAMPLE_ROWS = 5000  # enough to place two dozen centres
_ROWS_PER_REGIME = 30
_ENOUGH_LIVES = 100
_TIGHT = 1e-3  # the share of the settings' variance left inside regimes that are distinct points
_WORTHWHILE = 0.1  # the fall in the sensors' mean log variance for which smooth settings are cut into more regimes
_CONSTANT = 1e-6  # relative to its level, a spread this small is float32 rounding
_CONSTANT_TOLERANCE = (
    0.02  # how far, relative to its level, a column that never moved may move; any two units differ more
)


def fit_regimes(lives: Sequence[NDArray[np.float32]], settings: int) -> tuple[Regimes, NDArray[np.bool_]]:
    """Describe `lives`, each `(rows, columns)` with the settings first, and say which columns vary within a regime."""
    values = np.concatenate(lives).astype(np.float64)
    values = values[~np.isnan(values[:, :settings]).any(axis=1)]
    spread = _spread(values[:, :settings])
    labels = _cluster(values, spread)
    fits = [_level(values[labels == label], spread) for label in np.unique(labels)]
    means, slopes, deviations = (np.array(part) for part in zip(*fits, strict=True))
    level = np.abs(means).max(axis=0)
    usual = np.sqrt(np.square(deviations).mean(axis=0))
    varies = usual > _CONSTANT * level
    # A coarse sensor can stand still in one regime; its next tick there must not look like a thousand deviations.
    ticks = np.array([np.fmin.reduce(np.diff(np.unique(column)), initial=np.inf) for column in values.T])
    least = np.maximum(0.1 * usual, np.minimum(ticks / np.sqrt(12), 100 * usual))
    scales = np.where(varies, np.maximum(deviations, least), _CONSTANT_TOLERANCE * np.where(level, level, 1))
    scales[:, :settings] = np.maximum(deviations[:, :settings], 1e-3 * spread)

    def describe(low: Array, high: Array) -> Regimes:
        names = "mean", "scale", "slopes", "low", "high"
        rows = zip(*(part.tolist() for part in (means, scales, slopes, low, high)), strict=True)
        return Regimes(spread=spread.tolist(), regimes=[Regime(**dict(zip(names, row, strict=True))) for row in rows])

    scaler = RegimeScaler(describe(means, means))
    scores = [scaler.score(life) for life in lives]
    z = np.concatenate([without_spikes(score.z) for score in scores])
    # Wear goes as far in one regime as in another, so a sensor's range is shared. It is allowed as much again on
    # each side, for a unit that fails harder than any in training.
    low, high = np.fmin.reduce(z, initial=0), np.fmax.reduce(z, initial=0)
    margin = np.where(varies, leeway(len(lives)) * np.maximum(high - low, 6), 1)
    lows, highs = np.tile(low - margin, (len(means), 1)), np.tile(high + margin, (len(means), 1))
    for regime, label in enumerate(np.unique(labels)):
        own = (values[labels == label, :settings] - means[regime, :settings]) / scales[regime, :settings]
        low, high = np.quantile(own, [0.001, 0.999], axis=0)
        margin = np.maximum((high - low) / 2, 3)
        lows[regime, :settings], highs[regime, :settings] = low - margin, high + margin
    return describe(lows, highs), varies


def leeway(lives: int) -> float:
    """A factor on what is allowed beyond the training data. A few lives show few of the ways in which a unit fails."""
    return max(1.0, math.sqrt(_ENOUGH_LIVES / lives))


def without_spikes(series: Array) -> Array:
    """The median of each row and its neighbours. The last row stands, since a failure can come in one."""
    padded = np.concatenate([series[1:2], series, series[-1:]]) if len(series) > 1 else np.repeat(series, 3, axis=0)
    before, after = padded[:-2], padded[2:]
    return np.clip(series, np.fmin(before, after), np.fmax(before, after))


def find_settings(lives: Sequence[NDArray[np.float32]]) -> list[int]:
    """Columns that give away distinct regimes between which the units keep moving, where none were named."""
    values = np.concatenate(lives).astype(np.float64)
    values = values[~np.isnan(values).any(axis=1)][:_SAMPLE_ROWS]
    if len(values) < 2 * _ROWS_PER_REGIME or values.shape[1] < 2:
        return []
    values = (values - values.mean(axis=0)) / _spread(values)
    variance = values.var(axis=0)
    for count in range(2, min(MAX_REGIMES, len(values) // _ROWS_PER_REGIME, len(np.unique(values, axis=0))) + 1):
        means = _k_means(values, count)
        inside = np.square(values - means.cluster_centers_[means.labels_]).mean(axis=0) / np.where(
            variance, variance, 1
        )
        marks = np.flatnonzero((inside < _TIGHT) & (variance > 0))
        if 2 * len(marks) > np.count_nonzero(variance) and np.mean(np.diff(means.labels_) != 0) > 0.05:
            # The fewest of the steadiest columns that keep the centres well apart.
            marks = marks[np.argsort(inside[marks].round(9), kind="stable")]
            for taken in range(1, len(marks)):
                centres = means.cluster_centers_[:, marks[:taken]]
                if np.sort(np.linalg.norm(centres[:, None] - centres, axis=2), axis=1)[:, 1].min() > 0.1:
                    return sorted(marks[:taken].tolist())
    return []


def _spread(values: Array) -> Array:
    """Each column's range; for one that never moves, its size."""
    low, high = np.quantile(values, [0.001, 0.999], axis=0)
    return np.asarray(np.where(high > low, high - low, np.where(high, np.abs(high), 1)))


def _k_means(points: Array, count: int) -> KMeans:
    return KMeans(count, n_init=3, random_state=0).fit(points)


def _cluster(values: Array, spread: Array) -> NDArray[np.intp]:
    """Label each row: by its point if the settings keep to a few, or else by as many patches as the sensors need."""
    if not len(spread):
        return np.zeros(len(values), np.intp)
    points = values[:, : len(spread)] / spread
    chosen = np.random.default_rng(0).permutation(len(values))[:_SAMPLE_ROWS]
    sample = points[chosen]
    most = max(1, min(MAX_REGIMES, len(sample) // _ROWS_PER_REGIME, len(np.unique(sample, axis=0))))
    clusterings = [_k_means(sample, count) for count in range(1, most + 1)]
    for coarser, means in pairwise(clusterings):
        # Evenly spread settings also end up in tight clusters, but by small gains rather than a last large one.
        if means.inertia_ <= min(_TIGHT * clusterings[0].inertia_, coarser.inertia_ / 3):
            return np.asarray(means.predict(points), np.intp)

    def misfit(means: KMeans) -> float:
        rows = values[chosen]
        sizes = np.bincount(means.labels_)
        inside = [np.square(_level(rows[means.labels_ == label], spread)[2]) for label in np.flatnonzero(sizes)]
        variance = np.average(inside, axis=0, weights=sizes[sizes > 0])
        floor = np.square(_CONSTANT * np.fmax.reduce(np.abs(rows), initial=0)) + 1e-30
        return float(np.log(variance + floor)[len(spread) :].mean())

    patches = [clusterings[count - 1] for count in (1, 2, 4, 8) if 10 * count * _ROWS_PER_REGIME <= len(sample)]
    patches = patches or clusterings[:1]
    misfits = np.array([misfit(means) for means in patches])
    return np.asarray(patches[np.argmax(misfits < misfits.min() + _WORTHWHILE)].predict(points), np.intp)


def _level(rows: Array, spread: Array) -> tuple[Array, Array, Array]:
    """One regime's mean, its slope along each setting, and the deviation that is left."""
    settings = len(spread)
    centre = rows[:, :settings].mean(axis=0)
    design = np.c_[np.ones(len(rows)), (rows[:, :settings] - centre) / spread]
    mean, slopes, deviation = np.zeros(rows.shape[1]), np.zeros((settings, rows.shape[1])), np.zeros(rows.shape[1])
    mean[:settings], deviation[:settings] = centre, rows[:, :settings].std(axis=0)
    for column in range(settings, rows.shape[1]):
        readings = rows[:, column]
        if not (kept := ~np.isnan(readings)).any():
            continue
        low, high = np.quantile(readings[kept], [0.05, 0.95])
        if high > low:  # a logger's -999 must not set the scale
            kept &= np.abs(readings - (low + high) / 2) < 20 * (high - low)
        x, y = design[kept], readings[kept]
        # The ridge keeps a slope from being read into mere jitter of a setting.
        ridge = np.diag([0, *[1e-5 * len(y)] * settings])
        fitted = np.linalg.solve(x.T @ x + ridge, x.T @ y)
        mean[column], slopes[:, column], deviation[column] = fitted[0], fitted[1:] / spread, (y - x @ fitted).std()
    return mean, slopes, deviation
