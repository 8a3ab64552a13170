"""Progress of a long job, on stderr: a bar on a terminal, and a line at each tenth in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn, TimeRemainingColumn

Advance = Callable[[], None]
"""Call it after each of the job's steps."""


@contextmanager
def progress(title: str, steps: int) -> Iterator[Advance]:
    if not sys.stderr.isatty():
        yield _Lines(title, steps)
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(*columns, TimeElapsedColumn(), TimeRemainingColumn(), console=Console(stderr=True)) as bar:
        task = bar.add_task(title, total=steps)
        yield lambda: bar.advance(task)


class _Lines:
    def __init__(self, title: str, steps: int) -> None:
        self._title, self._steps = title, max(steps, 1)
        self._done = 0
        self._began = time.monotonic()

    def __call__(self) -> None:
        self._done += 1
        if 10 * self._done // self._steps > 10 * (self._done - 1) // self._steps:
            spent_s = time.monotonic() - self._began
            print(f"{self._title}: {self._done / self._steps:.0%} after {spent_s:.0f} s", file=sys.stderr, flush=True)
