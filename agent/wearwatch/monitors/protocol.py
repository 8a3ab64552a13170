"""What the engine asks of a monitor.

A frame reaches a monitor in two calls. `read` turns its fields into a vector, which is all that history keeps of it.
`step` takes a batch of such vectors and moves the state on. Recovery and model warm-up call `step` alone, on history,
so `step` may depend on nothing but the state and the batch: no clock, no unseeded randomness, no other asset's row.

The engine has already dropped duplicates and put each asset's frames in order. It owns the alarm life cycle, `stale`,
and the `sensor` alarm for frames that keep being refused or stay `out_of_range`.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from wearwatch.monitors.state import StateTable

Severity = Literal["warning", "critical"]


class Batch(NamedTuple):
    """Frames to step. An asset may have many, oldest first; a backlog of one asset is one batch."""

    rows: NDArray[np.intp]
    """(frames,) The asset's row in the monitor's state."""
    ts: NDArray[np.float64]
    """(frames,) Unix time as the frame gave it. For labels only (`since`, `onset`): it can step back."""
    clock_s: NDArray[np.float64]
    """(frames,) For arithmetic. Equal to `ts` until the device's clock misbehaves; never decreases within a life."""
    cycle: NDArray[np.float64]
    """(frames,) The `counter` field, from the life's start; NaN if there is none. It falls only after a stray."""
    values: NDArray[np.float32]
    """(frames, columns) What `read` returned: finite, or NaN for missing."""

    def take(self, frames: NDArray[np.intp] | slice) -> "Batch":
        return Batch(self.rows[frames], self.ts[frames], self.clock_s[frames], self.cycle[frames], self.values[frames])

    def ranks(self) -> NDArray[np.intp]:
        """(frames,) How many earlier frames of the same asset the batch holds."""
        order = np.argsort(self.rows, kind="stable")
        grouped = self.rows[order]
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order)) - np.searchsorted(grouped, grouped)
        return ranks

    def waves(self) -> Iterator[NDArray[np.intp]]:
        """Indices of every asset's first frame, then of every second frame, and so on."""
        if len(set(self.rows.tolist())) == len(self.rows):
            yield np.arange(len(self.rows))
            return
        ranks = self.ranks()
        yield from np.split(np.argsort(ranks, kind="stable"), np.cumsum(np.bincount(ranks))[:-1])


class Condition(NamedTuple):
    """An alarm condition that holds now. Persistence and hysteresis are the monitor's job."""

    alarm: str
    severity: Severity
    since: float
    """Unix time at which the condition began."""
    value: float | None
    threshold: float | None
    message: str
    """What is wrong and what to do. The engine puts the asset's name before it."""
    channel: str | None = None
    after_s: float = 0.0
    """If set, it holds only once the asset has sent nothing more for this long."""


class Outcome(NamedTuple):
    """What one frame led to."""

    estimate: dict[str, Any] | None
    """`status`, `reason` and the kind's own keys, as plain rounded Python values; None to publish nothing.

    A new dict each time: the engine adds `agent`, `asset`, `monitor` and `ts` to it."""
    conditions: Sequence[Condition] | None
    """Every condition that holds after this frame; any other alarm clears. None leaves the alarms as they are."""


class Monitor(Protocol):
    @property
    def columns(self) -> tuple[str, ...]:
        """Names of the entries of `read`'s vector: the columns that `history` exports and `train` reads."""

    @property
    def inputs(self) -> tuple[str, ...]:
        """Every field that `read` looks at. Used to match a table's columns and to join bare values."""

    @property
    def counter(self) -> str | None:
        """The field that counts an asset's age and so identifies a frame, or None if `ts` does."""

    @property
    def model(self) -> str | None:
        """The bundle's label, such as "turbofan@3f9a1c"."""

    @property
    def fingerprint(self) -> str:
        """Differs whenever saved state would be misread, which rebuilds it from history. Alarm limits stay out."""

    @property
    def step_s(self) -> float | None:
        """The natural time between frames, given to table rows that have no time."""

    @property
    def quiet_s(self) -> float:
        """A silence this long is normal whatever the asset's cadence, so it is not yet `stale`."""

    @property
    def state(self) -> StateTable:
        """All that is learnt about the assets. The engine adds, clears, saves and restores its rows."""

    def read(self, fields: Mapping[str, Any]) -> Sequence[float] | NDArray[np.floating[Any]]:
        """Check one frame and reduce it to `columns`, or raise FrameError. Touches no state."""

    def step(self, batch: Batch) -> list[Outcome]:
        """Return an outcome per frame. How frames are cut into batches changes nothing beyond float rounding."""
