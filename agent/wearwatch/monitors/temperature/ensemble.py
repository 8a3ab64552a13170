"""Weighs the members' forecasts into one, and puts a 90% interval round it."""

from functools import partial

import numpy as np

from wearwatch.monitors.temperature.config import LearnerConfig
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
_TRUST_KEEP = 0.99  # per period
_TRUST_MARGIN = 1.3  # forecasts are not shrunk until they overshoot by this factor
# Surprise is the slopes' latest MSE over their recent MSE. The forecast's variance goes with a power of it, and from a
# threshold on gains a share of the squared forecast for each unit of it, since any of that change may fail to come.
_SURPRISE_POWER, _SURPRISE_THRESHOLD, _SURPRISE_SHARE = np.array([0.75, 2, 0.15], np.float32)
_MISS_RATE = 0.1
_CALIBRATION_RATE = 0.008  # per forecast, on the log of the width
_WIDTH_RANGE = (0.7, 6.0)  # in recent RMS errors; the floor stops a flat run from closing the interval for good
_LEAST_SQUARED_ERROR = np.float32(1e-10)


class Ensemble:
    """A member's weight is 1 / (its recent MSE at the horizon)² / (the MSE of its slope over the latest periods)⁴.

    The slope is judged one period after each forecast, so the weights follow a turn long before a horizon has passed.
    On a steady series they follow noise, too. So the result is then drawn towards one slow member, the anchor, by the
    share that would have had the least squared error over the long run. Last, while forecasts have been larger than
    what came true, they are shrunk; but hardly at all if they stand out from the usual error, as a runaway's do.

    The interval starts from the members' recent RMS error. It widens within a period or two when their slopes go
    wrong, and narrows when all is calm again. A factor on it grows on a miss and shrinks on a hit, so that one
    forecast in ten misses. Forecasts wait in rings of `depth` slots a lane until their outcome is known.
    """

    def __init__(self, config: LearnerConfig, horizons: tuple[int, ...]) -> None:
        """The members are the networks, then the joint member, which is the anchor, then the baselines."""
        networks, block = len(config.strides), config.block
        members = networks + config.joint + 3 * config.baselines
        self._horizons = count = len(horizons)
        self.steps = np.tile(horizons, members).astype(np.float32)
        """The horizon of each member's each forecast."""
        depth, size = horizons[-1] + block, members * count
        self._anchor = slice(networks * count, (networks + 1) * count) if config.joint else None
        self._shrinks = config.shrink
        self._add_block = np.ones(block, np.float32)
        self._blend_keep, self._trust_keep = _BLEND_KEEP**block, _TRUST_KEEP**block
        self._mean = RunningMean(np.repeat([RECENT, _LATEST, RECENT], [size, members, members]), block)
        self.judged = np.array([*np.tile(range(count), members), *[count] * 2 * members])
        """Which outcome each error is taken against: a horizon's, or after those, twice, the latest period's."""
        # (slots, errors) Where in a lane's ring the forecasts are that can be judged in each slot.
        made_in = (np.arange(depth)[:, None] - np.array([*horizons, 1])[self.judged]) % depth
        self._made = made_in * size + [*range(size), *np.tile(range(0, size, count), 2)]
        self._ring_size = depth * size
        self._kinds = np.array([range(size), *np.repeat(np.arange(2 * members) + size, count).reshape(2, -1)])
        self._add_members = np.tile(np.eye(count), (members, 1))
        self.initial = {
            "member_forecasts": np.zeros((depth, size), np.float32),
            "issued": np.zeros((depth, 4 * count), np.float32),
            "squared_errors": np.zeros(size + 2 * members, np.float32),
            "width": np.full(count, 1.8, np.float32),
            "share": np.zeros(count, np.float32),
            "blend_sums": np.zeros((2, count), np.float32),
            "shrinkage": np.zeros(count, np.float32),
            "trust_sums": np.zeros((2, count), np.float32),
        }
        self._stack = None
        if config.ensemble == "least-squares":  # as in the paper
            self._stack = LeastSquares(
                "stack", np.full((count, members, 1), 1 / members), 1.0, config.forgetting**block
            )
            self.initial |= self._stack.initial

    def combine(self, state: Arrays, lanes: Index, slots: Index, forecasts: Floats, outcomes: Floats) -> Floats:
        """Return (..., 2 × horizons): the changes that are forecast, then half of each interval's width.

        `slots` (...) counts through all lanes' rings. `forecasts` is (..., members × horizons). `outcomes` holds the
        changes that end now, as in `judged`; the latest period's is stretched to the shortest horizon.
        """
        state["member_forecasts"][slots] = forecasts
        made = self._made[slots % len(self._made)] + per_value(lanes * self._ring_size)
        errors = state["member_forecasts"].take(made) - outcomes
        means = self._mean(state["squared_errors"], lanes, errors * errors + _LEAST_SQUARED_ERROR).astype(np.float64)
        squared = means.take(self._kinds, -1)  # at the horizon; of the slope, latest and recent
        weights = np.reciprocal(np.square(squared[..., 0, :] * np.square(squared[..., 1, :])))
        total = weights.dot(self._add_members)
        if self._stack is None:
            mixed = ((weights * forecasts).dot(self._add_members) / total).astype(np.float32)
        else:
            mixed = np.einsum("...mh,...hm->...h", self._by_member(forecasts), state["stack"][lanes, ..., 0])
        sums = (squared * weights[..., None, :]) @ self._add_members
        variance = (sums[..., 0, :] / total).astype(np.float32)
        surprise = (sums[..., 1, :] / sums[..., 2, :]).astype(np.float32)

        blended = mixed
        if self._anchor is not None:
            blended = mixed + (forecasts[..., self._anchor] - mixed) * state["share"][lanes]
        usual, size = variance + variance, blended * blended
        forecast = blended - blended * state["shrinkage"][lanes] * (usual / (usual + size))
        doubt = (np.maximum(surprise, _SURPRISE_THRESHOLD) - _SURPRISE_THRESHOLD) * _SURPRISE_SHARE
        spread = np.sqrt(variance * surprise**_SURPRISE_POWER + size * doubt)
        issued = np.concatenate([forecast, spread * state["width"][lanes], mixed, blended], -1)
        state["issued"][slots] = issued
        return issued[..., : 2 * self._horizons]

    def learn(
        self, state: Arrays, lanes: Indices, slots: Indices, outcomes: Floats, scales: Floats, ages: Indices
    ) -> None:
        """Judge the forecasts in `slots` (lanes, time) by their `outcomes` (lanes, time, horizons)."""
        issued = state["issued"].take(slots, 0).reshape(*slots.shape, 4, -1)
        forecast, half_width, mixed, blended = np.ascontiguousarray(issued.transpose(2, 0, 1, 3))
        total = partial(np.matmul, self._add_block)
        # A steep ramp in place of a step, so that rounding cannot turn a hit into a miss.
        missed = _within(10 * np.abs(outcomes - forecast) / (half_width + 1e-9) - 9.5, 0, 1)
        surplus = total((missed - _MISS_RATE) * (half_width > 0))
        state["width"][lanes] = _within(state["width"][lanes] * np.exp(_CALIBRATION_RATE * surplus), *_WIDTH_RANGE)
        if self._anchor is not None:
            apart = state["member_forecasts"][slots, self._anchor] - mixed
            terms = total(apart * (outcomes - mixed)), total(apart * apart)
            earned = _slope(state["blend_sums"], lanes, self._blend_keep, *terms)
            state["share"][lanes] = _within(earned, 0, 1) * (ages / (ages + _BLEND_PATIENCE))[:, None]
        if self._shrinks:
            # Each block counts alike, or a machine's warm-up would vouch for the forecasts for hours after it.
            errors, size = blended - outcomes, total(blended * blended)
            weight = 1 / (size + 0.2 * total(errors * errors) + _LEAST_SQUARED_ERROR)
            terms = total(blended * errors) * weight, size * weight
            excess = _slope(state["trust_sums"], lanes, self._trust_keep, *terms)
            state["shrinkage"][lanes] = _within(1 - _TRUST_MARGIN * (1 - excess), 0, 1)
        if self._stack is not None:
            forecasts = self._by_member(np.divide(state["member_forecasts"].take(slots, 0), scales))
            targets = np.divide(outcomes, scales).swapaxes(1, 2)[..., None]
            self._stack.learn(state, lanes, forecasts.transpose(0, 3, 1, 2), targets)

    def _by_member(self, forecasts: Floats) -> Floats:
        return forecasts.reshape(*forecasts.shape[:-1], -1, self._horizons)


def _slope(sums: Floats, lanes: Indices, keep: float, products: Floats, squares: Floats) -> Floats:
    """Least squares in one unknown: fade `sums` (lanes, 2, horizons), add a block's, and return their ratio."""
    own = sums.take(lanes, 0) * np.float32(keep)
    own[:, 0] += products
    own[:, 1] += squares + _LEAST_SQUARED_ERROR
    sums[lanes] = own
    slope: Floats = own[:, 0] / own[:, 1]
    return slope


def _within(values: Floats, least: float, most: float) -> Floats:
    clipped: Floats = np.minimum(np.maximum(values, least), most)  # in half the time of `clip`
    return clipped
