"""A synthetic control moment gyroscope in low orbit: one frame a minute, as its telemetry would give it."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

PERIOD_S = 60
_ORBIT = 93  # minutes
_SPEED_RPM = 6600
_LAG = 25  # minutes: the bearing's thermal time constant
_HEATING = 40  # °C over ambient per ampere of spin current
_PROBE_STEP = 0.04  # °C, as on the ISS
_BRAKING, _STANDING, _SPIN_UP = 12, 8, 25  # minutes
_SEIZURE = 82  # °C


def frames(seed: int, *, start: float, healthy: bool = False) -> Iterator[dict[str, Any]]:
    """Yield `ts`, `bearing` and `ambient` (°C), `current` (A) and `speed` (rpm).

    Every gyroscope ripples with the orbit, loses frames, sends the odd impossible reading, and brakes to a stop and
    spins up again now and then. A healthy one goes on for ever. A faulty one loses its lubricant after four to five
    hours, and ends when its bearing has run past 70 °C and seized, within 450 frames.
    """
    random = np.random.default_rng(seed)
    phase, friction = random.uniform(0, 2 * math.pi), random.uniform(0.48, 0.58)
    brakes_at = int(random.integers(100, 140))
    dries_at = math.inf if healthy else int(random.integers(240, 300))
    bearing, silent_until = 18 + _HEATING * friction, 0
    for minute in itertools.count():
        ambient = 18 + 2.5 * math.sin(2 * math.pi * minute / _ORBIT + phase)
        speed, effort = _braking((minute - brakes_at) % 2000)
        dryness = math.expm1(max(0, minute - dries_at) / 130)
        current = friction * (speed + 1.8 * dryness) + effort + random.normal(0, 0.004)
        bearing += (ambient + _HEATING * current - bearing) / _LAG

        if minute > 20 and minute > silent_until + 30 and bearing < 50 and random.random() < 0.008:
            silent_until = minute + int(random.integers(2, 9))
        if minute < silent_until:
            continue
        glitch = minute > 0 and random.random() < 0.003
        yield {
            "ts": start + minute * PERIOD_S,
            "bearing": -273.0 if glitch else _quantised(bearing + random.normal(0, 0.02)),
            "ambient": _quantised(ambient),
            "current": round(current, 3),
            "speed": round(_SPEED_RPM * speed),
        }
        if bearing > _SEIZURE:
            return


def _braking(minutes: int) -> tuple[float, float]:
    """The share of full speed, and the motor's extra current, this long after an emergency braking began."""
    if minutes < _BRAKING:
        return 1 - minutes / _BRAKING, 0.55
    spun = (minutes - _BRAKING - _STANDING) / _SPIN_UP
    return min(max(spun, 0), 1), 0.25 if 0 <= spun < 1 else 0


def _quantised(celsius: float) -> float:
    return round(round(celsius / _PROBE_STEP) * _PROBE_STEP, 2)
