"""The agent's retained status message."""

from collections.abc import Collection
from typing import Any

from wearwatch import __version__
from wearwatch.store.store import Store

COUNTERS = {
    "frames": "Frames applied",
    "rejected": "Frames refused",
    "bad_fields": "Frames used without a field that could not be read",
    "duplicates": "Frames dropped as repeats",
    "gaps": "Times that frames seemed to be missing",
    "retained": "Old retained frames passed over",
}


def describe(store: Store, state: str, problems: list[str], warming: Collection[str]) -> dict[str, Any]:
    engine = store.engine
    monitors: dict[str, dict[str, Any]] = {
        fleet.name: {"kind": fleet.config.kind, "assets": len(fleet.assets), "warming": fleet.name in warming}
        | {name: fleet.counters[name] for name in COUNTERS}
        for fleet in engine.fleets
    }
    return {
        **will(store),
        "state": state,
        "problems": problems,
        "counters": {name: sum(monitor[name] for monitor in monitors.values()) for name in ("assets", *COUNTERS)},
        "monitors": monitors,
        "alarms": {"assets_alarming": len(engine.alarms.alarming), "undelivered": len(store.outbox.messages)},
        "storage": {"ok": store.problem is None, "history_bytes": store.history_bytes},
    }


def will(store: Store) -> dict[str, Any]:
    """What the broker publishes for an agent that has vanished."""
    return {
        "agent": store.engine.topics.agent,
        "state": "offline",
        "version": __version__,
        "models": {fleet.name: fleet.monitor.model for fleet in store.engine.fleets},
    }
