"""CPU time per sample and channel, beside river's SNARIMAX: `python -m benchmarks.temperature_speed`.

Both sides take simulated gyroscope readings, learn from each, and forecast 20 periods ahead from each. river stops
at its list of forecasts. The monitor also checks the frame and the probe, works out intervals, judges the limit and
builds the estimate. The sides take turns, and each figure is the median over the rounds.
"""

import gc
import itertools
import statistics
import time

import numpy as np

from benchmarks.temperature_data import config, snarimax
from wearwatch.monitors.protocol import Batch
from wearwatch.tools.simulator import gyroscope

ROUNDS = 7
WARM_UP = 80  # periods, after which both sides forecast
READINGS = [
    frame["bearing"]
    for frame in itertools.islice(gyroscope.frames(1, start=0, healthy=True), 4000)
    if frame["bearing"] > 0
]


def river_side(periods):
    """One model, which flatters river: a thousand would not stay in the processor's cache."""
    model, readings = snarimax(), itertools.cycle(READINGS)
    for reading in itertools.islice(readings, WARM_UP):
        model.learn_one(reading - READINGS[0])
    while True:
        start = time.process_time()
        for reading in itertools.islice(readings, periods):
            model.learn_one(reading - READINGS[0])
            model.forecast(20)
        yield (time.process_time() - start) / periods


def monitor_side(assets, channels, periods, batch_frames):
    names = [f"t{channel}" for channel in range(channels)]
    monitor = config(channels=names, limit=70.0).build()
    rows = [monitor.state.add() for _ in range(assets)]

    def timed(due):
        frames = [
            {name: READINGS[(period + row + 7 * channel) % len(READINGS)] for channel, name in enumerate(names)}
            for row, period in due
        ]
        row, period = np.array(due).T.copy()
        ts, cycle = period * 60.0, np.full(len(due), np.nan)
        start = time.process_time()
        for first in range(0, len(due), batch_frames):
            some = slice(first, first + batch_frames)
            values = np.array([monitor.read(frame) for frame in frames[some]], np.float32)
            monitor.step(Batch(row[some], ts[some], ts[some], cycle[some], values))
        return (time.process_time() - start) / (len(due) * channels)

    # The assets start at different times, so that they learn out of step, as a real fleet does.
    timed([(row, period) for row in rows for period in range(-(row % 72), WARM_UP)])
    for first in itertools.count(WARM_UP, periods):
        yield timed([(row, period) for period in range(first, first + periods) for row in rows])


def main():
    sides = {
        "river SNARIMAX(8,1,0)": river_side(1600),
        "1,000 assets of 1 channel, batches of 200 frames": monitor_side(1000, 1, 24, 200),
        "250 assets of 4 channels, batches of 200 frames": monitor_side(250, 4, 24, 200),
        "1 channel, a frame at a time": monitor_side(1, 1, 720, 1),
        "1 channel, a backlog in batches of 500 frames": monitor_side(1, 1, 2000, 500),
    }
    gc.freeze()  # or each full collection walks all that river and pandas loaded, whichever side is running
    rounds = [[next(side) for side in sides.values()] for _ in range(ROUNDS)]
    print("| | µs per sample and channel | Speed ÷ river's |\n|---|---|---|")
    for index, name in enumerate(sides):
        micros = statistics.median(times[index] for times in rounds) * 1e6
        print(f"| {name} | {micros:.1f} | {statistics.median(times[0] / times[index] for times in rounds):.2f} |")
    print(f"\nState per channel: {config().build().state.row_bytes / 1000:.1f} kB")


if __name__ == "__main__":
    main()
