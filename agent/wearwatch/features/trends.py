"""Moving averages at several spans, and the level at which each channel began, carried from step to step."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


class Trends:
    """Exponential averages that forget by elapsed time, so that skipped steps age them too.

    The last average is the baseline. It forgets nothing, and instead weighs each new reading less than the one before.

    >>> trends = Trends(spans=[1.0], baseline=1.0, channels=1)
    >>> values = np.array([0.0, 0, 0, 9, 9, 9, 9, 9]).reshape(8, 1, 1)
    >>> averages, _ = trends.advance(trends.start[None], values, np.ones((8, 1)), np.arange(8.0)[:, None])
    >>> averages[-1].round().ravel().tolist()
    [9.0, 0.0]
    """

    def __init__(self, spans: Sequence[float], baseline: float, channels: int) -> None:
        self._forgetting = -np.array([*(1 / span for span in spans), 0])[:, None]
        self._settling = -np.array([*(0 for _ in spans), 1 / baseline])[:, None]
        self.start = np.zeros((len(spans) + 1, channels + 1), np.float32)
        """One asset's state: for each average, every channel's weighted sum and then the sum of the weights."""

    def advance(
        self,
        sums: NDArray[np.float32],
        values: NDArray[np.float64],
        gap: NDArray[np.float64],
        seen: NDArray[np.float64],
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return the averages `(steps, assets, spans + 1, channels)` and the state after the last step.

        `sums: (assets, *start.shape)` is the state before the first of `values: (steps, assets, channels)`.
        `gap` and `seen`, both `(steps, assets)`, are the time since the step before and the number of steps before.
        """
        steps, assets, channels = values.shape
        readings = np.ones((steps, assets, 1, channels + 1), np.float32)
        readings[:, :, 0, :channels] = values
        running = readings * _decay(seen[..., None, None] * self._settling)
        for after, kept in zip(running, _decay(gap[..., None, None] * self._forgetting), strict=True):
            after += sums * kept
            sums = after
        return running[..., :channels] / running[..., channels:], sums


def _decay(exponent: NDArray[np.float64]) -> NDArray[np.float32]:
    # It stops at e^-30, well short of the subnormal numbers that are slow to work with.
    return np.exp(np.maximum(exponent, -30), dtype=np.float32)
