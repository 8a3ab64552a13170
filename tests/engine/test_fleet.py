import pytest

from tests.support.frames import ENGINE, life, steady


@pytest.mark.parametrize("cadence_s", [10, 3600, 86400])
def test_silence_goes_stale_by_the_assets_own_cadence(rig, cadence_s):
    frames = life("engine", 1)
    rig.send(frames[:2], every_s=min(cadence_s, 3000))
    rig.send(frames[2:20], every_s=cadence_s)
    settled = len(rig.alarms("stale"))
    rig.wait(4 * cadence_s)
    assert rig.alarms("stale")[settled:] == []
    rig.wait(2 * cadence_s)
    assert rig.of("estimate")[-1].items() >= {"status": "stale", "rul": None}.items()
    rig.send(frames[20:21])
    assert rig.alarms("stale")[settled:] == [True, False]
    assert rig.of("estimate")[-1]["status"] == "ok"


def test_a_habit_of_nightly_silence_is_learnt(rig):
    for day in range(6):
        rig.send(steady("g", 480, first=1440 * day))
        rig.wait(16 * 3600)
    assert rig.alarms("stale") == [True, False] * 2


@pytest.mark.parametrize("boots", [[0], [100, 200]])
def test_a_clock_set_forwards_is_not_learnt_as_a_silence(rig, boots):
    frames = steady("g", 300)
    for boot in boots:
        frames[boot : boot + 4] = [
            (topic, frame | {"ts": frame["ts"] % 1e5}) for topic, frame in frames[boot : boot + 4]
        ]
    rig.send(frames)
    rig.wait(3600)
    assert rig.alarms("stale") == [True]


def test_the_agents_absences_are_not_learnt_as_the_assets_habit(rig):
    for day in range(3):
        rig.send(steady("g", 100, first=1540 * day))
        rig.now += 86400
        rig.engine.gate("gyro").fleet.silence.resume(rig.now)
        rig.send(steady("g", 1440, first=1540 * day + 100), every_s=0)
    rig.wait(3600)
    assert rig.alarms("stale") == [True]


@pytest.mark.parametrize(("then", "changes"), [([], [True]), (steady("g", 1, value=60, first=101), [])])
def test_a_jump_over_the_limit_is_believed_if_nothing_contradicts_it(rig, then, changes):
    rig.send([*steady("g", 100, value=60), *steady("g", 1, value=80, first=100), *then])
    assert rig.alarms("temperature") == []
    rig.wait(200)
    assert rig.alarms("temperature") == changes


def test_stale_leaves_other_alarms_standing(rig):
    rig.send(steady("g", 5, value=80))
    rig.wait(86400)
    assert (rig.alarms("temperature"), rig.alarms("stale")) == ([True], [True])


def test_the_agents_own_absence_is_not_the_assets_silence(rig):
    rig.send(life("engine", 1)[:20])
    rig.now += 86400
    rig.engine.gate("engine").fleet.silence.resume(rig.now)
    rig.wait(70)
    assert rig.alarms("stale") == []
    rig.wait(300)
    assert rig.alarms("stale") == [True]


def test_readings_that_stay_out_of_range_raise_sensor(rig):
    frames = life("engine", 1)
    celsius = [
        (topic, {name: value / 1.8 for name, value in frame.items()} | {"cycle": frame["cycle"]})
        for topic, frame in frames
    ]
    rig.send([*frames[:20], *celsius[20:30]])
    assert rig.of("estimate")[-1].items() >= {"status": "out_of_range", "rul": None}.items()
    rig.send(frames[30:35])
    assert rig.alarms("sensor") == [True, False]


def test_publish_every_thins_estimates_and_not_alarms(new_rig):
    every, thinned = new_rig(ENGINE), new_rig(ENGINE + 'publish_every = "10m"')
    for rig in (every, thinned):
        rig.send(life("engine", 1))
    assert thinned.of("estimate") == every.of("estimate")[::10]
    assert thinned.of("alarm") == every.of("alarm") != []
