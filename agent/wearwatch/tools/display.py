"""Outside text and numbers, made fit for a page, a plot or a terminal."""

import math
import sys


def printable(text: object, limit: int | None = None) -> str:
    r"""Spell out control and direction characters, so that they are seen and never obeyed.

    >>> print(printable("pump\x1b[2J\n7"))
    pump\x1b[2J\n7
    >>> printable("a very long name", 8)
    'a very …'
    """
    shown = str(text) if limit is None else str(text)[: limit + 1]
    if not shown.isprintable():
        shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in shown)
    return shown if limit is None or len(shown) <= limit else shown[: limit - 1] + "…"


def figure(value: float | None) -> str:
    """Write a number with as many digits as a reader can use.

    >>> [figure(value) for value in (12345.678, 41.256, 0.012345, 3, None)]
    ['12,346', '41.26', '0.01235', '3', '–']
    """
    if value is None or not math.isfinite(value):
        return "–"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def note(text: str) -> None:
    """Tell the user of a choice made for them, beside the command's output."""
    print(printable(text), file=sys.stderr)
