import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from wearwatch.features.channels import Mixer, Mixing

SENSORS = 5
_ROOTS = np.random.default_rng(0).normal(size=(2, SENSORS, 2))
COVARIANCE = _ROOTS @ _ROOTS.swapaxes(1, 2) + 0.05 * np.eye(SENSORS)
WEIGHTS = np.random.default_rng(1).normal(size=(2, SENSORS + 1, 3))


def mixer(sign=1):
    precision = sign * np.linalg.inv(COVARIANCE)
    return Mixer(Mixing(weights=WEIGHTS.tolist(), precision=precision.tolist(), tolerance=[10.0] * SENSORS))


@given(st.integers(0, 2**32 - 1))
def test_a_missing_sensor_is_taken_as_its_gaussian_mean_given_the_others(seed):
    rng = np.random.default_rng(seed)
    z, regime = rng.normal(size=(12, SENSORS)), rng.integers(2, size=12)
    z[rng.random(z.shape) < 0.4] = np.nan
    for row, own, channels in zip(z.copy(), regime, mixer().mix(z, regime), strict=True):
        lost, covariance = np.isnan(row), COVARIANCE[own]
        row[lost] = covariance[lost][:, ~lost] @ np.linalg.solve(covariance[~lost][:, ~lost], row[~lost])
        np.testing.assert_allclose(channels, np.r_[row, 1] @ WEIGHTS[own], atol=1e-9)


def test_discord_is_in_standard_deviations_and_points_at_the_odd_sensor():
    z = np.random.default_rng(2).multivariate_normal(np.zeros(SENSORS), COVARIANCE[1], 4000)
    regime = np.ones(len(z), np.intp)
    np.testing.assert_allclose(np.square(mixer().discord(z, regime)).mean(axis=0), 1, atol=0.1)
    z[:, 3] += 20
    assert set(mixer().discord(z, regime).argmax(axis=1)) == {3}


def test_a_precision_that_is_none_is_refused():
    with pytest.raises(ValidationError, match="positive definite"):
        mixer(sign=-1)
