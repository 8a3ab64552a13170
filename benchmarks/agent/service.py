"""The measurements of the running service. Each yields the rows of a table, its heading first."""

import signal
import time
from itertools import chain, islice

import numpy as np

from benchmarks.agent import loads
from benchmarks.agent.loads import LOADS
from benchmarks.agent.rig import cpu_s, new_rig, written
from tests.support.brokers import wait_for
from tests.support.site import Observer, memory_mb
from wearwatch.messages import encode
from wearwatch.store.ledger import frames_per_checkpoint

THREE = [LOADS[name] for name in ("turbofan", "bearing", "temperature")]


def agent_cost(load, assets, count, slow=False):
    """Returns the cost, and the size of an estimate."""
    with new_rig(load) as rig:
        messages = rig.fleet(load, assets)
        rig.up(**rig.slow_disk() if slow else {})
        cost = rig.drain(load, messages, count)
        counters = rig.status(lambda status: status["counters"]["frames"] > count and not status["problems"])[
            "counters"
        ]
        assert counters["rejected"] == counters["duplicates"] == 0
        with Observer(rig.url, f"wearwatch/estimate/{load.config.name}/a0") as observer:
            estimate = observer.expect(f"estimate/{load.config.name}/a0")
        assert estimate["status"] == "ok", estimate
        return cost, len(encode(estimate))


def peer_cost(module, load, argument, assets, count):
    with new_rig(load) as rig:
        messages = loads.rounds(load, assets, loads.healthy(load)[1])
        rig.start_peer(module, load, argument)
        rig.drain(load, messages, min(count, 1000))  # each asset's first frame sets it up
        return rig.drain(load, messages, count)


def peers(chosen, scale):
    """At 1,000 assets, working off a backlog; medians of three rounds"""
    yield "", "Agent, µs", "Floor, µs", "Plain stack, µs", "CPU ÷ floor's", "CPU ÷ plain's", "Frames/s ÷ plain's"
    for load in chosen:
        rounds = []
        for _ in range(3):
            agent, size = agent_cost(load, 1000, int(load.frames * scale))
            floor = peer_cost("floor", load, size, 1000, int(30_000 * scale))
            plain = peer_cost("plain", load, load.name, 1000, int(load.plain_frames * scale))
            ratios = agent.cpu_us / floor.cpu_us, agent.cpu_us / plain.cpu_us, agent.per_second / plain.per_second
            rounds.append((agent.cpu_us, floor.cpu_us, plain.cpu_us, *ratios))
        yield load.name, *np.median(rounds, axis=0)


def fleets(chosen, scale):
    """By fleet size, working off a backlog"""
    yield "", "Assets", "CPU, µs a frame", "Frames/s", "Peak memory, MB", "Written, bytes a frame"
    for load in chosen:
        for assets in (1, 100, 1000, 10_000):
            count = int((load.frames if assets > 100 else load.frames // 5) * scale)
            yield load.name, assets, *agent_cost(load, assets, count)[0]
        yield f"{load.name}, slow fsync", 1000, *agent_cost(load, 1000, int(load.frames * scale), slow=True)[0]


def alarm_delays_ms(rig, load, count, slow=False, before=lambda: None):
    """At 100 frames a second, of which every fifth raises an alarm. Also returns the CPU time of a frame."""
    messages, (past, last), heard = rig.fleet(load, 1000), loads.about_to_alarm(load), {}
    loads.populate(rig.config, load, count, [past], prefix="worn")
    rig.up(**rig.slow_disk() if slow else {})
    rig.listen(
        f"wearwatch/alarm/{load.config.name}/#",
        lambda message: heard.setdefault(message.topic.split("/")[3], time.perf_counter()),
    )
    topics = {f"worn{index}": load.topic(f"worn{index}") for index in range(count)}
    paced = list(chain.from_iterable([*islice(messages, 4), (topic, load.payload(last))] for topic in topics.values()))
    time.sleep(3)  # the first start's search for orphaned alarms
    before()
    cpu_before = cpu_s(rig.process.pid)
    sent = rig.pace(paced, 100)
    wait_for(lambda: heard.keys() >= topics.keys(), "the alarms")
    cpu_us = (cpu_s(rig.process.pid) - cpu_before) / len(paced) * 1e6
    return np.percentile([(heard[name] - sent[topic]) * 1e3 for name, topic in topics.items()], [50, 99]), cpu_us


def latency(chosen, scale):
    """From a frame's publication to its alarm's arrival, at 100 frames a second"""
    yield "", "Median, ms", "p99, ms", "CPU, µs a frame"
    for load in chosen:
        for slow in (False, True):
            with new_rig(load) as rig:
                delays, cpu_us = alarm_delays_ms(rig, load, int(300 * scale), slow)
            yield load.name + ", slow fsync" * slow, *delays, cpu_us
    flooded, quiet = LOADS["turbofan-ceemd"], LOADS["temperature"]
    with new_rig(flooded, quiet) as rig:
        flood, ends = rig.fleet(flooded, 1000), []

        def overload():
            rig.process.send_signal(signal.SIGSTOP)
            ends.append(rig.queue(flooded, list(islice(flood, 60_000))))
            rig.process.send_signal(signal.SIGCONT)

        delays, _ = alarm_delays_ms(rig, quiet, 60, before=overload)
        assert not ends[0].is_set(), "the flood ended too soon"
    yield "temperature, while turbofan-ceemd has a backlog", *delays, ""


def footprint(chosen, scale):
    """Three monitors in one agent"""
    yield "Assets each", "Peak memory, MB", "Idle CPU, %", "Start to online, s", "The same after a crash, s"
    for assets in (10, 1000):
        with new_rig(*THREE) as rig:
            streams = [rig.fleet(load, assets) for load in THREE]
            began = time.perf_counter()
            rig.up()
            start_s = time.perf_counter() - began
            for load, messages in zip(THREE, streams, strict=True):
                longest_recovery = frames_per_checkpoint(load.config.build().state.row_bytes) - 1
                rig.drain(load, messages, int(assets * longest_recovery * scale))
            time.sleep(8)
            before = cpu_s(rig.process.pid)
            time.sleep(10)
            idle, peak_mb = (cpu_s(rig.process.pid) - before) * 10, memory_mb(rig.process.pid, "VmHWM")
            rig.kill()
            began = time.perf_counter()
            rig.up()
            yield assets, peak_mb, idle, start_s, time.perf_counter() - began


def disk(chosen, scale):
    """Disk writes at a steady rate. The rate and the agent's commit interval are sped up alike"""
    yield "", "1,000 assets at 100 frames/s: bytes a frame", "20 assets, a frame per 10 s each: MB a day"
    for load in chosen:
        per_frame = []
        for assets, rate, speed, count in ((1000, 100, 25, load.frames), (20, 2, 200, 8000)):
            with new_rig(load, agent=f"commit_every = {5 / speed}") as rig:
                messages, count = rig.fleet(load, assets), int(count * scale)
                before = written(rig.up().process.pid)
                rig.pace(islice(messages, count), rate * speed)
                rig.status(lambda status: status["counters"]["frames"] == count)  # noqa: B023
                per_frame.append((written(rig.process.pid) - before) / count)
        yield load.name, per_frame[0], per_frame[1] * 2 * 86400 / 1e6
