"""Columns that give the answer away. A model trained on one scores perfectly and is useless in service.

They are told from sensors by having no noise: within a life they only ever move one way, and they do so in step with
the life left, end on the same value at every failure, or run in a straight line like a clock.
"""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wearwatch.tables.names import stem, words
from wearwatch_training.rul.fleet import Life

Series = NDArray[np.float64]
_ONE_WAY = 0.95  # net steps over all steps; below 1, so that a few mistyped cells hide nothing


def named_as_answer(column: str) -> bool:
    phrases = "remaining(useful)?life|(time|cycles?|hours|days)(left|remaining|(to|until)fail)|lifeleft"
    return bool({"rul", "ttf"} & set(words(column)) or re.match(phrases, stem(column)))


def gives_away(lives: Sequence[Life], column: int) -> str | None:
    """Why a column of the lives' values must not be an input, or None if it may be."""
    tracks = [(life, *track) for life in lives if len((track := _track(life, column))[0])]
    moving = [(life, time, values) for life, time, values in tracks if np.ptp(values) > 0]
    known = [(life, time, values) for life, time, values in tracks if life.remaining is not None]
    if not moving:
        return "it holds each unit's total life" if _follows_total_life(known) else None
    if not _one_way([values for _, _, values in moving]):
        return None
    if known:
        left = np.concatenate([life.time[-1] + (life.remaining or 0) - time for life, time, _ in known])
        pooled = np.concatenate([values for _, _, values in known])
        if len(known) > 1 and _one_way([pooled[np.argsort(left, kind="stable")]]):
            return "it follows the remaining life"
    failures = [values for life, _, values in tracks if life.failed]
    ends = np.array([values[-1] for values in failures])
    if len(ends) > 1 and any(map(np.ptp, failures)) and np.mean(ends == np.sort(ends)[len(ends) // 2]) >= 0.9:
        return "it reaches the same value at every failure, as a label or a share of life does"
    if np.mean([_straight(time, values) for _, time, values in moving]) >= 0.9:
        return "it runs like a clock, a countdown or a row number"
    return None


def countdown_rate(lives: Sequence[Life], column: int) -> float | None:
    """How fast a column falls per unit of time, if it only falls."""
    tracks = [_track(life, column) for life in lives]
    rates = np.concatenate([-np.diff(values) / np.diff(time) for time, values in tracks])
    falls = _one_way([values for _, values in tracks]) and np.sign(rates).sum() > 0
    return float(np.median(rates[rates > 0])) if falls else None


def left_at_end(lives: Sequence[Life], column: int) -> list[float | None] | None:
    """What a countdown shows at each life's last row: None for a life where it is empty or still at its cap."""
    rate = countdown_rate(lives, column)
    if rate is None:
        return None
    ends: list[float | None] = []
    for life in lives:
        time, values = _track(life, column)
        counting = len(values) and (values[-1] <= 0 or values.max() > values[-1])
        ends.append(max(float(values[-1] / rate - (life.time[-1] - time[-1])), 0.0) if counting else None)
    step = np.median(np.concatenate([np.diff(life.time) for life in lives]))
    if all(end is None or end <= 1.01 * step for end in ends):  # some count the last row as 1
        return [None if end is None else 0.0 for end in ends]
    return ends


def is_partial_label(lives: Sequence[Life], column: int) -> bool:
    """Whether a column turns from 0 to 1 for good in some lives and stays 0 in the rest."""
    tracks = [values for life in lives if len(values := _track(life, column)[1])]
    steady = all(values[0] == 0 and np.isin(values, (0, 1)).all() and (np.diff(values) >= 0).all() for values in tracks)
    return steady and len({values[-1] for values in tracks}) == 2


def _track(life: Life, column: int) -> tuple[Series, Series]:
    present = ~np.isnan(life.values[:, column])
    return life.time[present], life.values[present, column].astype(np.float64)


def _one_way(tracks: Sequence[Series]) -> bool:
    """Steps are counted and not measured, so that one wild cell weighs as little as one slightly wrong."""
    steps = np.concatenate([np.sign(np.diff(values)) for values in tracks])
    return bool(steps.any() and abs(steps.sum()) >= _ONE_WAY * np.abs(steps).sum())


def _straight(time: Series, values: Series) -> bool:
    """Whether the values lie on a line, against time or row number, but for rounding and a flat start at a cap."""
    start = max(int(np.argmax(values != values[0])), 1)
    time, values = time[start:], values[start:]
    if len(np.unique(values)) < 5:
        return False
    steps = np.abs(np.diff(values))
    slack = max(steps[steps > 0].min() * (steps == 0).any(), 1e-3 * np.ptp(values), 2e-7 * np.abs(values).max())
    lines = (np.interp(axis, axis[[0, -1]], values[[0, -1]]) for axis in (time, np.arange(len(time))))
    return any(np.abs(values - line).max() <= slack for line in lines)


def _follows_total_life(known: Sequence[tuple[Life, Series, Series]]) -> bool:
    levels = np.array([values[0] for _, _, values in known])
    if len(set(levels)) < 3:
        return False
    ends = np.array([life.time[-1] + (life.remaining or 0) for life, _, _ in known])
    spans = ends - [life.time[0] for life, _, _ in known]
    rows = np.array([len(life.time) for life, _, _ in known], np.float64)
    for total in (ends, spans, rows):
        # Eight levels fall into order by chance once in 20,000 times.
        in_order = len(set(levels)) >= 8 and _one_way([levels[np.argsort(total)]])
        if np.ptp(total) > 0 and (in_order or abs(np.corrcoef(levels, total)[0, 1]) > 0.999):
            return True
    return False
