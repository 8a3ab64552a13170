import numpy as np
import torch

from wearwatch.monitors.bearing.spec import LIFE_INPUTS, LIFE_STEPS
from wearwatch.monitors.bearing.trends import HEIGHT
from wearwatch_training.bearing.life import Decline, fit_life


def declines(telling):
    """Four lives whose inputs are noise, except that the `telling` one follows the life left."""
    random, lives = np.random.default_rng(0), []
    for length in (60, 70, 80, 90):
        log_life = np.linspace(8, 4, length, dtype=np.float32)
        trends = random.random((length, LIFE_STEPS, LIFE_INPUTS), np.float32)
        if telling is not None:
            trends[:, :, telling] = (8 - log_life[:, None]) / 2
        lives.append(Decline(np.arange(length), trends, log_life, np.zeros((length, 1), np.float32)))
    return lives


def fitted(*options):
    torch.manual_seed(0)
    return fit_life(options, None, 20, None)


def test_validation_takes_other_features_if_only_they_tell_the_life():
    life = fitted(declines(None), declines(0))
    assert (life.trial.option, life.trial.height) == (1, False)
    low, high = life.interval
    assert 0.88 < np.mean((low <= life.trial.misses) & (life.trial.misses <= high)) < 0.92


def test_validation_shows_the_height_if_it_tells_the_life():
    life = fitted(declines(HEIGHT))
    assert life.trial.height
    assert max(life.scores.values()) < 0.7  # a constant gets 1
