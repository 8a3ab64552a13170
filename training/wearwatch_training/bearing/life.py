"""The four life networks, fitted after onset, then compared and calibrated on bearings that they did not see."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from wearwatch_training.bearing.networks import VARIANTS, LifeEnsemble, LifeNetwork, descend
from wearwatch_training.bearing.tracks import evenly
from wearwatch_training.progress import Advance

FOLDS = 4
COMBINED = "mean of the four"
_FRAMES = 200  # drawn from each life
_BATCH = 256
_DECAY = 0.025  # tuned on all 13 PRONOSTIA bearings, each held out in turn
_CLEAR_WIN = 0.9  # one variant is used alone only if its error is under this share of the mean's; less is chance


class Decline(NamedTuple):
    """A life from its onset to its failure."""

    trends: NDArray[np.float32]
    """(frames, steps, inputs)"""
    log_life: NDArray[np.float32]
    """(frames,)"""


class LifeFit(NamedTuple):
    network: LifeEnsemble
    scores: dict[str, float]
    """Each variant's mean absolute error in `log_life` on held-out lives, and that of their mean."""
    interval: tuple[float, float]
    held_out: list[NDArray[np.float32]]
    """Per life, the chosen networks' `log_life` when that life was held out."""


def fit_life(
    declines: Sequence[Decline], variant: str | None, steps: int, start: LifeEnsemble | None, advance: Advance
) -> LifeFit:
    def fitted(name: str, lives: Sequence[Decline]) -> LifeNetwork:
        network = _fit(name, lives, steps, start)
        advance()
        return network

    # Dealt out by length, so that every fold has short declines and long ones.
    folds = np.argsort(np.argsort([decline.log_life[0] for decline in declines])) % FOLDS
    guesses: list[dict[str, NDArray[np.float32]]] = [{} for _ in declines]
    for fold in range(FOLDS):
        for name in VARIANTS:
            network = fitted(name, [decline for decline, own in zip(declines, folds, strict=True) if own != fold])
            for life in np.flatnonzero(folds == fold).tolist():
                with torch.no_grad():
                    guesses[life][name] = network(torch.from_numpy(declines[life].trends)).numpy()
    for guess in guesses:
        guess[COMBINED] = np.mean(list(guess.values()), 0)

    pairs = list(zip(declines, guesses, strict=True))
    misses = {
        name: np.concatenate(
            [(life.log_life - guess[name])[evenly(len(life.log_life), _FRAMES)] for life, guess in pairs]
        )
        for name in guesses[0]
    }
    scores = {name: float(np.abs(miss).mean()) for name, miss in misses.items()}
    best = min(VARIANTS, key=scores.__getitem__)
    choice = variant or (best if scores[best] < _CLEAR_WIN * scores[COMBINED] else COMBINED)
    low, high = np.quantile(misses[choice], [0.05, 0.95])

    ensemble = LifeEnsemble(list(VARIANTS) if choice == COMBINED else [choice])
    ensemble.members.update({name: fitted(name, declines) for name in VARIANTS})
    return LifeFit(ensemble, scores, (min(float(low), 0), max(float(high), 0)), [guess[choice] for guess in guesses])


def _fit(variant: str, declines: Sequence[Decline], steps: int, start: LifeEnsemble | None) -> LifeNetwork:
    picks = [(decline, evenly(len(decline.log_life), _FRAMES)) for decline in declines]
    trends = torch.from_numpy(np.concatenate([decline.trends[picked] for decline, picked in picks]))
    log_life = torch.from_numpy(np.concatenate([decline.log_life[picked] for decline, picked in picks]))
    network = LifeNetwork(variant)
    if start:
        network.load_state_dict(start.members[variant].state_dict())
    else:
        network.centre.copy_(trends.mean((0, 1)))
    network.typical.copy_(log_life.median())

    def loss() -> torch.Tensor:
        batch = torch.randint(len(trends), (_BATCH,))
        return torch.nn.functional.l1_loss(network(trends[batch]), log_life[batch])

    descend(network, loss, steps, _DECAY, bool(start))
    return network
