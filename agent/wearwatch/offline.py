"""Run the engine over frames that are already at hand, with no broker and no stored state."""

import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from wearwatch.engine import Engine
from wearwatch.errors import FrameError
from wearwatch.frames.topics import asset_name
from wearwatch.messages import Message, Topics
from wearwatch.monitors.config import MonitorConfig
from wearwatch.monitors.protocol import Monitor
from wearwatch.times import parse_time

BATCH_FRAMES = 2048  # larger batches are no faster


def run_frames(
    config: MonitorConfig,
    frames: Iterable[tuple[str, Mapping[str, Any]]],
    monitor: Monitor | None = None,
    topics: Topics = Topics("wearwatch", "offline"),  # noqa: B008
) -> Iterator[Message]:
    """Give one monitor (asset, fields) pairs, each arriving at its own `ts`.

    Assets need not be interleaved, so one goes `stale` in a gap between its own frames, but not after its last.
    """
    engine = Engine(topics, [(config, monitor or config.build())])
    gate = engine.gate(config.name)
    started = float(int(time.time()))
    for count, (name, fields) in enumerate(frames, 1):
        asset = gate.fleet.assets.get(name)
        now = _own_time(fields, asset.timeline.arrived if asset else started)
        if asset:
            gate.fleet.silence.check(asset, now)
        gate.admit(name if asset else asset_name(name), fields, now)
        if count % BATCH_FRAMES == 0:
            yield from engine.flush()
    yield from engine.flush()


def run_messages(engine: Engine, messages: Iterable[tuple[str, Any, float | None]]) -> Iterator[Message]:
    """Give an engine (topic, payload, arrival time) triples, as the service would. A payload is bytes or parsed JSON.

    With arrival times, time passes between messages and silent assets go `stale`. Without, it stands still.
    """
    now = float(int(time.time()))
    for count, (topic, payload, arrived) in enumerate(messages, 1):
        if arrived is not None:
            now = arrived
            engine.tick(now)
        engine.receive(topic, payload, now)
        if count % BATCH_FRAMES == 0:
            yield from engine.flush()
    for gate in engine.gates.values():
        gate.tick(float("inf"))  # closes the frames still being joined
    yield from engine.flush()


def _own_time(fields: Mapping[str, Any], default: float) -> float:
    try:
        return default if fields.get("ts") is None else parse_time(fields["ts"])
    except FrameError:
        return default  # the engine reports it
