"""Readings as z-scores within their operating regime, so that wear is all that moves them."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, model_validator

from wearwatch.sections import Section

MAX_REGIMES = 24


class Regime(Section):
    """One way of running the machine. Each list has an entry per column: the settings, then the sensors."""

    mean: list[float]
    scale: list[PositiveFloat]
    slopes: list[list[float]] = Field(description="(settings, columns) How the mean follows each setting.")
    low: list[float] = Field(description="The lowest z-score that is still like the training data.")
    high: list[float]


class Regimes(Section):
    spread: list[PositiveFloat] = Field(description="Each setting's range, which makes distances comparable.")
    regimes: list[Regime] = Field(min_length=1, max_length=MAX_REGIMES)

    @property
    def columns(self) -> int:
        return len(self.regimes[0].mean)

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        for regime in self.regimes:
            rows = regime.mean, regime.scale, regime.low, regime.high, *regime.slopes
            if len(regime.slopes) != len(self.spread) or {len(row) for row in rows} != {self.columns}:
                raise ValueError("the regimes differ in their number of columns")
        return self


class Scores(NamedTuple):
    z: NDArray[np.float64]
    """(frames, columns) NaN where the reading is missing."""
    regime: NDArray[np.intp]
    """(frames,)"""
    outside: NDArray[np.bool_]
    """(frames, columns) The reading is unlike any in training."""


class RegimeScaler:
    def __init__(self, regimes: Regimes) -> None:
        self._spread = np.array(regimes.spread)
        self._settings = len(self._spread)
        self._mean, self._scale, self._low, self._high, slopes = (
            np.array([getattr(regime, name) for regime in regimes.regimes])
            for name in ("mean", "scale", "low", "high", "slopes")
        )
        self._slopes = slopes.reshape(len(self._mean), self._settings, regimes.columns)

    def score(self, values: NDArray[np.float32]) -> Scores:
        """Score `values: (frames, columns)`, each frame in the regime that its settings are nearest to."""
        offsets = values[:, None, : self._settings] - self._mean[:, : self._settings]  # (frames, regimes, settings)
        distances = np.square(offsets / self._spread).sum(axis=2)
        unsure = np.isnan(distances[:, 0])
        if unsure.any():  # a setting is missing, but the sensors also tell which regime this is
            offsets[np.isnan(offsets)] = 0
            distances[unsure] = np.nansum(np.abs(values[unsure, None] - self._mean) / self._scale, axis=2)
        regime = distances.argmin(axis=1)
        shift = offsets[np.arange(len(values)), regime][:, None] @ self._slopes[regime]
        z = (values - self._mean[regime] - shift[:, 0]) / self._scale[regime]
        return Scores(z, regime, (z < self._low[regime]) | (z > self._high[regime]))

    def accepted(self, regime: int, column: int) -> tuple[float, float]:
        """The lowest and highest reading that is accepted at the centre of a regime."""
        mean, scale = self._mean[regime, column], self._scale[regime, column]
        return float(mean + scale * self._low[regime, column]), float(mean + scale * self._high[regime, column])
