import numpy as np
import pytest

from wearwatch.monitors.temperature.hidden import HiddenLayer

LANE = np.array([0])


def activate(drive):
    return np.tanh((drive - drive.mean(-1, keepdims=True)) / np.sqrt(drive.var(-1, keepdims=True) + 1))


@pytest.fixture
def layer():
    layer = HiddenLayer(networks=2, lags=6, units=4, keep=1.0)
    lags = np.random.default_rng(0).normal(size=(30, 1, 12)).astype(np.float32)
    return layer, {name: value[None].copy() for name, value in layer.initial.items()}, lags


def test_the_state_follows_the_formula(layer):
    layer, state, lags = layer
    found = layer.run(state, LANE, lags).reshape(30, 2, 4)
    for network in range(2):
        w, v, h = state["input_weights"][0, network], state["recurrent_weights"][0, network], np.zeros(4)
        for time, x in enumerate(lags.reshape(30, 2, 6)[:, network]):
            h = activate(w @ x + v @ h / 2)
            assert found[time, network] == pytest.approx(h, abs=1e-5)


def test_each_autoencoder_rebuilds_its_input_by_least_squares(layer):
    layer, state, lags = layer
    units = layer.run(state, LANE, lags)
    layer.learn(state, LANE, lags.swapaxes(0, 1), units.swapaxes(0, 1))
    for name, flat in (("input_weights", lags), ("recurrent_weights", units)):
        seen, start = flat.reshape(30, 2, -1)[:, 1], layer.initial[name][1]
        code = activate(seen @ start.T)
        decoder = np.linalg.lstsq(np.vstack([code, np.eye(4)]), np.vstack([seen, start]))[0]
        assert state[name][0, 1] == pytest.approx(decoder, abs=1e-4)


def test_the_state_dies_away_on_a_flat_series(layer):
    layer, state, lags = layer
    assert np.abs(layer.run(state, LANE, lags)).max() > 0.5
    assert np.abs(layer.run(state, LANE, 0 * lags)[-1]).max() < 1e-3
