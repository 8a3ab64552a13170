"""Synthetic machines for each monitor of a configuration."""

import time
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

from wearwatch.config import AnyMonitorConfig
from wearwatch.errors import WearwatchError
from wearwatch.frames.topics import TopicPattern
from wearwatch.monitors.config import MonitorConfig
from wearwatch.tools.simulator import bearing, gyroscope, turbofan

Published = tuple[str, dict[str, Any]]


def topic_of(config: MonitorConfig, asset: str) -> str:
    """Where a frame in the monitor's own field names would be published."""
    if TopicPattern(config.topic).has_field or config.payload.model_dump(exclude_defaults=True, exclude={"asset_name"}):
        raise WearwatchError(
            f"monitor {config.name} reads its devices' own payloads, which cannot be made up; "
            "publish a .jsonl recording of them, or choose another with --monitor"
        )
    levels = {"{asset}": asset, "+": "simulated", "#": "simulated"}
    return "/".join(levels.get(level, level) for level in config.topic.split("/"))


def machine(config: AnyMonitorConfig, seed: int, start: float, healthy: bool) -> Iterator[dict[str, Any]]:
    """One machine's frames, under the monitor's field names."""
    if config.kind == "rul":
        return turbofan.frames(seed, start=start, healthy=healthy)
    if config.kind == "bearing":
        names = dict(zip(config.channels, cycle("xy"), strict=False)) | {config.speed or "rpm": "rpm"}
        frames = bearing.frames(seed, start=start, healthy=healthy)
    else:
        names = dict.fromkeys(config.channels, "bearing") | {config.ambient or "ambient": "ambient"}
        frames = gyroscope.frames(seed, start=start, healthy=healthy)
    return (frame | {name: frame[source] for name, source in names.items() if source in frame} for frame in frames)


def rounds(monitors: Sequence[AnyMonitorConfig], assets: int, seed: int) -> Iterator[list[Published]]:
    """The next frame of every machine, until the last of those that wear out has failed. Every third stays healthy."""
    start = float(int(time.time()))
    machines = [
        (topic_of(config, f"synthetic-{seed + index}"), machine(config, seed + index, start, healthy), healthy)
        for config in monitors
        for index, healthy in zip(range(assets), cycle((False, False, True)), strict=False)
    ]
    while True:
        sent = [(topic, frame, healthy) for topic, frames, healthy in machines if (frame := next(frames, None))]
        if all(healthy for _, _, healthy in sent):
            return
        yield [(topic, frame) for topic, frame, _ in sent]
