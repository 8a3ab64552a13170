"""What a binary frame of 2 × 2560 samples costs the monitor, beside scipy.stats plus one ONNX call.

python -m benchmarks.bearing_speed
"""

import itertools
import time
from collections.abc import Callable

import numpy as np

from benchmarks.bearing_statistics import scipy_statistics
from wearwatch.bundle import load_bundle
from wearwatch.frames.decoder import Decoder
from wearwatch.frames.values import waveform
from wearwatch.monitors.bearing.config import BearingConfig
from wearwatch.monitors.bearing.spec import ONSET_GRAPH, ONSET_STEPS, BearingSpec
from wearwatch.monitors.protocol import Batch
from wearwatch.tools.simulator import bearing

CONFIG = BearingConfig.model_validate(
    {
        "name": "spindle",
        "kind": "bearing",
        "topic": "{asset}",
        "channels": ["x", "y"],
        "sample_rate": bearing.SAMPLE_RATE,
        "payload": {"format": "binary"},
    }
)
_LEARNT = 60  # frames
_ROUNDS = 9


def payloads(gain: float) -> list[bytes]:
    frames = itertools.islice(bearing.frames(0, start=0, healthy=True), 100, 100 + _LEARNT)
    return [(gain * np.array([waveform(frame, axis) for axis in "xy"])).round(3).tobytes() for frame in frames]


def monitor_turn(assets: int, damaged: bool) -> Callable[[], None]:
    """A call that decodes, reads and steps one frame of each asset."""
    monitor, decoder, clock = CONFIG.build(), Decoder(CONFIG.payload, CONFIG.channels, None), itertools.count(0, 10.0)
    rows, cycle = np.array([monitor.state.add() for _ in range(assets)]), np.full(assets, np.nan)

    def read(payload: bytes) -> np.ndarray:
        return monitor.read(decoder.decode(payload, "asset", None, 0)[0].fields)

    def step(values: np.ndarray) -> dict:
        ts = np.full(assets, next(clock))
        return monitor.step(Batch(rows, ts, ts, cycle, values))[0].estimate

    later = payloads(4 if damaged else 1)
    for payload in (*payloads(1), *later):
        estimate = step(np.tile(read(payload), (assets, 1)))
    assert (estimate["status"], bool(estimate["rul"])) == ("ok", damaged)
    stream = itertools.cycle(later)
    return lambda: step(np.array([read(next(stream)) for _ in range(assets)]))


def plain_turn() -> Callable[[], None]:
    bundle, stream = load_bundle("pronostia"), itertools.cycle(payloads(1))
    session, watched = bundle.session(ONSET_GRAPH), len(bundle.spec(BearingSpec).watched)

    def turn() -> None:
        features = scipy_statistics(np.frombuffer(next(stream), "<f4").reshape(2, -1))
        session.run(None, {"rises": features[:, None, :watched].repeat(ONSET_STEPS, 1).astype(np.float32)})

    return turn


def cpu_s(turn: Callable[[], None], times: int) -> float:
    started = time.process_time()
    for _ in range(times):
        turn()
    return (time.process_time() - started) / times


def main() -> None:
    plain = plain_turn()
    print("bearing   assets a batch   µs a frame   plain, µs   ratio")
    for damaged, assets in itertools.product((False, True), (1, 10, 1000)):
        ours = monitor_turn(assets, damaged)
        rounds = [(cpu_s(ours, max(300 // assets, 1)) / assets, cpu_s(plain, 30)) for _ in range(_ROUNDS)]
        fast, slow = 1e6 * np.median(rounds, 0)
        print(f"{'damaged' if damaged else 'healthy'} {assets:16} {fast:12.0f} {slow:11.0f} {slow / fast:7.1f}")
    print(f"state: {CONFIG.build().state.row_bytes} bytes an asset")


if __name__ == "__main__":
    main()
