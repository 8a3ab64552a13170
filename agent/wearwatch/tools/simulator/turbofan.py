"""A synthetic turbofan at sea level, whose high-pressure compressor wears out at a growing rate.

It is a sketch for demonstrations: one curve of wear, and noise, at about the levels that C-MAPSS engines show.
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

_FIELDS = {  # the reading when new, its change by the time of failure, its noise, and the decimals it is sent with
    "setting1": (0, 0, 0.002, 4),
    "setting2": (0, 0, 0.0003, 4),
    "setting3": (100, 0, 0, 1),
    "s1": (518.67, 0, 0, 2),
    "s2": (642.4, 1.3, 0.3, 2),
    "s3": (1587, 15.5, 4, 2),
    "s4": (1403, 27, 4, 2),
    "s5": (14.62, 0, 0, 2),
    "s6": (21.61, 0, 0, 2),
    "s7": (553.95, -2.6, 0.4, 2),
    "s8": (2388.06, 0.18, 0.03, 2),
    "s9": (9056, 43, 4, 2),
    "s10": (1.3, 0, 0, 2),
    "s11": (47.35, 0.82, 0.1, 2),
    "s12": (521.9, -2.2, 0.3, 2),
    "s13": (2388.056, 0.19, 0.03, 2),
    "s14": (8137.4, 30, 3, 2),
    "s15": (8.418, 0.107, 0.02, 4),
    "s16": (0.03, 0, 0, 2),
    "s17": (392.3, 4.2, 0.9, 0),
    "s18": (2388, 0, 0, 0),
    "s19": (100, 0, 0, 1),
    "s20": (38.93, -0.51, 0.1, 2),
    "s21": (23.36, -0.3, 0.06, 4),
}
_LIFE_CYCLES = (160, 260)
_GROWTH = 4.2  # wear is e^(growth × share of life), scaled to run from 0 to 1


def frames(seed: int, *, start: float, healthy: bool = False) -> Iterator[dict[str, Any]]:
    """A frame for each flight cycle, up to failure; a healthy engine flies for ever. Frames carry no time."""
    rng = np.random.default_rng(seed)
    new, change, noise, _ = np.array(list(_FIELDS.values())).T
    life = int(rng.integers(*_LIFE_CYCLES))
    initial = rng.uniform(-0.15, 0.15)
    for cycle in itertools.count(1) if healthy else range(1, life + 1):
        worn = 0 if healthy else math.expm1(_GROWTH * cycle / life) / math.expm1(_GROWTH)
        readings = new + change * (initial + (1 - initial) * worn) + noise * rng.standard_normal(len(new))
        rounded = (round(reading, row[3]) for reading, row in zip(readings.tolist(), _FIELDS.values(), strict=True))
        yield {"cycle": cycle, **dict(zip(_FIELDS, rounded, strict=True))}
