"""Short sliding windows, kept in a monitor's state."""

import numpy as np
from numpy.typing import NDArray


def push(
    windows: NDArray[np.float32],
    rows: NDArray[np.intp],
    newest: NDArray[np.float32],
    wanted: NDArray[np.bool_] | None = None,
) -> NDArray[np.float32]:
    """Slide the wanted rows' windows, whose last axis is time, on by one step. Returns the windows of all `rows`.

    >>> push(np.array([[1, 2], [3, 4]], np.float32), np.arange(2), np.full(2, 9, np.float32), np.array([True, False]))
    array([[2., 9.],
           [3., 4.]], dtype=float32)
    """
    old = windows.take(rows, 0)
    new = np.empty_like(old)
    new.ravel()[:-1] = old.ravel()[1:]  # one long copy; what spills between windows is overwritten next
    new[..., -1] = newest
    if wanted is not None and np.count_nonzero(wanted) < len(rows):
        new[~wanted] = old[~wanted]
    windows[rows] = new
    return new
