"""The service: one thread, which waits in `select` on its connections.

A frame is applied, committed and only then acknowledged, so a crash at any point leaves it either on disk or with the
broker. An alarm change is committed with the frames that caused it, and only then sent.
"""

import gc
import math
import select
import signal
import socket
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from types import FrameType
from typing import Any

import structlog

from wearwatch.config import Config
from wearwatch.errors import WearwatchError
from wearwatch.messages import Message, encode
from wearwatch.service.control import Control
from wearwatch.service.courier import Courier
from wearwatch.service.feed import Feed, client_id
from wearwatch.service.link import Link
from wearwatch.service.notify import Notifier
from wearwatch.service.orphans import Orphans
from wearwatch.service.reload import Reloader
from wearwatch.service.reporter import Reporter
from wearwatch.service.window import Window
from wearwatch.store.store import Store

log = structlog.get_logger()

_TICK_S = 0.5
_COMMIT_FRAMES = 2048  # frames at QoS 0, or many to a message, fill no window but do fill memory
_RETRY_COMMIT_S = 5.0
_CLOCK_JUMP_S = 5.0


class Service:
    def __init__(self, path: Path, config: Config) -> None:
        self._config, self._topics = config, config.topics
        self._notifier = Notifier()
        budget_bytes = int(config.agent.history_mb * 1e6)
        self._store = Store(config.agent.state_dir, budget_bytes, self._topics, config.monitor, self._notifier.busy)
        self._engine, self._outbox = self._store.engine, self._store.outbox
        self._reloader = Reloader(self._store, path, config)
        self._control = Control(self._engine, self._reload, self._store.notes.setdefault("commands", {}))
        self._link = Link(config.mqtt, client_id(config), [(self._topics.own("command"), 1)])
        self._link.on_ready = self._connected
        self._courier = Courier(self._link, self._outbox)
        self._reporter = Reporter(config, self._store, self._link, self._notifier)
        self._orphans = Orphans(config, self._store)
        self._feeds: dict[str, Feed] = {}
        self._signals: set[int] = set()
        self._fault: str | None = None
        self._releasable = self._outbox.last
        self._committed = self._ticked = time.monotonic()
        self._clock_offset = time.time() - time.monotonic()
        self._trimming = False

    def run(self) -> None:
        """Serve until SIGTERM or SIGINT; SIGHUP reloads."""
        self._wakeup, waker = socket.socketpair()
        waker.setblocking(False)
        signal.set_wakeup_fd(waker.fileno())
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._signalled)
        gc.freeze()  # what was imported stays for good, and need not be searched for garbage
        self._notifier.send("READY=1")
        log.info("started", monitors={fleet.name: len(fleet.assets) for fleet in self._engine.fleets})
        while not self._signals & {signal.SIGTERM, signal.SIGINT}:
            try:
                self._turn()
            except Exception as error:
                # A fault of ours. Exiting would only have the broker send the same frames to the next start.
                if (fault := f"internal error, see the log: {type(error).__name__}") != self._fault:
                    log.exception("internal error")
                self._fault = fault
                time.sleep(0.01)
            else:
                self._notifier.progress()
        self._stop()

    def _signalled(self, number: int, frame: FrameType | None) -> None:
        self._signals.add(number)

    def _turn(self) -> None:
        self._match_feeds()
        self._link.maintain(time.monotonic())
        feeds = [feed for feed in self._feeds.values() if not feed.fleet.cold]
        for feed in feeds:
            if feed.link.client or self._link.ready:
                feed.link.maintain(time.monotonic())
        readable = self._wait(feeds)
        self._watch_clock()
        for feed in feeds:
            if feed.link in readable:
                feed.take()
                self._deliver()
        if self._link in readable:
            self._obey()
        if signal.SIGHUP in self._signals:
            self._signals.remove(signal.SIGHUP)
            with suppress(WearwatchError):  # the reporter logs it
                self._reload()
        if self._reloader.warmups:
            self._reloader.advance()
        elif self._trimming:
            self._trimming = self._store.trim()
        if time.monotonic() - self._ticked >= _TICK_S:
            self._tick()
        self._deliver()
        if time.monotonic() >= self._commit_due():
            self._commit()
        self._courier.send(self._releasable)
        self._report()

    def _wait(self, feeds: list[Feed]) -> list[Any]:
        """Sleep until there is something to do, and return the links that have input."""
        links = [link for link in (self._link, *(feed.link for feed in feeds)) if link.fileno() >= 0]
        # Frames are not read while their estimates cannot be sent, so a stalled broker fills no memory.
        listening = [link for link in links if link is self._link or not link.congested]
        buffered = [link for link in listening if link.buffered]
        wait_s = min(self._ticked + _TICK_S, self._commit_due()) - time.monotonic()
        if buffered or self._reloader.warmups or self._trimming:
            wait_s = 0
        wait_s = min(max(wait_s, 0), self._notifier.period_s or math.inf)
        congested = [link for link in links if link.congested]
        inputs: list[Any] = [self._wakeup, *listening]
        readable, writable, _ = select.select(inputs, congested, [], wait_s)
        if self._wakeup in readable:
            self._wakeup.recv(4096)
        for link in writable:
            link.write()
        return readable + buffered

    def _deliver(self) -> None:
        """Apply what has been read, and send what comes of it, alarms first."""
        messages = self._engine.flush()
        if self._outbox.last > self._releasable:
            self._commit()
            self._courier.send(self._releasable)
        if messages:
            self._publish(messages)

    def _publish(self, messages: Iterable[Message]) -> None:
        estimates: dict[str, list[Message]] = {}
        for message in messages:
            kind, topic, payload = message
            if kind == "estimate":
                estimates.setdefault(payload["monitor"], []).append(message)
            elif kind == "rejected":
                log.warning("rejected", topic=payload["topic"], reason=payload["reason"])
                self._link.publish(topic, encode(payload))
            else:  # the outbox has it
                log.info("alarm", topic=topic, **{key: payload[key] for key in ("active", "severity", "message")})
        for monitor, own in estimates.items():
            if feed := self._feeds.get(monitor):
                with feed.link.corked(len(own)):
                    for _, topic, payload in own:
                        feed.link.publish(topic, encode(payload), 0, True)

    def _commit_due(self) -> float:
        if self._store.unwritten_frames >= _COMMIT_FRAMES:
            return 0.0
        dues = [due for feed in self._feeds.values() if (due := feed.commit_due()) is not None]
        return min([self._committed + self._config.agent.commit_every, *dues])

    def _commit(self) -> None:
        """Commit and acknowledge. If the disk fails, acknowledge anyway: frames must flow for alarms to be raised."""
        now = time.monotonic()
        if self._store.problem and now - self._committed < min(_RETRY_COMMIT_S, self._config.agent.commit_every):
            self._store.skip_commit()
        else:
            self._store.commit()
            self._committed = now
            self._trimming = self._store.history_bytes > self._store.budget_bytes
        self._releasable = self._outbox.last
        for feed in self._feeds.values():
            feed.acknowledge()

    def _watch_clock(self) -> None:
        """When the gateway's clock is set, that is nobody's silence."""
        now = time.time()
        offset, self._clock_offset = self._clock_offset, now - time.monotonic()
        if abs(offset - self._clock_offset) > _CLOCK_JUMP_S:
            for fleet in self._engine.fleets:
                fleet.silence.resume(now)

    def _tick(self) -> None:
        now, self._ticked = time.time(), time.monotonic()
        for feed in self._feeds.values():
            if feed.link.ready:
                feed.gate.tick(now)
                feed.fleet.silence.tick(now)
        self._engine.alarms.expire_shelves(now)
        if self._link.ready:
            self._orphans.look()

    def _obey(self) -> None:
        for message in islice(self._link.read(), 20):
            if message.payload:  # an empty one only clears a retained command
                reply = self._control.answer(bytes(message.payload), message.retain, time.time())
                log.info("command", ok=reply["ok"], message=reply["message"])
                self._commit()
                self._courier.send(self._releasable)
                self._link.publish(self._topics.own("reply"), encode(reply), 1)

    def _reload(self) -> str:
        self._notifier.send("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            return self._reloader.reload()
        finally:
            self._notifier.send("READY=1")

    def _match_feeds(self) -> None:
        """Keep a connection for each monitor, subscribed to its present topic."""
        gates = self._engine.gates
        for name, feed in list(self._feeds.items()):
            if name not in gates or gates[name].pattern.filter != feed.filter:
                self._commit()
                if name not in gates and feed.link.client:
                    feed.link.client.unsubscribe(feed.filter)
                self._feeds.pop(name).link.close()
        for name in gates.keys() - self._feeds.keys():
            feed = self._feeds[name] = Feed(self._config, gates[name], self._store.notes.get(f"filter/{name}"))
            feed.link.on_ready = partial(self._subscribed, feed)

    def _connected(self) -> None:
        log.info("connected", broker=self._config.mqtt.url)
        self._courier.begin()
        self._reporter.forget()

    def _subscribed(self, feed: Feed) -> None:
        self._store.notes[f"filter/{feed.fleet.name}"] = feed.filter
        feed.window = Window()
        feed.fleet.silence.resume(time.time())
        self._publish(filter(None, map(feed.fleet.latest, feed.fleet.assets.values())))

    def _report(self, stopping: bool = False) -> None:
        feeds = self._feeds.values()
        # `online` promises that a frame published now will be seen, so it waits for the subscriptions.
        settled = all(feed.link.ready or feed.link.problem or feed.fleet.cold for feed in feeds)
        problems = [self._link.problem, self._courier.problem, self._reloader.problem, self._fault]
        problems += [f"monitor {feed.fleet.name}: {feed.link.problem}" for feed in feeds if feed.link.problem]
        online = self._link.ready and settled and not stopping
        self._reporter.report(online, [problem for problem in problems if problem], self._reloader.warmups, stopping)

    def _stop(self) -> None:
        self._notifier.send("STOPPING=1")
        self._deliver()
        self._commit()
        deadline = time.monotonic() + 2
        while self._link.ready and self._outbox.messages and not self._courier.problem and time.monotonic() < deadline:
            self._courier.send(self._releasable)
            select.select([self._link], [], [], 0.05)
            self._link.write()
            list(self._link.read())
        for feed in self._feeds.values():
            feed.link.close()
        self._store.close()
        self._report(stopping=True)
        self._link.close()
        log.info("stopped")
