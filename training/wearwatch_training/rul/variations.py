"""Other ways in which a life could have gone, and in which an agent could have seen it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from sklearn.neighbors import NearestNeighbors

from wearwatch.features.channels import Mixer
from wearwatch.monitors.rul.intake import Steps
from wearwatch.monitors.rul.spec import InputSpec
from wearwatch_training.rul.histories import History
from wearwatch_training.rul.mixing import regress, set_back, smooth

MAX_STEPS = 1500  # of one example, from its end; bounds the cost of a freak long life

# The shares below were tuned by validation on C-MAPSS.
_REDRAWN = 0.9
_HAMPERED = 0.6
_SPIKED = 0.15
_STRAYED = 0.05
_OFFSET = 0.08  # of the difference between two units' starting levels
_KIN = 20  # the most lives that count as like another
_BLEND = (-0.4, 0.8)  # the share of a like life that is blended in; below 0 leads away from it
_NOISE_RUN = 8  # steps of noise that are moved together, so that what it remembers from step to step is kept
_NOISE_SHIFT = 0.1  # of a life; moved further, noise would no longer be that of its stage of wear
_MISHAPS = {"late": 0.5, "sparse": 0.3, "outage": 0.12, "blind": 0.35, "ageless": 0.12}


class Peers(NamedTuple):
    """The lives that variations may borrow from."""

    lives: Sequence[int]
    kin: dict[int, list[int]]
    """For each life that ran to failure, the others that failed most like it."""


class Variations:
    def __init__(self, spec: InputSpec, histories: Sequence[History]) -> None:
        self._spec, self._histories = spec, histories
        mixer = Mixer(spec.mixing)
        filled = [mixer.fill(history.steps.z, history.steps.regime) for history in histories]
        channels = [mixer.mix(z, history.steps.regime) for z, history in zip(filled, histories, strict=True)]
        self.courses = [smooth(history.time, own) for history, own in zip(histories, channels, strict=True)]
        self.set_back = set_back(channels)
        regime = np.concatenate([history.steps.regime for history in histories])
        design = np.c_[np.concatenate(self.courses), np.ones(len(regime))]
        self.loadings = regress(design, np.concatenate(filled), regime, len(spec.regimes.regimes))[:, :-1]
        """(regimes, channels, sensors) How the sensors move with each channel's slow course."""
        # A few lives say little about how fast a unit can wear, so their pace is varied the more.
        self._stretch = 0.4 / np.sqrt(sum(not history.censored for history in histories))

    def peers(self, lives: Sequence[int]) -> Peers:
        failed = [index for index in dict.fromkeys(lives) if _ran_to_failure(self._histories[index])]
        if len(failed) < 2:
            return Peers(lives, {})
        # Wear at the end, wear at the start, and the life's length, weighed by validation on C-MAPSS.
        traits = [
            np.r_[self.courses[i][-1], self.courses[i][0] / 4, 20 * np.log(np.ptp(self._histories[i].time))]
            for i in failed
        ]
        search = NearestNeighbors(n_neighbors=int(np.clip(len(failed) // 4, 1, _KIN))).fit(traits)
        return Peers(lives, dict(zip(failed, np.array(failed)[search.kneighbors()[1]].tolist(), strict=True)))

    def draw(self, index: int, peers: Peers, rng: Generator) -> History:
        """A variation to train on. It borrows from no life but `peers`."""
        history = self._histories[index]
        if len(history.time) > 1 and rng.random() < _REDRAWN:
            history = self._redraw(index, peers, rng)
        if rng.random() < _SPIKED:
            z = history.steps.z.copy()
            z[rng.integers(len(z), size=2), rng.integers(z.shape[1], size=2)] += rng.normal(0, 3, 2)
            history = history._replace(steps=history.steps._replace(z=z))
        if rng.random() < _STRAYED:  # one frame of another unit, which does most harm to a baseline still being formed
            z, regime = history.steps.z.copy(), history.steps.regime.copy()
            other = self._histories[rng.choice(peers.lives)].steps
            place, source = int(len(z) * rng.random() ** 3), -1 - int(len(other.z) * rng.random() ** 2)
            z[place], regime[place] = other.z[source], other.regime[source]
            history = history._replace(steps=history.steps._replace(z=z, regime=regime))
        if rng.random() < _HAMPERED:
            history = self.hamper(history, rng)
        return _keep(history, np.arange(len(history.time))[-MAX_STEPS:])

    def _redraw(self, index: int, peers: Peers, rng: Generator) -> History:
        """Wear between this life's and a like one's, under the noise and regimes of nearby moments."""
        steps, time, left, censored = self._histories[index]
        kin = peers.kin.get(index, [index])
        like, blend = kin[rng.integers(len(kin))], rng.uniform(*_BLEND)
        stretch = (np.ptp(self._histories[like].time) / np.ptp(time)) ** blend
        count = max(2, round(len(time) * min(stretch, 3) * np.exp(self._stretch * rng.standard_normal())))
        places = np.linspace(0, len(time) - 1, count)
        elapsed = np.interp(places, np.arange(len(time)), time) - time[0]
        own, alike = (self._course_at(life, elapsed / elapsed[-1]) for life in (index, like))
        elapsed *= (count - 1) / (len(time) - 1)

        # The start is varied by itself too. That fades as wear grows, since where a unit fails is not up to its start.
        whole = own[-1] - own[0]
        unworn = 1 - ((own - own[0]) @ whole / (whole @ whole + 1e-9)).clip(0, 1)[:, None]
        one, other = (self.courses[peers.lives[pick]][0] for pick in rng.integers(len(peers.lives), size=2))
        wear = own + blend * (alike - own) + rng.uniform(*_BLEND) * unworn * (alike[0] - own[0])
        wear += _OFFSET * (one - other)

        shifts = rng.normal(0, _NOISE_SHIFT * len(time), count // _NOISE_RUN + 1).repeat(_NOISE_RUN)[:count]
        last = len(time) - 1
        moments = last - np.abs((places + shifts).round().astype(np.intp) % (2 * last) - last)  # mirrored at the ends
        course = self.courses[index]
        regime = steps.regime[moments]
        z = steps.z[moments] + ((wear - course[moments]) @ self.loadings)[regime, np.arange(count)]
        in_steps = elapsed / self._spec.pace.step
        varied = Steps(z, regime, np.diff(in_steps, prepend=-1), steps.age[0] + in_steps)
        return History(varied, time[0] + elapsed, left[-1] + (elapsed[-1] - elapsed) / self._spec.cap, censored)

    def _course_at(self, index: int, shares: np.ndarray) -> np.ndarray:
        """A life's slow course at these shares of its time."""
        time, course = self._histories[index].time, self.courses[index]
        places = np.interp(time[0] + shares * np.ptp(time), time, np.arange(len(time)))
        below = np.minimum(places.astype(np.intp), len(time) - 2)
        return np.asarray(course[below] + (places - below)[:, None] * (course[below + 1] - course[below]))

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


def _ran_to_failure(history: History) -> bool:
    return not history.censored and len(history.time) > 1 and history.left[-1] < 0.05


def _keep(history: History, kept: np.ndarray) -> History:
    if len(kept) == len(history.time):
        return history
    clock = history.steps.gap.cumsum()[kept]
    history = history.take(kept)
    return history._replace(steps=history.steps._replace(gap=np.diff(clock, prepend=clock[0] - 1)))
