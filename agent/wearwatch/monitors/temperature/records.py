"""Small records of floats, kept as the rows of a state array.

The checks on one probe are a chain of branches. Plain Python runs them in a few microseconds a frame, where numpy
would need a hundred calls a batch.
"""

from dataclasses import fields
from operator import attrgetter
from struct import Struct
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Record = TypeVar("Record", bound="DataclassInstance")


class Records(Generic[Record]):
    """Reads and writes the `count` instances of a dataclass that each asset has."""

    def __init__(self, kind: type[Record], count: int) -> None:
        self._kind = kind
        self._values = attrgetter(*(field.name for field in fields(kind)))
        self.initial = np.array([self._values(kind())] * count, np.float64)
        self._layout = Struct(f"{self.initial.shape[1]}d")
        self._size = self._layout.size
        self._row_size = count * self._size

    def load(self, saved: memoryview, row: int) -> list[Record]:
        records = []
        for offset in range(row * self._row_size, (row + 1) * self._row_size, self._size):
            records.append(self._kind(*self._layout.unpack_from(saved, offset)))
        return records

    def save(self, saved: memoryview, row: int, records: list[Record]) -> None:
        offset = row * self._row_size
        for record in records:
            self._layout.pack_into(saved, offset, *self._values(record))
            offset += self._size
