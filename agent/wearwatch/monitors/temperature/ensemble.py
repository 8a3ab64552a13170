"""Weighs the members' forecasts into one, and puts a 90% interval round it."""

import numpy as np

from wearwatch.monitors.temperature.recursive import (
    Arrays,
    Floats,
    Index,
    Indices,
    LeastSquares,
    RunningMean,
    per_value,
)

RECENT = 0.987  # per period, for the members' errors at each horizon
_LATEST = 0.9  # per period, for their errors over one period
_BLEND_KEEP = 0.9995  # per period
_BLEND_PATIENCE = 2000  # periods after which the anchor can have half of the share that it has earned
_MISS_RATE = 0.1
_CALIBRATION_RATE = 0.008  # per forecast, on the log of the width
_WIDTH_RANGE = (0.7, 6.0)  # in recent RMS errors; the floor stops a flat run from closing the interval for good
_LEAST_SQUARED_ERROR = np.float32(1e-10)


class Ensemble:
    """A member's weight is 1 / (its recent MSE at the horizon)² / (the MSE of its slope over the latest periods)⁴.

    The slope is judged one period after each forecast, so the weights follow a turn long before a horizon has passed.
    On a steady series they follow noise, too. So the result is then drawn towards one slow member, the anchor, by the
    share that would have had the least squared error over the long run.

    The interval is the members' recent RMS error times a factor, which grows on a miss and shrinks on a hit so that
    one forecast in ten misses. Forecasts wait in rings of `depth` slots a lane until their outcome is known.
    """

    def __init__(
        self, members: int, horizons: tuple[int, ...], block: int, anchor: int | None, stack_keep: float | None
    ) -> None:
        """With `stack_keep`, the weights come from least squares with that forgetting instead, as in the paper."""
        self._horizons = count = len(horizons)
        depth, size = horizons[-1] + block, members * count
        self._anchor = None if anchor is None else slice(anchor * count, (anchor + 1) * count)
        self._blend_keep = np.float32(_BLEND_KEEP**block)
        self._mean = RunningMean(np.repeat([RECENT, _LATEST], [size, members]), block)
        self.judged = np.array([*np.tile(range(count), members), *[count] * members])
        """Which outcome each error is taken against: a horizon's, or after those the latest period's."""
        # (slots, errors) Where in a lane's ring the forecasts are that can be judged in each slot.
        made_in = (np.arange(depth)[:, None] - np.array([*horizons, 1])[self.judged]) % depth
        self._made = made_in * size + [*range(size), *range(0, size, count)]
        self._ring_size = depth * size
        self._latest = np.repeat(np.arange(members) + size, count)
        self._add_members = np.tile(np.eye(count), (members, 1))
        self.initial = {
            "member_forecasts": np.zeros((depth, size), np.float32),
            "issued": np.zeros((depth, 3 * count), np.float32),
            "squared_errors": np.zeros(size + members, np.float32),
            "width": np.full(count, 1.8, np.float32),
            "share": np.zeros(count, np.float32),
            "blend_sums": np.zeros((2, count), np.float32),
        }
        self._stack = None
        if stack_keep is not None:
            self._stack = LeastSquares("stack", np.full((count, members, 1), 1 / members), 1.0, stack_keep)
            self.initial |= self._stack.initial

    def combine(
        self, state: Arrays, lanes: Index, slots: Index, forecasts: Floats, outcomes: Floats, filled: Floats
    ) -> Floats:
        """Return (..., 2 × horizons): the changes that are forecast, then half of each interval's width.

        `slots` (...) counts through all lanes' rings. `forecasts` is (..., members × horizons). `outcomes` holds the
        changes that end now, as in `judged`; the latest period's is stretched to the shortest horizon.
        `filled` (..., 1) is the share of a running mean's memory that is in use.
        """
        state["member_forecasts"][slots] = forecasts
        made = self._made[slots % len(self._made)] + per_value(lanes * self._ring_size)
        errors = state["member_forecasts"].take(made) - outcomes
        means = self._mean(state["squared_errors"], lanes, errors * errors + _LEAST_SQUARED_ERROR).astype(np.float64)
        squared = means[..., : len(self._latest)]
        weights = np.reciprocal(np.square(squared * np.square(means.take(self._latest, -1))))
        total = weights.dot(self._add_members)
        if self._stack is None:
            mixed = ((weights * forecasts).dot(self._add_members) / total).astype(np.float32)
        else:
            mixed = np.einsum("...mh,...hm->...h", self._by_member(forecasts), state["stack"][lanes, ..., 0])
        spread = np.sqrt((weights * squared).dot(self._add_members) / (total * filled))

        blended = mixed
        if self._anchor is not None:
            blended = mixed + (forecasts[..., self._anchor] - mixed) * state["share"][lanes]
        issued = np.concatenate([blended, spread * state["width"][lanes], mixed], -1, dtype=np.float32)
        state["issued"][slots] = issued
        return issued[..., : 2 * self._horizons]

    def learn(
        self, state: Arrays, lanes: Indices, slots: Indices, outcomes: Floats, scales: Floats, ages: Indices
    ) -> None:
        """Judge the forecasts in `slots` (lanes, time) by their `outcomes` (lanes, time, horizons)."""
        issued = state["issued"].take(slots, 0).reshape(*slots.shape, 3, -1)
        forecast, half_width, mixed = np.ascontiguousarray(issued.transpose(2, 0, 1, 3))
        # A steep ramp in place of a step, so that rounding cannot turn a hit into a miss.
        missed = _within(10 * np.abs(outcomes - forecast) / (half_width + 1e-9) - 9.5, 0, 1)
        surplus = ((missed - _MISS_RATE) * (half_width > 0)).sum(axis=1)
        state["width"][lanes] = _within(state["width"][lanes] * np.exp(_CALIBRATION_RATE * surplus), *_WIDTH_RANGE)
        if self._anchor is not None:
            apart = state["member_forecasts"][slots, self._anchor] - mixed
            sums = state["blend_sums"].take(lanes, 0) * self._blend_keep
            sums[:, 0] += (apart * (outcomes - mixed)).sum(axis=1)
            sums[:, 1] += (apart * apart).sum(axis=1) + _LEAST_SQUARED_ERROR
            state["blend_sums"][lanes] = sums
            state["share"][lanes] = _within(sums[:, 0] / sums[:, 1], 0, 1) * (ages / (ages + _BLEND_PATIENCE))[:, None]
        if self._stack is not None:
            forecasts = self._by_member(np.divide(state["member_forecasts"].take(slots, 0), scales))
            targets = np.divide(outcomes, scales).swapaxes(1, 2)[..., None]
            self._stack.learn(state, lanes, forecasts.transpose(0, 3, 1, 2), targets)

    def _by_member(self, forecasts: Floats) -> Floats:
        return forecasts.reshape(*forecasts.shape[:-1], -1, self._horizons)


def _within(values: Floats, least: float, most: float) -> Floats:
    clipped: Floats = np.minimum(np.maximum(values, least), most)  # in half the time of `clip`
    return clipped
