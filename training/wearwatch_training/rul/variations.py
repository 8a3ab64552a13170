"""Other ways in which a life could have gone, and in which an agent could have seen it."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from wearwatch.features.channels import Mixer
from wearwatch.monitors.rul.intake import Steps
from wearwatch.monitors.rul.spec import InputSpec
from wearwatch_training.rul.histories import History
from wearwatch_training.rul.mixing import regress, smooth

MAX_STEPS = 1500  # of one example, from its end; bounds the cost of a freak long life

# The shares below were tuned by validation on C-MAPSS.
_REDRAWN = 0.9
_HAMPERED = 0.45
_SPIKED = 0.15
_OFFSET = 0.15  # of the difference between two units' starting levels
_MISHAPS = {"late": 0.5, "sparse": 0.3, "outage": 0.12, "blind": 0.35, "ageless": 0.12}


class Variations:
    def __init__(self, spec: InputSpec, histories: Sequence[History]) -> None:
        self._spec, self._histories = spec, histories
        mixer = Mixer(spec.mixing)
        filled = [mixer.fill(history.steps.z, history.steps.regime) for history in histories]
        channels = [mixer.mix(z, history.steps.regime) for z, history in zip(filled, histories, strict=True)]
        self.courses = [smooth(history.time, own) for history, own in zip(histories, channels, strict=True)]
        regime = np.concatenate([history.steps.regime for history in histories])
        self.loadings = regress(np.concatenate(channels), np.concatenate(filled), regime, len(spec.regimes.regimes))
        """(regimes, channels, sensors) How the sensors move with each channel."""
        # A few lives say little about how fast a unit can wear, so their pace is varied the more.
        self._stretch = 0.4 / np.sqrt(sum(not history.censored for history in histories))

    def draw(self, index: int, peers: Sequence[int], rng: Generator) -> History:
        """A variation to train on. It borrows from no life but `peers`."""
        history = self._histories[index]
        if len(history.time) > 1 and rng.random() < _REDRAWN:
            history = self._redraw(index, peers, rng)
        if rng.random() < _SPIKED:
            z = history.steps.z.copy()
            z[rng.integers(len(z), size=2), rng.integers(z.shape[1], size=2)] += rng.normal(0, 3, 2)
            history = history._replace(steps=history.steps._replace(z=z))
        if rng.random() < _HAMPERED:
            history = self.hamper(history, rng)
        return _keep(history, np.arange(len(history.time))[-MAX_STEPS:])

    def _redraw(self, index: int, peers: Sequence[int], rng: Generator) -> History:
        """The same wear at a slightly different pace and level, under the noise and regimes of other moments."""
        steps, time, left, censored = self._histories[index]
        course = self.courses[index]
        count = max(2, round(len(time) * np.exp(self._stretch * rng.standard_normal())))
        pace = (count - 1) / (len(time) - 1)
        places = np.linspace(0, len(time) - 1, count)
        below = np.minimum(places.astype(np.intp), len(time) - 2)
        beyond = places - below
        one, other = (self.courses[peers[pick]][0] for pick in rng.integers(len(peers), size=2))
        wear = course[below] + beyond[:, None] * (course[below + 1] - course[below]) + _OFFSET * (one - other)
        # Noise is taken in runs, so that whatever it remembers from step to step is kept.
        moments = (rng.integers(len(time)) + rng.choice((-1, 1)) * np.arange(count)) % len(time)
        regime = steps.regime[moments]
        z = steps.z[moments] + ((wear - course[moments]) @ self.loadings)[regime, np.arange(count)]
        elapsed = pace * (np.interp(places, np.arange(len(time)), time) - time[0])
        in_steps = elapsed / self._spec.pace.step
        varied = Steps(z, regime, np.diff(in_steps, prepend=-1), steps.age[0] + in_steps)
        return History(varied, time[0] + elapsed, left[-1] + (elapsed[-1] - elapsed) / self._spec.cap, censored)

    def hamper(self, history: History, rng: Generator) -> History:
        """The same life as an agent sees it that starts late, misses frames, or lacks sensors or the age."""
        while not (mishaps := {name for name, chance in _MISHAPS.items() if rng.random() < chance}):
            pass
        count = len(history.time)
        seen = np.ones(count, bool)
        if "sparse" in mishaps:
            every = 1 + (self._spec.pace.max_gap - 1) * rng.random() ** 3
            seen = rng.random(count) < 1 / every if rng.random() < 0.7 else np.arange(count) % round(every + 0.5) == 0
        if "outage" in mishaps:
            begin = rng.integers(count)
            seen[begin : begin + int(0.8 * count * rng.random() ** 2)] = False
        if "late" in mishaps:
            seen[: rng.integers(count)] = False
        seen[-1] |= not seen.any()
        steps = history.steps
        if "blind" in mishaps:
            steps = steps._replace(z=self._blind(steps.z, rng))
        if "ageless" in mishaps:
            steps = steps._replace(age=np.full(count, np.nan))
        return _keep(history._replace(steps=steps), np.flatnonzero(seen))

    def _blind(self, z: np.ndarray, rng: Generator) -> np.ndarray:
        most = self._spec.max_missing
        lost = np.isnan(z)
        for sensor in rng.permutation(z.shape[1])[: int(np.ceil(most * rng.random() ** 2))]:
            begin, end = np.sort(rng.integers(len(z) + 1, size=2))
            spans = slice(None), slice(None), slice(begin, None), slice(begin, end), rng.random(len(z)) < rng.random()
            lost[spans[rng.integers(len(spans))], sensor] = True
        return np.where(lost & (lost.sum(axis=1, keepdims=True) <= most), np.nan, z)


def _keep(history: History, kept: np.ndarray) -> History:
    if len(kept) == len(history.time):
        return history
    clock = history.steps.gap.cumsum()[kept]
    history = history.take(kept)
    return history._replace(steps=history.steps._replace(gap=np.diff(clock, prepend=clock[0] - 1)))
