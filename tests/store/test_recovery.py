import random
import sqlite3

import pytest

from tests.support.frames import (
    ENGINE,
    GYRO,
    MONITORS,
    START,
    assert_alike,
    final_estimates,
    interleaved,
    life,
    replayed,
    steady,
)
from wearwatch.cli import main
from wearwatch.engine.actions import Action
from wearwatch.errors import WearwatchError
from wearwatch.store.ledger import frames_per_checkpoint


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("monitor", MONITORS)
def test_crashes_and_redelivery_change_nothing(new_gateway, monitor, seed):
    rng, gateway = random.Random(seed), new_gateway(MONITORS[monitor])
    messages = interleaved(life(monitor, 1), life(monitor, 2))
    cuts = [0, *sorted(rng.sample(range(len(messages)), 4)), len(messages)]
    for start, end in zip(cuts, cuts[1:], strict=False):  # noqa: RUF007
        gateway.feed(messages[max(start - 30, 0) : start], redelivered=True)  # committed, but never acknowledged
        gateway.feed(messages[start:end], size=rng.choice([3, 40]))
        gateway.feed(messages[end : end + 20], commit=False)
        gateway.crash()
        gateway.start()
    unbroken = replayed(messages, MONITORS[monitor])
    assert_alike(gateway.estimates(), final_estimates(unbroken))
    assert [len(stored) for stored in gateway.history(monitor).values()] == [len(life(monitor, n)) for n in (1, 2)]
    alarms = [message.topic for message in unbroken if message.kind == "alarm"]
    assert [topic for topic, _ in gateway.store.outbox.messages.values()] == alarms != []


def test_an_operators_actions_and_held_frames_survive_a_crash(new_gateway):
    gateway = new_gateway(GYRO)
    gateway.feed([*steady("hot", 5, value=80), *steady("g", 30), *steady("g", 2, first=-500)])
    for action in ({"command": "ack"}, {"command": "shelve", "duration": "1h"}):
        gateway.store.engine.act(Action(monitor="gyro", asset="hot", **action), START)
    gateway.store.commit()
    gateway.crash()
    gateway.start()
    (alarm,) = gateway.store.engine.alarms
    assert (alarm.state, alarm.shelved_until) == ("acknowledged", START + 3600)
    gateway.feed(steady("g", 1, first=-498))
    assert len(gateway.history("gyro")["g", 1]) == 33


def test_a_reset_keeps_the_old_life_apart_from_the_new(new_gateway):
    gateway, second = new_gateway(ENGINE), life("engine", 2, "a1")[:20]
    gateway.feed(life("engine", 1))
    gateway.store.engine.act(Action(command="reset", monitor="engine", asset="a1", outcome="failed"), START)
    gateway.feed(second)
    gateway.crash()
    gateway.start()
    assert_alike(gateway.estimates(), final_estimates(replayed(second)))
    assert [cycles[-1] for cycles in gateway.history("engine", "cycle").values()] == [len(life("engine", 1)), 20]


@pytest.mark.parametrize("end", ["crash", "stop"])
def test_state_from_another_configuration_is_rebuilt_and_not_misread(new_gateway, end):
    gateway, changed = new_gateway(GYRO), GYRO.replace("60s", "120s")
    gateway.feed(life("gyro", 1)[:200])
    gateway.crash() if end == "crash" else gateway.store.close()
    gateway.start(changed)
    gateway.feed(life("gyro", 1)[200:])
    assert_alike(gateway.estimates(), final_estimates(replayed(life("gyro", 1), changed)))


def test_frames_that_come_during_a_warm_up_reach_the_new_model(new_gateway):
    gateway, changed = new_gateway(GYRO), GYRO.replace("60s", "120s")
    messages = interleaved(*(steady(name, 800) for name in "abc"))
    late = steady("late", 40)
    gateway.feed(messages[:2000], size=500)
    gateway.configure(changed)
    assert "warming gyro" in gateway.reloader.reload()
    for part in (messages[2000:2100], late, messages[2100:]):
        assert gateway.reloader.warmups
        gateway.feed(part)
        gateway.reloader.advance()
    gateway.warm()
    assert_alike(gateway.estimates(), final_estimates(replayed(messages + late, changed)))


def test_a_second_agent_is_kept_out(new_gateway):
    new_gateway(GYRO)
    with pytest.raises(WearwatchError, match="in use by another agent"):
        new_gateway(GYRO)


def test_a_later_schema_is_left_untouched(new_gateway):
    gateway = new_gateway(GYRO)
    gateway.store.close()
    db = sqlite3.connect(gateway.path)
    db.execute("PRAGMA user_version = 99")
    db.close()
    before = gateway.path.read_bytes()
    with pytest.raises(WearwatchError, match="upgrade wearwatch"):
        gateway.start()
    assert gateway.path.read_bytes() == before


def test_a_lifes_origin_and_a_reading_that_awaits_silence_survive_a_crash(new_gateway, capsys):
    gateway, second = new_gateway(ENGINE + GYRO), life("engine", 2, "a1")[:120]
    running_on = [(topic, frame | {"cycle": frame["cycle"] + 100}) for topic, frame in second]
    gateway.feed(life("engine", 1)[:100])
    gateway.store.engine.act(Action(command="reset", monitor="engine", asset="a1", outcome="replaced"), START)
    gateway.feed([*running_on[:10], *steady("g", 100, value=60), *steady("g", 1, value=80, first=100)])
    gateway.crash()
    gateway.start()
    gateway.feed(running_on[10:])
    ((topic, expected),) = final_estimates(replayed(second)).items()
    assert_alike(gateway.estimates()[topic], expected | {"cycle": 220})
    assert main(["history", "--monitor", "engine", "--database", str(gateway.path)]) == 0
    assert capsys.readouterr().out.splitlines()[-1].split(",")[3] == "120"
    gateway.store.engine.tick(START + 200)
    assert "temperature" in [alarm.alarm for alarm in gateway.store.engine.alarms]


def test_a_fleet_that_reports_in_step_takes_turns_to_checkpoint(new_gateway):
    gateway = new_gateway(GYRO)
    ledger = gateway.store.ledgers["gyro"]
    interval = frames_per_checkpoint(ledger.fleet.monitor.state.row_bytes)
    streams = [steady(f"g{number}", 2 * interval) for number in range(interval)]
    to_recover = []
    for frames in zip(*streams, strict=True):
        gateway.feed(list(frames), size=interval)
        to_recover.append(sum(tail.frames for tail in ledger.tails.values()))
    # One asset a round is checkpointed, so the work after a crash stays at half of what it could be.
    assert max(to_recover) <= interval**2 / 2
    assert len(set(to_recover[interval:])) == 1
