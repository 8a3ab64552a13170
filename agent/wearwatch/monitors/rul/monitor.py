"""The `rul` monitor: frames to steps, steps through the graph, and its output to estimates and alarms."""

from collections.abc import Iterator, Mapping
from math import floor, isnan, log10
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wearwatch.bundle import Bundle
from wearwatch.errors import WearwatchError
from wearwatch.frames.values import numbers
from wearwatch.monitors.protocol import Batch, Condition, Outcome, Severity
from wearwatch.monitors.rul import levels
from wearwatch.monitors.rul.config import RulConfig
from wearwatch.monitors.rul.inputs import InputBuilder
from wearwatch.monitors.rul.intake import Intake, Taken
from wearwatch.monitors.rul.intervals import interval
from wearwatch.monitors.rul.spec import GRAPH, RulSpec
from wearwatch.monitors.state import StateTable

_DRIVERS = 3
# One call's limits. They bound its memory, and the graph's loop over time slows down on longer runs.
_BLOCK_STEPS = 64
_BLOCK_FRAMES = 256
_ADVICE = {"warning": "plan maintenance", "critical": "service it now, or take it out of use"}


class RulMonitor:
    quiet_s = 0.0

    def __init__(self, config: RulConfig, bundle: Bundle, member: int | None = None) -> None:
        """With `member`, only that fold's networks speak, which lets a unit be judged by those that never saw it."""
        spec = bundle.spec(RulSpec)
        inputs, pace = spec.inputs, spec.inputs.pace
        self.columns = self.inputs = inputs.columns
        self.counter = pace.counter
        self.model = bundle.label
        self.fingerprint = bundle.digest
        self.step_s = None if pace.unit_s is None else pace.step * pace.unit_s
        try:
            self.levels = levels.Levels(inputs.cap, config.persistence, config.warning, config.critical)
        except WearwatchError as error:
            raise WearwatchError(f'monitor "{config.name}": {error} ({self.model}, in {pace.unit})') from None
        self._alarm_on = ("value", "low").index(config.alarm_on)
        self._intake = Intake(inputs)
        self._builder = InputBuilder(inputs)
        self._session = bundle.session(GRAPH)
        shapes = {port.name: port.shape[-1] for port in self._session.get_inputs()}
        if shapes != {"features": self._builder.width, "state": spec.state_size, "votes": spec.members}:
            raise WearwatchError(f"model {self.model}: the graph does not fit its manifest; export it again")
        votes = np.full(spec.members, 1 / spec.members) if member is None else np.eye(spec.members)[member]
        self._votes = votes.astype(np.float32)
        self._widening = np.array(spec.widening)
        self._influence = np.array(spec.influence, np.float32)
        self._used = np.array(inputs.used, object)
        self._unit = pace.unit
        self._decimals = max(0, 3 - floor(log10(inputs.cap)))
        self._cap = inputs.cap
        self._shown_cap = float(np.round(inputs.cap, self._decimals))
        self.state = StateTable(
            **self._intake.start,
            **self._builder.start,
            network=np.zeros(spec.state_size, np.float32),
            bounds=np.zeros(3),
            drivers=np.zeros(min(_DRIVERS, len(inputs.used)), np.int16),
            latches=levels.START,
        )

    def read(self, fields: Mapping[str, Any]) -> list[float]:
        return numbers(fields, self.columns)

    def step(self, batch: Batch) -> list[Outcome]:
        taken = self._intake.take(self.state, batch)
        bounds, drivers = self._estimate(batch, taken)
        stepped = set(taken.frames.tolist())
        rows = batch.rows.tolist()
        latches = dict(zip(rows, self.state["latches"][batch.rows].tolist(), strict=True))
        outcomes = []
        for frame, (row, ts, cycle, life, names) in enumerate(
            zip(
                rows,
                batch.ts.tolist(),
                batch.cycle.tolist(),
                bounds.tolist(),
                self._used[drivers].tolist(),
                strict=True,
            )
        ):
            value, low, high = life
            estimate = {
                "status": "ok",
                "cycle": int(cycle) if cycle.is_integer() else None if isnan(cycle) else cycle,
                "rul": {
                    "value": value,
                    "low": low,
                    "high": high,
                    "unit": self._unit,
                    "at_least": value >= self._shown_cap,
                },
                "drivers": names,
                "model": self.model,
            }
            conditions: tuple[Condition, ...] | None = None
            if frame in taken.reasons:
                estimate.update(status="out_of_range", reason=taken.reasons[frame], rul=None, drivers=[])
            elif frame in stepped:
                severity = self.levels.update(latches[row], life[self._alarm_on], ts)
                conditions = (self._condition(severity, latches[row][-1], life, names),) if severity else ()
            outcomes.append(Outcome(estimate, conditions))
        self.state["latches"][list(latches)] = list(latches.values())
        return outcomes

    def _estimate(self, batch: Batch, taken: Taken) -> tuple[NDArray[np.float64], NDArray[np.int16]]:
        """Each frame's value, low and high, and its drivers. A frame that made no step repeats its asset's last."""
        state = self.state
        bounds, drivers = state["bounds"][batch.rows], state["drivers"][batch.rows]
        stepping = batch if len(taken.frames) == len(batch.rows) else batch.take(taken.frames)
        for block in _blocks(stepping):
            rows, frames = stepping.rows[block[0]], taken.frames[block]
            steps = taken.steps.take(block)
            inputs = self._builder.build(state, rows, steps)
            feed = {"features": inputs.features, "state": state["network"][rows], "votes": self._votes}
            output, state["network"][rows] = self._session.run(None, feed)
            shares = interval(output.reshape(-1, 3), inputs.case.ravel(), self._widening)
            bounds[frames] = (shares * self._cap).round(self._decimals).reshape(output.shape)
            pull = np.where(np.isnan(steps.z), 1, -np.abs(inputs.drift @ self._influence))
            drivers[frames] = pull.argsort(kind="stable")[..., :_DRIVERS]
            state["bounds"][rows], state["drivers"][rows] = bounds[frames[-1]], drivers[frames[-1]]
        if stepping is not batch:
            stepped, latest = set(taken.frames.tolist()), dict[int, int]()
            for frame, row in enumerate(batch.rows.tolist()):
                if frame in stepped:
                    latest[row] = frame
                elif row in latest:
                    bounds[frame], drivers[frame] = bounds[latest[row]], drivers[latest[row]]
        return bounds, drivers

    def _condition(self, severity: Severity, since: float, life: list[float], drivers: list[str]) -> Condition:
        value, low, high = life
        message = (
            f"about {value:g} {self._unit} of life left (90% interval {low:g} to {high:g}), "
            f"seen most in {', '.join(drivers)}; {_ADVICE[severity]}"
        )
        threshold = self.levels.critical if severity == "critical" else self.levels.warning
        return Condition("rul", severity, since, life[self._alarm_on], threshold, message)


def _blocks(batch: Batch) -> Iterator[NDArray[np.intp]]:
    """Cut a batch into full rectangles of frame indices, `(steps, assets)`, keeping each asset's frames in order."""
    if 0 < len(set(batch.rows.tolist())) == len(batch.rows) <= _BLOCK_FRAMES:  # the usual batch: a frame for each asset
        yield np.arange(len(batch.rows))[None]
        return
    frames_of: dict[int, list[int]] = {}
    for frame, row in enumerate(batch.rows.tolist()):
        frames_of.setdefault(row, []).append(frame)
    by_count: dict[int, list[list[int]]] = {}
    for frames in frames_of.values():
        by_count.setdefault(len(frames), []).append(frames)
    for count, assets in by_count.items():
        rectangle = np.array(assets, np.intp).T
        width = _BLOCK_FRAMES // min(count, _BLOCK_STEPS)
        for step in range(0, count, _BLOCK_STEPS):
            for asset in range(0, len(assets), width):
                yield rectangle[step : step + _BLOCK_STEPS, asset : asset + width]
