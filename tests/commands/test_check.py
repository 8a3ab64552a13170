from tests.support.frames import GYRO
from wearwatch.cli import main


def listen(site, capsys, topic, payload):
    site.observer.send(topic, payload, retain=True).wait_for_publish()
    code = main(["check", "--config", str(site.config), "--listen", "0.5"])
    return code, "".join(capsys.readouterr())


def test_it_shows_how_a_live_message_maps(mosquitto, new_site, capsys):
    site = new_site(mosquitto.url, GYRO + 'payload.fields.bearing = { path = "probe.t", scale = 0.1 }')
    code, said = listen(site, capsys, "sat/g1/cmg", {"probe": {"t": 612}})
    assert code == 0
    assert "asset g1" in said and "bearing = 61.2" in said
    assert not site.state.exists()


def test_it_says_why_a_message_does_not_map(mosquitto, new_site, capsys):
    code, said = listen(new_site(mosquitto.url, GYRO), capsys, "sat/g1/cmg", b'{"Bearing\\u001b[2J": 61.2}')
    assert code == 1
    assert 'the frame has "Bearing' in said and "\x1b" not in said


def test_it_points_to_topics_that_no_monitor_takes(mosquitto, new_site, capsys):
    code, said = listen(new_site(mosquitto.url, GYRO), capsys, "sats/g1/cmg", {"bearing": 61.2})
    assert code == 1
    assert "no monitor takes these topics: sats/g1/cmg" in said


def test_a_broker_that_is_down_fails_the_check(mosquitto, new_site, capsys):
    site = new_site(mosquitto.url, GYRO)
    mosquitto.stop()
    assert main(["check", "--config", str(site.config)]) == 1
    assert f"{mosquitto.url}: cannot connect" in capsys.readouterr().err
