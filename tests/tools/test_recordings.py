import argparse
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearwatch.errors import WearwatchError
from wearwatch.monitors.bearing.config import BearingConfig
from wearwatch.monitors.temperature.config import TemperatureConfig
from wearwatch.tables.known import CMAPSS_FIELDS
from wearwatch.tools.recordings import add_table_arguments, files_frames

NEW_YEAR = 1704067200  # 2024-01-01T00:00:00Z


def frames_of(paths, *flags, inputs=("temp",), counter=None, step_s=60, config=None, **payload):
    parser = argparse.ArgumentParser()
    add_table_arguments(parser)
    topic = "t" if "asset" in payload else "t/{asset}"
    config = config or TemperatureConfig(name="m", kind="temperature", topic=topic, channels=["temp"], payload=payload)
    monitor = SimpleNamespace(inputs=inputs, columns=inputs, counter=counter, step_s=step_s)
    return files_frames(paths, config, monitor, parser.parse_args(flags))


@pytest.fixture
def frames(tmp_path):
    def frames(text, *flags, **keywords):
        (tmp_path / "log.csv").write_text(text)
        return list(frames_of([tmp_path / "log.csv"], *flags, **keywords))

    return frames


def test_units_are_merged_in_order_of_time(frames):
    assert frames("Machine,TS,TEMP\n007,20,1.5\nb/2#,10,\n007,5,2\n") == [
        ("007", {"temp": 2, "ts": 5}),
        ("b_2_", {"temp": None, "ts": 10}),
        ("007", {"temp": 1.5, "ts": 20}),
    ]


@given(
    st.dictionaries(
        st.tuples(st.sampled_from("ab"), st.integers(1, 4), st.sampled_from(["temp", "flow"])),
        st.integers(0, 99),
        min_size=1,
    )
)
def test_a_row_for_each_reading_gives_a_frame_for_each_time(tmp_path_factory, readings):
    path = tmp_path_factory.mktemp("narrow") / "log.csv"
    rows = (f"{site},{ts},{tag},{value},good\n" for (site, ts, tag), value in readings.items())
    path.write_text("site,ts,TagName,Value,Quality\n" + "".join(rows))
    found = list(frames_of([path], inputs=("temp", "flow"), asset="tags.site"))
    assert len(found) == len({(site, ts) for site, ts, _ in readings})
    sent = {(site, frame["ts"], tag): frame.get(tag) for site, frame in found for tag in ("temp", "flow")}
    assert {place: value for place, value in sent.items() if value is not None} == readings


def test_a_tag_that_names_the_machine_is_not_a_field(frames):
    assert frames("ts,sensor,value\n1,a,5\n1,b,6\n", "--unit", "sensor") == [
        ("a", {"temp": 5, "ts": 1}),
        ("b", {"temp": 6, "ts": 1}),
    ]


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("temp\n1\n2\n", [], [0, 60]),
        ("hour_of_year,value\n1.5,1\n2,2\n", [], [5400, 7200]),
        ("Time Stamp,temp\n0,1\n60,2\n", [], [0, 60]),
        ("time,temp\n-1,1\n1,2\n", ["--time-unit", "min"], [0, 120]),
        (f"timestamp,temp\n{NEW_YEAR}000,1\n{NEW_YEAR}500,2\n", [], [NEW_YEAR, NEW_YEAR + 0.5]),
        ("2024-01-01T01:00+01:00,1\n2024-01-01 00:01,2\n", [], [NEW_YEAR, NEW_YEAR + 60]),
        ("Datum;Zeit;Temp\n01.01.2024;00:00:10;1\n02.01.2024;00:00:00;2\n", [], [NEW_YEAR + 10, NEW_YEAR + 86400]),
        ("when,temp\n01/01/2024,1\n01/02/2024,2\n", ["--date-order", "mdy"], [NEW_YEAR, NEW_YEAR + 86400]),
        ("Date,temp\n45292,1\n45292.5,2\n", [], [NEW_YEAR, NEW_YEAR + 43200]),
        ("time,temp\n45292,1\n45292.5,2\n", ["--time-unit", "days"], [NEW_YEAR, NEW_YEAR + 43200]),
        ("time,temp\n1 min,1 °C\n2 min,2 °C\n", [], [60, 120]),
        ("23;59;59;9;1\n0;0;0;1;2\n", [], [86399.9, 86400.1]),
        ("time,temp\n7,1\n3,2\n", ["--time", "row"], [0, 60]),
    ],
)
def test_time_is_unix_seconds(frames, text, flags, expected):
    assert frames(text, *flags) == [
        ("log", {"temp": temp, "ts": ts}) for temp, ts in zip((1, 2), expected, strict=True)
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,temp\n1,1\n2,2\n", "add --time-unit"),
        ("ts,humidity\n1,1\n", "--column temp=COL"),
        ("site,ts,temp\na,1,1\na,2,1\nb,1,2\nb,2,2\n", "add --unit COL"),
        ("site,ts,tag,value\na,1,temp,1\nb,1,temp,2\n", "add --unit COL"),
        ("time,temp\nnoon,1\nlater,2\n", '"noon" is not a date'),
    ],
)
def test_a_doubt_is_named(frames, text, message):
    with pytest.raises(WearwatchError, match=message):
        frames(text)


def test_the_counter_orders_a_unit_and_may_have_another_name(frames):
    def cycles(text, counter="cycle"):
        return [(fields[counter], fields["temp"]) for _, fields in frames(text, counter=counter)]

    assert cycles("ts,Cycle,temp\n10,8,2\n20,7,1\n") == [(7, 1), (8, 2)]
    assert cycles("Tiempo,temp\n8,2\n7,1\n") == [(7, 1), (8, 2)]
    assert cycles("temp\n5\n6\n") == [(1, 5), (2, 6)]
    assert cycles("Time (min),temp\n30,1\n90,2\n", "hours") == [(0.5, 1), (1.5, 2)]


def test_the_payload_settings_apply_to_a_table_in_the_devices_terms(frames):
    source = {"path": "fields.t_mk", "scale": 0.001, "offset": -273}
    payload = {"fields": {"temp": source}, "asset": "tags.site", "time": "at"}
    assert frames(f"site,at,t_mk\np1,{NEW_YEAR},300000\n", **payload) == [("p1", {"temp": 27, "ts": NEW_YEAR})]
    assert frames("ts,temp\n5,27\n", **payload) == [("log", {"temp": 27, "ts": 5})]
    export = "unit,asset,ts,temp,outcome\np#1,p,2024-01-01T00:00:00Z,27,running\n"
    assert frames(export, fields={"temp": {"scale": 10}}) == [("p_1", {"temp": 27, "ts": NEW_YEAR})]


def test_an_asset_goes_on_across_files_unless_its_time_restarts(tmp_path):
    paths = [tmp_path / f"{name}.csv" for name in "abc"]
    for path, cycle in zip(paths, (1, 2, 1), strict=True):
        path.write_text(f"unit,cycle,temp\ne,{cycle},5\n")
    assert [asset for asset, _ in frames_of(paths, counter="cycle")] == ["e", "e", "c.e"]


def test_waveforms_take_the_monitors_channels_and_unit(tmp_path):
    np.savez(tmp_path / "b1.npz", accel=np.full((1, 2, 64), [[1.0], [2.0]]), t_s=[10], sample_rate=1000)
    settings = {"name": "m", "kind": "bearing", "topic": "t/{asset}", "channels": ["h", "v"], "unit": "m/s2"}
    ((asset, fields),) = frames_of([tmp_path / "b1.npz"], config=BearingConfig(**settings, sample_rate=1000))
    assert (asset, fields["ts"]) == ("b1", 10)
    np.testing.assert_allclose([fields["h"][0], fields["v"][0]], [9.80665, 19.6133], rtol=1e-6)
    with pytest.raises(WearwatchError, match="the recording has 1000"):
        list(frames_of([tmp_path / "b1.npz"], config=BearingConfig(**settings, sample_rate=25600)))


@pytest.mark.parametrize(
    ("name", "field", "step_s", "asset", "first", "gap_s"),
    [
        ("temperature/birds_nepalisat.csv", "Tbatt", 5, "9 Nov 2020", 7.96, 0),
        ("temperature/skab_hot_water.csv", "thermocouple", 1, "skab_hot_water", 28.7711, 1),
        ("temperature/iss_cmg/cmg1_vibration.csv", "g", 60, "cmg1_vibration", 0.00827026, 10),
        ("temperature/femto_bearing1_4_temperature.csv.gz", "b", 60, "femto_bearing1_4_temperature", 70.036, 0.1),
        ("bearings/paderborn/B01.csv", "temp1_c", 60, "B01", 21.44, 12),
    ],
)
def test_public_files_need_no_flag(shared_data, name, field, step_s, asset, first, gap_s):
    (found, one), (_, two) = islice(frames_of([shared_data / name], inputs=[field], step_s=step_s), 2)
    assert (found, one[field], two["ts"] - one["ts"]) == (asset, pytest.approx(first), pytest.approx(gap_s, abs=0.01))


def test_cmapss_as_people_save_it_gives_the_same_frames(shared_data):
    def first_engine(path):
        return [fields for unit, fields in frames_of([path], inputs=CMAPSS_FIELDS, counter="cycle") if unit == "1"]

    original = first_engine(shared_data / "cmapss" / "train_FD001.txt.gz")
    assert (len(original), original[-1]["cycle"], original[0]["s2"]) == (192, 192, 641.82)
    assert [first_engine(path) for path in (shared_data / "user-files").glob("*.csv")] == [original] * 4
