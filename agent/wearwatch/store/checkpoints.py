"""An asset's checkpoint: its row of the monitor's state, and what the engine knows of it."""

import sqlite3
import zlib
from typing import NamedTuple

from pydantic_core import from_json, to_json

from wearwatch.engine.asset import Asset
from wearwatch.engine.fleet import Fleet
from wearwatch.engine.timeline import Timeline

_SAVED = ("estimate", "published_s", "out_of_range", "out_of_range_since", "unexplained_life")


class Restored(NamedTuple):
    journal: int
    stored: int
    usable: bool
    """Whether the monitor's state was loaded. If not, it must be rebuilt from history."""


def write_checkpoint(db: sqlite3.Connection, fleet: Fleet, asset: Asset, journal: int, stored: int) -> None:
    saved = {name: getattr(asset, name) for name in _SAVED}
    text = to_json(saved | {"timeline": asset.timeline, "counter": fleet.layout.counter})
    state = fleet.monitor.state.dump(asset.row)
    row = asset.life, journal, stored, fleet.fingerprint, text, zlib.crc32(state, zlib.crc32(text)), state
    db.execute("INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?, ?, ?, ?, ?)", row)


def restore_checkpoint(db: sqlite3.Connection, fleet: Fleet, asset: Asset) -> Restored:
    query = "SELECT journal, stored, fingerprint, json, crc, state FROM checkpoints WHERE life = ?"
    row = db.execute(query, (asset.life,)).fetchone()
    if row is None:  # all its frames are still in the journal
        return Restored(0, 0, True)
    journal, stored, fingerprint, text, crc, state = row
    if zlib.crc32(state, zlib.crc32(text)) != crc:
        return Restored(journal, stored, False)
    saved = from_json(text)
    asset.timeline = Timeline(**saved["timeline"])
    if saved["counter"] != fleet.layout.counter:
        asset.timeline.forget_cycles()
    for name in _SAVED:
        setattr(asset, name, saved[name])
    if asset.estimate:
        asset.estimate["agent"] = fleet.outlets.topics.agent
    if fingerprint == fleet.fingerprint:
        fleet.monitor.state.load(asset.row, state)
    return Restored(journal, stored, fingerprint == fleet.fingerprint)
