"""What the learner sees of each sample, as one vector, and which of its entries each member reads."""

import numpy as np

from wearwatch.features.embedding import block_means
from wearwatch.monitors.temperature.config import LearnerConfig
from wearwatch.monitors.temperature.recursive import Floats, Indices

_TREND = 0.85  # per period, for the member that carries the recent slope on
_LEVEL = 0.94  # per period, for the member that goes back to the recent mean
_INPUT_SPANS = (2, 8, 32)  # each other input contributes its change over this many periods
_RIDGES = (8.0, 5.0, 40.0, 1000.0)  # 1 / P at the start, for lags, hidden units, season and other inputs
_JOINT_RIDGES = (30.0, 60.0, 40.0, 1000.0)
_JOINT_UNITS = 4  # of each network, since the joint member's state grows with the square of what it reads


class Features:
    """The vector holds each network's lags, padded to one length; each one's hidden units; the season; other inputs."""

    def __init__(self, config: LearnerConfig, horizons: tuple[int, ...], inputs: int, judged: Indices) -> None:
        """`judged` picks the outcomes that the ensemble needs."""
        self._config = config
        self.networks, self.most_lags = len(config.strides), max(config.lags)
        widths = (
            self.networks * self.most_lags,
            self.networks * config.hidden,
            len(horizons) * config.season,
            len(_INPUT_SPANS) * inputs,
        )
        ends = np.cumsum(widths).tolist()
        self.lags, self.units, self.season, self.inputs = map(slice, [0, *ends], ends)
        self.width: int = ends[-1]
        self.ridges = np.repeat(_RIDGES, widths) * config.ridge
        self.joint_ridges = np.repeat(_JOINT_RIDGES, widths) * config.ridge
        self.network_columns, self.joint_columns = self._columns()

        self.span: int = max(horizons[-1], *_INPUT_SPANS, *np.multiply(config.lags, config.strides).tolist())
        """How many of a lane's latest changes the maps take, oldest first."""
        self.input_map = _sums(_INPUT_SPANS, self.span) / np.sqrt(_INPUT_SPANS, dtype=np.float32)
        outcomes = np.hstack([_sums(horizons, self.span), _sums((1,), self.span) * horizons[0]])[:, judged]
        origin = np.zeros((self.span, 1)) if config.differences else block_means(1, self.span, self.span)
        ages = np.arange(self.span)[::-1, None]
        slope, level = (1 - _TREND) * _TREND**ages, -(_LEVEL ** (ages + 1))
        baselines = np.hstack(np.broadcast_arrays(slope * horizons, level, 0))
        parts = [self._map_lags(origin), outcomes, baselines]
        self.window_map = np.hstack([*parts, slope, origin]).astype(np.float32)
        """All that is linear in those changes: lags, outcomes, baselines, the slope and the forecasts' origin."""
        ends = np.cumsum([part.shape[1] for part in parts]).tolist()
        self.outcomes, self.baselines = map(slice, ends, ends[1:])

    def _columns(self) -> tuple[Indices, Indices]:
        """A network reads its own lags and units. The joint member reads all, less lags that finer ones cover."""
        config, every = self._config, np.arange(self.width)
        lags = every[self.lags].reshape(self.networks, -1)[:, : self.most_lags * config.linear]
        units = every[self.units].reshape(self.networks, config.hidden)
        shared = np.tile(every[self.units.stop :], (self.networks, 1))
        joint, covered = [], 0
        for stride, count, own in sorted(zip(config.strides, config.lags, lags.tolist(), strict=True)):
            joint += own[covered // stride : count]
            covered = max(covered, stride * count)
        return np.hstack([lags, units, shared]), np.array([*joint, *units[:, :_JOINT_UNITS].flat, *shared[0]], np.intp)

    def _map_lags(self, origin: np.ndarray) -> np.ndarray:
        columns = []
        for lags, stride in zip(self._config.lags, self._config.strides, strict=True):
            means = block_means(lags, stride, self.span)
            if not self._config.differences:  # the last value becomes the first lag
                means = np.hstack([np.zeros((self.span, 1)), means[:, :-1]]) - origin
            columns.append(np.pad(means / np.sqrt(stride), ((0, 0), (0, self.most_lags - lags))))
        return np.hstack(columns)


def _sums(lengths: tuple[int, ...], span: int) -> Floats:
    """(span, lengths) Adds up the last so many changes."""
    return (np.arange(span, 0, -1)[:, None] <= np.array(lengths)).astype(np.float32)
