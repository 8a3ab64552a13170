"""How much a model leans on each sensor, which ranks an estimate's `drivers`."""

from collections.abc import Sequence

import numpy as np

from wearwatch_training.rul.course import Course
from wearwatch_training.rul.fitting import predict
from wearwatch_training.rul.histories import examples
from wearwatch_training.rul.networks import Network

_LIVES = 16


def influence(network: Network, course: Course, lives: Sequence[int]) -> list[list[float]]:
    """`RulSpec.influence`. A sensor's weight is how far the estimates move, per z-score, without its drift."""
    chosen = lives[:: -(-len(lives) // _LIVES)]
    histories = [course.histories[index] for index in chosen]
    loadings = course.variations.loadings.mean(axis=0)
    courses = [course.variations.courses[index] for index in chosen]
    drifts = [(own - own[0]) @ loadings for own in courses]

    def estimates(taken_out: np.ndarray) -> np.ndarray:
        changed = [
            history._replace(steps=history.steps._replace(z=history.steps.z - drift * taken_out))
            for history, drift in zip(histories, drifts, strict=True)
        ]
        return np.concatenate(predict(network, examples(course.spec, changed)))[:, 0].clip(0, 1)

    sensors = loadings.shape[1]
    usual = estimates(np.zeros(sensors))
    moved = np.array([np.abs(estimates(only) - usual).mean() for only in np.eye(sensors)])
    return [row.tolist() for row in loadings * moved / (np.abs(np.concatenate(drifts)).mean(axis=0) + 1e-3)]
