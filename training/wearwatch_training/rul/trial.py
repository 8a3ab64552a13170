"""Put lives through the agent's own engine, with a bundle as it would be deployed."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from wearwatch.bundle import Bundle
from wearwatch.monitors.rul.config import RulConfig
from wearwatch.monitors.rul.monitor import RulMonitor
from wearwatch.monitors.rul.spec import InputSpec, RulSpec
from wearwatch.offline import run_frames
from wearwatch.times import parse_time
from wearwatch.tools.display import note
from wearwatch_training.rul.evaluation import Array, Evaluation, Track, track
from wearwatch_training.rul.fleet import Life
from wearwatch_training.rul.folds import fingerprint
from wearwatch_training.rul.record import Origin

_FIRST_TS = 1e9  # where each life's clock starts


def run_trial(bundle: Bundle, lives: Sequence[Life]) -> Evaluation:
    """A life that the model was trained on is judged by the one member that held it out; any other, by all."""
    spec, origin = bundle.spec(RulSpec).inputs, Origin.of(bundle)
    config = RulConfig(name="trial", kind="rul", topic="{asset}", model=bundle.manifest.name, max_assets=len(lives))
    groups: defaultdict[int | None, list[int]] = defaultdict(list)
    for index, life in enumerate(lives):
        groups[origin.folds.get(fingerprint(life))].append(index)
    tracks: dict[int, Track] = {}
    for member, indices in groups.items():
        monitor = RulMonitor(config, bundle, member)
        tracks.update(zip(indices, _run(config, monitor, spec, origin, [lives[i] for i in indices]), strict=True))
    protocol = "Estimates come from the agent's engine, frame by frame."
    if known := len(lives) - len(groups.get(None, ())):
        protocol += (
            f" {known} of the {len(lives)} units were trained on: each is judged by the networks that held it out."
        )
    return Evaluation(
        model=bundle.label,
        protocol=protocol,
        unit=spec.pace.unit,
        cap=spec.cap,
        warning=monitor.levels.warning,
        critical=monitor.levels.critical,
        tracks=[tracks[index] for index in range(len(lives))],
        front=origin.front,
        credit=bundle.manifest.credit,
    )


def _run(config: RulConfig, monitor: RulMonitor, spec: InputSpec, origin: Origin, lives: list[Life]) -> list[Track]:
    # Each row is sent with a time of its own, which the engine's messages about it give back.
    unit_s = spec.pace.unit_s
    stamps = [_FIRST_TS + (life.time * unit_s if unit_s else np.arange(len(life.time), dtype=float)) for life in lives]
    borders = [((own[1:] + own[:-1]) / 2).tolist() for own in stamps]
    bounds = [np.full((len(life.time), 3), np.nan) for life in lives]
    alarms: list[dict[str, float]] = [{} for _ in lives]
    reasons = []
    frames = ((str(index), frame) for index, life in enumerate(lives) for frame in _frames(life, stamps[index], spec))
    for message in run_frames(config, frames, monitor):
        if message.kind == "rejected":
            continue
        payload = message.payload
        index = int(payload["asset"])
        row = bisect(borders[index], parse_time(payload["ts"]))
        if payload.get("status") == "out_of_range":
            reasons.append(payload["reason"])
        elif rul := payload.get("rul"):
            bounds[index][row] = rul["value"], rul["low"], rul["high"]
        elif payload.get("alarm") == "rul" and payload["active"]:
            alarms[index].setdefault(payload["severity"], float(lives[index].time[row]))
    if reasons:
        note(f"{monitor.model} gave no estimate for {len(reasons):,} rows; the first: {reasons[0]}")
    return [
        track(life, life.time, found, raised, spec, origin.lifetimes)
        for life, found, raised in zip(lives, bounds, alarms, strict=True)
    ]


def _frames(life: Life, stamps: Array, spec: InputSpec) -> Iterator[dict[str, float]]:
    columns, counter = spec.columns, spec.pace.counter
    for ts, time, values in zip(stamps.tolist(), life.time.tolist(), life.values, strict=True):
        frame = {name: value for name, value in zip(columns, values.tolist(), strict=True) if value == value}
        yield frame | {"ts": ts} | ({counter: time} if counter else {})
