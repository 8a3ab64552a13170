import numpy as np

from wearwatch_training.bearing.fleet import Recording
from wearwatch_training.bearing.ranking import rank_features
from wearwatch_training.bearing.tracks import Track


def test_every_ranker_puts_the_feature_that_rises_towards_failure_first():
    names, ts = tuple("abcdefg"), np.arange(2000.0)
    rise = np.random.default_rng(0).random((len(ts), 1, len(names)), np.float32)
    rise[:, 0, names.index("f")] += 5 * (ts / len(ts)) ** 8
    track = Track(Recording("one", ts, rise[:, 0], "failed"), np.arange(len(ts)), rise, None, None)
    ranking = rank_features([track], names, 0)
    assert ranking.ranks[names.index("f")].tolist() == [1, 1, 1]
    assert (ranking.best()[0], len(ranking.best())) == ("f", 5)
