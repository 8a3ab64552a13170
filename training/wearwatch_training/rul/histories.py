"""Lives as the agent would take them in, and as the networks' inputs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wearwatch.monitors.protocol import Batch
from wearwatch.monitors.rul.inputs import InputBuilder
from wearwatch.monitors.rul.intake import Intake, Steps
from wearwatch.monitors.rul.spec import InputSpec
from wearwatch.monitors.state import StateTable
from wearwatch_training.rul.fleet import Life

_TOGETHER = 16  # lives of like length whose features are worked out in one block
_CHUNK_ROWS = 10_000


class History(NamedTuple):
    steps: Steps
    time: NDArray[np.float64]
    """(steps,) In the fleet's unit."""
    left: NDArray[np.float64]
    """(steps,) The remaining life as a share of the cap, not cut off at it. If censored, the least it can be."""
    censored: bool

    def take(self, index: Any) -> "History":
        return History(self.steps.take(index), self.time[index], self.left[index], self.censored)


class Example(NamedTuple):
    features: NDArray[np.float32]
    """(steps, width)"""
    case: NDArray[np.intp]
    target: NDArray[np.float32]
    """(steps,) `History.left`, cut off at 1."""
    known: NDArray[np.bool_]
    """(steps,) The target is exact. A censored unit's is, as long as it was seen to last a whole cap longer."""


def take_in(spec: InputSpec, lives: Sequence[Life]) -> tuple[list[History], list[str]]:
    """Run each life through the agent's intake. Also return the reason for each row that it refused."""
    intake = Intake(spec)
    state = StateTable(**intake.start)
    histories, reasons = [], list[str]()
    for life in lives:
        clock_s = life.time * (spec.pace.unit_s or 0)
        batch = Batch(np.full(len(life.time), state.add()), clock_s, clock_s, life.time, life.values)
        parts, times = [], []
        for start in range(0, len(life.time), _CHUNK_ROWS):
            taken = intake.take(state, batch.take(slice(start, start + _CHUNK_ROWS)))
            parts.append(taken.steps)
            times.append(life.time[start + taken.frames])
            reasons += taken.reasons.values()
        time = np.concatenate(times)
        left = (life.time[-1] + (life.remaining or 0) - time) / spec.cap
        histories.append(History(Steps(*map(np.concatenate, zip(*parts, strict=True))), time, left, life.censored))
    return histories, reasons


def examples(spec: InputSpec, histories: Sequence[History]) -> list[Example]:
    """Each history's inputs and targets, as if its first step were the first that the agent saw."""
    builder = InputBuilder(spec)
    state = StateTable(**builder.start)
    found: dict[int, Example] = {}
    order = np.argsort([len(history.time) for history in histories], kind="stable").tolist()
    for start in range(0, len(order), _TOGETHER):
        group = order[start : start + _TOGETHER]
        rows = np.array([state.add() for _ in group])
        block = Steps(*map(pad, zip(*(histories[index].steps for index in group), strict=True)))
        inputs = builder.build(state, rows, block)
        for place, index in enumerate(group):
            _, time, left, censored = histories[index]
            features, case = inputs.features[: len(time), place], inputs.case[: len(time), place]
            found[index] = Example(features, case, np.minimum(left, 1, dtype=np.float32), (left >= 1) | (not censored))
    return [found[index] for index in range(len(histories))]


def pad(series: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Series of `(steps, ...)` side by side as `(steps, series, ...)`, with zeros after each one's end."""
    block = np.zeros((max(map(len, series)), len(series), *series[0].shape[1:]), series[0].dtype)
    for place, own in enumerate(series):
        block[: len(own), place] = own
    return block
