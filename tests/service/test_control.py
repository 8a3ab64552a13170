"""Operators' commands, and reloads."""

import signal

import pytest

from tests.support.brokers import wait_for
from tests.support.frames import ENGINE, GYRO, assert_alike, final_estimates, life, replayed, steady
from tests.support.site import Observer
from wearwatch.bundle import load_bundle

HOT = "alarm/gyro/g/temperature/bearing"


@pytest.fixture
def site(mosquitto, new_site):
    site = new_site(mosquitto.url, GYRO).up()
    site.send_all(steady("g", 3, value=80))
    site.expect(HOT, active=True)
    return site


def test_the_commands_work_from_the_command_line_and_outlast_a_crash(site):
    assert site.run("ack", "gyro", "g").stdout == "g: temperature/bearing acknowledged\n"
    assert site.run("shelve", "gyro", "g", "temperature", "--for", "8h").returncode == 0
    site.kill()
    assert site.up().run("unshelve", "gyro", "g").returncode == 0
    site.expect(HOT, active=True, acknowledged=True, shelved_until=None)
    refused = site.run("ack", "gyro", "nobody")
    assert (refused.returncode, refused.stderr) == (1, 'wearwatch ack: monitor gyro has no asset named "nobody"\n')
    assert site.run("reset", "gyro", "g", "--outcome", "failed").returncode == 0
    site.expect(HOT, active=False)
    assert site.run("history", "--monitor", "gyro").stdout.count(",failed\n") == 3


def test_a_retained_command_is_refused(site):
    site.send("wearwatch/command/gw", {"id": "old", "command": "ack", "monitor": "gyro", "asset": "g"}, retain=True)
    assert "retain" in site.expect("reply/gw", id="old", ok=False)["message"]
    site.stop()
    assert site.up().command(command="ack", monitor="gyro", asset="g")["ok"]


def test_a_command_sent_twice_is_carried_out_once(site):
    reset = {"id": "once", "command": "reset", "monitor": "gyro", "asset": "g", "outcome": "failed"}
    site.send("wearwatch/command/gw", reset)
    site.expect("reply/gw", id="once", ok=True)
    site.kill()
    site.up().send("wearwatch/command/gw", reset)
    site.command(command="reload")
    site.send_all(steady("g", 1, first=5))
    site.status(lambda status: status["counters"]["frames"] == 1)
    site.stop()
    assert "g#2," in site.run("history", "--monitor", "gyro").stdout


def test_a_bad_command_gets_a_reply_that_says_why(site):
    assert "duration" in site.command(command="shelve", monitor="gyro", asset="g")["message"]
    assert "unknown key" in site.command(command="ack", monitor="gyro", asset="g", alram="x")["message"]
    site.send("wearwatch/command/gw", b"ack")
    assert "not JSON" in site.expect("reply/gw", id=None, ok=False)["message"]


def test_a_retired_asset_leaves_nothing_on_the_broker(site):
    site.command(command="reset", monitor="gyro", asset="g", outcome="replaced", retire=True)
    site.stop()
    site.up()
    with Observer(site.url) as newcomer:
        newcomer.send("wearwatch/end", {"of": "retained"})
        newcomer.expect("end")
        assert newcomer.latest.keys() == {"wearwatch/status/gw", "wearwatch/end"}


def test_a_reload_changes_limits_and_adds_and_removes_monitors(site):
    site.configure(GYRO.replace("70.0", "90.0") + ENGINE)
    site.process.send_signal(signal.SIGHUP)
    site.status(lambda status: "engine" in status["models"])
    site.send_all([*steady("g", 5, value=80, first=3), *life("engine", 1)])
    site.expect(HOT, active=False)
    site.expect("alarm/engine/a1/rul", active=True)
    site.configure(GYRO.replace("sat/", "moved/"))
    assert site.run("reload").returncode == 0
    site.expect("alarm/engine/a1/rul", active=False)
    site.status(lambda status: "engine" not in status["models"])
    wait_for(lambda: site.observer.latest["wearwatch/estimate/engine/a1"] is None, "its estimate to be withdrawn")
    site.send("moved/h/cmg", {"bearing": 40})
    site.expect("estimate/gyro/h")


@pytest.mark.parametrize("bad", [GYRO + "limt = 1", GYRO + ENGINE.replace("turbofan", "wearwatch.toml")])
def test_a_bad_configuration_or_bundle_leaves_the_old_one_running(site, bad):
    site.configure(bad)
    assert not site.command(command="reload")["ok"]
    site.problem("the old configuration goes on")
    site.send_all(steady("g", 5, first=3))
    site.expect(HOT, active=False)


def test_a_new_model_takes_over_as_if_it_had_always_run(mosquitto, new_site):
    frames, new = life("engine", 1), ENGINE.replace("turbofan", "turbofan-ceemd")
    site = new_site(mosquitto.url, ENGINE).up()
    site.send_all(frames[:100])
    site.configure(new)
    site.process.send_signal(signal.SIGHUP)
    site.send_all(frames[100:150])
    (expected,) = final_estimates(replayed(frames[:150], new)).values()
    assert_alike(site.expect("estimate/engine/a1", cycle=150, model=load_bundle("turbofan-ceemd").label), expected)
    assert {estimate["cycle"] for estimate in site.observer.of("estimate")} == set(range(1, 151))
