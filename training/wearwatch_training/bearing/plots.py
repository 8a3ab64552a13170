"""The per-life plots that the training and evaluation reports share."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from wearwatch.tools.display import printable
from wearwatch.tools.page import AMBER, BLUE, INK, RED, Page

_MOST_PANELS = 24
_COLUMNS = 3
_LOWEST_SCORE = 0.03  # the foot of the logarithmic axis


class ScoreCurve(NamedTuple):
    name: str
    age_s: NDArray[np.float64]
    scores: NDArray[np.floating]
    onset_s: float | None


class LifeCurve(NamedTuple):
    name: str
    age_s: NDArray[np.float64]
    truth_s: NDArray[np.float64] | None
    rul: NDArray[np.floating]
    """(frames, 3) Value, low and high."""


def plot_scores(page: Page, curves: Sequence[ScoreCurve]) -> None:
    unit, size_s = _time_unit([curve.age_s for curve in curves])
    caption = "The anomaly score over each life, with its threshold (dashed) and the onset alarm (amber)."
    for index, axes in _panels(page, caption, [curve.name for curve in curves], f"age, {unit}", "score"):
        curve = curves[index]
        axes.plot(curve.age_s / size_s, np.maximum(curve.scores, _LOWEST_SCORE), color=BLUE, linewidth=0.9)
        axes.axhline(1, color=RED, linestyle="--", linewidth=0.9)
        if curve.onset_s is not None:
            axes.axvline(curve.onset_s / size_s, color=AMBER)
        axes.set(yscale="log", ylim=(0.8 * _LOWEST_SCORE, 60))


def plot_lives(page: Page, curves: Sequence[LifeCurve]) -> None:
    unit, size_s = _time_unit([curve.age_s for curve in curves])
    caption = "Life after onset: the estimate (blue), its 90% interval (shaded) and the truth (black)."
    for index, axes in _panels(page, caption, [curve.name for curve in curves], f"age, {unit}", f"life, {unit}"):
        curve = curves[index]
        age, (value, low, high) = curve.age_s / size_s, curve.rul.T / size_s
        axes.fill_between(age, low, high, color=BLUE, alpha=0.15, linewidth=0)
        axes.plot(age, value, color=BLUE, linewidth=0.9)
        if curve.truth_s is not None:
            axes.plot(age, curve.truth_s / size_s, color=INK, linewidth=1)
        longest = max(np.nanmax(other.rul) for other in curves) / size_s
        axes.set(yscale="log", ylim=(longest / 3000, 2 * longest))


def _panels(page: Page, caption: str, names: Sequence[str], across: str, up: str) -> Iterator[tuple[int, Axes]]:
    shown = min(len(names), _MOST_PANELS)
    if shown < len(names):
        caption += f" The first {shown} of {len(names)} lives are drawn."
    columns = min(shown, _COLUMNS)
    rows = -(-shown // columns)
    with page.plot(caption, rows, columns, height_in=0.9 + 1.7 * rows) as panels:
        for index, axes in enumerate(panels):
            if index >= shown:
                axes.set_visible(False)
                continue
            axes.set_title(printable(names[index], 36))
            axes.set(xlabel=across if index + columns >= shown else "", ylabel="" if index % columns else up)
            yield index, axes


def _time_unit(ages_s: Sequence[NDArray[np.float64]]) -> tuple[str, float]:
    longest_s = max(age_s.max(initial=0) for age_s in ages_s)
    return ("days", 86400) if longest_s > 20 * 86400 else ("h", 3600) if longest_s > 20 * 3600 else ("min", 60)
