import numpy as np

from wearwatch_training.bearing.clusters import find_clusters


def test_the_silhouette_counts_the_groups_and_only_the_low_one_is_normal():
    groups = np.random.default_rng(0).normal([[[0]], [[1]], [[2]]], 0.03, (3, 100, 2)).astype(np.float32)
    clusters = find_clusters([np.concatenate(groups)], 0)
    assert len(clusters.centres) == 3
    assert [round(clusters.assign(group)[1].mean()) for group in groups] == [1, 0, 0]


def test_frames_that_never_rise_are_all_normal():
    flat = np.zeros((50, 2), np.float32)
    assert find_clusters([flat], 0).assign(flat)[1].all()
