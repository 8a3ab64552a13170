"""TLS, passwords and the shipped ACL, against a real Mosquitto."""

import subprocess

import pytest

from tests.support.brokers import DEPLOY, wait_for
from tests.support.frames import GYRO, steady
from tests.support.site import Agent, Observer
from wearwatch.config import MqttConfig
from wearwatch.errors import WearwatchError
from wearwatch.service.broker import new_client

SECRET = "correct-horse"
HOT = "alarm/gyro/g/temperature/bearing"


@pytest.fixture
def certificate(tmp_path, program):
    def make(name, address="127.0.0.1"):
        words = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -keyout {name}.key"
        more = f"-out {name}.pem -addext subjectAltName=IP:{address} -addext keyUsage=digitalSignature,keyCertSign"
        subprocess.run(
            [program("openssl"), *words.split(), *more.split()], cwd=tmp_path, check=True, capture_output=True
        )
        return tmp_path / f"{name}.pem", tmp_path / f"{name}.key"

    return make


@pytest.fixture
def guarded(start_mosquitto, tmp_path, program):
    """Starts a broker with passwords and the shipped ACL, less any lines that hold `without`."""

    def start(without="\0"):
        users, acl = tmp_path / "users", tmp_path / "acl"
        users.touch(0o600)
        users.write_text("".join(f"{name}:{SECRET}\n" for name in ("wearwatch", "sensor", "operator", "dashboard")))
        subprocess.run([program("mosquitto_passwd"), "-U", users], check=True)
        acl.write_text(
            "\n".join(line for line in (DEPLOY / "mosquitto.acl").read_text().split("\n") if without not in line)
        )
        (tmp_path / "password").write_text(SECRET + "\n")
        return start_mosquitto("allow_anonymous false", f"password_file {users}", f"acl_file {acl}")

    return start


def as_user(name):
    return lambda client: client.username_pw_set(name, SECRET)


LOGIN = 'username = "wearwatch"\npassword_file = "../password"'


def test_tls_with_a_client_certificate(start_mosquitto, new_site, certificate):
    (pem, key), (own_pem, own_key) = certificate("broker"), certificate("agent")
    broker = start_mosquitto(f"certfile {pem}", f"keyfile {key}", f"cafile {own_pem}", "require_certificate true")
    settings = f'ca_file = "{pem}"\ncert_file = "{own_pem}"\nkey_file = "{own_key}"'
    url = broker.url.replace("mqtt", "mqtts")
    site = new_site(url, GYRO, mqtt=settings, prepare=lambda client: client.tls_set(pem, own_pem, own_key)).up()
    site.send_all([*steady("g", 500), *steady("g", 3, value=80, first=500)])
    site.expect(HOT, active=True)
    assert site.run("ack", "gyro", "g").returncode == 0
    assert site.stop() == 0
    assert Agent(site.folder, url, GYRO, mqtt=f'ca_file = "{pem}"').run("check").returncode == 1


@pytest.mark.parametrize(("address", "trusted"), [("127.0.0.1", False), ("127.0.0.2", True)])
def test_a_certificate_that_is_unknown_or_for_another_host_is_refused(
    start_mosquitto, certificate, tmp_path, address, trusted
):
    pem, key = certificate("broker", address)
    broker = start_mosquitto(f"certfile {pem}", f"keyfile {key}")
    result = Agent(tmp_path, broker.url.replace("mqtt", "mqtts"), GYRO, mqtt=f'ca_file = "{pem}"' * trusted).run(
        "check"
    )
    assert result.returncode == 1
    assert "certificate verify failed" in result.stderr


def test_the_shipped_acl_lets_each_user_do_its_job_and_no_more(guarded, new_site, tmp_path):
    broker = guarded()
    site = new_site(broker.url, GYRO, mqtt='username = "wearwatch"', prepare=as_user("operator"))
    (tmp_path / "password").rename(tmp_path / "mqtt-password")
    site.up(CREDENTIALS_DIRECTORY=str(tmp_path))
    with Observer(broker.url, prepare=as_user("sensor")) as sensor:
        sensor.send_all(steady("g", 3, value=80))
        site.expect(HOT, active=True)
        sensor.send_all([("wearwatch/command/gw", {"command": "ack", "monitor": "gyro", "asset": "g"})])
        assert site.command(command="ack", monitor="gyro", asset="g")["ok"]  # so the sensor's had no effect
        assert sensor.heard == []
    assert SECRET not in site.log + repr(site.observer.heard)


def test_alarms_that_the_acl_refuses_are_kept_and_reported(guarded, new_site):
    broker = guarded(without="wearwatch/alarm")
    site = new_site(broker.url, GYRO, mqtt=LOGIN, prepare=as_user("operator")).up()
    with Observer(broker.url, prepare=as_user("sensor")) as sensor:
        sensor.send_all(steady("g", 3, value=80))
    assert site.problem("refuses alarms")["alarms"]["undelivered"] == 1


def test_a_wrong_password_is_reported_and_a_mended_one_picked_up(guarded, new_site, tmp_path):
    site = new_site(guarded().url, GYRO, mqtt=LOGIN, prepare=as_user("operator"))
    (tmp_path / "password").write_text("wrong-horse")
    site.start()
    wait_for(lambda: "Not authorized" in site.log, lambda: site.log)
    (tmp_path / "password").write_text(SECRET)
    site.status()
    assert "horse" not in site.log


def test_a_password_is_not_sent_in_clear_to_another_host(tmp_path):
    (tmp_path / "password").write_text(SECRET)
    config = MqttConfig(url="mqtt://broker.invalid", username="me", password_file=tmp_path / "password")
    with pytest.raises(WearwatchError, match="in clear"):
        new_client(config, "id", True, False)  # it only makes the client, and connects to nothing
    assert (
        new_client(config.model_copy(update={"allow_cleartext_password": True}), "id", True, False).password == SECRET
    )
