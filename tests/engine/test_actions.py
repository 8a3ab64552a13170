import pytest

from tests.support.frames import assert_alike, final_estimates, life, replayed, steady
from wearwatch.errors import WearwatchError


def test_reset_clears_alarms_and_what_was_learnt(rig):
    rig.send(life("engine", 1))
    rig.act("reset", "engine", "a1", outcome="failed")
    assert rig.alarms("rul")[-1] is False
    assert rig.of("estimate")[-1].items() >= {"status": "learning", "rul": None}.items()
    second = life("engine", 2, "a1")[:30]
    rig.send(second)
    assert_alike(final_estimates(rig.said), final_estimates(replayed(second)))


def test_reset_after_a_restarted_counter_must_say_which_life(rig):
    rig.send([*life("engine", 1), *life("engine", 2, "a1")[:10]])
    with pytest.raises(WearwatchError, match="--life"):
        rig.act("reset", "engine", "a1", outcome="failed")
    assert "previous life" in rig.act("reset", "engine", "a1", outcome="failed", life="previous")
    assert rig.of("estimate")[-1]["cycle"] == 10


def test_a_retired_asset_never_goes_stale(rig):
    rig.send(steady("g", 5))
    rig.act("reset", "gyro", "g", outcome="replaced", retire=True)
    rig.wait(86400)
    assert rig.of("alarm") == []


def test_a_shelf_expires_by_itself(rig):
    rig.send(steady("g", 3, value=80))
    rig.act("shelve", "gyro", "g", duration="2m")
    assert rig.of("alarm")[-1]["shelved_until"]
    rig.wait(121)
    assert rig.of("alarm")[-1].items() >= {"active": True, "shelved_until": None}.items()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("ack", "gyros", "g"), "there is engine, spindle, gyro"),
        (("ack", "gyro", "h"), 'no asset named "h"'),
        (("ack", "gyro", "g"), "no alarm to acknowledge"),
        (("unshelve", "gyro", "g"), "no alarm on the shelf"),
    ],
)
def test_an_action_that_does_nothing_says_why(rig, words, message):
    rig.send(steady("g", 3))
    with pytest.raises(WearwatchError, match=message):
        rig.act(*words)


def test_a_counter_that_runs_on_through_a_reset_does_not_age_the_new_life(rig):
    first, second = life("engine", 1), life("engine", 2, "a1")[:150]
    rig.send(first)
    rig.act("reset", "engine", "a1", outcome="failed")
    rig.send([(topic, frame | {"cycle": frame["cycle"] + len(first)}) for topic, frame in second])
    (expected,) = final_estimates(replayed(second)).values()
    assert_alike(rig.of("estimate")[-1], expected | {"cycle": len(first) + 150})


def test_the_old_lifes_last_frames_sent_again_do_not_alarm_the_new(rig):
    frames = life("engine", 1)
    rig.send(frames)
    rig.act("reset", "engine", "a1", outcome="failed")
    rig.send([*frames[-5:], *frames[:5]])
    assert rig.alarms("rul") == [True, True, False]
    assert [estimate["cycle"] for estimate in rig.of("estimate")[-6:]] == [None, 1, 2, 3, 4, 5]
