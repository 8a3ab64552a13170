import numpy as np

from wearwatch.monitors.rul.intervals import interval
from wearwatch_training.rul.calibration import widening


def test_overconfident_intervals_come_to_hold_nine_truths_in_ten_in_each_case():
    rng = np.random.default_rng(0)

    def rows():
        value, case = rng.uniform(0.2, 0.8, 30_000), rng.integers(3, size=30_000)
        truth = value + rng.normal(0, 0.02 * (1 + case) * (0.5 + value))
        return np.c_[value, np.full((len(value), 2), 0.01)].astype(np.float32), case, truth

    factors = np.array(widening(*rows(), units=1000))
    output, case, truth = rows()
    _, low, high = interval(output, case, factors).T
    held = (low <= truth) & (truth <= high)
    for chosen in (case == 0, case == 1, case == 2, output[:, 0] < 0.35, output[:, 0] > 0.65):
        assert 0.88 < held[chosen].mean() < 0.92


def test_bounds_stay_within_zero_and_the_cap_and_nearly_the_cap_is_the_cap():
    output = np.array([[-0.1, 0.1, 0.1], [0.99, 0.1, 0.1], [1.7, 0.1, 0.1]], np.float32)
    found = interval(output, np.array([0, 1, 2]), np.full((3, 2), 2.0))
    np.testing.assert_allclose(found, [[0, 0, 0.2], [1, 0.8, 1], [1, 0.8, 1]], atol=1e-6)
