import numpy as np
import pytest

from tests.support.temperatures import minute_of, ripple, watch


def ramp(slope, minutes, calm=200):
    return (np.array(ripple(calm + minutes)) + slope * np.maximum(np.arange(calm + minutes) - calm, 0)).tolist()


def test_a_first_reading_over_the_limit_alarms_while_the_learner_warms_up():
    said = watch([70.1], limit=70.0)
    (alarm,) = said.alarms
    assert said.estimates[0]["status"] == "learning"
    assert (alarm["alarm"], alarm["severity"], alarm["value"], alarm["threshold"]) == (
        "temperature",
        "critical",
        70.1,
        70,
    )
    assert 'a: "t" reads 70.1; its high limit is 70. Reduce the load' in alarm["message"]


def test_the_limit_is_judged_on_every_frame_not_once_a_period():
    said = watch([69.0, 69.5, 70.0], [0, 0.1, 0.2], limit=70.0)
    assert said.changes() == [("temperature", True, 0.2)]


@pytest.mark.parametrize(
    ("slope", "limits", "side"), [(0.3, {"limit": 70.0}, "high"), (-0.3, {"low_limit": 10.0}, "low")]
)
def test_the_forecast_alarm_comes_first_and_says_when(slope, limits, side):
    said = watch(ramp(slope, 120), **limits)
    (_, _, warned), (_, _, reached) = said.changes()
    assert [alarm["alarm"] for alarm in said.alarms] == ["temperature-forecast", "temperature"]
    assert 12 <= reached - warned <= 22
    assert f"is expected to reach its {side} limit" in said.alarms[0]["message"]
    assert minute_of(said.alarms[0], "since") == warned - 2
    assert said.channel(int(warned))["time_to_limit_s"] == pytest.approx(60 * (reached - warned), abs=240)
    assert "time_to_limit_s" not in said.channel(200)
    assert said.channel(-1)["time_to_limit_s"] == 0


def test_both_alarms_clear_once_it_has_cooled():
    values = ramp(0.3, 110)
    said = watch([*values, *values[::-1][:60]], limit=70.0)
    for alarm in ("temperature", "temperature-forecast"):
        assert [active for active, _ in said.changes(alarm)] == [True, False]


def test_a_level_near_the_limit_raises_nothing():
    assert watch(ripple(1000, level=67.5), limit=70.0).alarms == []


def test_hysteresis_and_persistence_prevent_chatter():
    values = [69.0, 70.5, 69.0, 70.5, 69.0, 67.5, 67.5, 68.5, 67.5, 67.5, 67.5]
    assert watch(values, limit=70.0).changes("temperature") == [(True, 1), (False, 10)]


def test_an_alarm_that_keeps_coming_back_takes_longer_to_clear_until_it_has_been_quiet():
    cycle = [68.5, 70.0, 68.5, *[67.0] * 7]
    values = [*cycle * 4, *[67.0, 67.1] * 25, *cycle]
    changes = watch(values, limit=70.0, horizons=[200]).changes("temperature")
    assert [minute for _, minute in changes] == [1, 5, 11, 18, 21, 44, 91, 95]


def test_limit_frames_asks_for_several_in_a_row():
    said = watch([69.0, 70.5, 69.5, 70.5, 70.6, 70.7], limit=70.0, limit_frames=3)
    assert said.changes() == [("temperature", True, 5)]
    assert minute_of(said.alarms[0], "since") == 3


@pytest.mark.parametrize("after", [[-273.0] * 60, [None] * 60, [30.0, -273.0] * 30], ids=["broken", "dead", "loose"])
def test_a_failed_probe_does_not_clear_an_alarm(after):
    frames = [{"t": value, "u": 20 + at % 2} for at, value in enumerate([75.0, 75.1, *[-273.0] * 4, *after])]
    said = watch(frames, channels=["t", "u"], limit=70.0)
    assert [change[:2] for change in said.changes()] == [("temperature", True), ("sensor", True)]


def test_each_channel_has_its_own_limit_and_alarm():
    frames = [{"t": 60.0, "u": 60.0, "v": 60.0}]
    said = watch(frames, channels=["t", "u", "v"], limit={"t": 70.0, "u": 50.0})
    assert [alarm["message"].split()[1] for alarm in said.alarms] == ['"u"']


def test_the_rise_alarm_foresees_a_rise_over_ambient():
    values = ramp(0.2, 100)
    said = watch([{"t": value, "air": 20.0} for value in values], ambient="air", rise_limit=35.0)
    ((alarm, _, minute),) = said.changes()
    assert alarm == "temperature-rise"
    assert 8 <= np.argmax(np.array(values) >= 55) - minute <= 22


def test_warm_surroundings_are_no_rise():
    frames = [{"t": value, "air": value - 20} for value in ramp(0.2, 100)]
    assert watch(frames, ambient="air", rise_limit=35.0).alarms == []


def test_a_glitch_in_the_ambient_is_no_rise_and_a_dead_ambient_raises_sensor():
    air = [20.0] * 80 + [-40.0] + [20.0] * 19 + [None] * 40
    frames = [{"t": value, "air": own} for value, own in zip(ripple(140), air, strict=True)]
    assert watch(frames, ambient="air", rise_limit=35.0, persistence=1).changes() == [("sensor", True, 130)]
