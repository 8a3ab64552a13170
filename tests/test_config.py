import pytest

from tests.support.frames import ALL_MONITORS, ENGINE, GYRO
from wearwatch.config import load_config
from wearwatch.errors import WearwatchError


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "wearwatch.toml").write_bytes(text.encode())
        return load_config(tmp_path / "wearwatch.toml")

    return load


def test_monitors_alone_are_a_configuration_however_it_was_saved(load):
    config = load("\ufeff" + ALL_MONITORS.replace("\n", "\r\n"))
    assert [monitor.kind for monitor in config.monitor] == ["rul", "bearing", "temperature"]
    assert (config.mqtt.host, config.mqtt.port, config.metrics) == ("localhost", 1883, None)


def test_relative_paths_start_at_the_file(load, tmp_path):
    config = load('[agent]\nstate_dir = "state"' + ENGINE.replace("turbofan", "models/own.bundle"))
    assert config.agent.state_dir == tmp_path / "state"
    assert config.monitor[0].model == str(tmp_path / "models/own.bundle")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "monitor: this key is required"),
        ("[[monitor]\n", "not valid TOML.*line 1"),
        (GYRO + "limt = 5", "limt: unknown key"),
        ("[mqt]" + GYRO, "mqt: unknown key"),
        (GYRO.replace('"temperature"', '"temp"'), "'rul', 'bearing', 'temperature'"),
        (GYRO.replace("60s", "a minute"), "period: .* not a duration"),
        (GYRO.replace("70.0", "nan"), "limit"),
        (GYRO.replace("{asset}", "+"), "name the asset"),
        (GYRO.replace('"gyro"', '"a/b"'), "goes into topics"),
        (GYRO + GYRO, 'two monitors are named "gyro"'),
        (GYRO + '[monitor.payload]\ntimezone = "Paris"', "not a time zone"),
        (GYRO.replace("sat/{asset}/cmg", "wearwatch/estimate/gyro/{asset}"), "own estimates"),
        ('[mqtt]\nurl = "http://broker"' + GYRO, "mqtt://host:port"),
        ('[mqtt]\nca_file = "ca.pem"' + GYRO, "not mqtts"),
        ("#" * 2**21, "limit of 1 MB"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_mistake_gets_one_line_that_names_it(load, text, message):
    with pytest.raises(WearwatchError, match=message) as caught:
        load(text)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("line", ['url = "mqtt://me:hunter2@broker"', 'password = "hunter2"'])
def test_a_misplaced_password_is_not_repeated(load, line):
    with pytest.raises(WearwatchError) as caught:
        load(f"[mqtt]\n{line}{GYRO}")
    assert "hunter2" not in str(caught.value)
