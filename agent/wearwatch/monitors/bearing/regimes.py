"""Operating regimes: each asset's speeds and loads, sorted into a few groups that each keep a baseline.

A frame joins the nearest regime, or starts a new one. Vibration still varies within a regime, so the distance to the
regime's centre is handed on as an allowance: a rise that the difference in speed or load could explain does not count.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wearwatch.monitors.state import StateTable

SLOTS = 32  # a 10:1 speed range takes about ten at each load; past that, the least used regime makes way
# How far the logarithm of a level may move per relative change of speed and of load. Imbalance grows with the square
# of speed, which is the steepest of the usual sources.
_EXPONENTS = np.array([2, 1], np.float32)
_RADIUS = 0.3  # in those units: 15% of speed, or 30% of load
_STEADY = 0.01  # a regime whose speed varies by less keeps its tones in their bands
_HALTED = 0.02  # of the usual speed
_USUAL_FRAMES = 1000  # the usual speed and load forget a wild reading within a few times this


class Placement(NamedTuple):
    slots: NDArray[np.intp]
    new: NDArray[np.bool_]
    """Whether the slot was taken for this frame, so that its baseline must start afresh."""
    allowance: NDArray[np.float32]
    unsteady: NDArray[np.bool_]
    """Whether the speed is, or has often been, away from the regime's centre."""
    halted: NDArray[np.bool_]
    turning: NDArray[np.bool_]
    """Whether the frame has a speed, which says that the shaft turns."""


def initial_state() -> dict[str, Any]:
    return {
        "point": np.full(2, np.nan, np.float32),
        "usual_point": np.zeros(2, np.float32),
        "centres": np.full((SLOTS, 2), np.nan, np.float32),
        "spreads": np.zeros(SLOTS, np.float32),
        "visits": np.zeros(SLOTS, np.float32),
    }


def place(
    state: StateTable, rows: NDArray[np.intp], point: NDArray[np.float32], silent: NDArray[np.bool_]
) -> Placement:
    """Find the regime of one frame per row. A speed or load that a frame leaves out keeps its last value."""
    unsaid = np.isnan(point)
    point = np.where(unsaid, state["point"][rows], point)
    state["point"][rows] = point
    usual, centres, visits = state["usual_point"][rows], state["centres"][rows], state["visits"][rows]
    halted = np.abs(point[:, 0]) <= _HALTED * usual[:, 0]
    running = ~(halted | silent)

    scale = np.fmax(np.abs(point)[:, None], np.abs(centres))
    scale[:, :, 1] = np.fmax(scale[:, :, 1], usual[:, 1:])  # a load near zero is only noise about zero
    gaps = np.abs(point[:, None] - centres) / np.fmax(scale, np.float32(1e-30))
    distances = np.where(visits > 0, np.fmax(gaps, 0) @ _EXPONENTS, np.inf)
    slots, nearest = distances.argmin(1), distances.min(1)
    new = running & (nearest > _RADIUS)
    slots = np.where(new, visits.argmin(1), slots)

    frames = np.arange(len(rows))
    count = np.where(new, 0, visits[frames, slots]) + 1
    centre = centres[frames, slots]
    centre = np.where(new[:, None] | np.isnan(centre), point, centre + (point - centre) / count[:, None])
    gap, spread = np.fmax(gaps[frames, slots, 0], 0) * ~new, state["spreads"][rows, slots]
    spread += (gap - spread) / count
    usual += np.nan_to_num(np.abs(point) - usual) / np.minimum(visits.sum(1, keepdims=True) + 1, _USUAL_FRAMES)
    moved = rows[running], slots[running]
    state["visits"][moved], state["centres"][moved] = count[running], centre[running]
    state["spreads"][moved], state["usual_point"][moved[0]] = spread[running], usual[running]
    allowance = np.where(nearest > _RADIUS, 0, nearest).astype(np.float32)
    return Placement(slots, new, allowance, np.maximum(gap, spread) > _STEADY, halted, ~(halted | unsaid[:, 0]))
