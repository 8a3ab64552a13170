"""Normal and abnormal frames, told apart by K-means with no labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin_min, silhouette_score

from wearwatch_training.bearing.tracks import evenly

_COUNTS = range(2, 7)
_ROWS = 1500  # in all; the silhouette's cost grows with their square
_NORMAL_RISE = 0.25  # a cluster is normal if its centre's mean rise is under this, or if it is the lowest
_INSIDE = 0.95  # the share of a normal cluster's frames that its distance threshold keeps


class Clusters(NamedTuple):
    centres: NDArray[np.float32]
    """(clusters, features)"""
    reach: NDArray[np.float64]
    """(clusters,) The distance within which a frame is normal; negative for an abnormal cluster."""
    silhouettes: dict[int, float]
    sample: NDArray[np.float32]
    """(rows, features) What was clustered."""

    def assign(self, rises: NDArray[np.float32]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Each frame's cluster, and whether the frame is normal."""
        labels, distances = pairwise_distances_argmin_min(rises, self.centres)
        return labels, distances <= self.reach[labels]


def find_clusters(lives: Sequence[NDArray[np.float32]], seed: int) -> Clusters:
    """Cluster `(frames, features)` rises, with the number of clusters that has the best silhouette."""
    sample = np.concatenate([rises[evenly(len(rises), max(_ROWS // len(lives), 2))] for rises in lives])
    distinct = len(np.unique(sample.round(4), axis=0))
    fits = {count: KMeans(count, n_init=3, random_state=seed).fit(sample) for count in _COUNTS if count < distinct}
    silhouettes = {count: float(silhouette_score(sample, fit.labels_)) for count, fit in fits.items()}
    centres = fits[max(silhouettes, key=silhouettes.__getitem__)].cluster_centers_ if fits else sample[:1]

    labels, distances = pairwise_distances_argmin_min(sample, centres)
    heights = centres.mean(1)
    reach = [
        np.quantile(distances[labels == cluster], _INSIDE) + 1e-4 if height <= max(_NORMAL_RISE, heights.min()) else -1
        for cluster, height in enumerate(heights)
    ]
    return Clusters(centres, np.array(reach), silhouettes, sample)
