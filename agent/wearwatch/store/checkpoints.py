"""An asset's checkpoint: its row of the monitor's state, and what the engine knows of it."""

import sqlite3
import zlib
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from wearwatch.engine.asset import Asset
from wearwatch.engine.fleet import Fleet
from wearwatch.engine.timeline import Timeline
from wearwatch.monitors.protocol import Condition
from wearwatch.store.database import Damaged

_SAVED = ("estimate", "published_s", "out_of_range", "out_of_range_since", "unexplained_life", "origin", "probation")


class Checkpoint(NamedTuple):
    life: int
    journal: int
    stored: int
    fingerprint: str
    json: bytes
    crc: int
    state: bytes

    def checksum(self) -> int:
        return zlib.crc32(self.state, zlib.crc32(self.json, zlib.crc32(repr(self[:4]).encode())))


def write_checkpoint(db: sqlite3.Connection, fleet: Fleet, asset: Asset, journal: int, stored: int) -> None:
    saved = {name: getattr(asset, name) for name in _SAVED}
    saved |= {
        "timeline": asset.timeline,
        "pending": asset.pending,
        "counter": fleet.layout.counter,
        "owner": (fleet.name, asset.name),
    }
    state = fleet.monitor.state.dump(asset.row)
    row = Checkpoint(asset.life, journal, stored, fleet.fingerprint, to_json(saved, bytes_mode="hex"), 0, state)
    db.execute("INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?, ?, ?, ?, ?)", row._replace(crc=row.checksum()))
    if asset.origin:  # history needs it after the checkpoint has gone
        db.execute("UPDATE lives SET origin = ?2 WHERE id = ?1 AND origin != ?2", (asset.life, asset.origin))


def read_checkpoint(row: tuple[Any, ...]) -> Checkpoint:
    checkpoint = Checkpoint(*row)
    if checkpoint.checksum() != checkpoint.crc:
        raise Damaged("a checkpoint fails its checksum")
    return checkpoint


def restore_checkpoint(db: sqlite3.Connection, fleet: Fleet, asset: Asset) -> Checkpoint | None:
    """The monitor's state is loaded only if the fingerprints agree. Returns the checkpoint, less that state."""
    row = db.execute("SELECT * FROM checkpoints WHERE life = ?", (asset.life,)).fetchone()
    if row is None:
        return None
    checkpoint = read_checkpoint(row)
    saved = from_json(checkpoint.json)
    asset.timeline = Timeline(**saved["timeline"] | {"values": bytes.fromhex(saved["timeline"]["values"])})
    asset.pending = [Condition(*fields) for fields in saved["pending"]]
    for name in _SAVED:
        setattr(asset, name, saved[name])
    if saved["counter"] != fleet.layout.counter:
        asset.forget_cycles()
    if asset.estimate:
        asset.estimate["agent"] = fleet.outlets.topics.agent
    if checkpoint.fingerprint == fleet.fingerprint:
        fleet.monitor.state.load(asset.row, checkpoint.state)
    return checkpoint._replace(json=b"", state=b"")
