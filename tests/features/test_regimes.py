import numpy as np

from wearwatch.features.regimes import Regime, Regimes, RegimeScaler


def regime(load, heat):
    return Regime(mean=[load, heat], scale=[1, 2], slopes=[[0, 0.5]], low=[-5, -5], high=[5, 5])


SCALER = RegimeScaler(Regimes(spread=[50], regimes=[regime(50, 60), regime(100, 90)]))


def score(*rows):
    return SCALER.score(np.array(rows, np.float32))


def test_a_reading_is_scored_in_its_own_regime_net_of_the_setting():
    z, regimes, outside = score([50, 62], [102, 93])
    assert (z[:, 1].tolist(), regimes.tolist(), outside.any()) == ([1, 1], [0, 1], False)


def test_the_sensors_tell_the_regime_when_a_setting_is_missing():
    assert score([np.nan, 88], [np.nan, 63]).regime.tolist() == [1, 0]


def test_a_setting_between_regimes_and_a_far_reading_are_outside_but_a_missing_one_is_not():
    assert score([70, 70], [50, 71], [50, np.nan]).outside.tolist() == [[True, False], [False, True], [False, False]]
    assert SCALER.accepted(0, 1) == (50, 70)
