import itertools

import numpy as np
import pytest

from tests.support.temperatures import START, watch
from wearwatch.tools.simulator import gyroscope


def watched(frames):
    return watch(frames, [(frame["ts"] - START) / 60 for frame in frames], channels=["bearing"], limit=70.0)


@pytest.mark.parametrize("seed", range(5))
def test_a_faulty_one_is_warned_of_before_it_passes_its_limit(seed):
    frames = list(gyroscope.frames(seed, start=START))
    warned, reached = watched(frames).changes()
    assert len(frames) <= 450 and frames == list(gyroscope.frames(seed, start=START))
    assert (warned[0], reached[0]) == ("temperature-forecast", "temperature")
    assert reached[2] - warned[2] >= 10


def test_a_healthy_one_has_the_troubles_of_real_telemetry_and_raises_nothing():
    frames = list(itertools.islice(gyroscope.frames(0, start=START, healthy=True), 1900))
    ts, bearing, speed = (np.array([frame[key] for frame in frames]) for key in ("ts", "bearing", "speed"))
    assert np.diff(ts).max() > 60 and bearing.min() == -273 and (speed.min(), speed.max()) == (0, 6600)
    sound = (bearing > 0) & (ts > START + 400 * 60)
    assert bearing[sound] / 0.04 == pytest.approx(np.round(bearing[sound] / 0.04))
    orbit = np.exp(2j * np.pi * (ts[sound] - START) / (93 * 60))
    assert abs(np.mean((bearing[sound] - bearing[sound].mean()) * orbit)) > 0.4
    assert watched(frames).alarms == []
