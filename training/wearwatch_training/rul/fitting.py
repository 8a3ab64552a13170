"""Gradient descent on whole lives."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from wearwatch_training.progress import Advance
from wearwatch_training.rul.histories import Example, pad
from wearwatch_training.rul.networks import Kind, Network
from wearwatch_training.rul.record import Shape
from wearwatch_training.rul.soap import Soap

Draw = Callable[[Sequence[int], Generator], list[Example]]
"""Gives an example of each of the lives with these indices."""

# Tuned by validation on C-MAPSS.
BATCH_LIVES = 16
LEARNING_RATE = 0.012
_WARM_UP = 0.1  # of the updates
_WEIGHT_DECAY = 0.05
_MAX_GRADIENT = 0.3
_INTERVAL_WEIGHT = 0.1
_LATE_WEIGHT = 1.25  # on the error of promising too much life, which costs more than promising too little
_TAIL = 0.05  # of the truth, on each side of the interval
_SORTED_BATCHES = 8  # drawn together and sorted by length, so that little of a batch is padding


def new_networks(kinds: Sequence[Kind], shape: Shape, sample: Sequence[Example], seed: int) -> list[Network]:
    """Untrained networks that standardise their inputs as `sample` suggests."""
    features = np.concatenate([example.features for example in sample])
    deviation = features.std(axis=0, dtype=np.float64)
    is_flag = ((features == 0) | (features == 1)).all(axis=0)  # a rare one would be blown up
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        networks = [Network(kind, shape) for kind in kinds]
    for network in networks:
        network.mean[:] = torch.from_numpy(features.mean(axis=0, dtype=np.float64))
        network.scale[:] = torch.from_numpy(np.where(is_flag | (deviation < 1e-5), 1, deviation))
    return networks


def fit(
    networks: Sequence[Network],
    draw: Draw,
    lives: Sequence[int],
    updates: int,
    seed: int,
    advance: Advance = lambda: None,
    rate: float = LEARNING_RATE,
    late_weight: float = _LATE_WEIGHT,
) -> None:
    """Train each network by itself, on the same batches of examples of `lives`."""
    torch.set_num_threads(1)  # these matrices are too small to share out, and one thread repeats exactly
    optimiser = Soap([weight for network in networks for weight in network.parameters()], _WEIGHT_DECAY)
    batches = _batches(draw, lives, np.random.default_rng(seed))
    for update, (batch, usual_steps) in zip(range(updates), batches, strict=False):
        features, _, target, known = (torch.from_numpy(pad(part)) for part in zip(*batch, strict=True))
        for network in networks:
            cost = loss(network(features)[0][0], target, known, _real(batch), late_weight)
            (cost / usual_steps).backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT)
        done = (update + 0.5) / updates
        optimiser.step(rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP)))
        advance()


def loss(output: Tensor, target: Tensor, known: Tensor, real: Tensor, late_weight: float = _LATE_WEIGHT) -> Tensor:
    """Squared error for the value, and pinball loss for the interval's ends, summed over the `real` steps.

    Where the target is only a lower bound, at the cap or for a censored unit, an estimate above it costs nothing.
    """
    value, below, above = output.unbind(-1)
    error = target - value
    error = torch.where(known & (target < 1), error, error.clamp(min=0))
    centre = value.detach().clamp(0, 1)
    under, over = centre - below - target, target - centre - above
    pinball = under.clamp(min=0) + over.clamp(min=0) + _TAIL * (below + above)
    squared = error.square() * torch.where(error < 0, late_weight, 1.0)
    return ((squared + _INTERVAL_WEIGHT * pinball * known) * real).sum()


def predict(network: Network, examples: Sequence[Example]) -> list[NDArray[np.float32]]:
    """Each example's `(steps, 3)`: the value, and the interval's reach below and above, as shares of the cap."""
    outputs = []
    with torch.no_grad():
        for start in range(0, len(examples), 4 * BATCH_LIVES):
            group = [example.features for example in examples[start : start + 4 * BATCH_LIVES]]
            output = network(torch.from_numpy(pad(group)))[0][0].numpy()
            outputs += [output[: len(features), place] for place, features in enumerate(group)]
    return outputs


def _real(batch: Sequence[Example]) -> Tensor:
    return torch.from_numpy(pad([np.ones(len(example.target), bool) for example in batch]))


def _batches(draw: Draw, lives: Sequence[int], rng: Generator) -> Iterator[tuple[list[Example], float]]:
    """Batches without end, each with the number of steps in a usual one."""
    size = BATCH_LIVES * _SORTED_BATCHES
    waiting: list[int] = []
    while True:
        while len(waiting) < size:
            waiting += rng.permutation(lives).tolist()
        drawn = sorted(draw(waiting[:size], rng), key=lambda example: len(example.target))
        del waiting[:size]
        usual_steps = sum(len(example.target) for example in drawn) / _SORTED_BATCHES
        for start in rng.permutation(_SORTED_BATCHES) * BATCH_LIVES:
            yield drawn[start : start + BATCH_LIVES], usual_steps
