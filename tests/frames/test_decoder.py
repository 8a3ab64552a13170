import json

import numpy as np
import pytest

from wearwatch.errors import FrameError
from wearwatch.frames.config import PayloadConfig
from wearwatch.frames.decoder import MAX_PAYLOAD_BYTES, MAX_RECORDS, Decoder


def decode(payload, asset="p1", counter=None, **settings):
    data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    return Decoder(PayloadConfig(**settings), ("x", "y"), counter).decode(data, asset, None, 0.0)


def test_scale_and_offset_leave_a_missing_value_missing():
    fields = {"t": {"path": "f", "scale": 5 / 9, "offset": -160 / 9}}
    values = [frame.fields["t"] for frame in decode([{"f": 212}, {"f": "32"}, {"f": None}, {"f": "?"}], fields=fields)]
    assert values == [pytest.approx(100), pytest.approx(0), None, "?"]


def test_a_batch_is_put_in_order():
    assert [frame.fields["ts"] for frame in decode([{"ts": 30}, {"ts": 10}, {"ts": 20}])] == [10, 20, 30]
    assert [frame.fields["n"] for frame in decode([{"n": 2, "ts": 1}, {"n": 1, "ts": 1}], counter="n")] == [1, 2]


def test_a_bad_record_spoils_no_other():
    records = [{"id": "p1", "t": 1}, 5, {"id": "a/#"}, {"t": 2}, {"id": "p2", "ts": "soon"}, {"id": 3, "t": 3}]
    frames = Decoder(PayloadConfig(asset="id"), (), None).decode(records, None, None, 0)
    assert [(frame.asset, frame.fields["t"]) for frame in frames[4:]] == [("p1", 1), ("3", 3)]
    assert all(isinstance(frame, FrameError) for frame in frames[:4])


def test_a_time_with_no_zone_is_read_in_the_configured_one():
    (frame,) = decode({"Time": "2026-01-01T10:00:00"}, time="Time", timezone="Europe/Paris")
    assert frame.fields["ts"] == 1767258000


@pytest.mark.parametrize(("layout", "x"), [("planar", [0, 1, 2]), ("interleaved", [0, 2, 4])])
def test_binary_channels_are_split_and_scaled(layout, x):
    payload = np.arange(6, dtype="<i2").tobytes()
    (frame,) = decode(payload, format="binary", dtype="int16", layout=layout, fields={"x": {"scale": 0.5}})
    assert (frame.fields["x"] * 2).tolist() == x


def test_the_limits_are_stated():
    with pytest.raises(FrameError, match=str(MAX_PAYLOAD_BYTES)):
        decode(b" " * (MAX_PAYLOAD_BYTES + 1))
    with pytest.raises(FrameError, match=str(MAX_RECORDS)):
        decode([{}] * (MAX_RECORDS + 1))
