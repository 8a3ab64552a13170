"""Small records of floats, kept as the rows of a state array.

The checks on one probe are a chain of branches. Plain Python runs them in a few microseconds a frame, where numpy
would need a hundred calls a batch. Their constants are written as floats, since mixing in ints is slower.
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
        layout = Struct(f"{self.initial.shape[1]}d")
        self._pack, self._unpack, self._size = layout.pack_into, layout.unpack_from, layout.size

    def load(self, saved: memoryview, index: int) -> Record:
        """`index` counts records through the whole array: row × `count`, plus the record's place in the row."""
        return self._kind(*self._unpack(saved, index * self._size))

    def save(self, saved: memoryview, index: int, record: Record) -> None:
        self._pack(saved, index * self._size, *self._values(record))
