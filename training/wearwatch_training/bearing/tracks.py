"""Recorded lives run through the agent's own baselines and trends, so that training sees what the agent will."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wearwatch.monitors.bearing.baseline import Baselines
from wearwatch.monitors.bearing.trends import Trends
from wearwatch.monitors.protocol import Batch
from wearwatch.monitors.state import StateTable
from wearwatch_training.bearing.fleet import Fleet, Recording


class Tracking(NamedTuple):
    level: tuple[str, ...]
    quiet_level: float
    baseline_frames: int


class Track(NamedTuple):
    """One life's scored frames: those in which the machine runs and its baseline is learnt."""

    life: Recording
    frames: NDArray[np.intp]
    """(scored,) Indices into the recording."""
    rise: NDArray[np.float32]
    """(scored, axes, features)"""
    baseline: NDArray[np.float32]
    """(scored, 1 + features) Averaged over the axes; the level comes first."""
    trends: NDArray[np.float32]
    """(scored, steps, inputs) The life networks' inputs from onset on, if they were asked for."""


def follow(
    fleet: Fleet,
    tracking: Tracking,
    features: Sequence[str],
    onsets: Sequence[int] | None = None,
    trends: Trends | None = None,
) -> list[Track]:
    """Track every life. `onsets` gives the frame of each at which damage was found."""
    lengths = [len(life.ts) for life in fleet.lives]
    rows, ts = np.repeat(np.arange(len(lengths)), lengths), np.concatenate([life.ts for life in fleet.lives])
    batch = Batch(rows, ts, ts, np.full(len(ts), np.nan), np.concatenate([life.values for life in fleet.lives]))
    signals = fleet.reader.signals(batch.values, tracking.level, features)
    since_onset = batch.ranks() - np.array(onsets or lengths)[rows]

    _, axes, width = signals.logs.shape
    has_regimes = not np.isnan(signals.point).all()
    baselines = Baselines(fleet.reader, width, tracking.baseline_frames, tracking.quiet_level, has_regimes)
    state = StateTable(**baselines.initial_state(), **(trends.initial_state() if trends else {}))
    for _ in lengths:
        state.add()
    scored = np.zeros(len(ts), np.bool_)
    rise, baseline = np.empty((len(ts), axes, width - 1), np.float32), np.empty((len(ts), width), np.float32)
    windows = np.zeros((len(ts), *(state["trends"].shape[:0:-1] if trends else (0, 0))), np.float32)
    for frames in batch.waves():
        deviation = baselines.step(state, rows[frames], signals.take(frames), since_onset[frames] > 0)
        scored[frames] = deviation.scored
        rise[frames], baseline[frames] = deviation.rise[:, :, 1:], deviation.baseline.mean(1)
        if trends:
            due = (deviation.scored & (since_onset[frames] >= 0)).nonzero()[0]
            windows[frames[due]] = trends.step(state, batch.take(frames), deviation, due)

    tracks = []
    for life, start in zip(fleet.lives, np.cumsum([0, *lengths]), strict=False):
        own = scored[start : start + len(life.ts)].nonzero()[0]
        tracks.append(Track(life, own, rise[start + own], baseline[start + own], windows[start + own]))
    return tracks


def evenly(count: int, most: int) -> NDArray[np.intp]:
    """`most` indices spread over `count` items, so that every life weighs the same whatever its length."""
    return np.linspace(0, count - 1, most if count else 0).round().astype(np.intp)
