"""A monitor's memory: named arrays with a row per asset."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


class StateTable:
    """Named arrays that grow together.

    Each keyword gives one asset's starting value, and with it the shape and type of a row. The arrays are replaced
    when the table grows, so look them up in each step and keep no reference.

    >>> state = StateTable(seen=np.int64(0), mean=np.zeros(3, np.float32))
    >>> row = state.add()
    >>> state["mean"][row] += 2
    >>> saved = state.dump(row)
    >>> state.clear(row)
    >>> state.load(row, saved)
    >>> state["mean"][row].tolist()
    [2.0, 2.0, 2.0]
    """

    def __init__(self, **initial: ArrayLike) -> None:
        self._initial = {name: np.array(value) for name, value in initial.items()}
        self._arrays = {name: np.zeros((0, *row.shape), row.dtype) for name, row in self._initial.items()}
        self._capacity = 0
        self.rows = 0
        self.row_bytes = sum(row.nbytes for row in self._initial.values())
        self.layout = ";".join(f"{name}:{row.dtype.str}{row.shape}" for name, row in self._initial.items())

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name]

    def reserve(self, rows: int) -> None:
        """Make room for this many assets. Spare rows are never touched, so they take no real memory."""
        if rows <= self._capacity:
            return
        self._capacity = max(rows, 2 * self._capacity)
        for name, old in self._arrays.items():
            self._arrays[name] = np.zeros((self._capacity, *old.shape[1:]), old.dtype)
            self._arrays[name][: self.rows] = old[: self.rows]

    def add(self) -> int:
        self.reserve(self.rows + 1)
        self.rows += 1
        self.clear(self.rows - 1)
        return self.rows - 1

    def take_over(self, other: "StateTable") -> None:
        """Go on from another table of the same layout, which must not be used again."""
        self._arrays, self._capacity, self.rows = other._arrays, other._capacity, other.rows

    def clear(self, row: int) -> None:
        for name, array in self._arrays.items():
            array[row] = self._initial[name]

    def dump(self, row: int) -> bytes:
        return b"".join([array[row].tobytes() for array in self._arrays.values()])

    def load(self, row: int, saved: bytes) -> None:
        if len(saved) != self.row_bytes:
            raise ValueError(f"saved state has {len(saved)} bytes where {self.row_bytes} are needed")
        offset = 0
        for name, like in self._initial.items():
            self._arrays[name][row] = np.frombuffer(saved, like.dtype, like.size, offset).reshape(like.shape)
            offset += like.nbytes
