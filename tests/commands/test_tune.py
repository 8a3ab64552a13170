import tomllib

import numpy as np
import pytest

from tests.support.frames import ENGINE, GYRO, START, config_of
from tests.support.temperatures import ripple
from wearwatch.cli import main


@pytest.fixture
def tune(tmp_path, capsys):
    def run(values, *flags, monitors=GYRO, name="readings.csv"):
        config, table = tmp_path / "wearwatch.toml", tmp_path / name
        config.write_text(f'[agent]\nname = "gw"\n{monitors}')
        table.write_text("ts,bearing\n" + "".join(f"{START + 60 * at},{value}\n" for at, value in enumerate(values)))
        return main(["tune", "--config", str(config), *flags, str(table)]), *capsys.readouterr()

    return run


def test_poor_settings_are_bettered_and_the_answer_can_be_pasted(tune):
    values = ripple(900) + np.random.default_rng(1).normal(0, 0.3, 900)
    poor = "[monitor.learner]\nforgetting = 0.9\nseason = false\n"
    status, out, err = tune(values, monitors=GYRO + poor)
    learner = config_of(GYRO + out).monitor[0].learner
    assert status == 0 and "Put this after" in out
    assert learner.forgetting > 0.9 and not learner.season
    assert "900 periods in 1 series" in err


def test_where_nothing_can_be_learnt_the_settings_stay(tune):
    status, out, _ = tune(np.random.default_rng(0).normal(0, 0.1, 1500).cumsum())
    assert status == 0 and "Nothing did clearly better" in out
    assert tomllib.loads(out)["monitor"]["learner"] == {"hidden": 4, "forgetting": 0.999, "embedding": 8}


@pytest.mark.parametrize(
    ("values", "options", "complaint"),
    [
        (ripple(100), {}, "tuning needs 470 periods of 60 s from one asset, and the recording has 100"),
        ([40.0] * 600, {}, "hardly change"),
        (ripple(5), {"monitors": ENGINE}, 'no monitor is of kind "temperature"'),
        (ripple(5), {"monitors": GYRO + GYRO.replace("gyro", "other")}, "add --monitor with one of gyro, other"),
        (ripple(5), {"name": "recording.jsonl"}, "`tune` reads tables"),
    ],
)
def test_what_cannot_be_tuned_gets_a_clear_error(tune, values, options, complaint):
    status, out, err = tune(values, **options)
    assert status != 0 and not out and complaint in err
