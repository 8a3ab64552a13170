"""The plots in a replay's report."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike, NDArray

from wearwatch.times import iso, span
from wearwatch.tools.display import figure, printable
from wearwatch.tools.page import AMBER, BLUE, GREY, INK, RED, Page
from wearwatch.tools.replay_tracks import Episode, Moment, Track
from wearwatch.tools.table_options import EARLIEST_DATE

MOST_PANELS = 6
MOST_LANES = 10
MOST_FLEET_LINES = 1000
COLOURS = {"critical": RED, "warning": AMBER, None: GREY}
_LABELS = {"anomaly": "anomaly score", "velocity": "velocity (mm/s)"}

Quantity = tuple[str, str]
"""What is plotted, and of which channel."""


class Level(NamedTuple):
    name: str
    value: float
    severity: str


class Timescale:
    """The horizontal axis that suits some tracks: cycles, dates, time from the start, or failing those a count."""

    def __init__(self, tracks: Sequence[Track], counter: str | None) -> None:
        self._scale, self.dated = 1.0, False
        latest = max(track.last.ts for track in tracks)
        if counter and all(track.counts_cycles for track in tracks):
            self._axis, self.label = "cycle", printable(counter, 40)
        elif not any(track.last.ts > track.first.ts for track in tracks):
            self._axis, self.label = "number", "estimate"
        elif latest > EARLIEST_DATE:
            self._axis, self.label, self.dated = "ts", "UTC", True
            self._scale = 86400.0  # matplotlib's dates are days since 1970
        else:
            self._axis = "ts"
            self.label, self._scale = ("hours", 3600.0) if latest > 4 * 3600 else ("minutes", 60.0)

    def place(self, moments: ArrayLike) -> NDArray[np.float64]:
        """Where rows that begin with a Moment fall on the axis."""
        along = np.atleast_2d(np.asarray(moments, np.float64))[:, Moment._fields.index(self._axis)]
        return along / self._scale

    def describe(self, moment: Moment) -> str:
        if self.dated:
            return iso(int(moment.ts)).replace("T", " ").removesuffix("Z")
        number = f"{self.place(moment)[0]:,.2f}".rstrip("0").rstrip(".")
        return f"{number} {self.label}" if self._axis == "ts" else f"{self.label} {number}"

    def length(self, start: Moment, end: Moment) -> str:
        if self._axis == "ts":
            return span(max(end.ts - start.ts, 0))
        amount = figure(float(self.place(end)[0] - self.place(start)[0]))
        return f"{amount} {self.label}{'s' * (self.label in ('cycle', 'estimate') and amount != '1')}"

    def label_axis(self, axes: Axes) -> None:
        if self.dated:
            axes.xaxis_date()
        axes.set_xlabel(self.label)


def quantities(track: Track, levels: dict[Quantity, list[Level]]) -> list[Quantity]:
    """What has a panel, with channels that alarmed first. Velocity is of interest only where it has limits."""
    order = ["anomaly", "life", "velocity", "measured"]
    found = [own for own in track.curves if own[0] in order and (own[0] != "velocity" or levels.get(own))]
    return sorted(found, key=lambda own: (order.index(own[0]), own[1] not in track.alarmed))


def plot_asset(page: Page, track: Track, levels: dict[Quantity, list[Level]], time: Timescale, caption: str) -> None:
    """A panel for each quantity, over a strip with a lane for each alarm and status."""
    panels = quantities(track, levels)
    if len(panels) > MOST_PANELS:
        panels, caption = panels[:MOST_PANELS], f"{caption} Only {MOST_PANELS} of {len(panels)} channels are drawn."
    episodes = sorted(track.episodes, key=lambda episode: episode.severity is None)
    lanes = list(dict.fromkeys(episode.name for episode in episodes))[:MOST_LANES]
    heights = [1.9 if len(panels) == 1 else 1.5] * len(panels) + [0.2 * len(lanes)] * bool(lanes)
    if not heights:
        return
    with page.plot(caption, len(heights), height_in=sum(heights) + 0.7, sharex=True, height_ratios=heights) as stack:
        for axes, quantity in zip(stack, panels, strict=False):
            _draw_curve(axes, track, quantity, time)
            _finish(axes, track, quantity, levels.get(quantity, []))
        if lanes:
            _draw_lanes(stack[-1], lanes, episodes, track.last, time)
        time.label_axis(stack[-1])


def plot_fleet(page: Page, tracks: Sequence[Track], levels: dict[Quantity, list[Level]], time: Timescale) -> None:
    """Every asset's main quantity as a thin line, in the colour of its worst alarm. `tracks` are worst first."""
    quantity = next((panel for track in tracks for panel in quantities(track, levels)), None)
    drawn = [track for track in tracks if quantity in track.curves][:MOST_FLEET_LINES][::-1]
    if quantity is None or len(drawn) < 2:
        return
    caption = f"{len(drawn):,} assets. Red had a critical alarm, amber a warning, grey neither."
    with page.plot(caption, height_in=3.2) as (axes,):
        curves = [track.curves[quantity].rows() for track in drawn]
        scale = _scale(drawn[-1], quantity)
        lines = [np.column_stack([time.place(rows), rows[:, 3] * scale]) for rows in curves]
        colours, alpha = [COLOURS[track.worst] for track in drawn], max(0.25, min(0.9, 5 / len(drawn) ** 0.5))
        axes.add_collection(LineCollection(lines, colors=colours, linewidths=0.8, alpha=alpha))
        axes.autoscale()
        _finish(axes, drawn[-1], quantity, levels.get(quantity, []))
        time.label_axis(axes)


def _draw_curve(axes: Axes, track: Track, quantity: Quantity, time: Timescale) -> None:
    kind, channel = quantity
    layers = [(quantity, "measured" if kind == "measured" else "estimate", INK if kind == "measured" else BLUE)]
    if ("forecast", channel) in track.curves:
        layers.insert(0, (("forecast", channel), "forecast", BLUE))
    for own, label, colour in layers:
        rows = track.curves[own].rows()
        x, (value, low, high) = time.place(rows), rows[:, 3:].T * _scale(track, own)
        style: dict[str, Any] = {"marker": "." if len(rows) < 30 else "", "linewidth": 1.3 if len(rows) < 500 else 0.8}
        axes.plot(x, value, color=colour, label=label, **style)
        if not np.isnan(low).all():
            axes.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0, label="90% interval")


def _finish(axes: Axes, track: Track, quantity: Quantity, levels: list[Level]) -> None:
    kind, channel = quantity
    scale = _scale(track, quantity)
    for name, value, severity in levels:
        label = f"{name} {figure(value) if scale == 1 else span(value)}"
        axes.axhline(value * scale, color=COLOURS[severity], linestyle="--", linewidth=1, label=label)
    if kind == "anomaly" or scale != 1:  # both span decades
        axes.set_yscale("symlog", linthresh=1, linscale=1)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.autoscale(axis="y")
    if kind != "measured":
        axes.set_ylim(bottom=0)
    life = f"life left ({'min' if scale != 1 else printable(track.life_unit, 12)})"
    axes.set_ylabel(life if kind == "life" else _LABELS.get(kind) or printable(channel, 22))
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _scale(track: Track, quantity: Quantity) -> float:
    return 1 / 60 if quantity[0] == "life" and track.life_unit == "s" else 1.0


def _draw_lanes(axes: Axes, lanes: list[str], episodes: list[Episode], last: Moment, time: Timescale) -> None:
    for row, lane in enumerate(lanes):
        own = [episode for episode in episodes if episode.name == lane]
        starts = time.place([episode.start for episode in own])
        lengths = time.place([episode.end or last for episode in own]) - starts
        colours = [COLOURS[episode.severity] for episode in own]
        # The outline keeps the briefest alarm visible.
        axes.broken_barh(list(zip(starts, np.fmax(lengths, 0), strict=True)), (row - 0.3, 0.6), color=colours, lw=1)
    axes.set_yticks(range(len(lanes)), [printable(lane, 32) for lane in lanes], fontsize=8)
    axes.set_ylim(len(lanes) - 0.5, -0.5)
    axes.tick_params(left=False)
    axes.grid(visible=False, axis="y")
