"""The four life networks, fitted after onset, then compared and calibrated on bearings that they did not see."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from wearwatch.monitors.bearing.trends import HEIGHT
from wearwatch_training.bearing.networks import VARIANTS, LifeEnsemble, LifeNetwork, descend
from wearwatch_training.bearing.tracks import evenly
from wearwatch_training.progress import progress

FOLDS = 4
COMBINED = "mean of the four"
_FRAMES = 200  # drawn from each life
_BATCH = 256
_DECAY = 0.04  # tuned on all 13 PRONOSTIA bearings, each held out in turn
_CLEAR_WIN = 0.9  # a departure from the default must bring the error under this share; a smaller gain is chance
# A failure before `low` costs far more than a life beyond `high`, so the interval's tenth of misses is split unevenly.
_QUANTILES = (0.01, 0.91)


class Decline(NamedTuple):
    """A life from its onset to its failure."""

    frames: NDArray[np.intp]
    """(frames,) Indices into the recording."""
    trends: NDArray[np.float32]
    """(frames, steps, inputs)"""
    log_life: NDArray[np.float32]
    """(frames,)"""
    baseline: NDArray[np.float32]
    """(frames, 1 + features) What the bearing was like when healthy."""


class Trial(NamedTuple):
    """One choice of inputs and network, tried with each life held out."""

    option: int
    height: bool
    """Whether the networks are shown how far the features have risen, and not only how fast."""
    declines: Sequence[Decline]
    guesses: list[NDArray[np.float32]]
    """Per life, the `log_life` given by networks that had not seen it."""

    @property
    def misses(self) -> NDArray[np.float32]:
        pairs = zip(self.declines, self.guesses, strict=True)
        return np.concatenate([(life.log_life - guess)[evenly(len(guess), _FRAMES)] for life, guess in pairs])

    @property
    def error(self) -> float:
        return float(np.abs(self.misses).mean())


class LifeFit(NamedTuple):
    network: LifeEnsemble
    trial: Trial
    scores: dict[str, float]
    """Each variant's mean absolute error in `log_life` on held-out lives, and that of their mean."""
    interval: tuple[float, float]


def fit_life(
    options: Sequence[Sequence[Decline]], variant: str | None, steps: int, start: LifeEnsemble | None
) -> LifeFit:
    """`options` holds the same lives as seen through each set of features, the most trusted set first."""
    with progress("life networks", FOLDS * (len(options) + len(VARIANTS)) + len(VARIANTS)) as advance:

        def fitted(name: str, height: bool, lives: Sequence[Decline]) -> LifeNetwork:
            network = _fit(name, height, lives, steps, start)
            advance()
            return network

        def validate(option: int, height: bool, name: str) -> Trial:
            lives = options[option]
            # Dealt out by length, so that every fold has short declines and long ones.
            folds = np.argsort(np.argsort([life.log_life[0] for life in lives])) % FOLDS
            networks = [fitted(name, height, list(compress(lives, folds != fold))) for fold in range(FOLDS)]
            pairs = zip(lives, folds, strict=True)
            guesses = [networks[fold](torch.from_numpy(life.trends)).detach().numpy() for life, fold in pairs]
            return Trial(option, height, lives, guesses)

        first, *others = VARIANTS
        trial = _best([validate(option, False, first) for option in range(len(options))])
        # The height helps only where bearings fail at much the same level. PRONOSTIA's do not.
        trial = _best([trial, validate(trial.option, True, first)])
        trials = {first: trial} | {name: validate(trial.option, trial.height, name) for name in others}
        members = {name: fitted(name, trial.height, trial.declines) for name in VARIANTS}

    by_life = zip(*(own.guesses for own in trials.values()), strict=True)
    trials[COMBINED] = trial._replace(guesses=[np.mean(guesses, 0) for guesses in by_life])
    kept = trials[variant] if variant else _best([trials[name] for name in (COMBINED, *VARIANTS)])
    ensemble = LifeEnsemble([name for name in VARIANTS if trials[name] is kept] or list(VARIANTS))
    ensemble.members.update(members)
    low, high = np.quantile(kept.misses, _QUANTILES).tolist()
    return LifeFit(ensemble, kept, {name: own.error for name, own in trials.items()}, (min(low, 0), max(high, 0)))


def _best(trials: Sequence[Trial]) -> Trial:
    """The first, unless another clearly beats it."""
    best = min(trials, key=lambda trial: trial.error)
    return best if best.error < _CLEAR_WIN * trials[0].error else trials[0]


def _fit(
    variant: str, height: bool, declines: Sequence[Decline], steps: int, start: LifeEnsemble | None
) -> LifeNetwork:
    picks = [(decline, evenly(len(decline.log_life), _FRAMES)) for decline in declines]
    trends = torch.from_numpy(np.concatenate([decline.trends[picked] for decline, picked in picks]))
    log_life = torch.from_numpy(np.concatenate([decline.log_life[picked] for decline, picked in picks]))
    network = LifeNetwork(variant)
    if start:
        network.load_state_dict(start.members[variant].state_dict())
    else:
        network.centre.copy_(trends.mean((0, 1)))
    network.shown[HEIGHT] = height
    network.typical.copy_(log_life.median())

    def loss() -> torch.Tensor:
        batch = torch.randint(len(trends), (_BATCH,))
        return torch.nn.functional.l1_loss(network(trends[batch]), log_life[batch])

    descend(network, loss, steps, _DECAY, bool(start))
    return network
