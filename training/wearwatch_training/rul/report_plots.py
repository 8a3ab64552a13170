"""The pictures in a life model's report. Each takes one evaluation, or two of the same units."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.ticker import PercentFormatter

from wearwatch.monitors.protocol import Severity
from wearwatch.tools.display import printable
from wearwatch.tools.page import AMBER, BLUE, GREY, INK, PURPLE, RED, Page
from wearwatch_training.rul.alarm_outcomes import alarm_outcome
from wearwatch_training.rul.calibration import COVERAGE
from wearwatch_training.rul.comparison import frames_between
from wearwatch_training.rul.evaluation import Array, Evaluation, Track, score

Models = Sequence[Evaluation]

_COLOURS = (BLUE, PURPLE)
_BANDS = 10  # of true life, up to the cap
_SHEET_COLUMNS = 10
_SHEET_POINTS = 150  # of one life; as many as its cell is pixels wide


def alarm_levels(model: Evaluation) -> dict[Severity, float]:
    return {"warning": model.warning, "critical": model.critical}


def plot_errors(page: Page, models: Models, cap: float) -> None:
    """Error, bias, coverage and width, by the life truly left."""
    unit = models[0].unit
    edges = np.append(np.linspace(0, cap, _BANDS + 1), np.inf)
    places = np.append((edges[:-2] + edges[1:-1]) / 2, cap * (1 + 0.5 / _BANDS))
    caption = (
        "By the life truly left; the last point is every frame at or beyond the cap. Error is the estimate less the "
        "truth, so above zero is late: the unit fails sooner than was said. Estimates can only fall short of the cap, "
        "and lives just under it look like the many beyond it, so coverage dips there."
    )
    with page.plot(caption, 2, 2, sharex=True) as axes:
        rmse, error, coverage, width = axes
        for model, colour in zip(models, _COLOURS, strict=False):
            bands = [frames_between(model.tracks, least, most) for least, most in pairwise(edges)]
            scores = [score([band], cap) for band in bands]
            line: dict[str, Any] = {
                "color": colour,
                "marker": "o",
                "markersize": 3,
                "label": printable(model.model, 40),
            }
            for panel, name in ((rmse, "rmse"), (coverage, "coverage"), (width, "width")):
                panel.plot(places, [getattr(found, name, np.nan) for found in scores], **line)
            low, median, high = np.transpose([_error_quantiles(band, cap) for band in bands])
            error.plot(places, median, **line)
            error.fill_between(places, low, high, color=colour, alpha=0.15, linewidth=0)
            if model is models[0]:
                by_age = [getattr(found, "baseline_rmse", np.nan) for found in scores]
                rmse.plot(places, by_age, color=GREY, linestyle="--", label="age alone")
        error.axhline(0, color=INK, linewidth=0.6)
        coverage.axhline(COVERAGE, color=INK, linewidth=0.6)
        coverage.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        rmse.set(title="RMSE", ylabel=unit, ylim=(0, None))
        error.set(title="Error: median, and 5% to 95%", ylabel=unit)
        coverage.set(title="Truth inside the 90% interval", xlabel=f"true life left ({unit})", ylim=(0, 1.03))
        width.set(title="Mean width of the interval", xlabel=f"true life left ({unit})", ylabel=unit, ylim=(0, None))
        rmse.legend()


def plot_warnings(page: Page, models: Models) -> None:
    caption = "The life truly left when each unit's alarm was raised. The dashed line is the alarm's level."
    with page.plot(caption, 1, 2) as axes:
        for panel, severity in zip(axes, alarm_levels(models[0]), strict=True):
            levels = [alarm_levels(model)[severity] for model in models]
            given = [alarm_outcome(m.tracks, severity, level).warnings for m, level in zip(models, levels, strict=True)]
            longest = max(2 * max(levels), *(max(own, default=0) for own in given))
            step = float(f"{longest / 40:.1g}")  # a round width, so that whole cycles fill the bars evenly
            bins = ((np.arange(math.ceil(longest / step) + 2) - 0.01) * step).tolist()
            for model, colour, level, own in zip(models, _COLOURS, levels, given, strict=False):
                panel.hist(own, bins, color=colour, alpha=0.85 / len(models), label=printable(model.model, 40))
                panel.axvline(level, color=INK, linestyle="--", linewidth=0.8)
            panel.set(title=f"{severity.capitalize()} alarm", xlabel=f"true life left ({models[0].unit})")
            panel.set(ylabel="units", ylim=(0, max(panel.get_ylim()[1], 1)))
            panel.locator_params(axis="y", integer=True)
        if len(models) > 1:
            axes[0].legend()


def plot_lives(page: Page, models: Models, units: Sequence[int], caption: str) -> None:
    """A full plot for each of these units."""
    columns = min(3, len(units))
    with page.plot(caption, math.ceil(len(units) / columns), columns, sharey=True) as axes:
        for panel, unit in zip(axes, units, strict=False):
            _draw_life(panel, models, unit)
        for panel in axes[len(units) :]:
            panel.set_visible(False)
        for panel in axes[::columns]:
            panel.set_ylabel(f"life left ({models[0].unit})")
        for panel in axes[len(units) - columns : len(units)]:
            panel.set_xlabel(f"time ({models[0].unit})")
        entries = {text: mark for panel in axes for mark, text in zip(*panel.get_legend_handles_labels(), strict=True)}
        axes[0].figure.legend(entries.values(), entries.keys(), loc="outside upper center", ncols=len(entries))


def plot_sheet(page: Page, models: Models, units: Sequence[int], caption: str) -> None:
    """A thumbnail for each of these units. They share one pair of axes, as hundreds are slow to lay out."""
    rows, top = math.ceil(len(units) / _SHEET_COLUMNS), max(model.cap for model in models)
    corners = [(place % _SHEET_COLUMNS, -(place // _SHEET_COLUMNS) - 1) for place in range(len(units))]
    with page.plot(caption, height_in=0.1 + 0.6 * rows) as (sheet,):
        sheet.set(xlim=(0, _SHEET_COLUMNS), ylim=(-rows, 0))
        sheet.set_axis_off()
        for model, colour in zip(models, _COLOURS, strict=False):
            cells = [_cell(model.tracks[unit], top) + corner for unit, corner in zip(units, corners, strict=True)]
            truth, value, low, high = zip(*cells, strict=True)
            bands = [np.concatenate([under, over[::-1]]) for under, over in zip(low, high, strict=True)]
            bands = [band[~np.isnan(band[:, 1])] for band in bands]
            sheet.add_collection(PolyCollection(bands, facecolors=colour, alpha=0.18, linewidths=0))
            sheet.add_collection(LineCollection(truth, colors=INK, linewidths=0.5))
            sheet.add_collection(LineCollection(value, colors=colour, linewidths=0.7))
        for unit, (left, bottom) in zip(units, corners, strict=True):
            sheet.text(left + 0.03, bottom + 0.77, _ending(models[0].tracks[unit].name, 18), size=6, in_layout=False)


def plot_fronts(page: Page, models: Models) -> None:
    caption = "Each point is a weighing that no other beats on both errors. The ringed one is in use."
    with page.plot(caption, len(models), 2) as axes:
        for model, colour, errors, shares in zip(models, _COLOURS, axes[::2], axes[1::2], strict=False):
            short, long, rmse, mae = np.transpose(model.front)
            for panel, x, y in ((errors, rmse, mae), (shares, short, long)):
                panel.plot(x, y, "o", color=colour, markersize=4)
                panel.plot(x[0], y[0], "o", color=INK, markersize=10, fillstyle="none")
            errors.set(title=f"Pareto front of {printable(model.model, 40)}")
            errors.set(xlabel=f"RMSE ({model.unit})", ylabel=f"MAE ({model.unit})")
            errors.locator_params(nbins=5)
            errors.margins(0.1)
            shares.set(title="The RNN's share; the LSTM has the rest", xlim=(-0.05, 1.05), ylim=(-0.08, 1.08))
            shares.set(xlabel="share with no life left", ylabel="share at the cap")


def _draw_life(panel: Axes, models: Models, unit: int) -> None:
    first, top = models[0].tracks[unit], max(model.cap for model in models)
    dot = "." if len(first.time) < 20 else ""  # a line through one frame is invisible
    if not np.isnan(first.truth[-1]):
        panel.plot(first.time, np.minimum(first.truth, top), color=INK, linewidth=1, marker=dot, label="truth, capped")
    for model, colour in zip(models, _COLOURS, strict=False):
        track = model.tracks[unit]
        panel.fill_between(track.time, track.low, track.high, color=colour, alpha=0.18, linewidth=0)
        panel.plot(track.time, track.value, color=colour, marker=dot, label=printable(model.model, 30))
        for name, time, mark in (("warning", track.warning_at, AMBER), ("critical", track.critical_at, RED)):
            if time is not None:
                value = track.value[np.abs(track.time - time).argmin()]
                panel.plot(time, value, "v", color=mark, markeredgecolor="white", markersize=8, label=f"{name} alarm")
    panel.set(title=_ending(first.name, 36), ylim=(0, 1.05 * top))
    panel.locator_params(axis="x", nbins=5)


def _cell(track: Track, top: float) -> Array:
    """(4, points, 2) The truth, value, low and high as points in a unit square, with room left for a name."""
    kept = np.linspace(0, len(track.time) - 1, min(len(track.time), _SHEET_POINTS)).astype(np.intp)
    x = 0.03 + 0.9 * (track.time[kept] - track.time[0]) / (np.ptp(track.time) or 1)
    y = 0.05 + 0.67 * np.minimum([line[kept] / top for line in (track.truth, track.value, track.low, track.high)], 1)
    return np.stack(np.broadcast_arrays(x, y), axis=-1)


def _ending(name: str, limit: int) -> str:
    """Shorten a name from the front, since units differ in their last characters."""
    name = printable(name)
    return name if len(name) <= limit else "…" + name[1 - limit :]


def _error_quantiles(track: Track, cap: float) -> Array:
    errors = np.minimum(track.value, cap) - np.minimum(track.truth, cap)
    errors = errors[~np.isnan(errors)]
    return np.quantile(errors, [0.05, 0.5, 0.95]) if len(errors) else np.full(3, np.nan)
