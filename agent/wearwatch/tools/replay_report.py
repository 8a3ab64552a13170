"""A replay as a page: for each monitor its fleet, its alarms, and the worst assets in full."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from wearwatch.messages import Message
from wearwatch.monitors.bearing.config import BearingConfig
from wearwatch.monitors.config import MonitorConfig
from wearwatch.monitors.protocol import Monitor
from wearwatch.monitors.rul.monitor import RulMonitor
from wearwatch.monitors.temperature.config import TemperatureConfig
from wearwatch.times import span
from wearwatch.tools.display import note, printable
from wearwatch.tools.headlines import headline
from wearwatch.tools.page import Page, check_report_path
from wearwatch.tools.replay_plots import Level, Quantity, Timescale, plot_asset, plot_fleet
from wearwatch.tools.replay_tracks import Track

# For each monitor. They keep a report of any fleet to about 2 MB, and its drawing to a few seconds.
MOST_PLOTS = 12
MOST_ROWS = 1000
_MOST_REASONS = 20


class Report:
    """Give it every message, then save it."""

    def __init__(self, path: Path, monitors: Sequence[tuple[MonitorConfig, Monitor]], plot: Sequence[str] = ()) -> None:
        check_report_path(path)
        self._path, self._monitors, self._plot = path, monitors, plot
        self._tracks: dict[str, defaultdict[str, Track]] = {config.name: defaultdict(Track) for config, _ in monitors}
        self._refused: list[Sequence[object]] = []

    def add(self, message: Message) -> None:
        payload = message.payload
        if message.kind == "estimate":
            self._tracks[payload["monitor"]][payload["asset"]].add_estimate(payload)
        elif message.kind == "alarm":
            self._tracks[payload["monitor"]][payload["asset"]].add_alarm(payload)
        elif len(self._refused) < _MOST_REASONS:
            self._refused.append((payload["topic"], payload["reason"]))

    def save(self, inputs: Sequence[Path], bad_lines: int = 0) -> None:
        names = ", ".join(path.name or str(path) for path in inputs[:5])
        page = Page("Replay", names + (f" and {len(inputs) - 5} more" if len(inputs) > 5 else ""))
        tracks = [track for own in self._tracks.values() for track in own.values()]
        worst = Counter(track.worst for track in tracks)
        page.facts(
            {
                "Assets": len(tracks),
                "Estimates": int(sum(track.last.number for track in tracks)),
                "Alarms raised": sum(track.raised.total() for track in tracks),
                "Assets that went critical": worst["critical"],
                "Assets with a warning only": worst["warning"],
            }
        )
        if bad_lines:
            page.text(f"Lines that could not be read, and were skipped: {bad_lines:,}.")
        if self._refused:
            page.heading("The first refused frames")
            page.table(["Topic", "Reason"], self._refused)
        for config, monitor in self._monitors:
            self._add_monitor(page, config, monitor)
        for asset in self._plot:
            if not any(asset in own for own in self._tracks.values()):
                note(f"--plot: there is no asset named {asset}")
        page.save(self._path)

    def _add_monitor(self, page: Page, config: MonitorConfig, monitor: Monitor) -> None:
        page.heading(f"Monitor {config.name}")
        ranked = dict(sorted(self._tracks[config.name].items(), key=lambda item: _badness(item[1]), reverse=True))
        drawable = [track for track in ranked.values() if track.latest]
        if not ranked:
            page.text(f"No usable frame arrived on {config.topic}.")
            return
        levels = _levels(config, monitor, drawable)
        time = Timescale(drawable or list(ranked.values()), monitor.counter)
        page.text(_legend(config, monitor))
        plot_fleet(page, drawable, levels, time)

        rows = [
            (name, track.worst, track.raised.total(), track.latest.get("status"), _last_word(track))
            for name, track in ranked.items()
        ]
        _table(page, "Assets, worst first", ["Asset", "Worst alarm", "Alarms", "Last status", "Last estimate"], rows)
        alarms = [
            (
                name,
                episode.name,
                episode.severity,
                time.describe(episode.start),
                time.length(episode.start, episode.end) if episode.end else "to the end",
                episode.value,
                episode.threshold,
                episode.message,
            )
            for name, track in ranked.items()
            for episode in track.episodes
            if episode.severity
        ]
        _table(page, "Alarms", ["Asset", "Alarm", "Severity", "From", "Lasted", "Value", "Limit", "Message"], alarms)

        shown = [name for name in ranked if name in self._plot] if self._plot else list(ranked)[:MOST_PLOTS]
        for name in shown:
            track = ranked[name]
            if track.latest:
                page.heading(name, 3)
                raised = ", ".join(f"{alarm} ×{count}" for alarm, count in track.raised.most_common(8)) or "none"
                plot_asset(page, track, levels, Timescale([track], monitor.counter), f"Alarms raised: {raised}.")
        if len(shown) < len(ranked):
            page.text(
                f"{len(shown)} of {len(ranked):,} assets are plotted one by one. Choose others with --plot ASSET."
            )


def _table(page: Page, title: str, header: list[str], rows: Sequence[Sequence[object]]) -> None:
    page.heading(title, 3)
    if not rows:
        page.text("None.")
        return
    page.table(header, rows[:MOST_ROWS])
    if len(rows) > MOST_ROWS:
        page.text(f"The first {MOST_ROWS:,} of {len(rows):,} rows are shown; the printed messages hold them all.")


def _badness(track: Track) -> tuple[object, ...]:
    return track.worst == "critical", track.worst == "warning", headline(track.latest).danger


def _last_word(track: Track) -> str:
    return headline(track.latest, track.alarmed).words or printable(track.latest.get("reason", ""), 300)


def _legend(config: MonitorConfig, monitor: Monitor) -> str:
    about = f"Model {monitor.model}. " if monitor.model else ""
    if isinstance(config, TemperatureConfig):
        about = f"Each forecast was made {span(config.horizons[-1] * config.period)} before the time it is drawn at. "
    return (
        about + "The bars under a plot show alarms (amber: warning, red: critical) and statuses other than ok (grey)."
    )


def _levels(config: MonitorConfig, monitor: Monitor, tracks: Sequence[Track]) -> dict[Quantity, list[Level]]:
    """The limits to draw, each under the name of the key that sets it."""
    stated: dict[Quantity, list[tuple[str, float | None, str]]] = {}
    if isinstance(monitor, RulMonitor):
        rul = monitor.levels
        stated["life", ""] = [("warning", rul.warning, "warning"), ("critical", rul.critical, "critical")]
    elif isinstance(config, BearingConfig):
        met = (episode.threshold for track in tracks for episode in track.episodes if episode.name == "rul")
        stated["anomaly", ""] = [("threshold", config.threshold, "warning")]
        stated["life", ""] = [("rul_critical", config.rul_critical or next(met, None), "critical")]
        stated["velocity", ""] = [
            ("velocity_warning", config.velocity_warning, "warning"),
            ("velocity_critical", config.velocity_critical, "critical"),
        ]
    elif isinstance(config, TemperatureConfig):
        for channel in config.channels:
            low, high, _ = config.limits(channel)
            stated["measured", channel] = [("limit", high, "critical"), ("low_limit", low, "critical")]
    return {
        quantity: [Level(name, value, severity) for name, value, severity in own if value is not None]
        for quantity, own in stated.items()
    }
