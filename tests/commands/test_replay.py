import gzip
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from wearwatch.cli import main

CONFIG = """
[agent]
name = "gw"
state_dir = "state"

[[monitor]]
name = "gyro"
kind = "temperature"
topic = "sat/{asset}/cmg"
channels = ["bearing"]
limit = 70.0

[[monitor]]
name = "pump"
kind = "temperature"
topic = "plant/{asset}"
channels = ["t"]
payload.format = "influx"
"""
START = 1798884000
READINGS = [(START + 60 * minute, 40 + minute / 2) for minute in range(80)]


def line(ts, value, asset="g1", **more):
    return json.dumps({"topic": f"sat/{asset}/cmg", "payload": {"ts": ts, "bearing": value}, **more}) + "\n"


RECORDING = "".join(line(*reading) for reading in READINGS)


@pytest.fixture
def replay(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "w.toml").write_text(CONFIG)

    def replay(files, *flags):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        code = main(["replay", "--config", "w.toml", *flags, *files])
        out, err = capsys.readouterr()
        return code, [json.loads(text, parse_constant=pytest.fail) for text in out.splitlines()], err

    return replay


def test_a_recording_gives_the_services_messages_and_touches_no_state(replay, tmp_path):
    code, messages, _ = replay({"r.jsonl": RECORDING})
    assert code == 0 and not (tmp_path / "state").exists()
    assert all(list(message) == ["topic", "payload"] for message in messages)
    assert sum(message["topic"] == "wearwatch/estimate/gyro/g1" for message in messages) == len(READINGS)
    assert "wearwatch/alarm/gyro/g1/temperature/bearing" in {message["topic"] for message in messages}


def test_a_table_and_split_or_gzipped_recordings_give_the_same(replay):
    expected = replay({"r.jsonl": RECORDING})[:2]
    lines = RECORDING.splitlines(keepends=True)
    assert (
        replay({"a.jsonl": "".join(lines[:30]), "b.jsonl.gz": gzip.compress("".join(lines[30:]).encode())})[:2]
        == expected
    )
    table = "TS;Bearing\n" + "".join(f"{ts};{value}\n".replace(".", ",") for ts, value in reversed(READINGS))
    assert replay({"g1.csv": table}, "--monitor", "gyro")[:2] == expected


def test_tst_is_the_time_of_arrival(replay):
    record = {"tst": "2027-01-02T11:00:00.000000Z+0100", "topic": "plant/p1", "payload": "pump t=61.2"}
    _, messages, _ = replay({"r.jsonl": json.dumps(record) + "\n" + line(START + 86400, 40, tst=START + 86400)})
    first = next(message["payload"] for message in messages if message["topic"] == "wearwatch/estimate/pump/p1")
    assert (first["ts"], first["channels"]["t"]["value"]) == ("2027-01-02T10:00:00Z", 61.2)
    assert "wearwatch/alarm/pump/p1/stale" in {message["topic"] for message in messages}


def test_an_old_retained_message_is_passed_over_as_by_the_service(replay):
    _, messages, err = replay({"r.jsonl": line(START, 90, "old", retain=1) + RECORDING})
    assert messages == replay({"r.jsonl": RECORDING})[1]
    assert "retained messages passed over: 1" in err


def test_a_bad_line_is_reported_and_skipped(replay):
    code, messages, err = replay({"r.jsonl": "\x1b[2Jnot json\n" + RECORDING})
    assert code == 1 and messages == replay({"r.jsonl": RECORDING})[1]
    assert "r.jsonl, line 1" in err and "\x1b" not in err


@pytest.mark.parametrize(
    ("files", "flags", "message"),
    [
        ({"t.csv": "ts,bearing\n1,2\n"}, [], "add --monitor with one of gyro, pump"),
        ({"t.csv": "ts,bearing\n1,2\n", "r.jsonl": RECORDING}, [], "either recordings"),
        ({"r.jsonl": RECORDING}, ["--monitor", "pump"], 'the last topic is "sat/g1/cmg"'),
        ({"r.jsonl": "\n\n"}, [], "-F %j"),
        ({"r.jsonl": RECORDING}, ["gone.jsonl"], "gone.jsonl: no such file"),
        ({"r.jsonl": RECORDING}, ["--report", "w.toml"], "is not a report"),
    ],
)
def test_a_mistake_gets_one_message(replay, files, flags, message):
    code, messages, err = replay(files, *flags)
    assert (code, messages) == (1, []) and message in err


def test_a_recording_with_no_usable_frame_fails(replay):
    code, messages, err = replay({"r.jsonl": line(START, "hot")})
    assert (code, [message["topic"] for message in messages]) == (1, ["wearwatch/rejected/gw"])
    assert '"hot"' in err and "no frame led to an estimate" in err


def test_a_live_pipe_is_answered_at_once_and_may_be_closed(replay):
    command = [sys.executable, "-m", "wearwatch", "replay", "--config", "w.toml", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(line(START, 40).encode())
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["payload"]["asset"] == "g1"
        process.stdout.close()
        process.stdin.write(RECORDING.encode())
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_the_report_shows_the_alarms_and_names_stay_text(replay, tmp_path):
    name = "<img src=x> $\\frac{$"
    recording = "".join(line(*reading, asset=name) for reading in READINGS) + line(START, 40, asset="\x1b[2J")
    assert replay({"r.jsonl": recording}, "--report", "r.html")[0] == 0
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert page.count("<img") == 1 and "&lt;img src=x&gt;" in page and "\x1b" not in page
    assert "temperature: bearing" in page and "The first refused frames" in page
    assert "No usable frame arrived on plant/{asset}" in page


def test_the_documented_commands_go_from_file_to_report(shared_data, tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "docs" / "watching.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"```(toml|sh)\n(.*?)```", manual, re.DOTALL))
    monkeypatch.chdir(tmp_path)
    Path("tuning.toml").write_text(blocks["toml"], encoding="utf-8")
    Path("DATA").symlink_to(shared_data)
    for command in blocks["sh"].splitlines():
        assert main(command.partition(">")[0].split()[1:]) == 0
        assert '"wearwatch/alarm/' in capsys.readouterr().out
    assert [Path(name).read_text(encoding="utf-8").count("<img") for name in ("cubesat.html", "pump.html")] == [4, 1]
