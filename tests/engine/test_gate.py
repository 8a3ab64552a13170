import pytest

from tests.support.frames import GYRO, START, assert_alike, final_estimates, life, replayed, steady
from wearwatch.engine.rejections import BURST
from wearwatch.times import iso


def cycles(rig):
    return [estimate["cycle"] for estimate in rig.of("estimate")]


def test_repeats_are_dropped_and_gaps_counted(rig):
    frames = life("engine", 1)
    rig.send([*frames[:30], *frames[20:40], *frames[45:50]], every_s=1)
    assert cycles(rig) == [*range(1, 41), *range(46, 51)]
    assert rig.counters("engine") == {"frames": 45, "duplicates": 10, "gaps": 1}


@pytest.mark.parametrize("cycle", [10**9, 3, -1, "soon"])
def test_one_stray_cycle_changes_nothing(rig, cycle):
    frames = life("engine", 1)[:60]
    topic, stray = frames[30]
    rig.send([*frames[:30], (topic, stray | {"cycle": cycle}), *frames[30:]])
    assert_alike(final_estimates(rig.said), final_estimates(replayed(frames)))
    assert "cycle" in rig.of("rejected")[0]["reason"]


@pytest.mark.parametrize("ts", [START + 1e9, START - 1e6, 0])
def test_one_stray_time_changes_nothing(rig, ts):
    frames = steady("g", 60)
    rig.send([*frames[:30], ("sat/g/cmg", {"ts": ts, "bearing": 45}), *frames[30:]])
    assert_alike(final_estimates(rig.said), final_estimates(replayed(frames)))
    assert rig.counters("gyro")["rejected"] == 1


@pytest.mark.parametrize("first", [-10_000, 10_000_000])
def test_a_clock_that_is_set_is_followed_and_loses_no_frame(rig, first):
    rig.send([*steady("g", 30), *steady("g", 10, first=first)])
    assert rig.counters("gyro")["frames"] == 40
    assert rig.of("estimate")[-1]["ts"] == iso(START + 60 * (first + 9))


def test_a_first_frame_from_the_far_future_shuts_nothing_out(rig):
    rig.send([*steady("g", 1, first=10**7), *steady("g", 5, value=75)])
    assert rig.alarms("temperature") == [True]


def test_a_counter_that_restarts_begins_a_new_life(rig):
    second = life("engine", 2, "a1")[:40]
    rig.send([*life("engine", 1), *second])
    assert_alike(final_estimates(rig.said), final_estimates(replayed(second)))
    assert rig.alarms("rul") == [True, True, False]
    assert "restarted" in rig.of("rejected")[-1]["reason"]


def test_a_backlog_without_times_is_spread_over_the_silence(rig):
    untimed = [(topic, {"bearing": frame["bearing"]}) for topic, frame in steady("g", 60)]
    rig.send(untimed[:30])
    rig.now += 30 * 60
    fleet = rig.engine.gate("gyro").fleet
    fleet.silence.resume(rig.now)
    before = len(rig.of("estimate"))
    rig.send(untimed[30:], every_s=0.001)
    assert fleet.assets["g"].timeline.clock_s == pytest.approx(rig.now, abs=60)
    assert len(rig.of("estimate")) - before >= 29  # one a period, and not one for the whole burst


def test_frames_that_keep_being_refused_raise_sensor_until_one_is_good(rig):
    rig.send([("sat/g/cmg", b"{oops")] * 4)
    assert rig.alarms("sensor") == []
    rig.send([("sat/g/cmg", b"{oops"), *steady("g", 1)])
    assert rig.alarms("sensor") == [True, False]
    assert "not JSON" in rig.of("alarm")[0]["message"]


def test_one_bad_channel_is_reported_and_the_rest_used(new_rig):
    rig = new_rig(GYRO.replace('["bearing"]', '["bearing", "motor"]'))
    rig.send([("sat/g/cmg", b'{"bearing": 75, "motor": nan}')] * 2)
    assert rig.alarms("temperature") == [True]
    assert rig.of("estimate")[-1]["channels"]["motor"]["value"] is None
    assert '"motor"' in rig.of("rejected")[0]["reason"]


def test_a_flood_of_bad_frames_is_reported_at_a_limited_rate(rig):
    rig.send([("sat/g/cmg", b"")] * 500, every_s=0)
    rig.send([("sat/g/cmg", b"")], every_s=1)
    assert [report["suppressed"] for report in rig.of("rejected")] == [0] * BURST + [500 - BURST]


def test_assets_past_the_limit_are_refused(new_rig):
    rig = new_rig(GYRO + "max_assets = 2")
    rig.send([frame for name in "abc" for frame in steady(name, 1)])
    assert {estimate["asset"] for estimate in rig.of("estimate")} == {"a", "b"}
    assert "max_assets" in rig.of("rejected")[0]["reason"]


def test_control_characters_in_a_topic_reach_no_message(rig):
    rig.send([("sat/\x1b[2J/cmg", {"bearing": 40})])
    (report,) = rig.said
    assert report.payload["topic"].isprintable() and report.payload["reason"].isprintable()


@pytest.mark.parametrize("leap", [5, 60])
def test_one_miscounted_cycle_neither_ends_the_life_nor_shuts_it_out(rig, leap):
    frames = life("engine", 1)
    topic, frame = frames[150]
    rig.send([*frames[:150], (topic, frame | {"cycle": 151 + leap}), *frames[151:]])
    assert cycles(rig)[-len(frames) + 151 :] == list(range(152, len(frames) + 1))
    assert (rig.alarms("rul"), rig.alarms("stale")) == ([True, True], [])


def test_cycles_skipped_in_an_outage_are_taken_at_once(rig):
    frames = life("engine", 1)
    rig.send(frames[:30])
    rig.send(frames[70:71], every_s=41 * 60)
    assert cycles(rig)[-1] == 71


def test_a_burst_of_late_frames_clears_no_alarm(rig):
    rig.send(steady("g", 10, value=90))
    rig.send(steady("g", 30, first=-240), every_s=0.01)
    rig.send(steady("g", 1, value=90, first=10))
    frames = life("engine", 1)
    rig.send([*frames[:10], *frames[13:-1]])
    rig.send(frames[10:13], every_s=0.01)
    rig.send(frames[-1:])
    assert (rig.alarms("temperature"), rig.alarms("rul"), rig.alarms("sensor")) == ([True], [True, True], [])


def test_times_in_whole_seconds_from_a_faster_sensor_raise_nothing(rig):
    rig.send([("sat/g/cmg", {"ts": START + n // 10, "bearing": 40 + n / 1000}) for n in range(300)], every_s=0.1)
    assert rig.of("alarm") == []
    assert rig.counters("gyro")["frames"] == 30


def test_channels_sent_apart_with_one_time_are_all_used(new_rig):
    rig = new_rig(GYRO.replace('["bearing"]', '["bearing", "motor"]'))
    parts = [{"ts": START + 60 * n, name: value} for n in range(5) for name, value in (("bearing", 40), ("motor", 95))]
    rig.send([("sat/g/cmg", part) for part in parts], every_s=30)
    assert [(alarm["alarm"], alarm["channel"]) for alarm in rig.of("alarm")] == [("temperature", "motor")]


def test_a_dead_clock_does_not_hide_a_rise(rig):
    rig.send([("sat/g/cmg", {"ts": 0, "bearing": 50 + n}) for n in range(25)])
    assert rig.alarms("temperature") == [True]


def test_a_device_that_is_mostly_refused_does_not_chatter(rig):
    rig.send(steady("g", 1, first=-1))
    for good in steady("g", 50):
        rig.send([*[("sat/g/cmg", b"{oops")] * 9, good], every_s=6)
    rig.send(steady("g", 25, first=50))
    assert rig.alarms("sensor") == [True, False, True, False]


def test_fields_are_found_in_any_letter_case(rig):
    frames = life("engine", 1)[40:60]
    rig.send([(topic, {name.title(): value for name, value in frame.items()}) for topic, frame in frames])
    assert_alike(final_estimates(rig.said), final_estimates(replayed(frames)))


@pytest.mark.parametrize(("monitor", "mark"), [("engine", "cycle"), ("spindle", "ts")])
def test_frozen_readings_are_not_read_as_health(rig, monitor, mark):
    frames = life(monitor, 1)
    rig.send([*frames[:60], *((topic, frames[59][1] | {mark: frame[mark]}) for topic, frame in frames[60:100])])
    assert any("frozen" in alarm["message"] for alarm in rig.of("alarm"))
    assert rig.of("estimate")[-1]["status"] == "stale"
    rig.send(frames[100:102])
    assert rig.alarms("sensor") == [True, False]


def test_a_stopped_machine_may_send_the_same_for_ever(rig):
    frames = life("spindle", 1)
    silent = {"x": [0.0] * 2560, "y": [0.0] * 2560}
    rig.send([*frames[:60], *((topic, frame | silent) for topic, frame in frames[60:100])])
    assert (rig.of("alarm"), rig.of("estimate")[-1]["status"]) == ([], "stopped")
