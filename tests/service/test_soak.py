"""Endurance. These are short by default; `make soak` runs them at full size."""

import json
import os
import random
import threading
import time
from collections import Counter

import pytest

from tests.support.brokers import wait_for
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
)
from tests.support.site import as_bytes, memory_mb

KILLS, BAD_PAYLOADS, FRAMES = (50, 100_000, 1_000_000) if os.environ.get("WEARWATCH_SOAK") else (5, 5000, 60_000)


def alarm_changes(payloads):
    """Each alarm's changes in order, less any that were sent twice."""
    changes = {}
    for alarm in {payload["id"]: payload for payload in payloads}.values():
        key = alarm["monitor"], alarm["asset"], alarm["alarm"]
        changes.setdefault(key, []).append((alarm["active"], alarm["severity"]))
    return changes


def assert_ends_as_replay(site, messages):
    expected = replayed(messages)
    for topic, estimate in final_estimates(expected).items():
        mark = "cycle" if "cycle" in estimate else "ts"
        assert_alike(site.expect(topic.removeprefix("wearwatch/"), **{mark: estimate[mark]}), estimate)
    changes = alarm_changes(message.payload for message in expected if message.kind == "alarm")
    assets = {key[1] for key in changes}

    def heard():
        return alarm_changes(alarm for alarm in site.observer.of("alarm") if alarm["asset"] in assets)

    wait_for(lambda: heard() == changes, lambda: f"{changes}, not {heard()}")
    return sum(map(len, changes.values()))


def test_kills_at_random_moments_lose_nothing_and_repeat_nothing(mosquitto, new_site):
    rng = random.Random(0)
    monitors = "".join(f'{text}stale_after = "1d"\n' for text in MONITORS.values())
    site = new_site(mosquitto.url, monitors, agent="").up()
    lives = [life(name, 1 + n % 5, f"a{n}") for name in MONITORS for n in range(KILLS // 3 + 1)]
    messages = interleaved(*lives)
    share = len(messages) // KILLS + 1
    for start in range(0, len(messages), share):
        killer = threading.Timer(rng.uniform(0, 0.5), site.kill)
        killer.start()
        for index, (topic, payload) in enumerate(messages[start : start + share]):
            site.send(topic, payload)
            time.sleep(0.5 * 10 / share * (index % 10 == 0))
        killer.join()
        site.start() if rng.random() < 0.2 else site.up()  # so that some kills fall in a recovery
    changes = assert_ends_as_replay(site, messages)
    assert site.stop() == 0
    for name in MONITORS:
        rows = [row.split(",") for row in site.run("history", "--monitor", name).stdout.splitlines()[1:]]
        sent = Counter(topic.split("/")[1] for topic, _ in messages if topic.endswith(life(name, 1)[0][0][-3:]))
        assert Counter(row[0] for row in rows) == {f"{asset}#1": count for asset, count in sent.items()}
    print(f"\n{KILLS} kills: {len(messages):,} frames stored once each, {changes} alarm changes delivered")


def spoilt(rng, frame):
    junk = [
        None,
        True,
        "",
        "x",
        "1e999",
        [],
        [[]],
        {},
        {"dtype": "float32", "base64": "?"},
        -1,
        1e308,
        10**400,
        1e29,
        0,
    ]
    text = as_bytes(frame)[:2000]
    at = rng.randrange(len(text))
    return rng.choice(
        [
            lambda: rng.randbytes(rng.randrange(40)),
            lambda: text[:at],
            lambda: text[:at] + rng.randbytes(1) + text[at + 1 :],
            lambda: b"[" * rng.randrange(500) + text,
            lambda: json.dumps(rng.choices(junk, k=3)),
            lambda: as_bytes(frame | {rng.choice([*frame, "ts"]): rng.choice(junk)}),
            lambda: as_bytes({key: rng.choice(junk) for key in frame}),
            lambda: text.replace(b":", b":NaN,", 1),
        ]
    )()


def test_bad_payloads_change_nothing_for_the_good_assets(mosquitto, new_site):
    rng = random.Random(0)
    site = new_site(mosquitto.url, "".join(f'{text}stale_after = "1d"\n' for text in MONITORS.values())).up()
    good = interleaved(*(life(name, 1) for name in MONITORS))
    for topic, frame in good:
        names = ["bad1", "bad2", "", "x" * 200, "=<b>\u202e", f"bad{rng.randrange(50)}"]
        bad = [
            (topic.replace("a1", rng.choice(names)), spoilt(rng, frame)) for _ in range(BAD_PAYLOADS // len(good) + 1)
        ]
        site.send_all([*bad, (topic, frame)], wait=rng.random() < 0.05)
    assert_ends_as_replay(site, good)
    status = site.status(lambda status: status["counters"]["rejected"] > BAD_PAYLOADS / 2)
    assert status["problems"] == []
    assert len(site.observer.of("rejected")) < BAD_PAYLOADS / 20
    print(f"\n{BAD_PAYLOADS:,} bad payloads: {status['counters']}")


@pytest.mark.linux
def test_memory_stays_flat_and_the_disk_bounded(mosquitto, new_site):
    budget_mb, assets, rng = 2 if FRAMES < 10**6 else 20, 10, random.Random(0)
    site = new_site(mosquitto.url, ENGINE + GYRO, agent=f"history_mb = {budget_mb}", topic="wearwatch/status/+").up()
    healthy, rounds, marks = life("engine", 1)[:20], FRAMES // (2 * assets), []
    for part in range(10):
        steps = range(part * rounds // 10, (part + 1) * rounds // 10)
        frames = [
            message
            for step in steps
            for n in range(assets)
            for message in (
                (f"fleet/e{n}/engine", rng.choice(healthy)[1] | {"cycle": step + 1}),
                (f"sat/g{n}/cmg", {"ts": START + 60 * step, "bearing": round(rng.gauss(40, 0.3), 2)}),
            )
        ]
        site.send_all(frames)
        if part in (4, 9) or FRAMES >= 10**6:
            site.status(lambda status: status["counters"]["frames"] == steps.stop * 2 * assets)  # noqa: B023
            disk_mb = sum(path.stat().st_size for path in site.state.iterdir()) / 1e6
            marks.append((memory_mb(site.process.pid), disk_mb))
    print(f"\n{FRAMES:,} frames; memory and disk in MB: {[(round(rss), round(disk)) for rss, disk in marks]}")
    assert site.status()["storage"]["history_bytes"] <= budget_mb * 1.1e6
    assert marks[-1][0] <= marks[len(marks) // 2 - 1][0] + 8
    assert marks[-1][1] <= 1.3 * budget_mb + 15
