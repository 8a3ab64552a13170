"""Recursive estimates over a batch of lanes. A lane is one channel of one asset."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]
Arrays = Mapping[str, NDArray[Any]]
"""State by name, with a row per lane."""


class RunningMean:
    """An exponentially weighted mean, moved on by up to `longest` samples in one product."""

    def __init__(self, keep: float, longest: int) -> None:
        age = np.arange(1, longest + 1)[:, None] - np.arange(longest + 1)
        weights = np.where(age >= 0, keep ** np.abs(age), 0.0)
        weights[:, 1:] *= 1 - keep
        self._weights = weights.astype(np.float32)

    def __call__(self, means: Floats, lanes: Indices, samples: Floats) -> Floats:
        """Update `means[lanes]` by `samples` (lanes, time, values) and return the mean after each sample."""
        steps = samples.shape[1]
        terms = np.concatenate([means.take(lanes, 0)[:, None], samples], axis=1)
        after: Floats = self._weights[:steps, : steps + 1] @ terms
        means[lanes] = after[:, -1]
        return after


class LeastSquares:
    """Recursive least squares with forgetting, for many models at once and a block of samples at a time.

    It keeps the inverse of the usual P, which stays symmetric in single precision. What is forgotten is replaced by
    the prior, so P never grows past its first value however long the input is flat.
    """

    def __init__(self, name: str, weights: NDArray[Any], ridge: ArrayLike, keep: ArrayLike) -> None:
        """Start at `weights` (models, features, outputs) and P = 1 / `ridge`. `keep` is each model's λ per block."""
        self.name = name
        keep = np.reshape(keep, (-1, 1, 1))
        self._precision = f"{name}_precision"
        prior = np.broadcast_to(ridge, weights.shape[:2])[..., None] * np.eye(weights.shape[1])
        self.initial = {name: weights.astype(np.float32), self._precision: prior.astype(np.float32)}
        # Off the diagonal a hair more is forgotten, so that rounding never makes the matrix singular.
        self._keep = (keep * (1 - 2e-6 * (1 - np.eye(weights.shape[1])))).astype(np.float32)
        self._refill = ((1 - keep) * prior).astype(np.float32)

    def learn(
        self, state: Arrays, lanes: Indices, features: Floats, targets: Floats, clip: Floats | None = None
    ) -> None:
        """`features`: (lanes, models, time, features). `targets`: (lanes, models or 1, time, outputs)."""
        weights, precision = state[self.name].take(lanes, 0), state[self._precision].take(lanes, 0)
        errors = targets - features @ weights
        if clip is not None:
            errors = np.minimum(np.maximum(errors, -clip), clip)
        transposed = np.ascontiguousarray(features.swapaxes(2, 3))
        precision *= self._keep
        precision += self._refill
        precision += transposed @ features
        weights += np.linalg.solve(precision, transposed @ errors - self._refill @ weights)
        state[self.name][lanes], state[self._precision][lanes] = weights, precision
