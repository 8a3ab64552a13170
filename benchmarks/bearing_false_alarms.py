"""A healthy simulated bearing through starts, stops and changes of speed: the shipped model must stay silent.

python -m benchmarks.bearing_false_alarms [--frames 100000]
"""

import argparse
import itertools
from collections import Counter

from wearwatch.monitors.bearing.config import BearingConfig
from wearwatch.offline import run_frames
from wearwatch.tools.simulator import bearing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    config = BearingConfig(
        name="spindle",
        kind="bearing",
        topic="{asset}",
        channels=("x", "y"),
        sample_rate=bearing.SAMPLE_RATE,
        speed="rpm",
    )
    frames = itertools.islice(bearing.frames(args.seed, start=0, healthy=True, varying=True), args.frames)
    statuses, alarms, highest = [], 0, 0.0
    for message in run_frames(config, (("healthy", frame) for frame in frames)):
        if message.kind == "estimate":
            statuses.append(message.payload["status"])
            highest = max(highest, (message.payload["anomaly"] or {"score": 0})["score"])
        alarms += message.kind == "alarm"
    stops = sum(status == "stopped" for status, _ in itertools.groupby(statuses))
    print(f"{len(statuses)} frames {dict(Counter(statuses))}, {stops} stops: {alarms} alarms, highest score {highest}")
    return int(alarms > 0)


if __name__ == "__main__":
    raise SystemExit(main())
