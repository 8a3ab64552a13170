"""CE-ORELM: an ensemble of online recurrent extreme learning machines, for all channels of all assets at once.

The learner sees changes per period, never levels, and forecasts changes. A lane is one channel of one asset. Every
sample gets a forecast at once; the weights learn a block of samples at a time, once the longest horizon has passed
and the outcomes are known. Within a block the weights are fixed, so a backlog is forecast a block per numpy call.

The constants here and in the learner's parts were tuned on the `tuning` series of benchmarks/temperature_data.py.
"""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from wearwatch.features.embedding import block_means
from wearwatch.monitors.temperature.config import LearnerConfig
from wearwatch.monitors.temperature.ensemble import Ensemble
from wearwatch.monitors.temperature.hidden import HiddenLayer
from wearwatch.monitors.temperature.recursive import Arrays, Floats, Indices, LeastSquares, RunningMean
from wearwatch.monitors.temperature.season import Season

_RECENT = 0.985  # per period, for the running means of |change| and of the members' errors
_FILLED = (1 - _RECENT ** np.arange(1, 1200)[:, None]).astype(np.float32)  # the weight in such a mean, by its age
_LEAST_SCALE = np.float32(1e-5)
_LARGEST_CHANGE = np.float32(8)  # in scales: the rest of a step moves the forecast, but is not taken for a trend
_LARGEST_FEATURE = np.float32(300)  # in scales; reached only just after a lively series goes flat
_LARGEST_ERROR = 5  # in scales × √horizon
_TREND = 0.85  # per period, for the member that carries the recent slope on
_INPUT_SPANS = (2, 8, 32)  # each other input contributes its change over this many periods
_RIDGES = (15.0, 5.0, 40.0, 1000.0)  # 1 / P at the start, for lags, hidden units, season and other inputs
_QUICKER = 10
_LANES_PER_CALL = 256  # keeps the temporary arrays in the processor's cache


class Learner:
    def __init__(self, config: LearnerConfig, horizons: tuple[int, ...], inputs: int = 0) -> None:
        self._config = config
        self._block = block = config.block
        self._depth = depth = horizons[-1] + block
        self._horizons = np.array(horizons, np.float32)
        self._steps = np.arange(block)
        self._networks, self._lags = len(config.strides), max(config.lags)
        self._span = max(horizons[-1], *_INPUT_SPANS, *np.multiply(config.lags, config.strides).tolist())
        self._window_map = self._map_window(horizons)
        self._input_map = _sums(_INPUT_SPANS, self._span) / np.sqrt(_INPUT_SPANS, dtype=np.float32)
        sample, change = np.repeat(self._steps, len(horizons)), np.arange(depth)[:, None]
        self._ahead = ((sample < change) & (change <= sample + np.tile(horizons, block))).astype(np.float32)
        self._error_clip = _LARGEST_ERROR * np.sqrt(self._horizons) if config.clip else None

        keep = config.forgetting**block
        self._mean = RunningMean(_RECENT, block)
        self._hidden = HiddenLayer(self._networks, self._lags, config.hidden, keep) if config.hidden else None
        self._season = Season(self._ahead, block, keep) if config.season else None
        self._units = slice(self._lags, self._lags + config.hidden)
        self._seasonal = slice(self._units.stop, self._units.stop + len(horizons) * config.season)
        self._read = slice(0 if config.linear else self._lags, None)
        self._readout, self._width = self._make_readout(len(horizons), inputs, keep)
        self._members = self._networks + 2 * config.baselines
        stack_keep = keep if config.ensemble == "least-squares" else None
        self._ensemble = Ensemble(self._members, horizons, depth, self._mean, stack_keep)

        self._past = max(self._span, self._season.span if self._season else 0)
        self.initial: dict[str, NDArray[Any]] = {
            "samples": np.zeros((), np.intp),
            "scale": np.zeros(1 + inputs, np.float32),
            "changes": np.zeros((1 + inputs, self._past + block), np.float32),
            "features": np.zeros((depth, self._networks, self._width), np.float16),
            "unclipped": np.zeros(depth, np.float32),
            "scales": np.ones((depth, 1), np.float32),
            "origins": np.zeros((depth, 1), np.float32),
        }
        """One lane's state."""
        for part in (self._hidden, self._season, self._readout, self._ensemble):
            self.initial |= part.initial if part else {}

    def _make_readout(self, horizons: int, inputs: int, keep: float) -> tuple[LeastSquares, int]:
        """The networks' output weights, and how many features each has: lags, hidden units, season, other inputs."""
        config = self._config
        widths = (self._lags, config.hidden, horizons * config.season, len(_INPUT_SPANS) * inputs)
        ridge = np.tile(np.repeat(_RIDGES, widths) * config.ridge, (self._networks, 1))
        keeps = np.full(self._networks, keep)
        if config.quick_network:  # it is there for when the past stops repeating, so it is deaf to the season
            keeps[1] **= _QUICKER
            ridge[1, self._seasonal] = 1e9
        ridge = ridge[:, self._read]
        return LeastSquares("readout", np.zeros((*ridge.shape, horizons)), ridge, keeps), sum(widths)

    def _map_window(self, horizons: tuple[int, ...]) -> Floats:
        """(span, columns) All that is linear in a lane's latest changes: lags, outcomes, the slope and the origin."""
        span, config = self._span, self._config
        origin = np.zeros((span, 1)) if config.differences else block_means(1, span, span)
        columns = []
        for lags, stride in zip(config.lags, config.strides, strict=True):
            means = block_means(lags, stride, span)
            if not config.differences:  # the last value becomes the first lag
                means = np.hstack([np.zeros((span, 1)), means[:, :-1]]) - origin
            columns.append(np.pad(means / np.sqrt(stride), ((0, 0), (0, self._lags - lags))))
        slope = (1 - _TREND) * _TREND ** np.arange(span)[::-1, None]
        return np.hstack([*columns, _sums(horizons, span), slope, origin]).astype(np.float32)

    def lanes(self, state: Arrays) -> Arrays:
        """Views for `run`, of arrays that hold `initial` for each channel of each asset."""
        views = {name: state[name].reshape(-1, *lane.shape) for name, lane in self.initial.items()}
        recent = views["changes"][..., self._past + 1 - self._span :]
        return views | {"windows": sliding_window_view(recent, self._span, axis=2)}

    def run(self, state: Arrays, lanes: Indices, changes: Floats) -> Floats:
        """Take `changes` (samples, 1 + inputs), each for its entry in `lanes`, oldest first.

        Returns (samples, 2, horizons): the change that is forecast from each sample, and half its interval's width.
        """
        if len(lanes) <= _LANES_PER_CALL and len(set(lanes.tolist())) == len(lanes):
            return self._advance(state, lanes, changes[:, None])[:, 0]
        forecasts = np.empty((len(changes), 2, len(self._horizons)), np.float32)
        order = np.argsort(lanes, kind="stable")
        lanes, starts, lengths = np.unique(lanes[order], return_index=True, return_counts=True)
        ends = starts + lengths
        while len(lanes):
            counts = np.minimum(ends - starts, self._block - state["samples"][lanes] % self._block)
            for count in set(counts.tolist()):
                alike = np.flatnonzero(counts == count)
                for first in range(0, len(alike), _LANES_PER_CALL):
                    some = alike[first : first + _LANES_PER_CALL]
                    samples = order[starts[some, None] + self._steps[:count]]
                    forecasts[samples] = self._advance(state, lanes[some], changes[samples])
            starts += counts
            left = starts < ends
            lanes, starts, ends = lanes[left], starts[left], ends[left]
        return forecasts

    def _advance(self, state: Arrays, lanes: Indices, changes: Floats) -> Floats:
        """`changes` is (lanes, time, 1 + inputs), and runs no further than the end of each lane's block."""
        count, steps = changes.shape[:2]
        column = lanes[:, None]
        times = state["samples"].take(column) + self._steps[:steps]
        phases, slots = times % self._block, times % self._depth
        state["samples"].put(lanes, times[:, -1] + 1)

        filled = _FILLED.take(times, axis=0, mode="clip")
        scales = self._mean(state["scale"], lanes, np.abs(changes) + _LEAST_SCALE) / filled
        state["unclipped"][column, slots] = changes[..., 0]
        if self._config.clip:
            largest = scales * _LARGEST_CHANGE
            changes = np.minimum(np.maximum(changes, -largest), largest)
        state["changes"][column, :, phases + self._past] = changes
        windows = state["windows"][column, :, phases]
        mapped = windows[:, :, 0].reshape(-1, self._span).dot(self._window_map).reshape(count, steps, -1)
        lag_columns, scale = self._networks * self._lags, scales[..., :1]

        features = np.empty((count, steps, self._networks, self._width), np.float32)
        lags = (mapped[..., :lag_columns] / scale).reshape(count, steps, self._networks, -1)
        features[..., : self._lags] = lags
        if self._hidden:
            self._hidden.run(state, lanes, lags, out=features[..., self._units])
        if self._season:
            features[..., self._seasonal] = (state["season"][column, phases] / scale)[:, :, None]
        if changes.shape[2] > 1:
            inputs = windows[:, :, 1:] @ self._input_map / scales[..., 1:, None]
            features[..., self._seasonal.stop :] = inputs.reshape(count, steps, 1, -1)
        np.maximum(np.minimum(features, _LARGEST_FEATURE, out=features), -_LARGEST_FEATURE, out=features)
        state["features"][column, slots], state["scales"][column, slots] = features, scale

        forecasts = np.zeros((count, steps, len(self._horizons), self._members), np.float32)
        outputs = features[..., self._read].swapaxes(1, 2) @ state["readout"].take(lanes, 0) * scale[:, None]
        if not self._config.differences:
            state["origins"][column, slots] = mapped[..., -1:]
            outputs += mapped[:, None, :, -1:]
        forecasts[..., : self._networks] = outputs.transpose(0, 2, 3, 1)
        if self._config.baselines:  # the last member stays at zero, and so repeats the last value
            forecasts[..., -2] = mapped[..., -2:-1] * self._horizons
        issued = self._ensemble.combine(state, lanes, slots, forecasts, mapped[..., lag_columns:-2], filled)

        due = lanes[phases[:, -1] == self._block - 1]
        if len(due):
            self._learn(state, due)
        return issued

    def _learn(self, state: Arrays, lanes: Indices) -> None:
        """Learn from the oldest block in the rings, whose outcomes are now all known."""
        column = lanes[:, None]
        changes = state["changes"][lanes, :, self._block :]
        state["changes"][lanes, :, : self._past] = changes
        samples = state["samples"][lanes]
        oldest_first = (samples[:, None] + np.arange(self._depth)) % self._depth
        slots = oldest_first[:, : self._block]
        outcomes = (state["unclipped"][column, oldest_first] @ self._ahead).reshape(len(lanes), self._block, -1)
        scales = state["scales"][column, slots]
        features = state["features"][column, slots].astype(np.float32).swapaxes(1, 2)
        targets = (outcomes - state["origins"][column, slots]) / scales

        self._readout.learn(state, lanes, features[..., self._read], targets[:, None], self._error_clip)
        self._ensemble.learn(state, lanes, slots, outcomes, scales)
        if self._hidden and self._config.autoencode_every:
            due = np.flatnonzero(samples % (self._block * self._config.autoencode_every) == 0)
            if len(due):
                self._hidden.learn(state, lanes[due], features[due, ..., : self._lags], features[due, ..., self._units])
        if self._season:
            self._season.learn(state, lanes, changes[:, 0])


def _sums(lengths: tuple[int, ...], span: int) -> Floats:
    """(span, lengths) Adds up the last so many changes."""
    return (np.arange(span, 0, -1)[:, None] <= np.array(lengths)).astype(np.float32)
