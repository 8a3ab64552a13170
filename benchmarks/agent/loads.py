"""Synthetic fleets that are already past learning, and the frames that they send next."""

import copy
import time
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from tests.support.frames import ENGINE, GYRO, SPINDLE, START, config_of
from wearwatch.config import load_config
from wearwatch.engine import Engine
from wearwatch.frames.values import waveform
from wearwatch.store.store import Store
from wearwatch.tools.publisher import encode_frame
from wearwatch.tools.simulator.fleet import machine

SEEDS = range(9001, 9017)  # used nowhere else. A fleet is copies of these machines, each at another age.


@dataclass
class Load:
    name: str
    settings: str
    learning_frames: int
    frames: int
    """That a measurement sends: enough for each of 1,000 assets to be checkpointed."""
    plain_frames: int

    @property
    def toml(self):
        # The fleets' clocks run far faster than the real one, which would make a pause in the benchmark a silence.
        return self.settings.replace("topic =", 'stale_after = "1d"\ntopic =')

    @cached_property
    def config(self):
        return config_of(self.toml).monitor[0]

    def topic(self, asset):
        return self.config.topic.format(asset=asset)

    def payload(self, frame):
        if self.config.payload.format == "binary":
            return np.array([waveform(frame, "x"), waveform(frame, "y")], "<f4").tobytes()
        return encode_frame(frame)


LOADS = {
    load.name: load
    for load in (
        Load("turbofan", ENGINE, 32, 100_000, 10_000),
        Load("turbofan-ceemd", ENGINE.replace("turbofan", "turbofan-ceemd"), 32, 50_000, 150),
        Load("bearing", SPINDLE + 'payload.format = "binary"\n', 80, 50_000, 1000),
        Load("temperature", GYRO, 400, 150_000, 20_000),
    )
}


def healthy(load):
    """Each machine's frames so far, and those to come."""
    machines = [machine(load.config, seed, START, healthy=True) for seed in SEEDS]
    return [list(islice(frames, load.learning_frames + age)) for age, frames in enumerate(machines)], machines


def about_to_alarm(load):
    """One machine's frames until its first alarm, less the one that raises it; and that one."""
    engine, past = Engine.from_config(config_of(load.toml)), []
    for frame in machine(load.config, SEEDS[0], START, healthy=False):
        engine.submit(load.config.name, "a", frame, START)
        if any(message.kind == "alarm" for message in engine.flush()):
            return past, frame
        past.append(frame)
    raise AssertionError(f"{load.name} raised no alarm")


def populate(config_path, load, assets, pasts, prefix="a"):
    """Store assets that have each seen one of these pasts."""
    config, taught = load_config(config_path), Engine.from_config(config_of(load.toml))
    for index, past in enumerate(pasts):
        for frame in past:
            taught.submit(load.config.name, str(index), frame, frame.get("ts", START))
    taught.flush()
    source = taught.gate(load.config.name).fleet
    store = Store(config.agent.state_dir, 10**9, config.topics, config.monitor)
    fleet = store.engine.gate(load.config.name).fleet
    for index in range(assets):
        asset, model = fleet.add(f"{prefix}{index}"), source.assets[str(index % len(pasts))]
        fleet.monitor.state.load(asset.row, source.monitor.state.dump(model.row))
        asset.timeline = copy.copy(model.timeline)
        asset.timeline.arrived = time.time()
        store.changed(fleet, asset)
    store.close()


def rounds(load, assets, machines):
    """(topic, payload) for each asset in turn, for ever."""
    topics = [load.topic(f"a{index}") for index in range(assets)]
    while True:
        payloads = [load.payload(next(frames)) for frames in machines[:assets]]
        for index, topic in enumerate(topics):
            yield topic, payloads[index % len(payloads)]
