import json
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.brokers import wait_for
from tests.support.frames import ALL_MONITORS, GYRO
from tests.support.site import Observer
from wearwatch.cli import main


@pytest.fixture
def simulate(mosquitto, tmp_path, monkeypatch, capsys):
    """Returns the exit code, what reached the broker, and stderr."""
    monkeypatch.chdir(tmp_path)
    with closing(Observer(mosquitto.url, "#")) as observer:

        def simulate(*words, monitors=ALL_MONITORS):
            Path("wearwatch.toml").write_text(f'[mqtt]\nurl = "{mosquitto.url}"\n{monitors}')
            code = main(["simulate", "--rate", "0", *words])
            observer.send("end", {"end": True})
            wait_for(lambda: "end" in observer.latest)
            return code, observer.heard[:-1], capsys.readouterr().err

        yield simulate


def test_an_agent_alarms_on_every_kind_of_synthetic_machine(mosquitto, new_site):
    site = new_site(mosquitto.url).up()
    assert main(["simulate", "--config", str(site.config), "--assets", "1", "--seed", "1", "--rate", "0"]) == 0
    for monitor, alarm in [("engine", "rul"), ("spindle", "onset"), ("gyro", "temperature/bearing")]:
        site.expect(f"alarm/{monitor}/synthetic-1/{alarm}", active=True)


def test_a_table_with_no_dates_is_published_from_now_on(simulate):
    Path("t.csv").write_text("Asset;t_s;Bearing\ng1;0;40,5\ng2;30;\ng1;60;41\n")
    before = int(time.time())
    code, heard, _ = simulate("t.csv", "--monitor", "gyro")
    start = heard[0][1]["ts"]
    assert code == 0 and before <= start <= time.time()
    assert heard == [
        ("sat/g1/cmg", {"ts": start, "bearing": 40.5}),
        ("sat/g2/cmg", {"ts": start + 30, "bearing": None}),
        ("sat/g1/cmg", {"ts": start + 60, "bearing": 41}),
    ]


def test_a_table_with_dates_keeps_them(simulate):
    Path("g1.csv").write_text("date,bearing\n2024-01-01,40\n")
    assert simulate("g1.csv", monitors=GYRO)[1] == [("sat/g1/cmg", {"ts": 1704067200, "bearing": 40})]


def test_only_the_frames_of_a_recording_are_sent_again(simulate):
    topics = ["wearwatch/alarm/gyro/g1/stale", "sat/g1/cmg", "plant/door/open", "sat/+/cmg"]
    Path("r.jsonl").write_text("".join(json.dumps({"topic": topic, "payload": {"x": 1}}) + "\n" for topic in topics))
    assert simulate("r.jsonl")[:2] == (0, [("sat/g1/cmg", {"x": 1})])


@pytest.mark.parametrize(
    ("words", "monitors", "message"),
    [
        (["t.csv"], ALL_MONITORS, "needs --monitor"),
        (["t.csv", "r.jsonl"], GYRO, "either recordings"),
        (["gone.csv"], GYRO, "no such file"),
        (["r.jsonl"], GYRO, "nothing to publish"),
        (["--seconds", "0"], GYRO, "--seconds"),
        ([], GYRO + 'payload.fields.bearing = "a.b"', "own payloads"),
        ([], GYRO.replace("{asset}", "one") + 'payload.asset_name = "one"', "--assets 1"),
    ],
)
def test_a_mistake_publishes_nothing(simulate, words, monitors, message):
    Path("t.csv").write_text("ts,bearing\n1,2\n")
    Path("r.jsonl").write_text('{"topic": "other", "payload": 1}\n')
    code, heard, err = simulate(*words, monitors=monitors)
    assert (code, heard) == (1, []) and message in err
