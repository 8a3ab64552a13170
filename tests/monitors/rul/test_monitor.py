"""The shipped models on simulated engines, through the agent's engine."""

import itertools

import numpy as np
import pytest
from pydantic import ValidationError

from wearwatch.bundle import Bundle, load_bundle
from wearwatch.errors import WearwatchError
from wearwatch.monitors.protocol import Batch
from wearwatch.monitors.rul.config import RulConfig
from wearwatch.monitors.rul.monitor import RulMonitor
from wearwatch.monitors.rul.spec import RulSpec
from wearwatch.offline import run_frames
from wearwatch.tools.simulator import turbofan

SHIPPED = ["turbofan", "turbofan-ceemd"]


def configure(model="turbofan", **settings):
    return RulConfig(name="engine", kind="rul", topic="fleet/{asset}", model=model, **settings)


def life(seed=0):
    return list(turbofan.frames(seed, start=0))


def run(frames, **settings):
    messages = list(run_frames(configure(**settings), (("e1", frame) for frame in frames)))
    assert not [message.payload for message in messages if message.kind == "rejected"]
    return [[message.payload for message in messages if message.kind == kind] for kind in ("estimate", "alarm")]


def bounds(estimates):
    return np.array([[estimate["rul"][key] for key in ("value", "low", "high")] for estimate in estimates])


def changes(alarms, name="rul"):
    return [alarm["severity"] if alarm["active"] else "clear" for alarm in alarms if alarm["alarm"] == name]


def without(frames, *names):
    return [{name: value for name, value in frame.items() if name not in names} for frame in frames]


@pytest.mark.parametrize("model", SHIPPED)
@pytest.mark.parametrize("seed", range(3))
def test_a_wearing_engine_is_followed_to_its_end_with_one_warning_and_one_critical_alarm(model, seed):
    frames = life(seed)
    estimates, alarms = run(frames, model=model)
    value, low, high = bounds(estimates).T
    truth = np.arange(len(frames))[::-1]
    assert np.all((low >= 0) & (low <= value) & (value <= high) & (high <= 125))
    assert np.abs(value - truth)[-50:].mean() < 7
    assert [estimate["rul"]["at_least"] for estimate in estimates] == (value == 125).tolist()
    assert changes(alarms) == ["warning", "critical"]
    assert [alarm["threshold"] for alarm in alarms] == [50, 20]
    assert "plan maintenance" in alarms[0]["message"]


@pytest.mark.parametrize("model", SHIPPED)
def test_an_engine_that_never_wears_never_alarms_even_far_past_any_age_in_training(model):
    estimates, alarms = run(itertools.islice(turbofan.frames(1, start=0, healthy=True), 2000), model=model)
    assert bounds(estimates)[:, 0].min() > 90
    assert not alarms


@pytest.mark.parametrize(
    "seen",
    [
        lambda frames: frames[-40:],
        lambda frames: frames[::-4][::-1],
        lambda frames: frames[:30] + frames[100:],
        lambda frames: without(frames, "s11"),
        lambda frames: without(frames, "s4", "s9", "s11", "s12"),
        lambda frames: without(frames, "cycle"),
        lambda frames: without(frames, "setting1", "setting2", "setting3"),
    ],
    ids=["late", "sparse", "outage", "a sensor short", "four short", "no age", "no settings"],
)
def test_part_of_the_data_still_gives_the_life_and_the_alarms(seen):
    estimates, alarms = run(seen(life()))
    assert {estimate["status"] for estimate in estimates} == {"ok"}
    assert estimates[-1]["rul"]["value"] < 10
    assert changes(alarms) == ["warning", "critical"]


def test_an_engine_first_seen_late_has_a_wider_interval():
    frames = life()[:-60]
    (_, low, high), (_, late_low, late_high) = (bounds(run(seen)[0])[-1] for seen in (frames, frames[-5:]))
    assert late_high - late_low > 1.3 * (high - low)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda frame: {"s4": frame["s4"] / 1.8}, 'field "s4" is 7'),
        (lambda frame: {"s11": frame["s11"] * 6.895}, "check its unit"),
        (lambda frame: {"s1": 15.0}, 'field "s1"'),
        (lambda frame: {"setting1": 15.0, "setting2": 0.5}, "unknown operating regime"),
        (lambda frame: {"s3": frame["s4"], "s4": frame["s3"]}, 'also outside: "s4"'),
        (lambda frame: {"s14": frame["s14"] + 150}, '"s14" is 82'),
        (lambda frame: dict.fromkeys(["s2", "s3", "s4", "s7", "s8", "s9", "s11"]), "can do without 6 of its 17"),
    ],
    ids=["kelvin", "kPa", "a constant sensor", "regime", "swapped", "in range but at odds", "too many missing"],
)
def test_input_unlike_the_training_data_gets_a_reason_and_no_number(change, reason):
    estimates, alarms = run([frame | change(frame) for frame in life()[:60]])
    assert {(estimate["status"], estimate["rul"]) for estimate in estimates} == {("out_of_range", None)}
    assert all(reason in estimate["reason"] for estimate in estimates)
    assert not changes(alarms)


def test_frames_that_keep_coming_too_far_apart_get_no_number():
    estimates, _ = run(life()[::20])
    assert [estimate["status"] for estimate in estimates[:4]] == ["ok", "ok", "ok", "out_of_range"]
    assert "20 cycles apart" in estimates[-1]["reason"]


@pytest.mark.parametrize("model", SHIPPED)
@pytest.mark.parametrize("place", [0, 5, 200])
def test_a_lone_wild_reading_leaves_no_more_trace_than_a_lost_frame(model, place):
    frames = life()
    wild, _ = run([*frames[:place], frames[place] | {"s9": -999}, *frames[place + 1 :]], model=model)
    lost, _ = run(frames[:place] + frames[place + 1 :], model=model)
    assert wild.pop(place)["status"] == "out_of_range"
    np.testing.assert_allclose(bounds(wild), bounds(lost), atol=0.11)


@pytest.mark.parametrize("place", [0, 5, 100])
def test_one_frame_from_a_failing_engine_raises_no_alarm_and_moves_later_estimates_little(place):
    frames = life()
    stray = frames[-1] | {"cycle": frames[place]["cycle"]}
    estimates, alarms = run([*frames[:place], stray, *frames[place + 1 :]])
    assert changes(alarms) == ["warning", "critical"]
    assert np.abs(bounds(estimates) - bounds(run(frames)[0]))[place + 20 :, 0].mean() < 5


def test_an_alarm_stays_while_the_input_is_out_of_range():
    frames = life()
    _, alarms = run(frames[:-30] + [frame | {"s4": 0} for frame in frames[-30:]])
    assert changes(alarms) == ["warning"]


def test_drivers_are_sensors_that_have_moved_and_never_one_that_is_missing():
    frames = life()
    drivers = run(frames)[0][-1]["drivers"]
    assert len(set(drivers)) == 3
    assert {"s4", "s11"} < set(drivers)  # of those that show compressor wear, the ones that rise most above their noise
    assert "s11" in run(frames[-1:])[0][0]["drivers"]  # with no past, against the training units' start
    assert all(drivers[0] not in estimate["drivers"] for estimate in run(without(frames, drivers[0]))[0])


def test_levels_can_be_set_and_the_low_end_meets_them_sooner():
    frames = life()

    def first_alarm(**settings):
        return next(count for count in range(100, len(frames), 4) if run(frames[:count], **settings)[1])

    assert first_alarm(warning=80) < first_alarm(alarm_on="low") < first_alarm()


def test_levels_that_could_never_work_are_refused():
    with pytest.raises(ValidationError, match="critical must be below warning"):
        configure(warning=20, critical=30)
    with pytest.raises(WearwatchError, match=r'monitor "engine".*below 125'):
        configure(warning=125).build()


@pytest.mark.parametrize("model", SHIPPED)
def test_no_estimate_changes_with_later_frames_or_with_batching(model):
    frames = life()[:140]
    monitor = configure(model).build()
    rows = [monitor.state.add()]
    alone = []
    for frame in frames:
        cycle = np.array([float(frame["cycle"])])
        batch = Batch(np.array(rows), cycle, cycle, cycle, np.array([monitor.read(frame)], np.float32))
        alone.append(monitor.step(batch)[0].estimate)
    np.testing.assert_allclose(bounds(alone), bounds(run(life(), model=model)[0])[:140], atol=0.11)


@pytest.mark.parametrize(
    ("damage", "message"), [({"state_size": 7}, "does not fit its manifest"), ({"widening": [[1.0]]}, "bad manifest")]
)
def test_a_manifest_that_does_not_fit_is_refused(damage, message):
    bundle = load_bundle("turbofan")
    damaged = Bundle.create("rul", "odd", bundle.spec(RulSpec).model_copy(update=damage), bundle.files, "", {})
    with pytest.raises(WearwatchError, match=message):
        RulMonitor(configure(), damaged)
