"""Recorded lives played through the deployed engine, and the figures that judge what it said."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wearwatch.bundle import Bundle
from wearwatch.errors import WearwatchError
from wearwatch.monitors.bearing.config import BASELINE_FRAMES, BearingConfig
from wearwatch.monitors.bearing.monitor import BearingMonitor
from wearwatch.monitors.bearing.reader import WaveformReader
from wearwatch.offline import run_frames
from wearwatch.tables import Table
from wearwatch.tables.names import listed
from wearwatch.times import parse_time
from wearwatch_training.bearing.fleet import Fleet, Recording

SCORE_OFFSET_S = 60  # keeps the last seconds of a life from deciding its score
NO_ESTIMATE = 3.0  # the error of a frame after onset that has no estimate


@dataclass(frozen=True)
class Verdict:
    """What was published about one life. Times are ages in seconds; arrays have a row per estimate."""

    life: Recording
    age_s: NDArray[np.float64]
    scores: NDArray[np.float64]
    """NaN while learning or stopped."""
    rul: NDArray[np.float64]
    """(estimates, 3) Value, low and high; NaN where none was given."""
    onset_s: float | None
    """When `onset` was raised."""
    severe_s: float | None
    """When `onset` first turned critical."""
    finals_s: tuple[float, ...]
    """Each time that `rul` was raised."""
    reason: str | None
    """Why the last estimate of the running machine had no life."""

    @property
    def end_s(self) -> float:
        return float(self.life.age_s[-1])

    @property
    def judged(self) -> NDArray[np.bool_]:
        """The estimates whose true life is known and should have been given: running, after onset, in a failed life."""
        if self.onset_s is None or not self.life.failed:
            return np.zeros(len(self.age_s), np.bool_)
        return (self.age_s >= self.onset_s) & ~np.isnan(self.scores)

    @property
    def truth_s(self) -> NDArray[np.float64]:
        return self.end_s - self.age_s[self.judged]

    @property
    def life_score(self) -> float | None:
        return life_score(self.rul[self.judged, 0], self.truth_s) if self.judged.any() else None

    @property
    def coverage(self) -> float | None:
        _, low, high = self.rul[self.judged].T
        return float(np.mean((low <= self.truth_s) & (self.truth_s <= high))) if len(low) else None

    def before_end(self, age_s: float | None) -> float | None:
        return None if age_s is None else self.end_s - age_s


def life_score(estimate_s: NDArray[np.float64] | float, truth_s: NDArray[np.float64]) -> float:
    """The mean of |ln((estimate + 60 s) / (truth + 60 s))|: 0.69 is a factor of two."""
    errors = np.abs(np.log((estimate_s + SCORE_OFFSET_S) / (truth_s + SCORE_OFFSET_S)))
    return float(np.nan_to_num(errors, nan=NO_ESTIMATE).mean())


def warning_share(alarm_s: float | None, healthy_until_s: float, end_s: float) -> float:
    """The share of the time from the first visible change to failure that the alarm stood; 0 if early or missed."""
    if alarm_s is None or alarm_s < healthy_until_s:
        return 0.0
    return (end_s - alarm_s) / (end_s - healthy_until_s) if end_s > healthy_until_s else 1.0


def play(bundle: Bundle, fleet: Fleet, baseline_frames: int = BASELINE_FRAMES) -> list[Verdict]:
    reader = fleet.reader
    settings: dict[str, Any] = {"baseline_frames": baseline_frames, "max_assets": len(fleet.lives)}
    if isinstance(reader, WaveformReader):
        settings |= {"channels": reader.axes, "sample_rate": reader.sample_rate}
    config = BearingConfig(
        name="evaluation", kind="bearing", topic="{asset}", speed=reader.speed, load=reader.load, **settings
    )
    said: list[dict[str, list[dict[str, Any]]]] = [{"estimate": [], "alarm": []} for _ in fleet.lives]
    for message in run_frames(config, _frames(fleet), BearingMonitor(config, bundle)):
        if message.kind != "rejected" and message.payload.get("status") != "stale":
            said[int(message.payload["asset"])][message.kind].append(message.payload)
    return [_verdict(life, own["estimate"], own["alarm"]) for life, own in zip(fleet.lives, said, strict=True)]


def _frames(fleet: Fleet) -> Iterator[tuple[str, dict[str, Any]]]:
    """The lives take turns, so that the engine can batch them."""
    turns = sorted((frame, index) for index, life in enumerate(fleet.lives) for frame in range(len(life.ts)))
    for frame, index in turns:
        life = fleet.lives[index]
        pairs = zip(fleet.reader.columns, life.values[frame].tolist(), strict=True)
        yield str(index), {name: value for name, value in pairs if value == value} | {"ts": life.ts.item(frame)}


def _verdict(life: Recording, estimates: Sequence[dict[str, Any]], alarms: Sequence[dict[str, Any]]) -> Verdict:
    def age_s(payload: dict[str, Any]) -> float:
        return min(parse_time(payload["ts"]), life.ts.item(-1)) - life.ts.item(0)

    def raised(name: str, *severities: str) -> list[float]:
        return [age_s(a) for a in alarms if a["alarm"] == name and a["active"] and a["severity"] in severities]

    running = [estimate for estimate in estimates if estimate["status"] != "stopped"]
    last = (running or estimates or [{"reason": "no frame was usable"}])[-1]
    ruls = [[(estimate["rul"] or {}).get(key) for key in ("value", "low", "high")] for estimate in estimates]
    return Verdict(
        life,
        np.array([age_s(estimate) for estimate in estimates]),
        np.array([(estimate["anomaly"] or {}).get("score") for estimate in estimates], np.float64),
        np.array(ruls, np.float64).reshape(-1, 3),
        min(raised("onset", "warning", "critical"), default=None),
        min(raised("onset", "critical"), default=None),
        tuple(raised("rul", "critical")),
        last.get("reason"),
    )


def read_windows(path: Path, fleet: Fleet) -> dict[str, float]:
    """Each life's `healthy_until_s`, from a table whose first column names the lives."""
    table = Table(path)
    names = table.cells[table.columns[0]]
    windows = dict(zip(names, table.numbers(table.find("healthy_until_s")).tolist(), strict=True))
    if absent := [life.name for life in fleet.lives if life.failed and not windows.get(life.name, np.nan) >= 0]:
        raise WearwatchError(f"{path}: no healthy_until_s for {listed(absent)}; add a row for each life that failed")
    return windows


def summarise(verdicts: Sequence[Verdict], windows: Mapping[str, float] | None = None) -> dict[str, str]:
    """Headline figures by name. Every mean is over lives."""

    def count(hits: Sequence[bool]) -> str:
        return f"{sum(hits)} of {len(hits)}"

    failed = [verdict for verdict in verdicts if verdict.life.failed]
    others = [verdict for verdict in verdicts if not verdict.life.failed]
    figures = {}
    if others:
        figures["Onset in lives not known to fail"] = count([verdict.onset_s is not None for verdict in others])
    if not failed:
        return figures
    figures["Onset before failure"] = count([bool(v.before_end(v.onset_s)) for v in failed])
    if windows:
        timed = [(verdict.onset_s, windows[verdict.life.name], verdict.end_s) for verdict in failed]
        figures["Early onsets"] = count([alarm is not None and alarm < healthy for alarm, healthy, _ in timed])
        figures["Warning share"] = f"{np.mean([warning_share(*times) for times in timed]):.3f}"
    figures["Critical onset before failure"] = count([bool(v.before_end(v.severe_s)) for v in failed])
    figures["Final-stage alarm before failure"] = count([any(map(v.before_end, v.finals_s)) for v in failed])
    estimated = any(np.isfinite(verdict.rul[verdict.judged]).any() for verdict in failed)
    judged = [verdict for verdict in failed if verdict.judged.any()]
    for name, values in (
        ("Life score", [v.life_score for v in judged]),
        ("Interval coverage", [v.coverage for v in judged]),
    ):
        figures[name] = f"{np.mean(np.array(values)):.3f}" if estimated else "no estimates"
    return figures
