"""Train a whole model: a pair of networks for each fold, then their weights and intervals from the held-out units."""

from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from wearwatch.errors import WearwatchError
from wearwatch.monitors.rul import levels
from wearwatch.monitors.rul.config import RulConfig
from wearwatch.monitors.rul.intervals import estimate, interval
from wearwatch.monitors.rul.spec import InputSpec, RulSpec
from wearwatch.tables.names import listed
from wearwatch.tools.display import note
from wearwatch_training.progress import progress
from wearwatch_training.rul import calibration, fitting
from wearwatch_training.rul.course import Course
from wearwatch_training.rul.evaluation import Track, birth, track
from wearwatch_training.rul.fleet import Life
from wearwatch_training.rul.folds import assign_folds, fingerprint
from wearwatch_training.rul.histories import Example, History, examples, take_in
from wearwatch_training.rul.influence import influence
from wearwatch_training.rul.networks import KINDS, Ensemble
from wearwatch_training.rul.record import Activation, Origin, Shape
from wearwatch_training.rul.weighing import pareto_front, weigh

FOLDS = 5
# Tuned by validation on C-MAPSS and on fleets of 8 and 24 of its engines.
_UPDATES = (500, 3000)
_UPDATES_PER_LIFE = 8
_QUICK_UPDATES = 60
_DECOMPOSED_UPDATES = 1500  # at most: their examples are reused, and would be learnt by heart
_TUNING = 0.25  # of the updates and of the learning rate, when starting from a model
_HAMPERED_LIVES = 1400  # drawn for calibration
_SAMPLE_LIVES = 256
_MOST_REFUSED = 0.3  # of the rows; past this the model would be silent too often to be of use


class Start(NamedTuple):
    """A model to carry on from."""

    ensemble: Ensemble
    origin: Origin


@dataclass(frozen=True)
class Options:
    seed: int = 0
    quick: bool = False
    updates: int | None = None
    activation: Activation = "bipolar"
    start: Start | None = None


class Trained(NamedTuple):
    ensemble: Ensemble
    spec: RulSpec
    origin: Origin
    tracks: list[Track]
    """Each life as the networks that never saw it judge it."""


def train_model(inputs: InputSpec, lives: Sequence[Life], options: Options) -> Trained:
    lives, histories = _usable(inputs, lives)
    start, rng = options.start, np.random.default_rng(options.seed)
    members = start.ensemble.members if start else FOLDS
    folds = np.array(assign_folds(lives, members, options.seed, start.origin.folds if start else None))
    ended = [index for index, life in enumerate(lives) if not life.censored]
    if len(set(folds[ended])) < 2:
        raise WearwatchError("too few distinct failed units have usable rows to hold any out; add more histories")
    course = Course(inputs, histories, folds)
    if odd := [life.name for life, flag in zip(lives, course.variations.set_back, strict=True) if flag]:
        note(f"not learning from {listed(odd)}: wear falls back in mid-life, as if repaired; they are still scored")
    ensemble = _fit_members(course, options)
    if start:
        ensemble = _best_between(
            start.ensemble, ensemble, examples(inputs, [histories[i] for i in ended]), folds[ended]
        )
    for weight in ensemble.parameters():  # half precision costs no accuracy, and packs into a smaller bundle
        weight.detach().copy_(weight.detach().half())

    # Only units whose end is known can judge an estimate. Each is judged whole, and as agents see lives in practice.
    again = ended * int(np.clip(_HAMPERED_LIVES // len(ended), 1, 2 if options.quick else 40))
    tests = examples(inputs, [*histories, *(course.variations.hamper(histories[index], rng) for index in again)])
    rnn, lstm = _out_of_fold(ensemble, tests, np.r_[folds, folds[again]])
    judged = [*ended, *range(len(lives), len(tests))]

    def rows(arrays: Sequence[NDArray[np.float32]], chosen: Sequence[int]) -> NDArray[np.float32]:
        return np.concatenate([arrays[index] for index in chosen])

    targets = [test.target for test in tests]
    front = pareto_front(rows(rnn, ended), rows(lstm, ended), rows(targets, ended), inputs.cap, options.seed)
    ensemble.rnn_share[:] = torch.tensor(front[0][:2])
    outputs = [weigh(*pair, front[0]) for pair in zip(rnn, lstm, strict=True)]
    cases = np.concatenate([tests[index].case for index in judged])
    spec = RulSpec(
        inputs=inputs,
        members=members,
        state_size=ensemble.state_size,
        widening=calibration.widening(rows(outputs, judged), cases, rows(targets, judged), len(ended)),
        influence=influence(ensemble.member(0)[1], course, ended),
    )
    origin = Origin(
        shape=ensemble.shape,
        folds={
            **(start.origin.folds if start else {}),
            **dict(zip(map(fingerprint, lives), folds.tolist(), strict=True)),
        },
        lifetimes=[
            life.time[-1] + life.remaining - birth(life, inputs) for life in lives if life.remaining is not None
        ],
        front=front,
    )
    tracks = []
    for life, history, test, output in zip(lives, histories, tests, outputs, strict=False):
        bounds = inputs.cap * interval(output, test.case, np.array(spec.widening))
        alarms = _first_alarms(history.time, bounds[:, 0], inputs.cap)
        # The last row may be too early to make a step. The agent then repeats its estimate, and the life ends there.
        time = np.union1d(history.time, life.time[-1:])
        bounds = bounds[np.arange(len(time)).clip(max=len(bounds) - 1)]
        tracks.append(track(life, time, bounds, alarms, inputs, origin.lifetimes))
    return Trained(ensemble, spec, origin, tracks)


def default_levels(cap: float) -> levels.Levels:
    return levels.Levels(cap, RulConfig.model_fields["persistence"].default)


def _usable(inputs: InputSpec, lives: Sequence[Life]) -> tuple[list[Life], list[History]]:
    histories, reasons = take_in(inputs, lives)
    if reasons:
        commonest = Counter(reasons).most_common(1)[0][0]
        if len(reasons) > _MOST_REFUSED * sum(len(life.time) for life in lives):
            advice = "mend the table, leave columns out with --ignore, or, if --from was given, train without it"
            raise WearwatchError(f"the model cannot take {len(reasons):,} of the rows ({commonest}); {advice}")
        note(f"left out {len(reasons):,} rows that the agent would refuse, such as: {commonest}")
    kept = [index for index, history in enumerate(histories) if len(history.time)]
    return [lives[index] for index in kept], [histories[index] for index in kept]


def _fit_members(course: Course, options: Options) -> Ensemble:
    start, seed = options.start, options.seed
    ended = [index for index, history in enumerate(course.histories) if not history.censored]
    effort = _TUNING if start else 1.0
    usual = round(effort * np.clip(_UPDATES_PER_LIFE * len(ended), *_UPDATES))
    if course.spec.features.decomposition:
        usual = min(usual, _DECOMPOSED_UPDATES)
    updates = options.updates or (_QUICK_UPDATES if options.quick else usual)
    rng = np.random.default_rng(seed)
    lives, draw = course.without(-1)
    sample = [] if start else draw(rng.choice(lives, _SAMPLE_LIVES).tolist(), rng)
    if start:
        ensemble = deepcopy(start.ensemble)
    else:
        ensemble = Ensemble(Shape(inputs=sample[0].features.shape[1], activation=options.activation), FOLDS)
    with progress("Training", ensemble.members * updates) as advance:
        for member in range(ensemble.members):
            own_seed = int(rng.integers(2**32))
            pair = ensemble.member(member) if start else fitting.new_networks(KINDS, ensemble.shape, sample, own_seed)
            lives, draw = course.without(member)
            fitting.fit(pair, draw, lives, updates, own_seed, advance, effort * fitting.LEARNING_RATE)
            ensemble.set_member(member, pair)
    return ensemble


def _best_between(old: Ensemble, new: Ensemble, tests: Sequence[Example], folds: NDArray[np.intp]) -> Ensemble:
    """Keep as much of the change in the weights as helps the held-out units, so that a few lives cannot undo many."""
    target = np.concatenate([test.target for test in tests])
    before, after = old.state_dict(), new.state_dict()
    tried = []
    for share in (0, 0.25, 0.5, 1):
        between = deepcopy(old)
        between.load_state_dict({name: torch.lerp(before[name], after[name], share) for name in before})
        output = np.mean([np.concatenate(outputs) for outputs in _out_of_fold(between, tests, folds)], axis=0)
        tried.append((float(np.square(estimate(output) - target).mean()), share, between))
    _, share, best = min(tried)
    note(f"kept {share:.0%} of the change to the model's weights, which did best on the held-out units")
    return best


def _out_of_fold(
    ensemble: Ensemble, tests: Sequence[Example], folds: NDArray[np.intp]
) -> list[list[NDArray[np.float32]]]:
    """The RNN's and the LSTM's output for each test, from the member that held its life out."""
    found: list[dict[int, NDArray[np.float32]]] = [{} for _ in KINDS]
    for member in range(ensemble.members):
        held = np.flatnonzero(folds == member).tolist()
        for outputs, network in zip(found, ensemble.member(member), strict=True):
            outputs.update(zip(held, fitting.predict(network, [tests[index] for index in held]), strict=True))
    return [[outputs[index] for index in range(len(tests))] for outputs in found]


def _first_alarms(time: NDArray[np.float64], value: NDArray[np.float64], cap: float) -> dict[str, float]:
    alarm, latches = default_levels(cap), list(levels.START)
    first: dict[str, float] = {}
    for now, life in zip(time.tolist(), value.tolist(), strict=True):
        if severity := alarm.update(latches, life, now):
            first.setdefault(severity, now)
    return first
