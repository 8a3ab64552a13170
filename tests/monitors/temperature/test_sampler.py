"""What becomes of irregular, gappy and faulty readings, seen through the engine."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.temperatures import minute_of, ripple, watch


def test_it_says_that_it_is_learning_and_then_forecasts():
    said = watch(ripple(70), period="60s", horizons=[20, 5])
    assert [estimate["status"] for estimate in said.estimates] == ["learning"] * 59 + ["ok"] * 11
    assert said.estimates[0]["reason"].startswith("t: forecasts start in 59")
    assert (said.channel(0)["value"], said.channel(0)["forecast"]) == (ripple(1)[0], [])
    assert [(ahead["steps"], ahead["in_s"]) for ahead in said.channel(-1)["forecast"]] == [(5, 300), (20, 1200)]
    assert all(ahead["low"] < ahead["value"] < ahead["high"] for ahead in said.channel(-1)["forecast"])


@given(st.integers(0, 100), st.floats(0, 0.15), st.floats(0.99, 1.01))
def test_jitter_and_drift_neither_skip_a_frame_nor_count_one_twice(seed, jitter, pace):
    minutes = pace * np.arange(100) + np.random.default_rng(seed).uniform(-jitter, jitter, 100)
    assert watch(ripple(100), minutes).forecasts() == pytest.approx(
        watch(ripple(100)).forecasts(), abs=2e-3, nan_ok=True
    )


@pytest.mark.parametrize("rate", [2, 3, 7, 20])
def test_faster_frames_give_one_estimate_a_period(rate):
    said = watch(ripple(80 * rate), np.arange(80 * rate) / rate)
    assert np.diff([minute_of(estimate) for estimate in said.estimates])[5:] == pytest.approx(1, abs=0.001)


def test_reports_on_change_are_learnt_as_if_every_value_had_been_sent():
    values = np.round(np.array(ripple(400)) * 4) / 4
    minutes = np.flatnonzero(np.diff(values, prepend=0))
    assert len(minutes) < 200 and np.diff(minutes).max() > 10
    assert watch(values[minutes].tolist(), minutes).forecasts() == pytest.approx(
        watch(values.tolist()).forecasts()[minutes], abs=2e-3, nan_ok=True
    )


def test_frames_lost_during_a_rise_are_not_learnt_as_a_pause():
    values = np.array(ripple(260)) + 0.2 * np.maximum(np.arange(260) - 200, 0)
    minutes = np.delete(np.arange(260), range(240, 247))
    lossy, whole = watch(values[minutes].tolist(), minutes).forecasts(), watch(values.tolist()).forecasts()
    assert lossy[240:, :, 0] == pytest.approx(whole[247:, :, 0], abs=0.5)


def test_after_a_long_silence_it_settles_and_does_not_learn_the_gap_as_a_change():
    said = watch([*ripple(200), *ripple(30, level=44)], [*range(200), *range(900, 930)])
    assert [change[:2] for change in said.changes()] == [("stale", True), ("stale", False)]
    after = [estimate for estimate in said.estimates if minute_of(estimate) >= 900]
    assert [estimate["status"] for estimate in after] == ["learning"] * 10 + ["ok"] * 20
    assert "settling" in after[1]["reason"]
    assert np.abs(said.forecasts()[-20:, :, 0] - 44).max() < 2.5


@pytest.mark.parametrize("glitch", [-273.0, 1254.0, -127.0, 85.0, 0.0, 1e20, None, "nan"])
def test_a_lone_glitch_raises_nothing_and_hardly_moves_a_forecast(glitch):
    frames = [{"t": value, "u": value} for value in ripple(330)]
    clean = watch(frames, channels=["t", "u"])
    frames[300]["t"] = glitch
    said = watch(frames, channels=["t", "u"], limit=70.0, low_limit=10.0, persistence=1)
    assert said.alarms == []
    assert np.nanmax(np.abs(said.forecasts() - clean.forecasts())[..., 0]) < 0.3
    assert said.forecasts("u") == pytest.approx(clean.forecasts("u"), abs=2e-3, nan_ok=True)


@given(st.integers(1, 99), st.floats(0.1, 3) | st.floats(3, 900))
def test_a_glitch_of_any_size_at_any_time_raises_nothing(minute, size):
    values = np.array(ripple(110, level=0)) / 10 + 67.5
    values[minute] += size
    assert watch(values.tolist(), limit=70.0).alarms == []


def test_a_doubted_reading_is_shown_with_its_reason():
    said = watch([*ripple(100), 85.0, -273.0])
    assert (said.channel(100)["value"], said.estimates[100]["status"]) == (85.0, "ok")
    assert "waits for the next reading" in said.estimates[100]["reason"]
    assert said.channel(100)["forecast"][0]["value"] < 42


def test_a_modest_jump_is_forecast_from_at_once():
    assert watch([*ripple(100), 47.0]).channel(-1)["forecast"][0]["value"] == pytest.approx(47, abs=0.5)


@given(st.lists(st.floats(0.1, 100), min_size=6, max_size=6), st.integers(0, 3), st.integers(1, 30))
def test_no_real_rise_is_hidden_for_more_than_one_reading(rises, crossing, calm):
    before = ripple(calm)
    rise = before[-1] + np.cumsum(rises)
    limit = max(rise[crossing] - 0.05, 42.0)
    if rise[-2] > limit + 0.001:
        (active, minute), *_ = watch([*before, *rise.tolist()], limit=limit).changes("temperature")
        assert active and 0 <= minute - calm - np.argmax(rise >= limit - 0.001) <= 1


def test_a_glitch_in_the_first_reading_is_forgotten():
    said = watch([-22.68, *ripple(80)], low_limit=0.0)
    assert said.alarms == []
    assert np.abs(said.forecasts()[-15:, :, 0] - 40).max() < 2.5


def test_a_probe_that_keeps_failing_raises_sensor_and_shows_no_temperature():
    said = watch([*ripple(100), *[-273.0] * 40, *ripple(40)], limit=70.0, low_limit=0.0)
    assert said.changes() == [("sensor", True, 103), ("sensor", False, 159)]
    for index in range(103, 140):
        assert said.estimates[index]["status"] == "stale"
        assert (said.channel(index)["value"], said.channel(index)["forecast"]) == (None, [])
    assert said.estimates[-1]["status"] == "ok"


def test_a_loose_contact_raises_sensor():
    values = np.array(ripple(700))
    values[600:] += np.random.default_rng(0).exponential(8, 100)
    assert watch(values.tolist()).changes()[0][:2] == ("sensor", True)


def test_a_probe_that_was_always_noisy_is_not_failing():
    assert watch(np.random.default_rng(0).normal(400, 8, 600).tolist()).alarms == []


def test_rare_glitches_never_add_up_to_a_failing_probe():
    assert watch([1254.0 if at % 60 == 30 else value for at, value in enumerate(ripple(900))]).alarms == []


def test_a_dead_probe_is_held_for_a_while_and_its_neighbour_goes_on():
    frames = [{"u": value} | ({} if 100 <= at < 150 else {"t": value}) for at, value in enumerate(ripple(170))]
    said = watch(frames, channels=["t", "u"])
    assert said.changes() == [("sensor", True, 130), ("sensor", False, 150)]
    assert said.channel(129)["value"] == frames[99]["t"]
    assert said.channel(130) == {"value": None, "forecast": [], "status": "stale", "reason": "no recent reading"}
    assert said.estimates[130]["status"] == "ok" and said.channel(130, "u")["forecast"]


@pytest.mark.parametrize(("settings", "after"), [({}, 121), ({"stuck_after": "15m"}, 16)])
def test_a_stuck_probe_never_reads_as_steady(settings, after):
    said = watch([*ripple(100), *[40.123] * 200, *ripple(5)], **settings)
    assert said.changes() == [("sensor", True, 100 + after), ("sensor", False, 300)]
    assert minute_of(said.alarms[0], "since") == 100
    assert said.estimates[300]["status"] == "learning"
    assert said.estimates[299]["status"] == "stale" and said.channel(299)["value"] is None


def test_a_coarse_probe_may_stay_flat_for_long():
    assert watch(np.repeat([40.0, 40.5] * 21, [20] * 41 + [400]).tolist()).alarms == []


def test_a_silent_input_or_a_steady_ambient_withholds_nothing():
    frames = [{"t": value, "air": 20.0} | ({"amps": value} if at < 50 else {}) for at, value in enumerate(ripple(1100))]
    said = watch(frames, ambient="air", inputs=["amps"])
    assert said.alarms == [] and said.estimates[-1]["status"] == "ok"
