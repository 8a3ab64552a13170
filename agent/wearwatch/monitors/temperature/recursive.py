"""Recursive estimates over a batch of lanes. A lane is one channel of one asset."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]
Arrays = Mapping[str, NDArray[Any]]
"""State by name, with a row per lane."""
Index = Any
"""An int, or an array of them. What is done per sample is written once for three shapes of `...`, the leading axes:
none for a lone sample, where numpy is twice as quick; (lanes,) for a sample of each; and (time, lanes) for a backlog.
"""


def per_value(index: Index) -> Index:
    """(...) to (..., 1), for adding to a table of offsets."""
    return index if isinstance(index, int) else index[..., None]


class RunningMean:
    """Exponentially weighted means of positive values, moved on by up to `longest` samples at a time."""

    def __init__(self, keep: NDArray[np.float64], longest: int) -> None:
        """`keep` (values,) is the weight that a sample keeps per period."""
        self._keep, self._gain = keep.astype(np.float32), (1 - keep).astype(np.float32)
        self._faded = (keep ** np.arange(1, longest + 1)[:, None, None]).astype(np.float32)

    def __call__(self, means: Floats, lanes: Index, samples: Floats) -> Floats:
        """Update `means[lanes]` by `samples` (..., values) and return the mean after each sample."""
        after: Floats = samples * self._gain
        if samples.ndim < 3:
            after += means[lanes] * self._keep
            means[lanes] = after
        else:
            faded = self._faded[: len(samples)]
            after = ((after / faded).cumsum(axis=0) + means[lanes]) * faded
            means[lanes] = after[-1]
        return after


class LeastSquares:
    """Recursive least squares with forgetting, for many models at once and a block of samples at a time.

    It keeps one triangle of the inverse of the usual P, which is stable in single precision. What is forgotten is
    replaced by the prior, so P never grows past its first value however long the input is flat.
    """

    def __init__(self, name: str, weights: NDArray[Any], ridge: ArrayLike, keep: ArrayLike, lazy: bool = False) -> None:
        """Start at `weights` (models, features, outputs) and P = 1 / `ridge`. `keep` is each model's λ per block.

        Solving for the weights costs most, so a `lazy` one can put that off, and loses no sample by it.
        """
        self.name = name
        self._precision, self._owed = f"{name}_precision", f"{name}_owed"
        features = weights.shape[1]
        rows, columns = np.triu_indices(features)
        self._triangle = rows * features + columns
        self._square = np.empty((features, features), np.intp)
        self._square[rows, columns] = self._square[columns, rows] = np.arange(len(rows))

        keep, ridge = np.reshape(keep, (-1, 1)), np.broadcast_to(ridge, weights.shape[:2])
        prior = ridge[:, rows] * (rows == columns)
        self.initial = {name: weights.astype(np.float32), self._precision: prior.astype(np.float32)}
        if lazy:
            self.initial[self._owed] = np.zeros(weights.shape, np.float32)
        # Off the diagonal a hair more is forgotten, so that rounding never makes the matrix singular.
        self._keep = (keep * (1 - 2e-6 * (rows != columns))).astype(np.float32)
        self._refill = ((1 - keep) * prior).astype(np.float32)
        self._keep_owed = keep[..., None].astype(np.float32)
        self._pull = ((1 - keep) * ridge)[..., None].astype(np.float32)

    def learn(
        self,
        state: Arrays,
        lanes: Indices,
        features: Floats,
        targets: Floats,
        distrust: Floats | None = None,
        due: Indices | None = None,
    ) -> None:
        """`features`: (lanes, models, time, features). `targets`: (lanes, models or 1, time, outputs).

        With `distrust` (outputs,), a sample has the weight 1 / (1 + Σ distrust × error²): outliers teach little.
        A lazy one solves only for `lanes[due]`.
        """
        weights, precision = state[self.name].take(lanes, 0), state[self._precision].take(lanes, 0)
        errors = targets - features @ weights
        transposed = features.swapaxes(2, 3).copy()
        if distrust is not None:
            transposed /= ((errors * errors) @ distrust + 1)[:, :, None]
        precision *= self._keep
        precision += self._refill
        precision += (transposed @ features).reshape(*precision.shape[:2], -1).take(self._triangle, 2)
        state[self._precision][lanes] = precision
        owed = transposed @ errors - self._pull * weights
        if due is not None and self._owed in self.initial:
            owed += self._keep_owed * state[self._owed].take(lanes, 0)
            state[self._owed][lanes] = owed
            if not len(due):
                return
            lanes, weights, precision, owed = lanes[due], weights[due], precision[due], owed[due]
            state[self._owed][lanes] = 0
        state[self.name][lanes] = weights + np.linalg.solve(precision.take(self._square, 2), owed)
