"""A ball bearing on a test rig like PRONOSTIA: two accelerometers, read for 0.1 s at 25.6 kHz every 10 s.

The healthy signal is shaft tones over coloured noise, louder during run-in, with a stray knock now and then. A defect
on the outer race adds an impact each time a ball passes it. The impacts grow slowly and ring at high frequencies
until the race spalls. Then they grow fast, and shake the whole housing.
"""

import base64
import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 25600
SAMPLES = 2560
STEP_S = 10.0
RATED_RPM = 1800.0

_HERTZ = np.fft.rfftfreq(SAMPLES, 1 / SAMPLE_RATE)
_TIME_S = np.arange(SAMPLES) / SAMPLE_RATE
_BALL_PASS = 5.61  # per turn, on the outer race: 13 balls of 3.5 mm on a pitch diameter of 25.6 mm
_SPEEDS_RPM = (900.0, 1200.0, 1500.0, 1650.0, RATED_RPM)
_SENSOR_NOISE_G = 0.004
_RAMP = 4  # frames that a change of speed takes


def _shape(floor: float, *resonances: tuple[float, float, float]) -> NDArray[np.float64]:
    """A spectrum of unit power from a floor and (frequency, half-width, height) peaks."""
    gain = floor + sum(height / (1 + ((_HERTZ - centre) / width) ** 2) for centre, width, height in resonances)
    shaped: NDArray[np.float64] = gain / np.sqrt(np.mean(np.square(gain)))
    return shaped


_HOUSING = _shape(0.5, (100, 100, 0.3), (1400, 400, 0.4), (4200, 1400, 0.6))
_PITTED = _shape(0.03, (7000, 1500, 1.0))
_SPALLED = _shape(0.1, (900, 700, 1.0), (3800, 900, 1.0))


def frames(
    seed: int, *, start: float, healthy: bool = False, life: int = 300, varying: bool = False
) -> Iterator[dict[str, Any]]:
    """Yield payloads with `ts`, `x`, `y` and `rpm`, until failure after `life` frames or, if healthy, for ever.

    A `varying` machine stops, starts and changes speed, so its monitor needs `speed = "rpm"`.
    """
    random = np.random.default_rng(seed)
    levels_g = random.uniform(0.28, 0.38, (2, 1))
    speeds = _duty(random) if varying else itertools.repeat(RATED_RPM)
    for frame, rpm in zip(itertools.count() if healthy else range(life), speeds, strict=False):
        pace = rpm / RATED_RPM
        run_in = 1 + 0.4 * math.exp(-frame / 15)
        waves = levels_g * run_in * pace**1.3 * _filtered(random.standard_normal((2, SAMPLES)), _HOUSING)
        waves += 0.04 * pace**2 * np.sin(2 * np.pi * (rpm / 60 * _TIME_S + random.random((2, 1))))
        waves += _SENSOR_NOISE_G * random.standard_normal((2, SAMPLES))
        if rpm and not healthy:
            waves += levels_g * pace * _impacts(random, rpm, _defect(frame / (life - 1)))
        if random.random() < 0.01:
            waves[:, random.integers(SAMPLES)] += 15 * pace
        x, y = (
            {"dtype": "float32", "base64": base64.b64encode(wave.tobytes()).decode()} for wave in waves.astype("<f4")
        )
        yield {"ts": start + frame * STEP_S, "x": x, "y": y, "rpm": round(rpm, 1)}


def _defect(age: float) -> NDArray[np.float64]:
    """The impacts' spectrum at a share of the life, as a multiple of the healthy noise."""
    return 3 * max(age - 0.35, 0) * _PITTED + 10 * math.pow(max(age - 0.85, 0) / 0.15, 1.5) * _SPALLED


def _impacts(random: np.random.Generator, rpm: float, spectrum: NDArray[np.float64]) -> NDArray[np.float64]:
    """(2, SAMPLES) The ringing of a train of impacts, with the spectrum's power."""
    period = SAMPLE_RATE / (_BALL_PASS * rpm / 60)
    hits = np.arange(random.uniform(0, min(period, SAMPLES)), SAMPLES, period).astype(int)
    train = np.zeros((2, SAMPLES))
    train[:, hits] = random.uniform(0.7, 1.3, (2, len(hits)))
    return _filtered(train / train.std(1, keepdims=True), spectrum)


def _filtered(waves: NDArray[np.float64], gain: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.fft.irfft(np.fft.rfft(waves) * gain, SAMPLES)


def _duty(random: np.random.Generator) -> Iterator[float]:
    """Speeds in rpm: spells at a few set speeds and at rest, with a ramp between them."""
    rpm = 0.0
    while True:
        target = 0.0 if rpm and random.random() < 0.3 else float(random.choice(_SPEEDS_RPM))
        yield from np.linspace(rpm, target, _RAMP + 1)[1:].tolist()
        rpm = target
        yield from (rpm * (1 + 0.003 * random.standard_normal(random.integers(20, 200)))).tolist()
