"""Which features say most about the life left: three rankers vote."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import RFE, mutual_info_regression
from sklearn.linear_model import Ridge

from wearwatch_training.bearing.tracks import Track

KEEP = 5
RANKERS = ("Recursive elimination", "Random forest", "Mutual information")
_ROWS = 1500  # in all


class Ranking(NamedTuple):
    features: tuple[str, ...]
    ranks: NDArray[np.intp]
    """(features, rankers) 1 is best."""
    correlations: NDArray[np.float64]
    """(features, features)"""

    @property
    def order(self) -> NDArray[np.intp]:
        """The features by the sum of their ranks, best first."""
        return np.argsort(self.ranks.sum(1), stable=True)

    def best(self) -> tuple[str, ...]:
        return tuple(self.features[index] for index in self.order[:KEEP])


def rank_features(tracks: Sequence[Track], features: Sequence[str], seed: int) -> Ranking:
    """Rank each feature's rise, over lives that failed, as a guide to the logarithm of the share of life left."""
    rows, targets = [], []
    for track in tracks:
        left = np.log(track.life.remaining_s[track.frames] / track.life.age_s[-1] + 0.005)
        # Even steps in the target, or the long quiet middle of each life would drown its end.
        picked = np.searchsorted(-left, -np.linspace(left[0], left[-1], max(_ROWS // len(tracks), 20)))
        picked = picked.clip(max=len(left) - 1)
        rows.append(track.rise[picked].mean(1))
        targets.append(left[picked])
    rises, target = np.concatenate(rows).astype(np.float64), np.concatenate(targets)
    rises = (rises - rises.mean(0)) / np.maximum(rises.std(0), 1e-9)

    forest = RandomForestRegressor(40, min_samples_leaf=10, max_features=0.3, random_state=seed).fit(rises, target)
    elimination = RFE(Ridge(0.1 * len(target)), n_features_to_select=1)
    merits = (
        -elimination.fit(rises, target).ranking_ if len(features) > 1 else np.zeros(1),
        forest.feature_importances_,
        mutual_info_regression(rises, target, random_state=seed),
    )
    ranks = 1 + np.argsort(np.argsort(-np.array(merits), stable=True)).T
    return Ranking(tuple(features), ranks, rises.T @ rises / len(rises))
