"""Keep history within its budget by thinning lives, not by cutting their starts.

A piece of history has a level: how often it has been halved. Whichever monitor and level holds the most bytes has its
oldest pieces halved. So recent frames stay whole, each doubling of age has half the detail, and a busy monitor thins
its own history before a quiet one's. Checkpoints are not history, and are never touched.
"""

import sqlite3
import zlib

from wearwatch.store.database import intact, read_layouts

WHOLE = -1
ROW_BYTES = 150  # what a piece costs beside its records, in its row and two indexes
_PIECES = 128  # per call, which keeps it to some tens of milliseconds


def history_bytes(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT total(bytes) FROM history").fetchone()[0])


def thin(db: sqlite3.Connection, budget: int) -> int:
    """Free some space, inside the caller's transaction, and return how much; 0 if nothing more can go."""
    groups = db.execute("SELECT sum(bytes), layout, level FROM history GROUP BY layout, level").fetchall()
    thinnable = [group for group in groups if group[2] != WHOLE]
    # Once the starts of finished lives fill most of the budget, they would leave the running ones no room.
    if sum(size for size, _, _ in thinnable) < budget / 4 and (freed := _drop_oldest_life(db)):
        return freed
    if not thinnable:
        return 0
    _, layout, level = max(thinnable)
    monitor = db.execute("SELECT monitor FROM layouts WHERE id = ?", (layout,)).fetchone()[0]
    view = read_layouts(db, monitor)[layout].view
    oldest = "SELECT id, life, bytes, crc, records FROM history WHERE layout = ? AND level = ? ORDER BY id LIMIT 1"
    following = (
        "SELECT id, layout, level, bytes, crc, records FROM history WHERE life = ? AND id > ? ORDER BY id LIMIT 1"
    )
    freed = 0
    for _ in range(_PIECES):
        piece = db.execute(oldest, (layout, level)).fetchone()
        if piece is None or freed > budget / 50:
            break
        piece_id, life, size, crc, records = piece
        records = records if intact(records, crc) else b""
        partner = db.execute(following, (life, piece_id)).fetchone()
        if partner and partner[1:3] == (layout, level) and intact(partner[5], partner[4]):
            records, size = records + partner[5], size + partner[3]
            db.execute("DELETE FROM history WHERE id = ?", partner[:1])
        if halved := view(records)[1::2].tobytes():
            change = level + 1, len(halved) + ROW_BYTES, zlib.crc32(halved), halved, piece_id
            db.execute("UPDATE history SET level = ?, bytes = ?, crc = ?, records = ? WHERE id = ?", change)
            size -= len(halved) + ROW_BYTES
        else:
            db.execute("DELETE FROM history WHERE id = ?", (piece_id,))
        freed += size
    return freed


def _drop_oldest_life(db: sqlite3.Connection) -> int:
    """Failures are the rarest thing to learn from, so they go last."""
    finished = "SELECT id FROM lives WHERE outcome IS NOT NULL ORDER BY outcome = 'failed', id"
    for life in db.execute(finished).fetchall():
        freed = int(db.execute("SELECT total(bytes) FROM history WHERE life = ?", life).fetchone()[0])
        if freed:
            db.execute("DELETE FROM history WHERE life = ?", life)
            return freed
    return 0
