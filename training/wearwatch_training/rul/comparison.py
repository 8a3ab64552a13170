"""Like for like: the same stage of life, and whether a lead is more than the luck of the draw."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from wearwatch_training.rul.evaluation import Track

_SERIES = ("time", "truth", "value", "low", "high", "baseline")
_RESAMPLES = 1000
_FEWEST_UNITS = 5  # with fewer, resampling says nothing


class Difference(NamedTuple):
    """The first model's RMSE less the second's, and a 95% interval for it."""

    rmse: float
    low: float
    high: float
    units: int
    better: int
    """Units on which the first model's RMSE is the lower."""


def difference(first: Sequence[Track], second: Sequence[Track], cap: float) -> Difference | None:
    """Compare over the frames that both estimate. None if too few units have any.

    One unit's errors go together, so whole units are resampled.
    """
    units = []
    for one, other in zip(first, second, strict=True):
        errors = np.minimum([one.value, other.value], cap) - np.minimum(one.truth, cap)
        errors = errors[:, ~np.isnan(errors).any(axis=0)]
        if errors.size:
            units.append([*np.square(errors).sum(axis=1), errors.shape[1]])
    if len(units) < _FEWEST_UNITS:
        return None
    sums = np.array(units)  # (units, 3) Each model's squared errors, and the frames.
    rng = np.random.default_rng(0)
    totals = np.array([sums.sum(axis=0), *(rng.choice(sums, len(sums)).sum(axis=0) for _ in range(_RESAMPLES))])
    gaps = np.sqrt(totals[:, 0] / totals[:, 2]) - np.sqrt(totals[:, 1] / totals[:, 2])
    low, high = np.quantile(gaps[1:], [0.025, 0.975]).tolist()
    return Difference(float(gaps[0]), low, high, len(sums), int((sums[:, 0] < sums[:, 1]).sum()))


def frames_between(tracks: Sequence[Track], least: float, most: float) -> Track:
    """All frames with from `least` to under `most` truly left, pooled as one track for `score`."""
    series = {name: np.concatenate([getattr(track, name) for track in tracks]) for name in _SERIES}
    chosen = (least <= series["truth"]) & (series["truth"] < most)
    kept: dict[str, Any] = {name: values[chosen] for name, values in series.items()}
    return replace(tracks[0], **kept)
