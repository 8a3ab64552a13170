"""Many noisy sensors as a few channels of wear that read the same in every regime.

Each sensor answers to wear more strongly in some regimes than in others, so z-scores alone still jump with the
regime. A matrix for each regime takes that out. How the sensors move together also gives a missing one's likeliest
value, and shows up one that is at odds with the rest.
"""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, model_validator

from wearwatch.sections import Section


class Mixing(Section):
    weights: list[list[list[float]]] = Field(description="(regimes, sensors + 1, channels) The last row is an offset.")
    precision: list[list[list[float]]] = Field(description="(regimes, sensors, sensors) The z-scores' covariance⁻¹.")
    tolerance: list[PositiveFloat] = Field(description="The largest discord of each sensor that training would allow.")

    @property
    def channels(self) -> int:
        return len(self.weights[0][0])

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        regimes, sensors = len(self.weights), len(self.tolerance)
        weights, precision = np.array(self.weights), np.array(self.precision)
        if weights.ndim != 3 or (weights.shape[1], precision.shape) != (sensors + 1, (regimes, sensors, sensors)):
            raise ValueError("the matrices do not fit the sensors")
        np.linalg.cholesky(precision)  # its error is a ValueError; if it passes, `fill` can always solve
        return self


class Mixer:
    """Each method takes `z: (frames, sensors)`, NaN where missing, and `regime: (frames,)`."""

    def __init__(self, mixing: Mixing) -> None:
        weights = np.array(mixing.weights)
        self._weights, self._offsets = weights[:, :-1].copy(), weights[:, -1].copy()
        self._precision = np.array(mixing.precision)
        self._discord = self._precision / np.sqrt(self._precision.diagonal(axis1=1, axis2=2))[:, None]

    def mix(self, z: NDArray[np.float64], regime: NDArray[np.intp]) -> NDArray[np.float64]:
        """(frames, channels)"""
        return np.asarray(_times(self.fill(z, regime), self._weights, regime) + self._offsets[regime])

    def discord(self, z: NDArray[np.float64], regime: NDArray[np.intp]) -> NDArray[np.float64]:
        """(frames, sensors) How many standard deviations each sensor is from what the others imply."""
        return np.abs(_times(self.fill(z, regime), self._discord, regime))

    def fill(self, z: NDArray[np.float64], regime: NDArray[np.intp]) -> NDArray[np.float64]:
        """Give each missing sensor its mean, given the others, in a Gaussian model of the regime."""
        missing = np.isnan(z)
        if not missing.any():
            return z
        z = np.where(missing, 0, z)
        counts = missing.sum(axis=1)
        for count in set(counts.tolist()) - {0}:
            frames = np.flatnonzero(counts == count)
            lost = missing[frames].nonzero()[1].reshape(len(frames), count)
            among = self._precision[regime[frames, None, None], lost[:, :, None], lost[:, None, :]]
            pull = np.take_along_axis(_times(z[frames], self._precision, regime[frames]), lost, axis=1)
            z[frames[:, None], lost] = -np.linalg.solve(among, pull[..., None])[..., 0]
        return z


def _times(z: NDArray[np.float64], matrices: NDArray[np.float64], regime: NDArray[np.intp]) -> NDArray[np.float64]:
    """Each frame times its own regime's matrix. Trying every regime's is faster than picking them out."""
    return np.asarray((z @ matrices)[regime, np.arange(len(z))])
