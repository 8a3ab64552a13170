"""The main job, through a real broker."""

import gzip
import json
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pytest

from tests.support.brokers import wait_for
from tests.support.frames import ENGINE, GYRO, MONITORS, SPINDLE, assert_alike, interleaved, life, replayed, steady
from wearwatch.schemas import MESSAGES
from wearwatch.tools.embedded_broker import embedded_broker, free_port


def assert_same_as_replay(site, messages):
    expected = replayed(messages)
    estimates = [message for message in expected if message.kind == "estimate"]
    site.send_all(messages)
    wait_for(lambda: len(site.observer.of("estimate")) >= len(estimates), "the estimates")
    for topic in {message.topic for message in estimates}:
        heard = [payload for where, payload in site.observer.heard if where == topic]
        assert_alike(heard, [message.payload for message in estimates if message.topic == topic])
    alarms = [message for message in expected if message.kind == "alarm"]
    wait_for(lambda: len({alarm["id"] for alarm in site.observer.of("alarm")}) == len(alarms) > 0, "the alarms")


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_all_three_monitors_say_what_replay_says(mosquitto, new_site, protocol):
    site = new_site(mosquitto.url, mqtt=f'protocol = "{protocol}"').up()
    assert_same_as_replay(site, interleaved(*(life(monitor, 1) for monitor in MONITORS)))
    assert site.stop() == 0
    site.expect("status/gw", state="offline")
    for topic, payload in site.observer.heard:
        MESSAGES[topic.split("/")[1]].model_validate(payload, extra="forbid")
    assert all(json.loads(line)["event"] for line in site.log.splitlines())


def test_real_engines_say_what_replay_says(mosquitto, new_site, shared_data):
    with gzip.open(shared_data / "cmapss" / "test_FD004.txt.gz") as file:
        rows = np.loadtxt(file, max_rows=3000).tolist()
    names = ["cycle", *(f"setting{n}" for n in (1, 2, 3)), *(f"s{n}" for n in range(1, 22))]
    messages = [(f"fleet/e{unit:.0f}/engine", dict(zip(names, row, strict=True))) for unit, *row in rows]
    assert_same_as_replay(new_site(mosquitto.url, ENGINE).up(), messages)


def test_a_broker_without_mqtt_5_is_found_out(new_site):
    with embedded_broker() as url:
        site = new_site(url, ENGINE).up()
        assert_same_as_replay(site, life("engine", 1))
        site.close()


def test_a_broker_with_a_tiny_window_is_not_left_waiting_for_each_commit(start_mosquitto, new_site):
    broker = start_mosquitto("max_inflight_messages 1")
    site = new_site(broker.url, ENGINE, agent="commit_every = 2", mqtt='protocol = "3.1.1"').up()
    assert_same_as_replay(site, life("engine", 1))


def test_a_retained_frame_counts_once(mosquitto, new_site):
    site = new_site(mosquitto.url, GYRO).up()
    site.send("sat/g/cmg", {"bearing": 40}, retain=True)
    site.status(lambda status: status["counters"]["frames"] == 1)
    site.stop()
    assert site.up().status(lambda status: status["counters"]["retained"] == 1)["counters"]["frames"] == 0


def test_a_silent_asset_goes_stale(mosquitto, new_site):
    site = new_site(mosquitto.url, ENGINE + 'stale_after = "1s"').up()
    site.send_all(life("engine", 1)[:5])
    site.expect("alarm/engine/a1/stale", active=True)
    site.expect("estimate/engine/a1", status="stale", rul=None)


def test_a_backlog_on_one_monitor_does_not_hold_up_anothers_alarm(mosquitto, new_site):
    site = new_site(mosquitto.url, SPINDLE + ENGINE + GYRO).up()
    site.stop()
    backlog = interleaved(*(life("engine", 1, f"e{n}")[:60] for n in range(100)))
    site.send_all([*backlog, *steady("g", 3, value=80)])
    site.start()
    site.expect("estimate/engine/e99", cycle=60)
    topics = [topic for topic, _ in site.observer.heard]
    assert topics.index("wearwatch/alarm/gyro/g/temperature/bearing") < len(backlog) / 2


def test_two_agents_share_a_fleet_by_topic(mosquitto, new_site):
    sites = [new_site(mosquitto.url, GYRO.replace("sat/", f"sat/{name}/"), name=name).up() for name in ("east", "west")]
    for site in sites:
        site.send(f"sat/{site.name}/{site.name}-1/cmg", {"bearing": 40})
    for site in sites:
        assert sites[0].expect(f"estimate/gyro/{site.name}-1")["agent"] == site.name
        site.status(lambda status: status["counters"]["assets"] == 1)


def sockets_of(pid):
    """(state, local address, remote address) of each of a process's network sockets."""
    inodes = {link.readlink().name.removeprefix("socket:[")[:-1] for link in Path(f"/proc/{pid}/fd").iterdir()}
    tables = (Path(f"/proc/{pid}/net/{name}") for name in ("tcp", "tcp6", "udp", "udp6"))
    rows = (line.split() for table in tables if table.exists() for line in table.read_text().splitlines()[1:])
    return {(row[3], row[1], row[2]) for row in rows if row[9] in inodes}


@pytest.mark.linux
def test_it_listens_on_no_port_and_talks_only_to_its_broker(mosquitto, new_site):
    site = new_site(mosquitto.url).up()
    site.send_all(life("engine", 1)[:5])
    site.expect("estimate/engine/a1", cycle=5)
    assert {remote for _, _, remote in sockets_of(site.process.pid)} == {f"0100007F:{mosquitto.port:04X}"}


@pytest.mark.linux
def test_metrics_are_served_on_loopback_when_asked_for(mosquitto, new_site):
    port = free_port()
    site = new_site(mosquitto.url, f"[metrics]\nport = {port}\n{GYRO}").up()
    site.send_all(steady("g", 3))

    def scrape():
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", "/metrics")
            return connection.getresponse().read().decode()

    wait_for(lambda: 'wearwatch_frames_total{monitor="gyro"} 3.0' in scrape(), scrape)
    assert {local for state, local, _ in sockets_of(site.process.pid) if state == "0A"} == {f"0100007F:{port:04X}"}
