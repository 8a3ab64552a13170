"""Alarms on real recordings, and long runs: `python -m benchmarks.temperature_endurance DATA/temperature`."""

import argparse
import itertools
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import temperature_data as data
from wearwatch.offline import run_frames
from wearwatch.times import parse_time
from wearwatch.tools.simulator import gyroscope


def alarms(settings, frames):
    """(name, active, time) for each change of an alarm."""
    messages = run_frames(settings, (("a", frame) for frame in frames))
    changes = (message.payload for message in messages if message.kind == "alarm")
    return [(alarm["alarm"], alarm["active"], parse_time(alarm["ts"])) for alarm in changes]


def femto(folder):
    values = pd.read_csv(folder / "femto_bearing1_4_temperature.csv.gz", sep=";", header=None)[4].tolist()
    for period, every in ((10, 1), (10, 100), (30, 1), (60, 1)):
        frames = ({"ts": row / 10, "value": values[row]} for row in range(0, len(values), every))
        changes = alarms(data.config(period=period, limit=150.0), frames)
        raised = {name: ts for name, active, ts in changes if active}
        lead = (raised["temperature"] - raised["temperature-forecast"]) / period
        print(
            f"FEMTO 1_4 at {10 / every:g} Hz, period {period} s, limit 150: the forecast alarm leads by "
            f"{lead:.1f} periods; {len(changes)} alarm changes in all"
        )


def iss(folder):
    for unit in ("cmg1", "cmg2"):
        sides = [f"{unit}_bearing_temp_{side}_side" for side in ("motor", "hall")]
        inputs = [f"{unit}_spin_current", f"{unit}_wheel_speed"]
        for channels, others in ((sides[:1], []), (sides[1:], []), (sides, inputs)):
            frames = defaultdict(dict)
            for name in channels + others:
                for ts, value in zip(*data.iss(folder, name), strict=True):
                    frames[ts] |= {"ts": float(ts), name: float(value)}
            settings = data.config(channels=channels, inputs=others, limit=70.0)
            print(
                f"Raw {', '.join(channels + others)}: {len(alarms(settings, map(frames.get, sorted(frames))))} alarms"
            )


def probes(folder):
    """Two probes with real loose contacts, which should raise `sensor`."""
    for name, values, limit in (
        ("FEMTO 2_7", data.femto(folder, "2_7"), 170.0),
        ("Paderborn B09", data.paderborn(folder, "B09 temp2"), 80.0),
    ):
        frames = ({"ts": row * 10, "value": value} for row, value in enumerate(values.tolist()))
        raised = [(alarm, ts) for alarm, active, ts in alarms(data.config(period=10, limit=limit), frames) if active]
        print(f"Faulty probe of {name}, up to {max(values):.0f}, limit {limit:g}: raised at rows", end=" ")
        print(", ".join(f"{ts / 10:.0f} {alarm}" for alarm, ts in raised))


def simulated():
    leads, false = [], Counter()
    settings = data.config(channels=["bearing"], limit=70.0, ambient="ambient", rise_limit=40.0)
    for seed in range(50):
        raised = {name: ts for name, active, ts in alarms(settings, gyroscope.frames(seed, start=0)) if active}
        leads.append((raised["temperature"] - raised["temperature-forecast"]) / settings.period)
        healthy = itertools.islice(gyroscope.frames(seed, start=0, healthy=True), 2880)
        false.update(name for name, active, _ in alarms(settings, healthy) if active)
    print(
        f"50 simulated gyroscopes: the forecast alarm leads by {min(leads):.0f} to {max(leads):.0f} periods; "
        f"raised in 100 healthy days: {dict(false)}"
    )


def sound_probes(folder):
    """Every series that is scored or tuned on, with no limit set."""
    series = data.reported(folder) | data.tuning(folder) | data.unseen(folder)
    raised = Counter()
    for name, values in series.items():
        frames = ({"ts": row * 60, "value": value} for row, value in enumerate(values.tolist()))
        raised.update(name for _, active, _ in alarms(data.config(), frames) if active)
    print(f"`sensor` alarms in {sum(map(len, series.values())):,} readings of {len(series)} series: {dict(raised)}")


def long_runs(folder):
    values = data.wheel(folder)
    forecasts = data.estimates(data.config(period=600), {"value": values})
    score, coverage = data.score_and_coverage(values, forecasts)
    parts = zip(np.array_split(values, 10), np.array_split(forecasts, 10), strict=True)
    print(
        f"All {len(values):,} wheel samples: score {score:.3f}, coverage {coverage:.3f}; by tenth",
        *(f"{data.score_and_coverage(*part)[0]:.2f}" for part in parts),
    )
    print(
        f"  {np.isnan(forecasts[data.WARM_UP :, 0, 0]).sum()} forecasts withheld; readings span {values.min():.1f} to "
        f"{values.max():.1f}, forecasts {np.nanmin(forecasts[..., 0]):.1f} to {np.nanmax(forecasts[..., 0]):.1f}"
    )

    real = data.reported(folder)["cmg2"]
    fresh = data.score_and_coverage(real, data.estimates(data.config(), {"value": real}))
    values = np.concatenate([real[::-1], np.full(100_000, real[0]), real])
    after = data.score_and_coverage(real, data.estimates(data.config(), {"value": values})[-len(real) :])
    print("cmg2 after 100,000 flat samples: score {:.3f}, coverage {:.3f}; fresh {:.3f}, {:.3f}".format(*after, *fresh))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    femto(folder)
    iss(folder)
    probes(folder)
    sound_probes(folder)
    simulated()
    long_runs(folder)


if __name__ == "__main__":
    main()
