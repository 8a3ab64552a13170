"""CE-ORELM: an ensemble of online recurrent extreme learning machines, for all channels of all assets at once.

The learner sees changes per period, never levels, and forecasts changes. A lane is one channel of one asset. Every
sample gets a forecast at once; the weights learn a block of samples at a time, once the longest horizon has passed
and the outcomes are known. Within a block the weights are fixed, so a backlog is forecast a block per numpy call.

The constants here and in the learner's parts were tuned on the `tuning` series of benchmarks/temperature_data.py.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from wearwatch.monitors.temperature.config import LearnerConfig
from wearwatch.monitors.temperature.ensemble import RECENT, Ensemble
from wearwatch.monitors.temperature.features import Features
from wearwatch.monitors.temperature.hidden import HiddenLayer
from wearwatch.monitors.temperature.recursive import (
    Arrays,
    Floats,
    Index,
    Indices,
    LeastSquares,
    RunningMean,
    per_value,
)
from wearwatch.monitors.temperature.season import Season

_FILLED = (1 - RECENT ** np.arange(1, 1400)[:, None]).astype(np.float32)  # the weight in a running mean, by its age
_LEAST_SCALE = np.float32(1e-5)
_LARGEST_CHANGE = np.float32(8)  # in scales: the rest of a step moves the forecast, but is not taken for a trend
_LARGEST_FEATURE = np.float32(300)  # in scales; reached only just after a lively series goes flat
_LEAST_FEATURE = -_LARGEST_FEATURE
# In scales a period, unless the slope is steeper. Weights learnt on a smooth ripple would blow a sharp turn up tenfold.
_FASTEST = np.float32(3)
_LARGE_ERROR = 5  # in scales × √horizon: a sample with errors of this size has half the weight
_QUICKER, _SLOWER = 10, 0.2  # how fast the quick network and the joint member forget, beside the rest
_JOINT_EVERY = 3  # blocks between solutions for the joint member's weights
_LANES_PER_CALL = 256  # keeps the temporary arrays in the processor's cache
_RINGS = ("features", "pending", "member_forecasts", "issued", "season")


class Learner:
    """The members are the five networks, the joint member and three baselines. A scale is the recent mean |change|."""

    def __init__(self, config: LearnerConfig, horizons: tuple[int, ...], inputs: int = 0) -> None:
        self._config = config
        self._block = block = config.block
        self._depth = depth = horizons[-1] + block
        self._horizons = count = len(horizons)
        self._steps = np.arange(depth)
        sample, change = np.repeat(self._steps[:block], count), self._steps[:, None]
        self._ahead = ((sample < change) & (change <= sample + np.tile(horizons, block))).astype(np.float32)
        distrust = (1 / (np.array(horizons) * _LARGE_ERROR**2 * count)).astype(np.float32)
        self._distrust = distrust if config.clip else None

        keep, networks = config.forgetting**block, len(config.strides)
        self._ensemble = Ensemble(config, horizons)
        self._features = features = Features(config, horizons, inputs, self._ensemble.judged)
        self._mean = RunningMean(np.full(1 + inputs, RECENT), block)
        self._hidden = HiddenLayer(networks, features.most_lags, config.hidden, keep) if config.hidden else None
        self._season = Season(self._ahead, block, keep) if config.season else None
        self._readouts = self._make_readouts(keep)

        self._past = max(features.span, self._season.span if self._season else 0)
        self._changes_size = (1 + inputs) * (self._past + block)
        self._other_series = np.arange(1, 1 + inputs) * (self._past + block) if inputs else None
        self.initial: dict[str, NDArray[Any]] = {
            "samples": np.zeros((), np.intp),
            "scale": np.zeros(1 + inputs, np.float32),
            "changes": np.zeros((1 + inputs, self._past + block), np.float32),
            "features": np.zeros((depth, features.width), np.float16),
            "pending": np.tile(np.array([0, 1, 0], np.float32), (depth, 1)),  # the unclipped change, scale and origin
        }
        """One lane's state."""
        for part in (self._hidden, self._season, *(readout for readout, _ in self._readouts), self._ensemble):
            self.initial |= part.initial if part else {}

    def _make_readouts(self, keep: float) -> list[tuple[LeastSquares, Indices]]:
        """The output weights, each with the columns of the features that it reads: (models, columns)."""
        features = self._features
        columns = features.network_columns
        ridges, keeps = np.tile(features.ridges, (features.networks, 1)), np.full(features.networks, keep)
        if self._config.quick_network:  # it is there for when the past stops repeating, so it is deaf to the season
            keeps[1] **= _QUICKER
            ridges[1, features.season] = 1e9
        ridges = np.take_along_axis(ridges, columns, axis=1)
        networks = LeastSquares("readout", np.zeros((*columns.shape, self._horizons)), ridges, keeps)
        readouts = [(networks, columns)]
        if self._config.joint:
            columns = features.joint_columns[None]
            weights = np.zeros((*columns.shape, self._horizons))
            joint = LeastSquares("joint", weights, features.joint_ridges[columns], keep**_SLOWER, lazy=True)
            readouts.append((joint, columns))
        return readouts

    def lanes(self, state: Arrays) -> Arrays:
        """Views for `run`, of arrays that hold `initial` for each channel of each asset.

        All lanes' rings are laid end to end, since one index is much quicker than two.
        """
        views = {name: state[name].reshape(-1, *lane.shape[name in _RINGS :]) for name, lane in self.initial.items()}
        changes = views["changes"].reshape(-1)
        return views | {"all_changes": changes, "windows": sliding_window_view(changes, self._features.span)}

    def run(self, state: Arrays, lanes: Sequence[int], changes: Floats) -> Floats:
        """Take `changes` (samples, 1 + inputs), each for its entry in `lanes`, oldest first.

        Returns (samples, 2 × horizons): the changes forecast from each sample, then half of each interval's width.
        """
        samples = state["samples"]
        if len(lanes) == 1:
            lane = int(lanes[0])
            time = samples.item(lane)
            issued = self._advance(state, lane, time, changes[0])[None]
            samples[lane] = time + 1
            if (time + 1) % self._block == 0:
                self._learn(state, np.array(lanes))
            return issued

        issued = np.empty((len(changes), 2 * self._horizons), np.float32)
        for some, taken in self._plan(samples, np.asarray(lanes)):
            times = samples[some] if taken.ndim == 1 else samples[some] + self._steps[: len(taken), None]
            issued[taken] = self._advance(state, some, times, changes[taken])
            samples[some] += len(taken) if taken.ndim == 2 else 1
            if len(due := some[samples[some] % self._block == 0]):
                self._learn(state, due)
        return issued

    def _plan(self, samples: Indices, lanes: Indices) -> Iterator[tuple[Indices, Indices]]:
        """Yield lanes, and which samples they are to take: (lanes,), or (time, lanes) up to the end of a block."""
        if len(lanes) <= _LANES_PER_CALL and len(set(lanes.tolist())) == len(lanes):
            yield lanes, np.arange(len(lanes))
            return
        order = np.argsort(lanes, kind="stable")
        lanes, starts, lengths = np.unique(lanes[order], return_index=True, return_counts=True)
        ends = starts + lengths
        while len(lanes):
            counts = np.minimum(ends - starts, self._block - samples[lanes] % self._block)
            for count in set(counts.tolist()):
                alike = np.flatnonzero(counts == count)
                for first in range(0, len(alike), _LANES_PER_CALL):
                    some = alike[first : first + _LANES_PER_CALL]
                    yield lanes[some], order[starts[some] + (self._steps[:count, None] if count > 1 else 0)]
            starts += counts
            left = starts < ends
            lanes, starts, ends = lanes[left], starts[left], ends[left]

    def _advance(self, state: Arrays, lanes: Index, times: Index, changes: Floats) -> Floats:
        """Forecast from `changes` (..., 1 + inputs), whose places in their lanes are `times` (...)."""
        layout = self._features
        phases, slots = times % self._block, lanes * self._depth + times % self._depth
        filled: Any = _FILLED.take(times, 0, mode="clip")
        scales = self._mean(state["scale"], lanes, np.abs(changes) + _LEAST_SCALE) / filled
        scale, unclipped = scales[..., :1], changes[..., :1]
        if self._config.clip:
            largest = scales * _LARGEST_CHANGE
            changes = np.minimum(np.maximum(changes, -largest), largest)
        places = lanes * self._changes_size + self._past + phases
        state["all_changes"][places] = changes[..., 0]
        mapped = state["windows"][places + (1 - layout.span)] @ layout.window_map
        origin = mapped[..., -1:]
        state["pending"][slots] = np.concatenate([unclipped, scale, origin], -1)

        parts = [mapped[..., layout.lags] / scale]
        if self._hidden:
            parts.append(self._hidden.run(state, lanes, parts[0]))
        if self._season:
            parts.append(state["season"][lanes * self._block + phases] / scale)
        if self._other_series is not None:
            places = per_value(places) + self._other_series
            state["all_changes"][places] = changes[..., 1:]
            inputs = state["windows"][places + (1 - layout.span)] @ layout.input_map / scales[..., 1:, None]
            parts.append(inputs.reshape(*scale.shape[:-1], -1))
        features = np.maximum(np.minimum(np.concatenate(parts, -1), _LARGEST_FEATURE), _LEAST_FEATURE)
        state["features"][slots] = features

        features *= scale
        parts = []
        for readout, columns in self._readouts:
            outputs = features.take(columns[:, None], -1) @ state[readout.name][lanes]
            parts.append(outputs.reshape(*scale.shape[:-1], -1))
        if not self._config.differences:
            parts = [part + origin for part in parts]
        if self._config.baselines:
            parts.append(mapped[..., layout.baselines])
        forecasts = np.concatenate(parts, -1)
        if self._config.clip:
            largest = np.maximum(scale * _FASTEST, np.abs(mapped[..., -2:-1])) * self._ensemble.steps
            forecasts = np.minimum(np.maximum(forecasts, -largest), largest)
        return self._ensemble.combine(state, lanes, slots, forecasts, mapped[..., layout.outcomes])

    def _learn(self, state: Arrays, lanes: Indices) -> None:
        """Learn from the oldest block in the rings, whose outcomes are now all known."""
        changes = state["changes"][lanes, :, self._block :]
        state["changes"][lanes, :, : self._past] = changes
        samples = state["samples"].take(lanes)
        oldest_first = (samples[:, None] + self._steps) % self._depth + lanes[:, None] * self._depth
        slots, pending = oldest_first[:, : self._block], state["pending"].take(oldest_first, 0)
        outcomes = pending[..., 0].dot(self._ahead).reshape(len(lanes), self._block, -1)
        scales, origins = pending[:, : self._block, 1:2], pending[:, : self._block, 2:]
        features = state["features"].take(slots, 0).astype(np.float32)
        targets = ((outcomes - origins) / scales)[:, None]

        due = np.flatnonzero(samples % (self._block * _JOINT_EVERY) == 0)
        for readout, columns in self._readouts:
            readout.learn(state, lanes, features.take(columns, 2).swapaxes(1, 2), targets, self._distrust, due)
        self._ensemble.learn(state, lanes, slots, outcomes, scales, samples)
        if self._hidden and self._config.autoencode_every:
            due = np.flatnonzero(samples % (self._block * self._config.autoencode_every) == 0)
            if len(due):
                seen = features[due]
                self._hidden.learn(state, lanes[due], seen[..., self._features.lags], seen[..., self._features.units])
        if self._season:
            self._season.learn(state, lanes, changes[:, 0])
