import base64
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearwatch.errors import FrameError
from wearwatch.frames.values import MAX_SAMPLES, SAMPLE_TYPES, number, numbers, waveform


@pytest.mark.parametrize("value", [None, True, "", "nan", "inf", "61,2", [1], {}, math.inf, 10**400, 3.4e38])
def test_what_is_not_a_reading_is_missing_and_never_zero(value):
    assert math.isnan(number(value))
    good, bad = numbers({"good": 1.5, "bad": value}, ["good", "bad"])
    assert good == 1.5
    assert math.isnan(bad)


@given(st.floats(-1e20, 1e20))
def test_a_number_reads_the_same_as_text(value):
    assert numbers({"a": value, "b": f" {value!r} "}, "ab") == [value, value]


def test_a_frame_with_nothing_usable_says_what_it_had():
    with pytest.raises(FrameError, match=r'"temp".*the frame has "Temp"'):
        numbers({"Temp": 1}, ["temp"])
    with pytest.raises(FrameError, match='field "temp" is "hot"'):
        numbers({"temp": "hot"}, ["temp"])


@given(st.lists(st.integers(0, 127), min_size=1), st.sampled_from(list(SAMPLE_TYPES)))
def test_every_spelling_of_a_waveform_gives_the_same_samples(samples, dtype):
    packed = {"dtype": dtype, "base64": base64.encodebytes(np.array(samples, SAMPLE_TYPES[dtype]).tobytes()).decode()}
    for value in (samples, list(map(str, samples)), packed, np.array(samples)):
        assert waveform({"x": value}, "x").tolist() == samples


@pytest.mark.parametrize(
    "value",
    [
        [],
        [1, None],
        [1, True],
        [[1], [2]],
        [1, math.nan],
        "AAAA",
        {"dtype": "float32", "base64": "AAAA"},
        {"dtype": "object", "base64": "AAAAAA=="},
        {"dtype": "float32", "base64": "!!"},
        np.zeros(MAX_SAMPLES + 1),
    ],
)
def test_a_bad_waveform_is_refused_by_name(value):
    with pytest.raises(FrameError, match='"x"'):
        waveform({"x": value}, "x")
