"""Chooses the learner's settings by how well they would have forecast a recording."""

import itertools
import math
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wearwatch.errors import FrameError, WearwatchError
from wearwatch.features.embedding import embedding_dimension
from wearwatch.frames.values import numbers
from wearwatch.monitors.protocol import Batch
from wearwatch.monitors.state import StateTable
from wearwatch.monitors.temperature.config import LearnerConfig, TemperatureConfig
from wearwatch.monitors.temperature.learner import Learner
from wearwatch.monitors.temperature.recursive import Floats
from wearwatch.monitors.temperature.sampler import Sampler

MOST_SERIES = 32
MOST_PERIODS = 10_000  # of each series, the latest; the default forgetting keeps about 1,000
_WARM_UP = 300  # periods that are not scored
_LEAST_SCORED = 150
_CHOOSING_SHARE = 2 / 3  # the rest of each series only checks the choice
_WORTHWHILE = 0.995  # a setting must lower the score by this factor: less is noise, and may cost memory
_CHOICES: dict[str, tuple[float, ...]] = {"hidden": (0, 4, 8, 16, 32), "forgetting": (0.99, 0.997, 0.999, 0.9997)}
_BATCH_FRAMES = 4096


class Trial(NamedTuple):
    learner: LearnerConfig
    score: float
    """RMSE ÷ the RMSE of repeating the last value, on the part of the recording that chooses."""
    check: float
    """The same on the part after it."""
    best: bool
    """It beat every trial before it."""


def sample_series(config: TemperatureConfig, frames: Iterable[tuple[str, Mapping[str, Any]]]) -> list[Floats]:
    """What the monitor would have fed its learner: (periods, 1 + inputs) for each channel that is long enough."""
    sampler = Sampler(config)
    state = StateTable(**sampler.initial)
    width = 1 + len(config.inputs)
    lanes: defaultdict[int, deque[Floats]] = defaultdict(lambda: deque(maxlen=MOST_PERIODS))
    usable = _usable(config, frames, state)
    while chunk := list(itertools.islice(usable, _BATCH_FRAMES)):
        rows, ts, values = (np.array(column) for column in zip(*chunk, strict=True))
        sampled = sampler.run(state, Batch(rows, ts, ts, np.full(len(ts), np.nan), values.astype(np.float32)))
        for lane, changes in zip(sampled.lanes, np.array(sampled.changes, np.float32).reshape(-1, width), strict=True):
            lanes[lane].append(changes)

    needed = _WARM_UP + _LEAST_SCORED + config.horizons[-1]
    series = [np.array(lane) for lane in lanes.values() if len(lane) >= needed]
    if not series:
        longest = max(map(len, lanes.values()), default=0)
        raise WearwatchError(
            f"tuning needs {needed} periods of {config.period:g} s from one asset, and the recording has {longest}; "
            "record for longer, or check the monitor's `period`"
        )
    return series


def _usable(
    config: TemperatureConfig, frames: Iterable[tuple[str, Mapping[str, Any]]], state: StateTable
) -> Iterator[tuple[int, float, list[float]]]:
    rows: dict[str, int] = {}
    reached: dict[str, float] = {}
    names = config.fields
    for asset, fields in frames:
        if asset not in rows and len(rows) * len(config.channels) < MOST_SERIES:
            rows[asset] = state.add()
        if asset in rows and fields["ts"] is not None and fields["ts"] > reached.get(asset, -math.inf):
            reached[asset] = fields["ts"]
            try:
                yield rows[asset], fields["ts"], numbers(fields, names)
            except FrameError:
                continue  # a row with no readings


def embedding(series: list[Floats]) -> tuple[int, float]:
    """The median over the series of the Grassberger-Procaccia embedding and correlation dimensions."""
    lags, dimension = np.median([embedding_dimension(lane[:, 0].cumsum(dtype=np.float64)) for lane in series], axis=0)
    return max(3, min(32, round(lags))), float(dimension)


def search(config: TemperatureConfig, series: list[Floats], lags: int) -> Iterator[Trial]:
    """Try the present settings, then vary one key at a time from the best so far."""
    best = Trial(config.learner, *_scores(config, config.learner, series), best=True)
    yield best
    for key, choices in (_CHOICES | {"embedding": (lags,)}).items():
        start = best.learner
        for choice in choices:
            if choice != getattr(start, key) and (choice or start.linear):
                learner = start.model_copy(update={key: choice})
                score, check = _scores(config, learner, series)
                trial = Trial(learner, score, check, best=score < _WORTHWHILE * best.score)
                best = trial if trial.best else best
                yield trial


def _scores(config: TemperatureConfig, settings: LearnerConfig, series: list[Floats]) -> tuple[float, float]:
    learner = Learner(settings, config.horizons, len(config.inputs))
    state = learner.lanes({name: np.array([lane] * len(series)) for name, lane in learner.initial.items()})
    lengths = [len(lane) for lane in series]
    issued = learner.run(state, np.repeat(np.arange(len(series)), lengths).tolist(), np.concatenate(series))
    ratios = []
    for lane, forecasts in zip(
        series, np.split(issued[:, : len(config.horizons)], np.cumsum(lengths)[:-1]), strict=True
    ):
        levels = lane[:, 0].cumsum(dtype=np.float64)
        times = np.arange(_WARM_UP, len(lane) - config.horizons[-1])
        parts = np.split(times, [int(len(times) * _CHOOSING_SHARE)])
        outcomes = [levels[part[:, None] + config.horizons] - levels[part, None] for part in parts]
        if all(np.any(outcome, axis=0).all() for outcome in outcomes):
            ratios.append([skill(forecasts[part], outcome) for part, outcome in zip(parts, outcomes, strict=True)])
    if not ratios:
        raise WearwatchError("the recorded temperatures hardly change, so there is nothing to tune on")
    score, check = np.exp(np.log(ratios).mean(axis=0))
    return float(score), float(check)


def skill(forecasts: NDArray[np.floating[Any]], outcomes: NDArray[np.floating[Any]]) -> float:
    """RMSE ÷ the RMSE of repeating the last value, averaged over horizons. Both are changes: (samples, horizons)."""
    return float(np.sqrt(np.square(forecasts - outcomes).mean(axis=0) / np.square(outcomes).mean(axis=0)).mean())
