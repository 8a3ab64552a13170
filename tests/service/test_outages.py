"""Each failure ends as docs/operations.md says."""

import resource
import signal

import pytest

from tests.support.brokers import wait_for
from tests.support.frames import ENGINE, GYRO, SPINDLE, assert_alike, final_estimates, life, replayed, steady
from tests.support.site import Observer

HOT = "alarm/gyro/g/temperature/bearing"
FRAMES = life("engine", 1)


def assert_ends_as_replay(site):
    (expected,) = final_estimates(replayed(FRAMES)).values()
    assert_alike(site.expect("estimate/engine/a1", cycle=len(FRAMES)), expected)
    site.expect("alarm/engine/a1/rul", severity="critical")


def test_frames_wait_at_the_broker_for_an_agent_that_has_died(mosquitto, new_site):
    site = new_site(mosquitto.url, ENGINE).up()
    site.send_all(FRAMES[:100])
    site.kill()
    site.expect("status/gw", state="offline")
    site.send_all(FRAMES[100:])
    assert_ends_as_replay(site.up())


def test_a_broker_restart_loses_nothing(mosquitto, new_site):
    site = new_site(mosquitto.url, ENGINE).up()
    site.send_all(FRAMES[:100])
    mosquitto.stop()
    mosquitto.start()
    site.send_all(FRAMES[100:])
    assert_ends_as_replay(site)


def test_a_broker_that_has_forgotten_gets_its_retained_messages_back(mosquitto, new_site):
    site = new_site(mosquitto.url, GYRO).up()
    site.send_all(steady("g", 3, value=80))
    alarm = site.expect(HOT, active=True)
    mosquitto.crash_and_forget()
    mosquitto.start()
    with Observer(mosquitto.url) as newcomer:
        assert newcomer.expect(HOT) == alarm
        newcomer.expect("estimate/gyro/g")
        newcomer.expect("status/gw", state="online")


def test_a_stalled_broker_is_given_up_and_found_again(mosquitto, new_site):
    site = new_site(mosquitto.url, ENGINE, mqtt="keepalive = 1").up()
    site.send_all(FRAMES[:100])
    mosquitto.process.send_signal(signal.SIGSTOP)
    wait_for(lambda: "does not answer" in site.log, "the agent to notice")
    mosquitto.process.send_signal(signal.SIGCONT)
    site.send_all(FRAMES[100:])
    assert_ends_as_replay(site)
    site.status(lambda status: status["counters"]["frames"] == len(FRAMES) and not status["problems"])


def test_an_agent_waits_for_a_broker_that_starts_late(mosquitto, new_site):
    site = new_site(mosquitto.url, GYRO)
    mosquitto.stop()
    site.start()
    wait_for(lambda: "cannot connect" in site.log, "the agent to try")
    mosquitto.start()
    site.status(lambda status: not status["problems"])


@pytest.mark.linux
def test_on_a_full_disk_alarms_go_on_and_nothing_is_lost_once_there_is_room(mosquitto, new_site):
    site = new_site(mosquitto.url, ENGINE).up()
    site.send_all(FRAMES[:60])
    site.expect("estimate/engine/a1", cycle=60)
    resource.prlimit(site.process.pid, resource.RLIMIT_FSIZE, (1, -1))  # the log cannot be written either
    site.send_all(FRAMES[60:-1])
    assert not site.problem("cannot be saved")["storage"]["ok"]
    site.expect("alarm/engine/a1/rul", severity="critical")
    site.expect("estimate/engine/a1", cycle=len(FRAMES) - 1)
    resource.prlimit(site.process.pid, resource.RLIMIT_FSIZE, (-1, -1))
    site.status(lambda status: status["storage"]["ok"] and not status["problems"])
    site.kill()
    site.up().send_all(FRAMES[-1:])
    assert_ends_as_replay(site)
    assert site.run("history", "--monitor", "engine").stdout.count("\n") == 1 + len(FRAMES)


def test_an_agent_that_can_never_write_still_alarms(mosquitto, new_site):
    site = new_site(mosquitto.url, GYRO)
    site.state.write_text("a file where the folder should be")
    site.up().problem("cannot be saved")
    site.send_all(steady("g", 3, value=80))
    site.expect(HOT, active=True)


def test_a_destroyed_database_is_set_aside_and_its_alarms_taken_back_from_the_broker(mosquitto, new_site):
    site = new_site(mosquitto.url, SPINDLE + GYRO).up()
    site.send_all([*life("spindle", 1), *steady("g", 3, value=80)])
    site.expect("alarm/spindle/a1/onset", severity="critical")
    site.expect(HOT, active=True)
    site.status(lambda status: status["counters"]["frames"] == len(life("spindle", 1)) + 3)
    site.stop()
    (site.state / "wearwatch.db").write_bytes(rubbish := b"rubbish" * 1000)
    site.up().problem("set aside")
    assert [path.read_bytes() for path in site.state.glob("damaged-*.db")] == [rubbish]
    site.status(lambda status: status["alarms"]["assets_alarming"] == 2)
    site.send_all([*life("spindle", 1)[:70], *steady("g", 5)])
    site.expect(HOT, active=False)
    site.status(lambda status: status["monitors"]["spindle"]["frames"] == 70)
    site.expect("alarm/spindle/a1/onset", active=True)  # wear does not heal
    assert site.command(command="reset", monitor="spindle", asset="a1", outcome="replaced")["ok"]
    site.expect("alarm/spindle/a1/onset", active=False)
