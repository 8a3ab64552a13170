"""Read stored frames back, life by life."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import NamedTuple

import structlog

from wearwatch.engine.records import Layout
from wearwatch.store.database import Damaged, intact, read_layouts
from wearwatch.store.ledger import Ledger

Run = tuple[Layout, bytes]

_TOGETHER, _TURN_FRAMES = 64, 16  # lives warmed side by side, and frames from each in turn: monitors batch by asset


class Life(NamedTuple):
    id: int
    asset: str
    number: int
    """Counts the asset's lives from 1."""
    outcome: str | None
    origin: float


def read_lives(db: sqlite3.Connection, monitor: str) -> list[Life]:
    counts, lives = Counter[str](), []
    for life, asset, outcome, origin in db.execute(
        "SELECT id, asset, outcome, origin FROM lives WHERE monitor = ? ORDER BY id", (monitor,)
    ):
        counts[asset] += 1
        lives.append(Life(life, asset, counts[asset], outcome, origin))
    return lives


def read_journal(db: sqlite3.Connection, layouts: dict[int, Layout]) -> Iterator[tuple[int, Layout, bytes]]:
    query = f"SELECT id, layout, crc, records FROM journal WHERE layout IN ({','.join('?' * len(layouts))}) ORDER BY id"
    for row, layout, crc, records in db.execute(query, list(layouts)):
        if not intact(records, crc):
            raise Damaged(f"journal row {row} fails its checksum")
        yield row, layouts[layout], records


def read_pieces(
    db: sqlite3.Connection, layouts: dict[int, Layout], life: int, newest: int = 2**62, frames: int | None = None
) -> Iterator[Run]:
    """A life's history up to the piece `newest`, oldest first; with `frames`, only about the last so many."""
    query = "SELECT id, layout, bytes FROM history WHERE life = ? AND id <= ? ORDER BY id DESC"
    pieces, count = [], 0
    for piece, layout, size in db.execute(query, (life, newest)):
        pieces.append(piece)
        count += size // layouts[layout].dtype.itemsize
        if frames is not None and count >= frames:
            break
    for piece in reversed(pieces):
        layout, crc, records = db.execute("SELECT layout, crc, records FROM history WHERE id = ?", (piece,)).fetchone()
        if intact(records, crc):
            yield layouts[layout], records
        else:
            structlog.get_logger().warning("a piece of history fails its checksum, and was left out", piece=piece)


def stored_lives(db: sqlite3.Connection, monitor: str) -> Iterator[tuple[Life, Iterator[Run]]]:
    """Every committed frame of a monitor. Call it inside a transaction, since the agent may be writing."""
    layouts, lives = read_layouts(db, monitor), read_lives(db, monitor)
    settled = dict(db.execute("SELECT life, journal FROM checkpoints"))
    running = {life.id for life in lives if life.outcome is None}
    tails = defaultdict[int, list[tuple[Layout, bytearray]]](list)
    for row, layout, packed in read_journal(db, layouts):
        for life, record in zip(layout.view(packed)["life"].tolist(), layout.split(packed), strict=True):
            if life in running and row > settled.get(life, 0):
                if not tails[life] or tails[life][-1][0] is not layout:
                    tails[life].append((layout, bytearray()))
                tails[life][-1][1].extend(record)
    for life in lives:
        yield life, chain(read_pieces(db, layouts, life.id), ((layout, bytes(run)) for layout, run in tails[life.id]))


def past_of(db: sqlite3.Connection, ledger: Ledger, frames: int | None) -> Iterator[Run]:
    """Every frame that the fleet's running lives have had until this moment, read only as it is asked for."""
    layouts = read_layouts(db, ledger.fleet.name)
    newest = db.execute("SELECT coalesce(max(id), 0) FROM history").fetchone()[0]
    lives = []
    for asset in ledger.fleet.assets.values():
        tail = ledger.tails.get(asset.life)
        unsettled = [(layout, bytes(run)) for layout, run in tail.runs] if tail else []
        lives.append(_in_turns(chain(read_pieces(db, layouts, asset.life, newest, frames), unsettled)))
    groups = (zip_longest(*lives[start : start + _TOGETHER]) for start in range(0, len(lives), _TOGETHER))
    return (run for group in groups for turn in group for run in turn if run)


def _in_turns(runs: Iterator[Run]) -> Iterator[Run]:
    for layout, packed in runs:
        size = _TURN_FRAMES * layout.dtype.itemsize
        for start in range(0, len(packed), size):
            yield layout, packed[start : start + size]
