"""Which of a model's members never sees which life."""

import hashlib
from collections.abc import Mapping, Sequence

import numpy as np

from wearwatch_training.rul.fleet import Life

_FIRST_ROWS = 5


def fingerprint(life: Life) -> str:
    """Knows a life again by its first readings, under any name, and after it has grown longer."""
    readings = np.nan_to_num(life.values[:_FIRST_ROWS]) + np.float32(0)  # the sum turns -0 into 0
    return hashlib.sha256(readings.astype("<f4").tobytes()).hexdigest()[:12]


def assign_folds(lives: Sequence[Life], count: int, seed: int, given: Mapping[str, int] | None = None) -> list[int]:
    """Deal whole lives out evenly, failed ones first. A life in `given`, or a copy of another, keeps its fold."""
    prints = [fingerprint(life) for life in lives]
    folds = dict(given or {})
    sizes = np.zeros((2, count), int)
    shuffled = np.random.default_rng(seed).permutation(len(lives)).tolist()
    for index in sorted(shuffled, key=lambda index: prints[index] not in folds):
        own = sizes[int(lives[index].censored)]
        own[folds.setdefault(prints[index], int(own.argmin()))] += 1
    return [folds[own] for own in prints]
