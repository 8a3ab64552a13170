"""Say how the agent is doing: on its status topic, in the log, to systemd and to Prometheus."""

import math
import time
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import structlog

from wearwatch.config import Config
from wearwatch.errors import WearwatchError
from wearwatch.messages import encode
from wearwatch.service.link import Link
from wearwatch.service.notify import Notifier
from wearwatch.service.status import describe, will
from wearwatch.store.store import Store
from wearwatch.times import iso

if TYPE_CHECKING:
    from wearwatch.service.metrics import Metrics

log = structlog.get_logger()

_LEAST_S, _MOST_S = 2.0, 60.0  # between status messages, when only counters change and when nothing does


class Reporter:
    def __init__(self, config: Config, store: Store, link: Link, notifier: Notifier) -> None:
        self._store, self._link, self._notifier = store, link, notifier
        self._topic = config.topics.own("status")
        self._started = iso(time.time())
        self._headline: tuple[bool, list[str], list[str]] | None = None
        self._status: dict[str, Any] = {}
        self._looked = self._sent = -math.inf
        self._metrics: Metrics | None = None
        link.will = self._topic, encode(will(store))
        if config.metrics:
            try:
                from wearwatch.service import metrics
            except ModuleNotFoundError:
                raise WearwatchError(
                    "[metrics] needs prometheus_client. In the wearwatch source folder, run: pip install '.[metrics]'"
                ) from None
            self._metrics = metrics.Metrics(config.metrics, describe(store, "offline", [], ()))

    def forget(self) -> None:
        """The connection is new, so the broker's copy of the status cannot be trusted."""
        self._headline, self._sent = None, -math.inf

    def report(self, online: bool, problems: list[str], warming: Collection[str], last: bool) -> None:
        store, now = self._store, time.monotonic()
        if store.problem:
            problems.append(store.problem)
        if store.set_aside:
            problems.append(
                f"a damaged database was set aside as {store.set_aside.name}; what could be read of it is in use"
            )
        headline = online, problems, list(warming)
        if headline == self._headline and now - self._looked < _LEAST_S and not last:
            return
        if headline != self._headline:
            for problem in problems:
                if problem not in self._status.get("problems", ()):
                    log.error(problem)
            self._notifier.send(
                f"STATUS={problems[0].splitlines()[0] if problems else 'online' if online else 'connecting'}"
            )
        status = describe(store, "online" if online else "offline", problems, warming)
        if (online or last) and (status != self._status or now - self._sent >= _MOST_S):
            stamped = status | {"ts": iso(time.time()), "started": self._started}
            self._link.publish(self._topic, encode(stamped), qos=1, retain=True)
            self._sent = now
        self._headline, self._status, self._looked = headline, status, now
        self._link.will = self._topic, encode(will(store))
        if self._metrics:
            self._metrics.status = status
