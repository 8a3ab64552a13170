"""Put a monitor back as it was: each asset's checkpoint, then the journal's frames after it."""

import sqlite3
from collections import deque

from wearwatch.engine.asset import Asset
from wearwatch.engine.fleet import Fleet
from wearwatch.engine.gate import RECENT_FRAMES, Gate
from wearwatch.engine.records import HEAD, Layout
from wearwatch.engine.warmup import SLICE_FRAMES, restep
from wearwatch.store.checkpoints import restore_checkpoint
from wearwatch.store.database import read_layouts
from wearwatch.store.history import read_journal, read_lives, read_pieces
from wearwatch.store.ledger import Ledger


def recover(db: sqlite3.Connection, gate: Gate) -> Ledger:
    """If the saved state does not fit the monitor, the fleet is left `cold`, to be warmed from history."""
    fleet, ledger, recorder = gate.fleet, Ledger(gate.fleet), gate.fleet.outlets.recorder
    lives = read_lives(db, fleet.name)
    fleet.monitor.state.reserve(2 * sum(life.outcome is None for life in lives))  # growing would copy it all
    running = {life.id: fleet.add(life.asset, life.id) for life in lives if life.outcome is None}
    for stored in lives:
        if stored.id in running:
            running[stored.id].origin = stored.origin
    layouts = {key: fleet.layout if it == fleet.layout else it for key, it in read_layouts(db, fleet.name).items()}
    settled, warm = {}, True
    for life, asset in running.items():
        if checkpoint := restore_checkpoint(db, fleet, asset):
            settled[life], ledger.stored[life] = checkpoint.journal, checkpoint.stored
            warm = warm and checkpoint.fingerprint == fleet.fingerprint
        else:
            settled[life], ledger.stored[life] = _rebuild(db, layouts, fleet, asset)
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
        in_row = layout.split(packed)
        row_lives = layout.view(packed)["life"].tolist()
        # After a salvage, the journal may hold lives that are otherwise lost. Their numbers must not be used again.
        recorder.last_life = max(recorder.last_life, *row_lives)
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
        if len(waiting) >= SLICE_FRAMES:
            step()
    step()
    names = {life.id: life.asset for life in lives}
    for record in recent:
        life, ts, _, cycle, _ = HEAD.unpack_from(record)
        gate.recall_frame(names.get(life, ""), ts, cycle, record[HEAD.size :])
    if not warm:
        fleet.chill()
    return ledger


def _rebuild(db: sqlite3.Connection, layouts: dict[int, Layout], fleet: Fleet, asset: Asset) -> tuple[int, int]:
    """Stand in for a missing checkpoint. Returns the last journal row that history holds, and its count of frames.

    A young life has neither checkpoint nor history yet. One with history has lost its checkpoint to damage.
    """
    stored, frames = 0, []
    for layout, packed in read_pieces(db, layouts, asset.life, frames=fleet.config.warm_frames):
        frames = layout.split(packed)
        stored += len(frames)
        _note([asset] * len(frames), frames, layout.counter == fleet.layout.counter)
        if len(records := fleet.layout.adopt(layout.view(packed), layout)):
            for _, estimate, ts in restep(fleet.monitor, records, [asset] * len(records)):
                fleet.remember(asset, estimate, ts)
    found = frames and db.execute("SELECT max(id) FROM journal WHERE instr(records, ?)", frames[-1:]).fetchone()[0]
    return found or 0, stored


def _note(assets: list[Asset], records: list[bytes], same_counter: bool) -> None:
    for asset, record in zip(assets, records, strict=True):
        _, ts, clock_s, cycle, arrived = HEAD.unpack_from(record)
        asset.timeline.note(ts, clock_s, cycle, arrived, record[HEAD.size :])
        asset.pending = ()
        if not same_counter:
            asset.forget_cycles()
