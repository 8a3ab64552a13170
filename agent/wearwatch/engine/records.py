"""The compact form of an accepted frame. Monitors step from it and history stores it, so both see the same numbers."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wearwatch.engine.asset import Asset
from wearwatch.monitors.protocol import Batch

HEAD = struct.Struct("<qdddd")
"""life, ts, clock_s, cycle, arrived. The values follow as float32."""

Records = NDArray[np.void]


@dataclass(frozen=True)
class Layout:
    """What the values of a run of records mean."""

    kind: str
    counter: str | None
    columns: tuple[str, ...]

    @cached_property
    def dtype(self) -> np.dtype[np.void]:
        times = [(name, "<f8") for name in ("ts", "clock_s", "cycle", "arrived")]
        return np.dtype([("life", "<i8"), *times, ("values", "<f4", (len(self.columns),))])

    @cached_property
    def _values(self) -> struct.Struct:
        return struct.Struct(f"<{len(self.columns)}f")

    def pack(self, values: Sequence[float] | NDArray[np.floating[Any]]) -> bytes:
        return values.astype("<f4").tobytes() if isinstance(values, np.ndarray) else self._values.pack(*values)

    def view(self, packed: bytes | bytearray) -> Records:
        return np.frombuffer(packed, self.dtype)

    def split(self, packed: bytes) -> list[bytes]:
        size = self.dtype.itemsize
        return [packed[start : start + size] for start in range(0, len(packed), size)]

    def adopt(self, records: Records, source: "Layout") -> Records:
        """Another layout's records in this one: columns go by name, and frames that share none are left out."""
        if source == self:
            return records
        adopted = np.zeros(len(records), self.dtype)
        for name in ("life", "ts", "clock_s", "arrived"):
            adopted[name] = records[name]
        adopted["cycle"] = records["cycle"] if source.counter == self.counter else np.nan
        adopted["values"] = np.nan
        for index, name in enumerate(self.columns):
            if source.kind == self.kind and name in source.columns:
                adopted["values"][:, index] = records["values"][:, source.columns.index(name)]
        usable: Records = adopted[~np.isnan(adopted["values"]).all(axis=1)]
        return usable


def as_batch(records: Records, assets: Sequence[Asset]) -> Batch:
    rows = np.array([asset.row for asset in assets], np.intp)
    cycle = records["cycle"] - np.array([asset.origin for asset in assets])
    return Batch(rows, records["ts"].copy(), records["clock_s"].copy(), cycle, records["values"].copy())
