"""Alarms that need no baseline: velocity over a fixed limit, and an axis that has stopped reporting."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wearwatch.errors import quote
from wearwatch.monitors.bearing.config import BearingConfig
from wearwatch.monitors.bearing.reader import Signals
from wearwatch.monitors.bearing.windows import push
from wearwatch.monitors.protocol import Batch, Condition, Severity
from wearwatch.monitors.state import StateTable

_IN_A_ROW = 3  # frames that raise or clear `vibration`, so that one knock does neither
_CLEARS_AT = 0.9  # of the limit
_LOST_FRAMES = 10  # running frames in a row without an axis that raise `sensor`
_SEVERITIES: tuple[Severity, ...] = ("warning", "critical")


class Limits:
    def __init__(self, config: BearingConfig) -> None:
        self._limits = config.velocity_warning, config.velocity_critical
        self._bounds = np.array([limit or np.inf for limit in self._limits])
        self._channels = config.channels

    def initial_state(self) -> dict[str, Any]:
        return {
            "velocities": np.zeros(_IN_A_ROW, np.float32),
            "over": np.zeros(len(_SEVERITIES), np.bool_),
            "over_ts": np.float64(0),
            "lost": np.zeros(len(self._channels), np.int8),
            "lost_ts": np.zeros(len(self._channels), np.float64),
        }

    def step(self, state: StateTable, wave: Batch, signals: Signals, running: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """(frames,) Whether `conditions` has anything to say."""
        rows = wave.rows
        raised = np.zeros(len(rows), np.bool_)
        if any(self._limits):
            velocities = push(state["velocities"], rows, signals.velocity, running & ~np.isnan(signals.velocity))
            over = state["over"][rows]
            first = ~over.any(1) & ~(velocities[:, -2] > self._bounds.min())
            state["over_ts"][rows[first]] = wave.ts[first]
            holds = velocities.max(1, keepdims=True) > _CLEARS_AT * self._bounds
            over = state["over"][rows] = (over & holds) | (velocities.min(1, keepdims=True) > self._bounds)
            raised |= over.any(1)
        if len(self._channels) > 1:
            absent, lost = np.isnan(signals.logs[:, :, 0]), state["lost"].take(rows, 0)
            if np.count_nonzero(absent) or np.count_nonzero(lost):
                state["lost_ts"][rows] = np.where(lost == 0, wave.ts[:, None], state["lost_ts"][rows])
                lost = state["lost"][rows] = np.where(
                    running[:, None], absent * np.minimum(lost + 1, _LOST_FRAMES), lost
                )
                raised |= lost.max(1) == _LOST_FRAMES
        return raised

    def conditions(self, state: StateTable, row: int) -> list[Condition]:
        found = []
        over = [
            pair for pair, on in zip(zip(_SEVERITIES, self._limits, strict=True), state["over"][row], strict=True) if on
        ]
        if over:
            (severity, limit), velocity = over[-1], round(state["velocities"].item(row, -1), 2)
            message = (
                f"velocity RMS is {velocity:g} mm/s against a {severity} limit of {limit:g}. "
                "Check the bearing, and the machine's balance, alignment and mounting."
            )
            found.append(Condition("vibration", severity, state["over_ts"].item(row), velocity, limit, message))
        for axis, channel in enumerate(self._channels):
            if state["lost"][row, axis] == _LOST_FRAMES:
                message = f"axis {quote(channel)} is missing, flat or unreadable. Check its sensor and cable."
                found.append(
                    Condition("sensor", "warning", state["lost_ts"].item(row, axis), None, None, message, channel)
                )
        return found
