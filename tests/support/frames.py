"""Configurations and synthetic frames that many tests share."""

import json
import math
import tomllib
from functools import cache
from itertools import zip_longest

import pytest

from wearwatch.config import Config
from wearwatch.engine import Engine
from wearwatch.offline import run_messages
from wearwatch.tools.simulator.fleet import machine, topic_of

START = 1_700_000_000.0

ENGINE = """
[[monitor]]
name = "engine"
kind = "rul"
topic = "fleet/{asset}/engine"
model = "turbofan"
"""
SPINDLE = """
[[monitor]]
name = "spindle"
kind = "bearing"
topic = "plant/{asset}/vibration"
model = "pronostia"
channels = ["x", "y"]
sample_rate = 25600
"""
GYRO = """
[[monitor]]
name = "gyro"
kind = "temperature"
topic = "sat/{asset}/cmg"
channels = ["bearing"]
period = "60s"
horizons = [5, 10, 15, 20]
limit = 70.0
"""
MONITORS = {"engine": ENGINE, "spindle": SPINDLE, "gyro": GYRO}
ALL_MONITORS = "".join(MONITORS.values())


def config_of(monitors=ALL_MONITORS):
    return Config.model_validate(tomllib.loads(f'[agent]\nname = "gw"\n{monitors}'))


@cache
def life(monitor, seed, asset=None):
    """One synthetic machine's (topic, payload) pairs, to failure."""
    config = config_of().named(monitor)
    topic = topic_of(config, asset or f"a{seed}")
    return [(topic, frame) for frame in machine(config, seed, START, healthy=False)]


def interleaved(*lives):
    return [message for turn in zip_longest(*lives) for message in turn if message]


def steady(asset, count, value=40.0, first=0):
    """A gyroscope at about this temperature, a frame a minute."""
    minutes = range(first, first + count)
    return [(f"sat/{asset}/cmg", {"ts": START + 60 * n, "bearing": value + math.sin(n / 7)}) for n in minutes]


def replayed(messages, monitors=ALL_MONITORS):
    engine = Engine.from_config(config_of(monitors))
    return list(run_messages(engine, ((topic, payload, None) for topic, payload in messages)))


def final_estimates(messages):
    return {message.topic: message.payload for message in messages if message.kind == "estimate"}


def strict_json(text):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def assert_alike(ours, theirs, where="payload"):
    """Equal but for float rounding, which can move the last digit shown, and for a time that is only an arrival."""
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys(), where
        for key in theirs.keys() - ({"ts"} if "cycle" in theirs else set()):
            assert_alike(ours[key], theirs[key], f"{where}.{key}")
    elif isinstance(theirs, list):
        assert len(ours) == len(theirs), where
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_alike(*pair, f"{where}[{index}]")
    elif isinstance(theirs, float):
        digits = repr(theirs).partition(".")[2]
        assert ours == pytest.approx(theirs, rel=1e-3, abs=1.01 * 10 ** -len(digits)), where
    else:
        assert ours == theirs, where
