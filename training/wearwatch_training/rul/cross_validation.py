"""Cross-validation by unit, with the same folds, batches and effort for every network and feature method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from wearwatch.errors import WearwatchError
from wearwatch.monitors.rul.intervals import estimate
from wearwatch.monitors.rul.spec import FeatureSettings, InputSpec
from wearwatch_training.progress import Advance
from wearwatch_training.rul import fitting
from wearwatch_training.rul.evaluation import Track, track
from wearwatch_training.rul.fleet import Life
from wearwatch_training.rul.folds import assign_folds
from wearwatch_training.rul.histories import Example, History, examples, take_in
from wearwatch_training.rul.networks import KINDS
from wearwatch_training.rul.record import Shape
from wearwatch_training.rul.weighing import pareto_front, weigh

RNN, POWER_RNN, LSTM = "RNN", "RNN, power sigmoid", "LSTM"
EVEN, COMBINED = "RNN-LSTM, equal weights", "RNN-LSTM"

Outputs = list[NDArray[np.float32]]
"""A network's `(steps, 3)` for each life."""

_WEIGHING_STRIDE = 5  # neighbouring frames have much the same errors, so NSGA-II needs only some


@dataclass(frozen=True)
class Protocol:
    spec: InputSpec
    lives: list[Life]
    histories: list[History]
    folds: NDArray[np.intp]
    """(lives,) The fold in which each life is held out."""
    updates: int
    seed: int

    @classmethod
    def deal(cls, spec: InputSpec, lives: Sequence[Life], folds: int, updates: int, seed: int) -> Self:
        """Share out the lives whose end is known."""
        pairs = zip(lives, take_in(spec, lives)[0], strict=True)
        usable = {life: history for life, history in pairs if len(history.time) and not life.censored}
        dealt = assign_folds(list(usable), min(folds, len(lives)), seed)
        if len(set(dealt)) < folds:
            raise WearwatchError(f"{folds} folds need as many distinct failed units; give --folds {len(set(dealt))}")
        return cls(spec, list(usable), list(usable.values()), np.array(dealt), updates, seed)

    def splits(self) -> list[tuple[list[int], list[int]]]:
        """For each fold, the lives to learn from and the lives to score."""
        held_out = [self.folds == fold for fold in np.unique(self.folds)]
        return [(np.flatnonzero(~held).tolist(), np.flatnonzero(held).tolist()) for held in held_out]


def cross_validate(
    protocol: Protocol, features: FeatureSettings, both_activations: bool, advance: Advance
) -> dict[str, list[Track]]:
    """Each life as judged by networks, and by weights, that were fitted on the other folds."""
    data = examples(protocol.spec.model_copy(update={"features": features}), protocol.histories)
    outputs = _out_of_fold(protocol, data, both_activations, advance)
    outputs[EVEN] = [(rnn + lstm) / 2 for rnn, lstm in zip(outputs[RNN], outputs[LSTM], strict=True)]
    outputs[COMBINED] = combine(protocol, outputs[RNN], outputs[LSTM], [example.target for example in data])
    return {name: _tracks(protocol, own) for name, own in outputs.items()}


def combine(protocol: Protocol, rnn: Outputs, lstm: Outputs, targets: Sequence[NDArray[np.float32]]) -> Outputs:
    """Weigh each fold's outputs as NSGA-II would on the out-of-fold outputs of the others."""
    combined = {}
    for others, held in protocol.splits():
        rows = [np.concatenate([part[life] for life in others])[::_WEIGHING_STRIDE] for part in (rnn, lstm, targets)]
        weighing = pareto_front(rows[0], rows[1], rows[2], protocol.spec.cap, protocol.seed)[0]
        combined.update({life: weigh(rnn[life], lstm[life], weighing) for life in held})
    return [combined[life] for life in range(len(rnn))]


def _out_of_fold(
    protocol: Protocol, data: Sequence[Example], both_activations: bool, advance: Advance
) -> dict[str, Outputs]:
    shape = Shape(inputs=data[0].features.shape[1], activation="bipolar")
    found: dict[str, dict[int, NDArray[np.float32]]] = {}
    for fold, (others, held) in enumerate(protocol.splits()):
        sample, seed = [data[life] for life in others], protocol.seed + fold
        networks = dict(zip((RNN, LSTM), fitting.new_networks(KINDS, shape, sample, seed), strict=True))
        if both_activations:
            power = shape.model_copy(update={"activation": "power"})
            (networks[POWER_RNN],) = fitting.new_networks(["rnn"], power, sample, seed)
        fitting.fit(
            list(networks.values()),
            lambda lives, _: [data[i] for i in lives],
            others,
            protocol.updates,
            seed,
            advance,
            late_weight=1,  # the paper's plain squared error
        )
        for name, network in networks.items():
            outputs = fitting.predict(network, [data[life] for life in held])
            found.setdefault(name, {}).update(zip(held, outputs, strict=True))
    return {name: [outputs[life] for life in range(len(data))] for name, outputs in found.items()}


def _tracks(protocol: Protocol, outputs: Outputs) -> list[Track]:
    """Values alone: no interval is calibrated here, no alarm raised, and no baseline drawn."""
    values = [np.tile(protocol.spec.cap * estimate(output)[:, None], 3) for output in outputs]
    return [
        track(life, history.time, value, {}, protocol.spec, lifetimes=[])
        for life, history, value in zip(protocol.lives, protocol.histories, values, strict=True)
    ]
