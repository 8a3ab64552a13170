"""Runs readings through a temperature monitor in the engine."""

from typing import NamedTuple

import numpy as np

from wearwatch.monitors.temperature.config import TemperatureConfig
from wearwatch.offline import run_frames
from wearwatch.times import parse_time

START = 1_700_000_000


def configured(**settings):
    return TemperatureConfig.model_validate(
        {"name": "m", "kind": "temperature", "topic": "{asset}", "channels": ["t"]} | settings
    )


def ripple(count, level=40.0, seed=0):
    """An orbit's ripple, with noise."""
    noise = np.random.default_rng(seed).normal(0, 0.03, count)
    return (level + np.sin(np.arange(count) * 2 * np.pi / 93) + noise).round(2).tolist()


def minute_of(payload, key="ts"):
    return (parse_time(payload[key]) - START) / 60


class Said(NamedTuple):
    estimates: list
    alarms: list

    def changes(self, alarm=None):
        """(alarm, active, minute) for each change of any alarm, or (active, minute) for each change of one."""
        changes = [(payload["alarm"], payload["active"], minute_of(payload)) for payload in self.alarms]
        return changes if alarm is None else [change[1:] for change in changes if change[0] == alarm]

    def channel(self, index, name="t"):
        return self.estimates[index]["channels"][name]

    def forecasts(self, name="t"):
        """(estimates, horizons, 3) Value, low and high; NaN where withheld."""
        rows = [estimate["channels"][name]["forecast"] for estimate in self.estimates]
        blank = [[np.nan] * 3] * max(map(len, rows))
        return np.array([[[at["value"], at["low"], at["high"]] for at in row] or blank for row in rows])


def watch(readings, minutes=None, **settings):
    """Each reading is a value of "t", or a frame. They come one a minute, unless `minutes` says when."""
    frames = (
        ("a", (reading if isinstance(reading, dict) else {"t": reading}) | {"ts": START + 60 * float(minute)})
        for reading, minute in zip(readings, range(len(readings)) if minutes is None else minutes, strict=True)
    )
    messages = list(run_frames(configured(**settings), frames))
    return Said(*([message.payload for message in messages if message.kind == kind] for kind in ("estimate", "alarm")))
