import gzip
import json
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearwatch.errors import FrameError, WearwatchError
from wearwatch.tools import message_log
from wearwatch.tools.message_log import parse_line, read_recording

GOOD = b'{"topic":"a/b","payload":{"x":1}}\n'
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)


def read(path, content):
    path.write_bytes(content)
    complaints = []
    return list(read_recording(path, complaints.append)), complaints


@given(st.integers(10**5, 4 * 10**9), st.integers(-12 * 4, 14 * 4), st.sampled_from(["Z%z", "%z", None]))
def test_tst_is_read_as_each_mosquitto_release_writes_it(seconds, quarters, zone):
    local = datetime.fromtimestamp(seconds, UTC).astimezone(timezone(timedelta(minutes=15 * quarters)))
    tst = local.strftime("%Y-%m-%dT%H:%M:%S.%f" + zone) if zone else seconds
    assert parse_line(json.dumps({"tst": tst, "topic": "t", "payload": 1}).encode()).arrived == seconds


@given(st.text())
def test_a_payload_recorded_as_text_comes_back_as_its_bytes(text):
    assert parse_line(json.dumps({"topic": "t", "payload": text}).encode()).payload == text.encode()


@given(st.binary(max_size=30) | st.dictionaries(st.sampled_from(["topic", "payload", "tst"]), JSON).map(json.dumps))
def test_any_line_is_a_message_or_a_frame_error(line):
    try:
        assert isinstance(parse_line(line if isinstance(line, bytes) else line.encode()).topic, str)
    except FrameError as error:
        assert str(error).isprintable()


def test_bad_lines_are_named_and_spoil_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(message_log, "MAX_LINE_BYTES", 60)
    lines = [b"\xef\xbb\xbf" + GOOD, b"\r\n", b"{\n", b"[1]\n", b"x" * 200 + b"\n", b'"\xff"\n', GOOD.strip()]
    messages, complaints = read(tmp_path / "r.jsonl", b"".join(lines))
    assert [message.payload for message in messages] == [{"x": 1}] * 2
    assert [complaint.partition(", line ")[2][0] for complaint in complaints] == list("3456")


def test_a_cut_off_gzip_gives_what_it_holds(tmp_path):
    messages, complaints = read(tmp_path / "r.jsonl.gz", gzip.compress(GOOD * 2000)[:-6])
    assert len(messages) > 1000 and len(complaints) == 1
    with pytest.raises(WearwatchError, match="cannot read it"):
        read(tmp_path / "r.jsonl.gz", GOOD)
