"""Make the networks' intervals hold the truth nine times in ten, on units that they were not trained on."""

import numpy as np
from numpy.typing import NDArray

from wearwatch.monitors.rul.intervals import estimate
from wearwatch.monitors.rul.spec import CASES

COVERAGE = 0.9
_KNOTS = 6
_UNITS_PER_KNOT = 10
_FACTORS = (0.8, 50.0)  # at the cap most truths are hit exactly, which alone would shrink the interval to nothing


def widening(
    output: NDArray[np.float32], case: NDArray[np.intp], target: NDArray[np.float32], units: int
) -> list[list[float]]:
    """`RulSpec.widening`, from out-of-fold `output: (rows, 3)` for this many failed units.

    This is conformal calibration of the ratio of error to reach. One unit's errors go together, so the correction for
    a finite sample counts units and not rows.
    """
    value = estimate(output)
    ratio = np.maximum((value - target) / (output[:, 1] + 1e-6), (target - value) / (output[:, 2] + 1e-6))
    level = min(COVERAGE * (1 + 0.5 / units), 0.99)
    knots = np.linspace(0, 1, int(np.clip(units // _UNITS_PER_KNOT, 2, _KNOTS)))
    factors = np.empty((len(CASES), len(knots)))
    for own in range(len(CASES)):
        for place, knot in enumerate(knots):
            # Rows count by their share in the knot. All others count a little, for a case that no row is near.
            weights = np.maximum(1 - np.abs(value - knot) / knots[1], 0) * (case == own) + 1 / len(value)
            factors[own, place] = np.quantile(ratio, level, weights=weights, method="inverted_cdf")
    return [row.tolist() for row in factors.clip(*_FACTORS)]
