"""What every monitor must do, since the engine, recovery and warm-up rely on it."""

import random
import re

import pytest

from tests.support.frames import ENGINE, MONITORS, START, assert_alike, config_of, interleaved, life
from wearwatch.engine import Engine
from wearwatch.errors import FrameError
from wearwatch.frames.values import waveform
from wearwatch.messages import encode
from wearwatch.schemas import MESSAGES

CASES = {**MONITORS, "engine-ceemd": ENGINE.replace("turbofan", "turbofan-ceemd")}


@pytest.fixture(params=CASES)
def case(request):
    return request.param.partition("-")[0], config_of(CASES[request.param])


def run(engine, messages, sizes):
    said = {}
    while messages:
        size = sizes()
        for topic, payload in messages[:size]:
            engine.receive(topic, payload, START)
        messages = messages[size:]
        for _, topic, payload in engine.flush():
            said.setdefault(topic, []).append(payload)
    return said


def test_neither_batching_nor_other_assets_change_a_result(case):
    name, config = case
    rng = random.Random(0)
    alone = run(Engine.from_config(config), life(name, 1), lambda: 1)
    together = run(
        Engine.from_config(config), interleaved(life(name, 2), life(name, 1)), lambda: rng.choice([1, 7, 90])
    )
    assert any("/alarm/" in topic for topic in alone)
    for topic, payloads in alone.items():
        keys = ("active", "severity", "ts", "since") if "/alarm/" in topic else None
        for ours, theirs in zip(together[topic], payloads, strict=True):
            assert_alike(*({key: payload[key] for key in keys or payload} for payload in (ours, theirs)), topic)


def test_a_saved_row_is_all_that_an_asset_needs(case):
    name, config = case
    frames, engines = life(name, 1), [Engine.from_config(config) for _ in range(2)]
    cuts = [0, 1, len(frames) // 3, len(frames) - 15, len(frames)]
    said = [], []
    for start, end in zip(cuts, cuts[1:], strict=False):  # noqa: RUF007
        for engine, own in zip(engines, said, strict=True):
            own.append(run(engine, frames[start:end], lambda: 50))
        gate, fresh = engines[1].gate(name), config.monitor[0].build()
        fresh.state.load(fresh.state.add(), gate.fleet.monitor.state.dump(0))
        gate.fleet.use(gate.fleet.config, fresh)
        gate.configure()
    assert encode(said[0]) == encode(said[1])


def test_every_message_fits_its_schema(case):
    name, config = case
    engine = Engine.from_config(config)
    for topic, payload in [*life(name, 1), (life(name, 1)[0][0], b"{")]:
        engine.receive(topic, payload, START)
    engine.tick(START + 10**7)
    messages = engine.flush()
    assert {message.kind for message in messages} == {"estimate", "alarm", "rejected"}
    for kind, _, payload in messages:
        MESSAGES[kind].model_validate_json(encode(payload), strict=True, extra="forbid")
        if kind == "estimate" and payload["status"] != "ok":
            assert payload["reason"] and not payload.get("rul")
        if estimate := payload.get("rul"):
            assert 0 <= estimate["low"] <= estimate["value"] <= estimate["high"]


def test_wild_readings_stop_nothing_and_touch_no_other_asset(case):
    name, config = case
    rng, good = random.Random(1), life(name, 1)[:120]
    wild = [None, 0, -1e29, 1e29, 1e-40, -273]

    def spoil(key, value):
        if key in ("ts", "cycle") or rng.random() < 0.7:
            return value
        if isinstance(value, dict):
            return waveform({key: value}, key)[: rng.choice([1, 9, 2560])] * rng.choice([0, 1e-30, 1e25])
        return rng.choice(wild)

    bad = [(topic, {key: spoil(key, value) for key, value in frame.items()}) for topic, frame in life(name, 2)[:120]]
    alone = run(Engine.from_config(config), good, lambda: 16)
    together = run(Engine.from_config(config), interleaved(bad, good), lambda: 16)
    assert_alike({topic: together[topic] for topic in alone}, alone)
    assert not re.search(r"\b(nan|inf)\b", repr(together))


def test_reading_a_frame_with_nothing_in_it_is_a_frame_error(case):
    with pytest.raises(FrameError):
        case[1].monitor[0].build().read({"unrelated": 1})
