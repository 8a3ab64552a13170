import re

from hypothesis import given
from hypothesis import strategies as st

from wearwatch.errors import FrameError
from wearwatch.frames.influx import influx_records

words = st.text('abcXY09_ ,="é.', min_size=1, max_size=8)
keys = words.map(lambda word: "k" + word)
values = (
    st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(2**63), 2**63) | st.text('ab ,="\\', max_size=8)
)


def escaped(text, special):
    return re.sub(f"([{special}])", r"\\\1", text)


def written(value):
    if isinstance(value, str):
        return '"' + escaped(value, r'"\\') + '"'
    return f"{value}i" if isinstance(value, int) else repr(value)


@given(keys, st.dictionaries(keys, words), st.dictionaries(keys, values, min_size=1), st.none() | st.integers(0, 2**62))
def test_a_line_reads_back_as_it_was_written(measurement, tags, fields, ts):
    head = [escaped(measurement, ", "), *(f"{escaped(k, ',= ')}={escaped(v, ',= ')}" for k, v in tags.items())]
    body = ",".join(f"{escaped(key, ',= ')}={written(value)}" for key, value in fields.items())
    line = f"{','.join(head)} {body}" + ("" if ts is None else f" {ts}")
    stamp = None if ts is None else str(ts)
    assert list(influx_records(line.encode())) == [{"measurement": measurement, "tags": tags, "ts": stamp, **fields}]


@given(st.text('ab1 ,="\\i', max_size=30))
def test_a_bad_line_spoils_no_other(line):
    records = list(influx_records(f"# note\r\npump t=1\r\n{line}\n\npump t=2\n".encode()))
    assert [records[0]["t"], records[-1]["t"]] == [1, 2]
    assert len(records) == 2 + bool(line.strip())


def test_an_unfinished_line_is_named():
    (error,) = influx_records(b"pump,id=p1 t=")
    assert isinstance(error, FrameError)
    assert "pump,id=p1 t=" in str(error)
