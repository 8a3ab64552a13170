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
from wearwatch_training.progress import Advance

FOLDS = 4
FITS = (FOLDS + 1) * len(VARIANTS) + FOLDS
COMBINED = "mean of the four"
_FRAMES = 200  # drawn from each life
_BATCH = 256
_DECAY = 0.04  # tuned on all 13 PRONOSTIA bearings, each held out in turn
_CLEAR_WIN = 0.9  # a lone variant, or a further input, must bring the error under this share; a smaller gain is chance
# A failure before `low` costs far more than a life beyond `high`, so the interval's tenth of misses is split unevenly.
_QUANTILES = (0.01, 0.91)

Guesses = list[NDArray[np.float32]]
"""Per life, the `log_life` given by networks that had not seen it."""


class Decline(NamedTuple):
    """A life from its onset to its failure."""

    frames: NDArray[np.intp]
    """(frames,) Indices into the recording."""
    trends: NDArray[np.float32]
    """(frames, steps, inputs)"""
    log_life: NDArray[np.float32]
    """(frames,)"""


class LifeFit(NamedTuple):
    network: LifeEnsemble
    height: bool
    """Whether the networks are shown how far the features have risen, and not only how fast."""
    scores: dict[str, float]
    """Each variant's mean absolute error in `log_life` on held-out lives, and that of their mean."""
    interval: tuple[float, float]
    declines: Sequence[Decline]
    held_out: Guesses


def fit_life(
    declines: Sequence[Decline], variant: str | None, steps: int, start: LifeEnsemble | None, advance: Advance
) -> LifeFit:
    # Dealt out by length, so that every fold has short declines and long ones.
    folds = np.argsort(np.argsort([decline.log_life[0] for decline in declines])) % FOLDS

    def fitted(name: str, height: bool, lives: Sequence[Decline]) -> LifeNetwork:
        network = _fit(name, height, lives, steps, start)
        advance()
        return network

    def validate(name: str, height: bool) -> Guesses:
        networks = [fitted(name, height, list(compress(declines, folds != fold))) for fold in range(FOLDS)]
        pairs = zip(declines, folds, strict=True)
        return [networks[fold](torch.from_numpy(life.trends)).detach().numpy() for life, fold in pairs]

    def misses(guesses: Guesses) -> NDArray[np.float32]:
        pairs = zip(declines, guesses, strict=True)
        return np.concatenate([(life.log_life - guess)[evenly(len(guess), _FRAMES)] for life, guess in pairs])

    def error(guesses: Guesses) -> float:
        return float(np.abs(misses(guesses)).mean())

    # The height helps only where bearings fail at much the same level. PRONOSTIA's do not.
    first, *others = VARIANTS
    trials = {height: validate(first, height) for height in (False, True)}
    height = error(trials[True]) < _CLEAR_WIN * error(trials[False])
    held_out = {first: trials[height]} | {name: validate(name, height) for name in others}
    held_out[COMBINED] = [np.mean(guesses, 0) for guesses in zip(*held_out.values(), strict=True)]

    scores = {name: error(guesses) for name, guesses in held_out.items()}
    best = min(VARIANTS, key=scores.__getitem__)
    choice = variant or (best if scores[best] < _CLEAR_WIN * scores[COMBINED] else COMBINED)
    low, high = np.quantile(misses(held_out[choice]), _QUANTILES).tolist()

    ensemble = LifeEnsemble(list(VARIANTS) if choice == COMBINED else [choice])
    ensemble.members.update({name: fitted(name, height, declines) for name in VARIANTS})
    return LifeFit(ensemble, height, scores, (min(low, 0), max(high, 0)), declines, held_out[choice])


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
