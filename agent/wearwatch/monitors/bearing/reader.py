"""A frame as the vector that history keeps, and a batch of such vectors as what the detector looks at."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wearwatch.errors import FrameError, quote
from wearwatch.features.vibration import FEATURES, LEVELS, MIN_SAMPLES, STANDARD_GRAVITY, STATISTICS, levels, statistics
from wearwatch.frames.values import LARGEST, number, numbers, waveform

CONTEXT = ("sample_rate", "samples", "speed", "load")
"""The columns that follow the waveform features."""
_SMOOTH_KURTOSIS = 5  # noise has 3, and a tone less; impacts have more
_FLOOR = 1e-3  # of the level. A band below this is rounding noise, as in the empty bands of a pure tone.


def feature_columns(channels: Sequence[str]) -> tuple[str, ...]:
    return tuple(f"{channel}_{feature}" for channel in channels for feature in FEATURES)


class Signals(NamedTuple):
    logs: NDArray[np.float32]
    """(frames, axes, 1 + features) The logarithm of the level, then of each feature; NaN if missing or flat."""
    silent: NDArray[np.bool_]
    """(frames,) Whether every axis is flat or under `stopped_below`."""
    smooth: NDArray[np.bool_]
    """(frames,) False if a waveform shows impacts."""
    point: NDArray[np.float32]
    """(frames, 2) Speed and load; NaN where not given."""
    velocity: NDArray[np.float32]
    """(frames,) Velocity RMS in mm/s on the worst axis; NaN if unknown."""

    def take(self, frames: NDArray[np.intp]) -> "Signals":
        return Signals._make(part.take(frames, 0) for part in self)


class WaveformReader:
    """Reads one waveform per axis. A row of `history`, which has their features instead, is read as it is."""

    def __init__(
        self,
        channels: Sequence[str],
        sample_rate: float,
        unit: str = "g",
        speed: str | None = None,
        load: str | None = None,
    ) -> None:
        self.axes = tuple(channels)
        self.columns = feature_columns(channels) + CONTEXT
        self.inputs = (*channels, *filter(None, (speed, load)))
        self.sample_rate, self.speed, self.load = sample_rate, speed, load
        self._per_g = np.float32(STANDARD_GRAVITY) if unit == "m/s2" else None

    def read(self, fields: Mapping[str, Any]) -> NDArray[np.float32]:
        waves = self._waves(fields)
        if not waves:
            if not any(f"{channel}_std" in fields for channel in self.axes):
                raise FrameError(f"no waveform in {' or '.join(map(quote, self.axes))}; check `channels`")
            return np.array(numbers(fields, self.columns), np.float32)
        values = np.full(len(self.columns), np.nan, np.float32)
        features = values[: -len(CONTEXT)].reshape(len(self.axes), len(FEATURES))
        lengths = {len(wave) for wave in waves.values()}
        with np.errstate(all="ignore"):  # an overflow is refused below
            if len(waves) == len(self.axes) and len(lengths) == 1:
                self._describe(np.array(list(waves.values())), features)
            else:
                for axis, wave in waves.items():
                    self._describe(np.array([wave]), features[axis : axis + 1])
        values[-len(CONTEXT) :] = self.sample_rate, min(lengths), *_point(fields, (self.speed, self.load))
        return values

    def _waves(self, fields: Mapping[str, Any]) -> dict[int, NDArray[np.float32]]:
        """The usable axes. A bad one is left out, unless no other is left."""
        waves, fault = {}, None
        for axis, channel in enumerate(self.axes):
            try:
                if (wave := waveform(fields, channel)) is not None:
                    if len(wave) < MIN_SAMPLES:
                        raise FrameError(f"field {quote(channel)} has {len(wave)} samples; send at least {MIN_SAMPLES}")
                    waves[axis] = wave
            except FrameError as error:
                fault = fault or error
        if fault and not waves:
            raise fault
        return waves

    def _describe(self, waves: NDArray[np.float32], features: NDArray[np.float32]) -> None:
        if self._per_g:
            waves /= self._per_g
        features[:, : len(STATISTICS)] = statistics(waves)
        features[:, len(STATISTICS) :] = levels(waves, self.sample_rate)
        if not np.abs(features).max() < LARGEST:
            raise FrameError("the waveform's samples are too large to be accelerations; scale them to g or m/s2")

    def features(self, values: NDArray[np.float32], names: Sequence[str]) -> NDArray[np.float32]:
        """(frames, axes, names)"""
        return values.take(_places(len(self.axes), tuple(names)), 1)

    def signals(
        self, values: NDArray[np.float32], level: Sequence[str], tracked: Sequence[str], stopped_below: float = 0
    ) -> Signals:
        names = (*level, *tracked, "kurtosis", "velocity")
        chosen = self.features(values, names)
        worst = np.fmax.reduce(chosen[:, :, -2:], 1)
        floored = np.maximum(chosen[:, :, :-2], chosen[:, :, :1] * _floors(names[:-2]))
        logs, silent = _logs(floored * (chosen[:, :, :1] > 0), len(level), stopped_below)
        return Signals(logs, silent, worst[:, 0] < _SMOOTH_KURTOSIS, values[:, -2:], worst[:, 1])


class FeatureReader:
    """Reads ready-made features. Together they count as one axis."""

    axes = ("",)

    def __init__(
        self, features: Sequence[str], speed: str | None = None, load: str | None = None, velocity: str | None = None
    ) -> None:
        self.columns = self.inputs = tuple(dict.fromkeys((*features, *filter(None, (velocity, speed, load)))))
        self.speed, self.load = speed, load
        self._extras = (speed, load, velocity)
        self._measured = tuple(dict.fromkeys((*features, *filter(None, (velocity,)))))

    def read(self, fields: Mapping[str, Any]) -> list[float]:
        others = self.columns[len(self._measured) :]
        return numbers(fields, self._measured) + [number(fields.get(name)) for name in others]

    def features(self, values: NDArray[np.float32], names: Sequence[str]) -> NDArray[np.float32]:
        """(frames, 1, names)"""
        return values.take([self.columns.index(name) for name in names], 1)[:, None]

    def signals(
        self, values: NDArray[np.float32], level: Sequence[str], tracked: Sequence[str], stopped_below: float = 0
    ) -> Signals:
        logs, silent = _logs(self.features(values, (*level, *tracked)), len(level), stopped_below)
        extras = np.full((len(values), len(self._extras)), np.nan, np.float32)
        for index, name in enumerate(self._extras):
            if name:
                extras[:, index] = values[:, self.columns.index(name)]
        return Signals(logs, silent, np.ones(len(values), np.bool_), extras[:, :2], extras[:, 2])


Reader = WaveformReader | FeatureReader


@cache
def _places(axes: int, names: tuple[str, ...]) -> NDArray[np.intp]:
    """(axes, names) Where each waveform feature is among the columns."""
    return np.add.outer(np.arange(axes) * len(FEATURES), [FEATURES.index(name) for name in names])


@cache
def _floors(names: tuple[str, ...]) -> NDArray[np.float32]:
    return np.array([_FLOOR * (name in LEVELS) for name in names], np.float32)


def _point(fields: Mapping[str, Any], names: Sequence[str | None]) -> list[float]:
    return [number(fields.get(name)) if name else math.nan for name in names]


def _logs(
    features: NDArray[np.float32], level_count: int, stopped_below: float
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Logarithms, with the first `level_count` features merged into the level; and which frames are silent."""
    silent = np.fmax.reduce(features[:, :, :level_count], (1, 2)) <= stopped_below
    logs = np.log(np.where(features > 0, features, np.float32(np.nan)))
    if level_count > 1:
        logs[:, :, level_count - 1] = logs[:, :, :level_count].mean(2)
    return logs[:, :, level_count - 1 :], silent
