"""The recurrent hidden layer of an OR-ELM: h = tanh(layernorm(W x + V h))."""

import random

import numpy as np

from wearwatch.monitors.temperature.recursive import Arrays, Floats, Index, Indices, LeastSquares

# Added to the variance in layer norm. Inputs are of order one, so a flat series lets the state die away; with the
# customary 1e-5 it would keep itself going, and blow rounding errors up.
_SOFTENING = np.float32(1.0)
_FEEDBACK = np.float32(0.5)  # keeps the recurrence a contraction
_RIDGE = 1.0


class HiddenLayer:
    """One layer per network. W and V are learnt by two ELM autoencoders.

    Each autoencoder sends its input (x, or the previous h) through a fixed random projection and learns to rebuild
    it by least squares. The decoder that it learns, transposed, is the layer's weight matrix.
    """

    def __init__(self, networks: int, lags: int, units: int, keep: float) -> None:
        # Python promises this stream in every version, which saved state relies on; and numpy.random takes 3 MB.
        draws = iter(random.Random(0).random, None)
        self._projections = [  # uniform, with a variance of 1 / width
            (np.fromiter(draws, np.float32, networks * width * units).reshape(networks, width, units) - 0.5)
            * (12 / width) ** 0.5
            for width in (lags, units)
        ]
        self._autoencoders = [
            LeastSquares(name, projection.swapaxes(1, 2), _RIDGE, keep)
            for name, projection in zip(("input_weights", "recurrent_weights"), self._projections, strict=True)
        ]
        self._networks = networks
        self._mean = np.full((units, units), 1 / units, np.float32)
        self._centre = np.eye(units, dtype=np.float32) - self._mean
        self.initial = {"hidden": np.zeros((networks, units, 1), np.float32)}
        for autoencoder in self._autoencoders:
            self.initial |= autoencoder.initial

    def run(self, state: Arrays, lanes: Index, lags: Floats) -> Floats:
        """Turn `lags` (..., networks × lags) into (..., networks × units)."""
        driven = state["input_weights"][lanes] @ lags.reshape(*lags.shape[:-1], self._networks, -1, 1)
        recurrent, hidden = state["recurrent_weights"][lanes], state["hidden"][lanes]
        for drive in driven if lags.ndim == 3 else [driven]:
            drive += recurrent @ hidden
            hidden = self._activate(drive, out=drive) * _FEEDBACK
        state["hidden"][lanes] = hidden
        units: Floats = driven.reshape(*lags.shape[:-1], -1)
        return units

    def learn(self, state: Arrays, lanes: Indices, lags: Floats, hidden: Floats) -> None:
        """`lags` is (lanes, time, networks × lags), and `hidden` what `run` made of it."""
        for autoencoder, projection, flat in zip(self._autoencoders, self._projections, (lags, hidden), strict=True):
            seen = flat.reshape(*flat.shape[:2], self._networks, -1).swapaxes(1, 2)
            autoencoder.learn(state, lanes, self._activate(seen @ projection), seen)

    def _activate(self, drive: Floats, out: Floats | None = None) -> Floats:
        centred = drive.reshape(-1, len(self._mean)).dot(self._centre)  # numpy's own means are slow on short axes
        centred /= np.sqrt((centred * centred).dot(self._mean) + _SOFTENING)
        active: Floats = np.tanh(centred.reshape(drive.shape), out=out)
        return active
