"""The shipped model on simulated machines, through the engine."""

import base64
import itertools
import json

import numpy as np
import pytest
from pydantic import ValidationError

from wearwatch.errors import FrameError, WearwatchError
from wearwatch.monitors.bearing.config import BearingConfig
from wearwatch.offline import run_frames
from wearwatch.times import parse_time
from wearwatch.tools.simulator import bearing
from wearwatch.tools.waveform_files import read_waveforms

START = 1.8e9


def configure(**settings):
    usual = {"channels": ("x", "y"), "sample_rate": 25600}
    return BearingConfig(name="spindle", kind="bearing", topic="plant/{asset}", **usual | settings)


def run(frames, **settings):
    messages = list(run_frames(configure(**settings), (("p1", frame) for frame in frames)))
    json.dumps([message.payload for message in messages], allow_nan=False)
    assert not [message.payload for message in messages if message.kind == "rejected"]
    return [[message.payload for message in messages if message.kind == kind] for kind in ("estimate", "alarm")]


def changes(alarms, name):
    return [alarm["severity"] if alarm["active"] else "clear" for alarm in alarms if alarm["alarm"] == name]


def frame_of(time):
    return round((parse_time(time) - START) / 10)


def noise(gains, samples=1024, **extra):
    """A frame of white noise for each gain; `extra` has a list for each further field."""
    random = np.random.default_rng(0)
    for frame, gain in enumerate(gains):
        x, y = gain * random.standard_normal((2, samples))
        yield {"ts": START + 10 * frame, "x": x, "y": y, **{name: values[frame] for name, values in extra.items()}}


@pytest.fixture(scope="module")
def failing():
    return [
        frame | {axis: np.frombuffer(base64.b64decode(frame[axis]["base64"]), "<f4") for axis in "xy"}
        for frame in bearing.frames(0, start=START)
    ]


def test_a_growing_defect_goes_from_learning_through_onset_to_the_final_stage(failing):
    estimates, alarms = run(failing)
    assert [status for status, _ in itertools.groupby(e["status"] for e in estimates)] == ["learning", "ok"]
    assert changes(alarms, "onset") == ["warning", "critical"]
    assert changes(alarms, "rul") == ["critical"]
    onset = alarms[0]
    assert 105 <= frame_of(onset["since"]) < frame_of(onset["ts"]) < 210
    assert "_band" in onset["message"]
    for frame, estimate in enumerate(estimates):
        if frame < frame_of(onset["ts"]):
            assert (estimate["rul"], estimate["onset"]) == (None, None)
            assert estimate["reason"]
        else:
            assert estimate["onset"] == onset["since"]
            assert 0 <= estimate["rul"]["low"] <= estimate["rul"]["value"] < estimate["rul"]["high"]
    assert estimates[-1]["rul"]["value"] < estimates[230]["rul"]["value"] / 3


@pytest.mark.parametrize(
    ("change", "settings", "reason"),
    [
        (lambda f: f | {"x": 1000 * f["x"] + 9000, "y": 1000 * f["y"]}, {}, "overall level"),
        (lambda f: f | {"x": f["x"] / 100, "y": f["y"] / 100}, {}, "overall level"),
        (lambda f: f, {"channels": ("x",)}, "2 axes, not 1"),
        (lambda f: f | {"z": f["x"][:1000]}, {"channels": ("x", "y", "z")}, "2 axes, not 3"),
        (lambda f: f | {"x": f["x"][::4], "y": f["y"][::4]}, {"sample_rate": 6400}, "not 6400"),
        (lambda f: f | {"x": f["x"][:256], "y": f["y"][:256]}, {}, "not 256"),
        (lambda f: f | {"ts": START + 60 * (f["ts"] - START)}, {}, "another rate"),
    ],
)
def test_onset_carries_over_to_another_rig_and_life_does_not(failing, change, settings, reason):
    estimates, alarms = run(map(change, failing), **settings)
    assert changes(alarms, "onset") == ["warning", "critical"]
    assert 105 < next(frame for frame, estimate in enumerate(estimates) if estimate["onset"]) < 260
    assert not any(estimate["rul"] for estimate in estimates)
    assert not changes(alarms, "rul")
    assert reason in estimates[-1]["reason"]


def test_metres_per_second_squared_give_the_same_result_as_g(failing):
    converted = (frame | {"x": 9.80665 * frame["x"], "y": 9.80665 * frame["y"]} for frame in failing)
    found, expected = run(converted, unit="m/s2")[0][-1], run(failing)[0][-1]
    assert found["rul"]["high"] == pytest.approx(expected["rul"]["high"], rel=0.01)


HEALTHY = {
    "loud run-in": 1 + 3 * np.exp(-np.arange(200) / 25),
    "warm-up": 1 - 0.5 * np.exp(-np.arange(200) / 20),
    "knocks": [30 if frame % 37 == 0 or frame in (100, 101) else 1 for frame in range(200)],
    "a long stop": [1] * 60 + [0.01] * 150 + [1] * 40,
    "a flat signal": [1] * 60 + [0] * 30 + [1] * 40,
    "a stop while learning": [1] * 15 + [0.01] * 80 + [1] * 80,
    "a start while learning": [0.01] * 40 + [0.1, 0.3, 0.6] + [1] * 100,
    "a start after learning": [0.01] * 120 + [0.1, 0.3, 0.6] + [1] * 100,
    "a start after learning, at another scale": [1] * 120 + [10, 30, 60] + [100] * 100,
    "a loud start": [1] * 60 + [0.01] * 10 + [4] * 4 + [1] * 40,
    "idling": [1] * 60 + [0.35] * 150 + [1] * 40,
    "a duty cycle seen while learning": ([1] * 12 + [1.4] * 12) * 12,
}


@pytest.mark.parametrize("gains", HEALTHY.values(), ids=HEALTHY)
def test_what_healthy_machines_do_raises_no_alarm_and_spoils_no_baseline(gains):
    _, alarms = run(noise(0.3 * np.array([*gains, *[1.8 * np.quantile(gains[-24:], 0.9)] * 15])))
    assert changes(alarms, "onset") == ["warning"]
    assert frame_of(alarms[0]["ts"]) > len(gains)


def test_a_stopped_machine_says_so_and_keeps_its_alarm():
    estimates, alarms = run(noise([1] * 70 + [2] * 15 + [0.01] * 20))
    assert changes(alarms, "onset") == ["warning"]
    assert frame_of(alarms[0]["since"]) == 70
    assert {(e["status"], e["rul"], e["anomaly"]) for e in estimates[-20:]} == {("stopped", None, None)}


def test_stopped_below_keeps_a_standstill_out_of_the_baseline():
    estimates, alarms = run(noise([5] * 80 + [400] * 80), stopped_below=20)
    assert ([estimates[frame]["status"] for frame in (79, 80, 159)], alarms) == (["stopped", "learning", "ok"], [])


def test_starts_stops_and_changes_of_speed_raise_nothing_if_the_speed_is_given():
    frames = list(itertools.islice(bearing.frames(3, start=START, healthy=True, varying=True), 900))
    estimates, alarms = run(frames, speed="rpm")
    assert alarms == []
    assert {estimate["status"] for estimate in estimates} == {"learning", "ok", "stopped"}
    assert changes(run(frames)[1], "onset")


def test_a_tone_that_the_speed_carries_into_another_band_is_not_damage():
    rpms = ([1500] * 70 + [1700] * 70) * 2 + [1700] * 20
    frames = list(noise([0.1] * 280 + [0.6] * 20, rpm=rpms))
    for frame in frames:  # a gear mesh at 1500 or 1700 Hz, either side of a band's edge
        frame["x"] += np.sin(2 * np.pi * frame["rpm"] * np.arange(1024) / 25600)
    _, alarms = run(frames, speed="rpm")
    assert 280 < frame_of(alarms[0]["ts"]) < 290


def test_a_turning_shaft_with_a_silent_sensor_is_not_taken_for_a_stop():
    estimates, alarms = run(noise([1] * 60 + [0.01] * 40 + [1] * 5, rpm=[1500] * 105), speed="rpm")
    assert {estimate["status"] for estimate in estimates[60:100]} == {"out_of_range"}
    assert [(alarm["alarm"], alarm["active"]) for alarm in alarms] == [("sensor", True), ("sensor", False)]


def test_the_final_stage_needs_every_axis_that_still_reports(failing):
    lost = (frame | {"y": None} if number > 220 else frame for number, frame in enumerate(failing))
    assert changes(run(lost)[1], "rul") == ["critical"]
    rattling = (frame | {"y": failing[60 + number % 40]["y"]} for number, frame in enumerate(failing))
    _, alarms = run(rattling)
    assert (changes(alarms, "onset"), changes(alarms, "rul")) == (["warning", "critical"], [])


def test_a_limit_of_ones_own_raises_rul_at_the_first_estimate_under_it(failing):
    estimates, alarms = run(failing, rul_critical="5h")
    first = next(estimate for estimate in estimates if estimate["rul"])
    assert [(a["ts"], a["threshold"]) for a in alarms if a["alarm"] == "rul"] == [(first["ts"], 18000)]


def test_the_shipped_model_warns_in_time_on_a_real_bearing(shared_data):
    frames = read_waveforms(shared_data / "bearings" / "pronostia" / "Bearing2_7.npz")
    _, alarms = run(frame | {"ts": START + frame["ts"]} for frame in frames)
    assert 170 <= frame_of(alarms[0]["ts"]) < 220  # healthy until frame 170; the last is 229
    assert changes(alarms, "rul") == ["critical"]


def test_each_load_has_its_own_baseline_and_damage_shows_in_any():
    loads = ([0] * 30 + [80] * 30) * 3
    gains = [1 + load / 40 for load in loads] + [1.8] * 15
    _, alarms = run(noise(gains, load=[*loads, *[0] * 15]), load="load")
    assert changes(alarms, "onset") == ["warning"]
    assert frame_of(alarms[0]["ts"]) > len(loads)


def test_a_regime_first_met_after_onset_does_not_learn_the_damage_as_normal():
    estimates, alarms = run(noise([1] * 70 + [4] * 20 + [8] * 50, rpm=[1000] * 90 + [2000] * 50), speed="rpm")
    assert changes(alarms, "onset")[-1] == "critical"
    assert estimates[-1]["level_ratio"] == pytest.approx(4, rel=0.15)


def test_a_fixed_limit_catches_a_bearing_that_was_damaged_from_the_start():
    def shaking(mm_s):
        wave = mm_s * np.sqrt(2) * 2 * np.pi * 100 / 9806.65 * np.sin(2 * np.pi * 100 * np.arange(2560) / 25600)
        return {"x": wave, "y": wave / 2}

    speeds = [5] * 5 + [20] + [5] * 5 + [8] * 5 + [6.9] * 5 + [5] * 5 + [4] * 5
    frames = (shaking(mm_s) | {"ts": START + 10 * frame} for frame, mm_s in enumerate(speeds))
    _, alarms = run(frames, velocity_warning=4.5, velocity_critical=7.1)
    assert changes(alarms, "vibration") == ["warning", "critical", "warning", "clear"]
    assert [frame_of(alarm["ts"]) for alarm in alarms] == [2, 13, 23, 28]
    assert (frame_of(alarms[0]["since"]), alarms[0]["threshold"]) == (0, 4.5)
    assert alarms[0]["value"] == pytest.approx(5, rel=0.02)


@pytest.mark.parametrize("broken", [None, [0.0] * 100, [float("nan")] * 100, "off"])
def test_a_bad_axis_raises_sensor_and_the_other_still_finds_damage(broken):
    frames = [f | {"y": broken} if 60 <= n < 100 else f for n, f in enumerate(noise([1] * 80 + [2] * 30))]
    _, alarms = run(frames)
    assert [(a["alarm"], a["active"]) for a in alarms] == [("sensor", True), ("onset", True), ("sensor", False)]
    assert alarms[0]["channel"] == "y"


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [({"rms": 1}, "no waveform"), ({"x": [1, 2]}, "at least 64"), ({"x": [1e20, -1e20] * 50}, "too large")],
)
def test_an_unusable_frame_is_refused_with_the_reason(fields, complaint):
    with pytest.raises(FrameError, match=complaint):
        configure().build().read(fields)


def test_a_row_of_history_reads_back_as_itself(failing):
    monitor = configure(speed="rpm").build()
    values = monitor.read(failing[0])
    np.testing.assert_array_equal(monitor.read(dict(zip(monitor.columns, values.tolist(), strict=True))), values)


@pytest.mark.parametrize(
    "settings",
    [
        {"sample_rate": None},
        {"channels": ("x", "x")},
        {"channels": tuple("wxyz")},
        {"velocity_warning": 7, "velocity_critical": 4},
        {"channels": (), "sample_rate": None, "velocity_warning": 4},
    ],
)
def test_settings_that_disagree_are_refused(settings):
    with pytest.raises(ValidationError):
        configure(**settings)


def test_a_waveform_model_needs_channels():
    with pytest.raises(WearwatchError, match="reads waveforms; add keys"):
        configure(channels=(), sample_rate=None).build()
