import json

import numpy as np

from wearwatch.frames.values import waveform
from wearwatch.tools.simulator.bearing import SAMPLE_RATE, SAMPLES, frames


def test_a_seed_gives_one_life_of_json_frames():
    first, again, other = (json.dumps(list(frames(seed, start=100, life=5))) for seed in (1, 1, 2))
    assert first == again != other
    assert [frame["ts"] for frame in json.loads(first)] == [100, 110, 120, 130, 140]


def test_the_defect_strikes_at_the_outer_race_frequency():
    *_, last = frames(0, start=0, life=20)
    envelope = np.abs(waveform(last, "x"))
    strongest = np.abs(np.fft.rfft(envelope - envelope.mean()))[:25].argmax() * SAMPLE_RATE / SAMPLES
    assert abs(strongest - 13 / 2 * (1 - 3.5 / 25.6) * 30) <= 10
