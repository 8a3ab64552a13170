"""What the series did one orbit, day or duty cycle ago, without being told how long that is."""

import numpy as np

from wearwatch.monitors.temperature.recursive import Arrays, Floats, Indices

_LAGS = 384  # four low orbits at one minute, a day at five minutes, two weeks at one hour
_SMOOTHING = 4  # single changes are mostly noise, so changes over this many periods are correlated


class Season:
    """Replays the past at the lags where the series' running autocorrelation is highest.

    Only lags beyond the longest horizon plus a block are used, so a whole block's forecasts are known in advance.
    """

    def __init__(self, ahead: Floats, block: int, keep: float) -> None:
        """`ahead` (shortest lag, block × horizons) sums coming changes into each sample's change at each horizon."""
        self._ahead = ahead
        self._block = block
        self._keep = keep
        self.span = _LAGS + len(ahead) + block + _SMOOTHING
        self.initial = {
            "autocorrelation": np.zeros(_LAGS, np.float32),
            "season": np.zeros((block, ahead.shape[1] // block), np.float32),
        }

    def learn(self, state: Arrays, lanes: Indices, changes: Floats) -> None:
        """Take in the block that ends `changes` (lanes, at least `span`), and forecast for the next."""
        levels = changes[:, -self.span :].cumsum(axis=1)
        smooth = levels[:, _SMOOTHING:] - levels[:, :-_SMOOTHING]
        earlier = _windows(smooth[:, 1 : _LAGS + self._block])
        correlation = state["autocorrelation"].take(lanes, 0) * self._keep
        correlation += np.einsum("ltg,lt->lg", earlier, smooth[:, -self._block :])
        state["autocorrelation"][lanes] = correlation

        weights = np.maximum(correlation, 0) / (np.abs(correlation).max(axis=1, keepdims=True) + 1e-12)
        weights = np.square(np.square(weights))
        weights /= weights.sum(axis=1, keepdims=True) + 1e-6
        replayed = _windows(changes[:, 1 - _LAGS - len(self._ahead) :])
        coming = np.einsum("ltg,lg->lt", replayed, weights)
        state["season"].reshape(-1, self._ahead.shape[1])[lanes] = coming.dot(self._ahead)


def _windows(series: Floats) -> Floats:
    """(lanes, windows, lags) What numpy's `sliding_window_view` gives, in a tenth of its time."""
    series = series.copy()
    shape = (len(series), series.shape[1] - _LAGS + 1, _LAGS)
    return np.ndarray(shape, series.dtype, series, strides=(*series.strides, series.itemsize))
