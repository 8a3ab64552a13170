"""Weighs the members' forecasts into one, and puts a 90% interval round it."""

import numpy as np

from wearwatch.monitors.temperature.recursive import Arrays, Floats, Indices, LeastSquares, RunningMean

_MISS_RATE = 0.1
_CALIBRATION_RATE = 0.008  # per forecast, on the log of the width; tuned with the learner's constants
_WIDTH_RANGE = (0.7, 6.0)  # in recent RMS errors; the floor stops a flat run from closing the interval for good
_LEAST_SQUARED_ERROR = np.float32(1e-10)


class Ensemble:
    """Each member's weight at each horizon is its recent mean squared error to the power -4.

    The interval is the members' recent RMS error times a factor, which grows on a miss and shrinks on a hit so that
    one forecast in ten misses. Forecasts wait in rings of `depth` slots a lane until their outcome is known.
    """

    def __init__(
        self, members: int, horizons: tuple[int, ...], depth: int, mean: RunningMean, stack_keep: float | None
    ) -> None:
        """With `stack_keep`, the weights come from least squares with that forgetting instead, as in the paper."""
        count = len(horizons)
        self._mean = mean
        # (slots, horizons) Where a lane keeps the forecast for that horizon that comes true at that slot.
        self._made = (np.arange(depth)[:, None] - horizons) % depth * count + np.arange(count)
        self._ones = np.ones(members)
        self.initial = {
            "member_forecasts": np.zeros((depth, count, members), np.float32),
            "issued": np.zeros((depth, 2, count), np.float32),
            "squared_errors": np.zeros(count * members, np.float32),
            "width": np.full(count, 1.8, np.float32),
        }
        self._stack = None
        if stack_keep is not None:
            self._stack = LeastSquares("stack", np.full((count, members, 1), 1 / members), 1.0, stack_keep)
            self.initial |= self._stack.initial

    def combine(
        self, state: Arrays, lanes: Indices, slots: Indices, forecasts: Floats, outcomes: Floats, filled: Floats
    ) -> Floats:
        """Return (lanes, time, 2, horizons): the forecast change, and half its interval's width.

        `forecasts` is (lanes, time, horizons, members). `outcomes` (lanes, time, horizons) holds the changes over
        each horizon that end now. `filled` (lanes, time, 1) is the share of a running mean's memory that is in use.
        """
        shape, column = forecasts.shape, lanes[:, None]
        state["member_forecasts"][column, slots] = forecasts
        made = self._made.take(slots, 0) + (column * self._made.size)[..., None]
        errors = state["member_forecasts"].reshape(-1, shape[3]).take(made, 0) - outcomes[..., None]
        errors = errors.reshape(*shape[:2], -1)
        squared = self._mean(state["squared_errors"], lanes, errors * errors + _LEAST_SQUARED_ERROR)
        squared = squared.reshape(-1, shape[3]).astype(np.float64)

        weights = np.square(np.square(np.reciprocal(squared)))
        total = weights.dot(self._ones)
        if self._stack is None:
            forecast = ((weights * forecasts.reshape(weights.shape)).dot(self._ones) / total).reshape(shape[:3])
        else:
            forecast = np.einsum("lthm,lhm->lth", forecasts, state["stack"][lanes, ..., 0])
        spread = np.sqrt(((weights * squared).dot(self._ones) / total).reshape(shape[:3]) / filled)

        issued = np.empty((*shape[:2], 2, shape[2]), np.float32)
        issued[:, :, 0], issued[:, :, 1] = forecast, spread * state["width"].take(lanes, 0)[:, None]
        state["issued"][column, slots] = issued
        return issued

    def learn(self, state: Arrays, lanes: Indices, slots: Indices, outcomes: Floats, scales: Floats) -> None:
        """Judge the forecasts in `slots` (lanes, time) by their `outcomes` (lanes, time, horizons)."""
        issued = state["issued"][lanes[:, None], slots]
        forecast, half_width = issued[:, :, 0], issued[:, :, 1]
        # A steep ramp in place of a step, so that rounding cannot turn a hit into a miss.
        missed = (10 * np.abs(outcomes - forecast) / (half_width + 1e-9) - 9.5).clip(0, 1)
        surplus = ((missed - _MISS_RATE) * (half_width > 0)).sum(axis=1)
        state["width"][lanes] = (state["width"][lanes] * np.exp(_CALIBRATION_RATE * surplus)).clip(*_WIDTH_RANGE)
        if self._stack is not None:
            forecasts: Floats = state["member_forecasts"][lanes[:, None], slots] / scales[..., None]
            targets = (outcomes / scales).astype(np.float32)
            self._stack.learn(state, lanes, forecasts.swapaxes(1, 2), targets.swapaxes(1, 2)[..., None])
