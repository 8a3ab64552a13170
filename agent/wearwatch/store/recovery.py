"""Put a monitor back as it was: each asset's checkpoint, then the journal's frames after it."""

import sqlite3
from collections import deque

from wearwatch.engine.asset import Asset
from wearwatch.engine.gate import RECENT_FRAMES, Gate
from wearwatch.engine.records import HEAD
from wearwatch.engine.warmup import restep
from wearwatch.store.checkpoints import restore_checkpoint
from wearwatch.store.database import read_layouts
from wearwatch.store.history import read_journal, read_lives
from wearwatch.store.ledger import Ledger

_BATCH_FRAMES = 2048


def recover(db: sqlite3.Connection, gate: Gate) -> Ledger:
    """If the saved state does not fit the monitor, the fleet is left `cold`, to be warmed from history."""
    fleet, ledger = gate.fleet, Ledger(gate.fleet)
    lives = read_lives(db, fleet.name)
    running = {life.id: fleet.add(life.asset, life.id) for life in lives if life.outcome is None}
    restored = {life: restore_checkpoint(db, fleet, asset) for life, asset in running.items()}
    ledger.stored = {life: checkpoint.stored for life, checkpoint in restored.items()}
    settled = {life: checkpoint.journal for life, checkpoint in restored.items()}
    layouts = {key: fleet.layout if it == fleet.layout else it for key, it in read_layouts(db, fleet.name).items()}
    warm = all(checkpoint.usable for checkpoint in restored.values())
    recent: deque[bytes] = deque(maxlen=RECENT_FRAMES)
    waiting: list[Asset] = []
    records: list[bytes] = []

    def step() -> None:
        if warm and waiting:
            for asset, estimate, ts in restep(fleet.monitor, fleet.layout.view(b"".join(records)), waiting):
                fleet.remember(asset, estimate, ts)
        waiting.clear()
        records.clear()

    for row, layout, packed in read_journal(db, layouts):
        size = layout.dtype.itemsize
        in_row = [packed[start : start + size] for start in range(0, len(packed), size)]
        row_lives = layout.view(packed)["life"].tolist()
        fresh = [index for index, life in enumerate(row_lives) if row > settled.get(life, row)]
        assets, unsettled = [running[row_lives[index]] for index in fresh], [in_row[index] for index in fresh]
        _note(assets, unsettled, layout.counter == fleet.layout.counter)
        ledger.gather(layout, assets, unsettled)
        ledger.position += len(in_row)
        ledger.rows.append((row, ledger.position))
        recent.extend(in_row)
        warm = warm and (layout is fleet.layout or not fresh)
        waiting += assets
        records += unsettled
        if len(waiting) >= _BATCH_FRAMES:
            step()
    step()
    names = {life.id: life.asset for life in lives}
    for record in recent:
        life, ts, _, cycle, _ = HEAD.unpack_from(record)
        gate.recall_frame(names.get(life, ""), ts, cycle, record[HEAD.size :])
    if not warm:
        fleet.chill()
    return ledger


def _note(assets: list[Asset], records: list[bytes], same_counter: bool) -> None:
    for asset, record in zip(assets, records, strict=True):
        asset.timeline.note(*HEAD.unpack_from(record)[1:])
        if not same_counter:
            asset.timeline.forget_cycles()
