import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearwatch.errors import FrameError
from wearwatch.frames.senml import senml_records

NOW = 1_800_000_000.0
readings = st.lists(
    st.tuples(st.sampled_from(["temp", "amps"]), st.integers(-99, 99), st.integers(-600, 0)), min_size=1
)


@given(readings, st.sampled_from([0, 1_700_000_000]), st.integers(-50, 50), st.sampled_from(":/"))
def test_base_fields_hold_for_the_records_after_them(readings, base_time, base_value, separator):
    pack = [{"n": name, "v": value - base_value, "t": t} for name, value, t in readings]
    pack[0] |= {"bn": "urn:dev:p1" + separator, "bt": base_time, "bv": base_value}
    expected = [{"device": "urn:dev:p1", "ts": (base_time or NOW) + t, name: value} for name, value, t in readings]
    assert list(senml_records(pack, NOW)) == expected


def test_a_pack_with_no_time_has_none():
    assert list(senml_records([{"n": "p1:temp", "v": 1}], NOW)) == [{"device": "p1", "ts": None, "temp": 1}]


@pytest.mark.parametrize("pack", [{"n": "temp"}, [1], [{"n": "temp", "v": 1, "secret_": 1}]])
def test_what_the_standard_forbids_is_refused(pack):
    with pytest.raises(FrameError, match="SenML"):
        list(senml_records(pack, NOW))
