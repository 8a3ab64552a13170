import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearwatch.errors import FrameError
from wearwatch.frames.jsontext import follow, parse_json


@given(st.text('nan inf"\\:,'), st.sampled_from(["nan", "-nan", "NAN", "inf", "-inf"]))
def test_a_bare_nan_is_mended_and_text_is_left_alone(text, bare):
    parsed = parse_json(f'{{"note": {json.dumps(text)}, "bad": {bare}, "good": 2}}'.encode())
    assert (parsed["note"], parsed["good"]) == (text, 2)
    assert math.isnan(parsed["bad"])


@pytest.mark.parametrize("payload", [b"", b"{", b"\xff\xfe", b"[" * 100_000, b'{"a": 1} x', b'"' + b"\\" * 99_999])
def test_what_is_not_json_gets_a_short_message(payload):
    with pytest.raises(FrameError, match="not JSON") as caught:
        parse_json(payload)
    assert len(str(caught.value)) < 200


@given(st.lists(st.sampled_from(["a", "b.c", "é f", 0]), min_size=1, max_size=5))
def test_a_path_finds_what_was_put_there(steps):
    record = 61.2
    for step in reversed(steps):
        record = [record] if step == 0 else {step: record, "other": 1}
    path = ".".join(map(str, steps))
    assert follow(record, path) == 61.2
    assert follow(record, path + ".more") is None
