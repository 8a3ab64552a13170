import argparse

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wearwatch.errors import WearwatchError
from wearwatch.tables.known import CMAPSS_FIELDS
from wearwatch_training.rul.lives import Columns, add_table_arguments, read_fleet, require_failures

LENGTHS = (60, 85, 47, 71)
TURBOFAN = Columns(CMAPSS_FIELDS[:3], CMAPSS_FIELDS[3:], "cycle", "cycles")


def fleet_of(paths, *flags, **keywords):
    parser = argparse.ArgumentParser()
    add_table_arguments(parser)
    return read_fleet(paths if isinstance(paths, list) else [paths], parser.parse_args(flags), **keywords)


def histories(lengths=LENGTHS, seed=0):
    """Units with a noisy sensor, a nearly noiseless one, one that seldom changes and one that never does."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        [(unit, cycle) for unit, length in enumerate(lengths, 1) for cycle in range(1, length + 1)],
        columns=["unit", "cycle"],
    )
    return table.assign(
        heat=(50 + 20 * np.exp(-left(table) / 20) + random.normal(0, 1, len(table))).round(3),
        wear=(100 - 0.5 * left(table) + random.normal(0, 0.1, len(table))).round(3),
        flicker=np.where(np.arange(len(table)) % 40 == 7, 21.6, 21.61),
        steady=1.3,
    )


SENSORS = ("heat", "wear", "flicker", "steady")


def total(table):
    return table.groupby("unit").cycle.transform("max")


def left(table):
    return total(table) - table.cycle


def dates(table, start="2024-01-01"):
    return pd.Timestamp(start) + pd.to_timedelta(table.cycle * 2, unit="h")


def cmapss(seed=0):
    table = histories(seed=seed)
    noise = np.random.default_rng(seed).normal(0, 1, (len(table), 20)).round(2)
    table = table[["unit", "cycle"]].assign(setting1=0.001, setting2=0.0002, setting3=100.0, s1=518.67)
    return table.assign(**{f"s{index + 2}": 100 * index + column for index, column in enumerate(noise.T)})


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    def save(table, name="fleet.csv", folder=None, **how):
        path = (folder or tmp_path_factory.mktemp("fleet")) / name
        table.to_csv(path, **{"index": False, **how})
        return path

    return save


def assert_same(fleet, table, fields=SENSORS, scale=1):
    lives = sorted(fleet.lives, key=lambda life: life.name)
    np.testing.assert_allclose(np.concatenate([life.time for life in lives]), table.cycle * scale)
    np.testing.assert_allclose(np.concatenate([life.values for life in lives]), table[list(fields)], rtol=1e-6)


@settings(max_examples=10)
@given(st.lists(st.integers(20, 60), min_size=2, max_size=5), st.integers(0, 1000))
def test_order_of_rows_and_columns_and_copied_rows_change_nothing(save, lengths, seed):
    table = histories(lengths, seed)
    mixed = pd.concat([table, table.iloc[::3]]).sample(frac=1, random_state=seed)
    fleet = fleet_of(save(mixed[[*SENSORS, "cycle", "unit"]].rename(columns=str.upper)))
    assert (fleet.counter, fleet.time_unit) == ("CYCLE", "cycles")
    assert all(life.failed for life in fleet.lives)
    assert_same(fleet, table)


ANSWERS = {
    "plain": left,
    "from one": lambda table: left(table) + 1,
    "capped": lambda table: left(table).clip(upper=30),
    "scaled": lambda table: (left(table).clip(upper=30) / 30).round(2),
    "negative": lambda table: -3.7 * left(table),
    "logarithm": lambda table: np.log1p(left(table)),
    "own hours": lambda table: left(table) * (1 + table.unit / 3),
    "label": lambda table: (left(table) <= 15).astype(int),
    "classes": lambda table: (left(table) <= 15).astype(int) + (left(table) <= 30),
    "last row": lambda table: (left(table) == 0).astype(int),
    "share used": lambda table: (table.cycle / total(table)).round(3),
    "share short of one": lambda table: table.cycle / (total(table) + 1),
    "health index": lambda table: 1 - (table.cycle / total(table)) ** 3,
    "stage": lambda table: (table.cycle / total(table) > 0.7).astype(int),
    "total life": total,
    "total hours": lambda table: total(table) * 2.5,
    "gaps": lambda table: left(table).where(table.cycle % 7 != 1),
    "a typo": lambda table: left(table).where(table.index != 20, 999),
    "row number": lambda table: table.index,
}


@pytest.mark.parametrize("answer", ANSWERS)
def test_an_answer_is_found_by_its_values_and_sensors_are_kept(save, answer):
    table = histories()
    fleet = fleet_of(save(table.assign(x9=ANSWERS[answer](table))))
    assert fleet.sensors == SENSORS
    assert all(life.failed for life in fleet.lives)
    assert any('left out "x9"' in note for note in fleet.notes)


def test_an_answer_is_no_setting_either(save):
    table = histories()
    fleet = fleet_of(save(table.assign(x9=left(table))), "--settings", "x9,steady", "--ignore", "Flicker")
    assert (fleet.settings, fleet.sensors) == (("steady",), ("heat", "wear"))


def test_a_load_that_decides_the_life_is_a_sensor(save):
    table = histories([90, 95, 99, 50, 55, 59, 30, 32, 34])
    assert "load" in fleet_of(save(table.assign(load=(table.unit - 1) // 3))).sensors


def test_cycle_time_is_the_time_only_if_it_counts(save):
    table = histories()
    assert fleet_of(save(table.rename(columns={"cycle": "Cycle_Time"}))).counter == "Cycle_Time"
    assert "cycle_time" in fleet_of(save(table.drop(columns="cycle").assign(cycle_time=table.heat))).sensors


def test_wear_that_only_grows_is_a_sensor(save):
    table = histories()
    growth = pd.Series(np.random.default_rng(1).exponential(table.cycle / 100))
    assert "crack" in fleet_of(save(table.assign(crack=growth.groupby(table.unit).cumsum()))).sensors


@pytest.mark.parametrize(
    ("columns", "flags"),
    [
        (lambda t: {"Outcome": t.unit.map({1: "Failed.", 2: "running", 3: "failed", 4: "replaced"})}, []),
        (lambda t: {"failure": ((t.unit % 2 == 1) & (left(t) == 0)).astype(float)}, []),
        (lambda t: {"has_failed": t.unit % 2, "hours_to_failure": left(t)}, []),
        (lambda t: {"censored": t.unit % 2 == 0}, []),
        (lambda t: {"kaputt": t.unit % 2}, ["--outcome", "kaputt"]),
        (lambda t: {}, ["--failed", "1, 3"]),
    ],
)
def test_units_that_did_not_fail_are_censored(save, columns, flags):
    table = histories()
    fleet = fleet_of(save(table.assign(**columns(table))), *flags)
    assert [life.remaining for life in fleet.lives] == [0, None, 0, None]
    assert fleet.sensors == SENSORS


def test_an_answer_column_that_stops_short_gives_the_life_left(save):
    table = histories()
    fleet = fleet_of(save(table.assign(RUL=(left(table) + (table.unit - 1) * 20).clip(upper=50))))
    assert [life.remaining for life in fleet.lives] == [0, 20, 40, None]


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        (lambda t: t.assign(y=left(t) + 9 * t.unit), [], '"y" counts down but stops short'),
        (lambda t: t.assign(y=((left(t) < 9) & (t.unit < 3)).astype(int)), [], '--outcome "y"'),
        (lambda t: t.assign(cycle=dates(t.assign(cycle=-left(t)))).rename(columns={"cycle": "ts"}), [], "still report"),
        (lambda t: t.assign(outcome="exploded"), [], 'line 61, column "outcome": "exploded"'),
        (lambda t: t.assign(unit=t.unit % 2), [], "comes again for unit"),
        (lambda t: t.rename(columns={"unit": "kone"}), [], "add --unit COL"),
        (lambda t: t.assign(unit=t.unit.where(t.index != 5)), [], "line 7.*which unit"),
        (lambda t: t.assign(cycle=t.cycle * 2.5).rename(columns={"cycle": "time"}), [], "add --time-unit"),
        (lambda t: t.rename(columns={"cycle": "kierros"}).sample(frac=1, random_state=0), [], 'judge by "kierros"'),
        (lambda t: t, ["--failed", "1,9"], 'no unit "9"'),
        (lambda t: t, ["--settings", "load"], 'no column is named "load"'),
        (lambda t: t[["unit", "cycle"]].assign(y=left(t)), [], "no sensor is left"),
    ],
)
def test_a_doubt_is_a_question_and_not_a_guess(save, change, flags, message):
    with pytest.raises(WearwatchError, match=message):
        fleet_of(save(change(histories())), *flags)


def test_time_may_be_hours_dates_or_row_order(save):
    table = histories()
    hours = fleet_of(save(table.assign(cycle=table.cycle * 2.5).rename(columns={"cycle": "Operating hours"})))
    assert (hours.counter, hours.time_unit) == ("Operating hours", "hours")
    assert_same(hours, table, scale=2.5)

    dated = fleet_of(save(table.assign(when=dates(table)).drop(columns="cycle")))
    assert (dated.counter, dated.time_unit) == (None, "hours")
    assert dated.lives[0].start_ts == pd.Timestamp("2024-01-01 02:00", tz="UTC").timestamp()
    assert_same(dated, table.assign(cycle=table.cycle - 1), scale=2)

    interleaved = fleet_of(save(table.sort_values("cycle", kind="stable").drop(columns="cycle")))
    assert (interleaved.counter, interleaved.time_unit) == ("cycle", "cycles")
    assert_same(interleaved, table)


@pytest.mark.parametrize("counter", ["cycle", "Laufzeit", None])
def test_a_history_export_is_taken_as_it_is(save, counter):
    table = histories()
    export = table.assign(asset=table.unit // 3, ts=dates(table), outcome=np.where(table.unit < 3, "failed", "unknown"))
    export = export.assign(unit=table.unit.map("e#{}".format))[["unit", "asset", "ts", "cycle", *SENSORS, "outcome"]]
    export = export[(table.cycle < 20) | (table.cycle > 30)]
    fleet = fleet_of(save(export.rename(columns={"cycle": counter}) if counter else export.drop(columns="cycle")))
    assert (fleet.counter, fleet.sensors) == (counter, SENSORS)
    assert [(life.name, life.failed) for life in fleet.lives] == [(f"e#{unit}", unit < 3) for unit in (1, 2, 3, 4)]


def test_units_restart_in_each_file_unless_they_go_on(save):
    table = histories()
    apart = fleet_of([save(table, "a.csv"), save(histories(seed=1).iloc[:, ::-1], "b.csv")])
    assert [life.name for life in apart.lives] == [f"{file}:{unit}" for file in "ab" for unit in (1, 2, 3, 4)]
    pieces = [save(table[table.cycle > 30], "june.csv"), save(table[table.cycle <= 30], "may.csv")]
    assert_same(fleet_of(pieces), table)
    assert_same(fleet_of([*pieces, save(table, "copy.csv")]), table)


def test_cmapss_test_files_are_never_failures(save, tmp_path):
    train = save(cmapss(), "train_FD009.txt", tmp_path, header=False, sep=" ")
    test = save(cmapss(seed=1), "test_FD009.txt.gz", tmp_path, header=False, sep=" ")
    assert all(life.censored for life in fleet_of(test, "--failed", "all").lives)

    truth = pd.DataFrame([12, 7, 130, 44])
    elsewhere = save(truth, "RUL_FD009.txt", header=False)
    keyed = save(pd.DataFrame({"RUL": [44, 130, 7, 12], "unit": [4, 3, 2, 1]}), "answers.csv")
    fleets = [fleet_of([elsewhere, test]), fleet_of(test, "--truth", str(keyed))]
    save(truth, "RUL_FD009.txt", tmp_path, header=False)
    for fleet in [*fleets, fleet_of(test), fleet_of(tmp_path, like=TURBOFAN, testing=True)]:
        assert [life.remaining for life in fleet.lives] == [12, 7, 130, 44]
        assert (fleet.settings, fleet.sensors) == (TURBOFAN.settings, TURBOFAN.sensors)
    assert {life.source for life in fleet_of(tmp_path).lives} == {train}
    with pytest.raises(WearwatchError, match='no remaining life for units "4"'):
        fleet_of(test, "--truth", str(save(truth[:3], header=False)))


def test_columns_are_matched_to_a_model(save):
    table = cmapss()
    renamed = table.set_axis(["Maquina", "Tiempo", *(f"Sensor {number}" for number in range(1, 25))], axis=1)
    assert_same(fleet_of(save(renamed), like=TURBOFAN), table, CMAPSS_FIELDS)

    table = histories()
    model = Columns((), ("wear", "temp"), "age", "hours")
    path = save(table.assign(cycle=table.cycle * 30).rename(columns={"cycle": "Time (min)", "wear": "WEAR [mm]"}))
    assert_same(fleet_of(path, "--column", "temp=heat", like=model), table, ("wear", "heat"), scale=0.5)
    with pytest.raises(WearwatchError, match="its time is in cycles, but hours are needed"):
        fleet_of(save(table), like=model)
    with pytest.raises(WearwatchError, match="--column"):
        fleet_of(save(table), like=TURBOFAN)


def test_too_few_failures_are_refused(save):
    path = save(histories(range(30, 42)))
    require_failures(fleet_of(path))
    with pytest.raises(WearwatchError, match="too few failed units: 2 of 12, and 10 are needed"):
        require_failures(fleet_of(path, "--failed", "1,2"))


def test_cmapss_as_people_save_it_needs_no_flag(shared_data):
    original = np.loadtxt(shared_data / "cmapss" / "train_FD001.txt.gz", max_rows=658)
    expected = pd.DataFrame(original, columns=["unit", "cycle", *CMAPSS_FIELDS])
    paths = sorted((shared_data / "user-files").glob("*.csv"))
    assert paths
    for path in paths:
        for like in (None, TURBOFAN):
            fleet = fleet_of(path, like=like)
            assert len(fleet.settings) == 3 and all(life.failed for life in fleet.lives)
            assert_same(fleet, expected, CMAPSS_FIELDS)


@pytest.mark.parametrize("marks", [("0", "1", "1"), ("", "failed", "replaced")])
def test_a_unit_that_runs_on_after_a_repair_has_several_lives(tmp_path, marks):
    running, first, second = marks
    said = [running] * 4 + [first] + [running] * 6 + [second] + [running] * 3
    rows = (f"P1,2024-01-{day:02},{day * 7 % 5},{mark}\n" for day, mark in enumerate(said, 1))
    (tmp_path / "log.csv").write_text("pump,date,temp,failure\n" + "".join(rows))
    lives = fleet_of(tmp_path / "log.csv").lives
    assert [(life.name, len(life.time), life.time[0], life.failed) for life in lives] == [
        ("P1#1", 5, 0, True),
        ("P1#2", 7, 0, second == "1"),
        ("P1#3", 3, 0, False),
    ]
