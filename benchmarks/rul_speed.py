"""CPU time of the `rul` monitor alone, from a frame's fields to its estimate, and the state that it keeps.

python -m benchmarks.rul_speed [BUNDLE ...]
"""

import argparse
import itertools
import time
from typing import Any

import numpy as np

from wearwatch.monitors.protocol import Batch, Monitor
from wearwatch.monitors.rul.config import RulConfig
from wearwatch.tools.simulator import turbofan

ROUNDS = 5
CASES = {  # assets, frames of each, and frames in a batch
    "1,000 assets, 200 frames a batch": (1000, 5, 200),
    "1,000 assets, 20 frames a batch": (1000, 2, 20),
    "one frame at a time": (1, 160, 1),
    "one asset's backlog": (1, 160, 160),
}


def seconds_a_frame(monitor: Monitor, lives: list[list[dict[str, Any]]], assets: int, frames: int, size: int) -> float:
    rows = [monitor.state.add() for _ in range(assets)]
    arrivals = [(row, lives[row % len(lives)][cycle]) for cycle in range(frames) for row in rows]
    start = time.process_time()
    for first in range(0, len(arrivals), size):
        own, fields = zip(*arrivals[first : first + size], strict=True)
        cycle = np.array([frame["cycle"] for frame in fields], float)
        values = np.array([monitor.read(frame) for frame in fields], np.float32)
        monitor.step(Batch(np.array(own), cycle, cycle, cycle, values))
    return (time.process_time() - start) / len(arrivals)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bundles", nargs="*", default=["turbofan", "turbofan-ceemd"])
    lives = [list(itertools.islice(turbofan.frames(seed, start=0), 160)) for seed in range(20)]
    for name in parser.parse_args().bundles:
        monitor = RulConfig(name="engine", kind="rul", topic="{asset}", model=name).build()
        print(f"\n{monitor.model}: {monitor.state.row_bytes:,} bytes of state an asset")
        rounds = [[seconds_a_frame(monitor, lives, *case) for case in CASES.values()] for _ in range(ROUNDS)]
        for title, best_s in zip(CASES, np.min(rounds, axis=0), strict=True):
            print(f"{title:36}{best_s * 1e6:8.1f} µs a frame")


if __name__ == "__main__":
    main()
