import argparse
import csv
import gzip
import io
import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.frames import ALL_MONITORS, START, assert_alike, config_of, life, steady
from wearwatch.cli import main
from wearwatch.commands import history
from wearwatch.engine.actions import Action, carry_out
from wearwatch.messages import encode
from wearwatch.offline import run_messages
from wearwatch.store.store import Store
from wearwatch_training.bearing import command as bearing
from wearwatch_training.bearing import recordings


@pytest.fixture
def store(tmp_path, monkeypatch):
    """An agent's state, still open for writing."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "wearwatch.toml").write_text(f'[agent]\nname = "gw"\nstate_dir = "state"\n{ALL_MONITORS}')
    config = config_of()
    with closing(Store(tmp_path / "state", 2**30, config.topics, config.monitor)) as store:
        yield store


def feed(store, messages, **reset):
    published = list(run_messages(store.engine, ((topic, payload, None) for topic, payload in messages)))
    if reset:
        carry_out(Action(command="reset", **reset), store.engine.gate(reset["monitor"]), START)
    assert store.commit()
    return published


@pytest.fixture
def export(capsys):
    def export(monitor, *flags):
        capsys.readouterr()
        code = main(["history", "--monitor", monitor, *flags])
        out, err = capsys.readouterr()
        return code, list(csv.DictReader(io.StringIO(out))), err

    return export


def test_each_life_has_its_frames_as_they_were_sent_and_its_outcome(store, export):
    frames = life("engine", 1, "e1")
    feed(store, frames, monitor="engine", asset="e1", outcome="failed")
    feed(store, frames[:20], monitor="engine", asset="e1", outcome="replaced")
    feed(store, frames[:30] + life("engine", 2, "e1")[:10])  # the counter restarts, and nobody says why
    code, rows, err = export("engine")
    assert code == 0 and "1 failed, 1 replaced, 1 running, 1 unknown" in err
    lives = {
        "e1#1": ("failed", len(frames)),
        "e1#2": ("replaced", 20),
        "e1#3": ("unknown", 30),
        "e1#4": ("running", 10),
    }
    for unit, (outcome, count) in lives.items():
        own = [row for row in rows if row["unit"] == unit]
        sent = life("engine", 2) if outcome == "running" else frames
        assert {(row["asset"], row["outcome"]) for row in own} == {("e1", outcome)}
        assert [{name: float(row[name]) for name in frames[0][1]} for row in own] == [f for _, f in sent[:count]]


@pytest.mark.parametrize("monitor", ["engine", "spindle", "gyro"])
def test_an_export_replays_to_the_estimate_that_the_agent_gave(store, export, capsys, monitor):
    live = [message.payload for message in feed(store, life(monitor, 1)) if message.kind == "estimate"]
    assert export(monitor, "--out", "h.csv.gz")[0] == 0
    assert main(["replay", "--config", "wearwatch.toml", "--monitor", monitor, "h.csv.gz"]) == 0
    lines = map(json.loads, capsys.readouterr().out.splitlines())
    again = [line["payload"] for line in lines if "/estimate/" in line["topic"]]
    assert_alike(again[-1] | {"asset": "a1"}, json.loads(encode(live[-1])))


def test_bearing_training_takes_an_export_as_it_is(store, export, tmp_path):
    feed(store, life("spindle", 1), monitor="spindle", asset="a1", outcome="failed")
    feed(store, life("spindle", 2)[:40])
    export("spindle", "--out", "h.csv")
    parser = argparse.ArgumentParser()
    bearing.add_train_arguments(parser)
    fleet = recordings.read_fleet([tmp_path / "h.csv"], parser.parse_args([]))
    assert fleet.waveforms and [own.ending for own in fleet.lives] == ["failed", "unknown"]


def test_assets_are_chosen_by_pattern_and_their_names_stay_text(store, export):
    for name in ("pump-1", "pump-2", "pump[1]", '=1,"x"'):
        feed(store, steady(name, 3))

    def chosen(*flags):
        return sorted({row["asset"] for row in export("gyro", *flags)[1]})

    assert chosen("--asset", "pump-*", "--exclude", "pump-2") == ["pump-1"]
    assert chosen("--asset", "pump[1]") == ["pump[1]"]
    assert chosen("--exclude", "pump*") == ['\'=1,"x"']


def test_no_file_is_overwritten_or_left_half_written(store, export, tmp_path, monkeypatch):
    feed(store, steady("g1", 3) + steady("g2", 3))
    assert export("gyro", "--out", "h.csv.gz")[0] == 0
    assert "exists" in export("gyro", "--asset", "g1", "--out", "h.csv.gz")[2]
    assert len(gzip.decompress((tmp_path / "h.csv.gz").read_bytes()).splitlines()) == 7

    def cut_short(db, monitor, whole=history.stored_lives):
        yield next(whole(db, monitor))
        raise sqlite3.OperationalError("disk I/O error")

    monkeypatch.setattr(history, "stored_lives", cut_short)
    assert export("gyro", "--out", "h.csv")[0] == 1 and not (tmp_path / "h.csv").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["pump"], "nothing is stored for monitor pump"),
        (["gyro", "--asset", "g9"], "no stored frame"),
        (["gyro", "--out", "h.xlsx"], "name the file h.csv"),
        (["gyro", "--database", "gone.db"], "gone.db does not exist"),
        (["gyro", "--database", "wearwatch.toml"], "wearwatch.toml"),
    ],
)
def test_a_mistake_gets_a_message_and_no_table(store, export, words, message):
    feed(store, steady("g1", 3))
    code, rows, err = export(*words)
    assert (code, rows) == (1, []) and message in err


@given(st.lists(st.floats(width=32, allow_infinity=False), min_size=1))
def test_shortened_numbers_read_back_as_the_stored_ones(numbers):
    stored = np.array(numbers, np.float32)
    np.testing.assert_array_equal(history._shortened(stored).astype(np.float32), stored)
