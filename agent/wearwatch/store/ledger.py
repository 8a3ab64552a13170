"""One monitor's frames on their way to disk.

A commit appends its frames to the journal as one row, whichever assets they came from, which is the least that can
be written. The same frames gather in memory by asset. When an asset has enough, they go into its history in one piece
with a checkpoint of its state. Assets come due one by one, so no commit is large, and a journal row is deleted once
every frame in it has moved on.
"""

import sqlite3
import zlib
from collections import deque
from dataclasses import dataclass, field
from itertools import islice

from wearwatch.engine.asset import Asset
from wearwatch.engine.fleet import Fleet
from wearwatch.engine.gate import RECENT_FRAMES
from wearwatch.engine.records import Layout
from wearwatch.store.checkpoints import write_checkpoint
from wearwatch.store.database import layout_id
from wearwatch.store.thinning import ROW_BYTES, WHOLE

WHOLE_FRAMES = 1000  # the start of a life is never thinned: it holds the healthy baseline
_STATE_BYTES_PER_FRAME = 300  # spaces checkpoints so that they add no more than this to each frame's writes
_LEAST_FRAMES = 48
_CHECKPOINT_BYTES = 2**20  # per commit: about 0.1 s on an SD card
_UNSAVED_BYTES = 16 * 2**20  # kept in memory for history while the disk fails


def frames_per_checkpoint(state_bytes: int) -> int:
    return max(_LEAST_FRAMES, state_bytes // _STATE_BYTES_PER_FRAME)


@dataclass(slots=True)
class Tail:
    """A life's frames since its last checkpoint."""

    asset: Asset
    position: int
    """How many of the monitor's frames came before its first."""
    due_frames: int
    runs: list[tuple[Layout, bytearray]] = field(default_factory=list)
    frames: int = 0


class Ledger:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self.tails: dict[int, Tail] = {}  # by life, oldest first
        self.stored: dict[int, int] = {}
        self.position = 0
        self.rows: deque[tuple[int, int]] = deque()
        """Each journal row, with the position of its end."""
        self.unwritten: dict[Layout, list[bytes]] = {}
        self._due: dict[int, None] = {}
        self._urgent: set[int] = set()
        self._written: tuple[list[tuple[int, int]], list[int], int] = ([], [], 0)

    @property
    def _enough(self) -> int:
        return frames_per_checkpoint(self.fleet.monitor.state.row_bytes)

    @property
    def has_work(self) -> bool:
        return bool(self.unwritten or self._urgent or self._due)

    def gather(self, layout: Layout, assets: list[Asset], records: list[bytes]) -> None:
        tails = self.tails
        for asset, record in zip(assets, records, strict=True):
            tail = tails.get(asset.life) or self._begin_tail(asset)
            if tail.runs and tail.runs[-1][0] is layout:
                tail.runs[-1][1].extend(record)
            else:
                tail.runs.append((layout, bytearray(record)))
            tail.frames += 1
            if tail.frames >= tail.due_frames:
                self._due[asset.life] = None

    def _begin_tail(self, asset: Asset) -> Tail:
        # Lives take turns. A fleet that reports in step would else come due at once, and a crash just before that
        # would have twice the frames to go through again.
        turn = (self.stored.get(asset.life, 0) + asset.life) % self._enough
        tail = self.tails[asset.life] = Tail(asset, self.position, self._enough - turn)
        return tail

    def append(self, assets: list[Asset], records: list[bytes]) -> None:
        self.gather(self.fleet.layout, assets, records)
        self.unwritten.setdefault(self.fleet.layout, []).extend(records)
        self.position += len(records)

    def hurry(self, asset: Asset) -> None:
        """Checkpoint the asset's present life in the next commit."""
        if asset.life not in self.tails:
            self._begin_tail(asset)
        self._urgent.add(asset.life)

    def hurry_all(self) -> None:
        self._urgent.update(self.tails)

    def write(self, db: sqlite3.Connection, last_row: int) -> tuple[int, int]:
        """Do this monitor's part of a commit. Returns the newest journal row, and the bytes added to history."""
        rows = []
        for layout, records in self.unwritten.items():
            packed, last_row = b"".join(records), last_row + 1
            row = last_row, layout_id(db, self.fleet.name, layout), zlib.crc32(packed), packed
            db.execute("INSERT INTO journal VALUES (?, ?, ?, ?)", row)
            rows.append((last_row, self.position))
        lives = self._choose()
        added = sum(self._settle(db, life, last_row) for life in lives)
        chosen = set(lives)
        needed = next((tail.position for life, tail in self.tails.items() if life not in chosen), self.position)
        floor = min(needed, self.position - RECENT_FRAMES)  # recent frames stay, to know them if they come again
        spent = []
        if self.rows and self.rows[0][1] <= floor - RECENT_FRAMES // 4:  # many at once touch fewer pages
            for row_id, end in self.rows:
                if end > floor:
                    break
                spent.append((row_id,))
            db.executemany("DELETE FROM journal WHERE id = ?", spent)
        self._written = rows, lives, len(spent)
        return last_row, added

    def committed(self) -> None:
        rows, lives, spent = self._written
        for _ in range(spent):
            self.rows.popleft()
        self.rows.extend(rows)
        for life in lives:
            tail = self.tails.pop(life)
            self._due.pop(life, None)
            stored = self.stored.pop(life, 0) + tail.frames
            if self._is_running(life, tail):
                self.stored[life] = stored
        self._urgent.clear()
        self.unwritten.clear()

    def failed(self) -> None:
        """The journal now has a hole, so the next commit that succeeds must checkpoint every asset."""
        self.unwritten.clear()
        self.hurry_all()
        if sum(len(run) for tail in self.tails.values() for _, run in tail.runs) > _UNSAVED_BYTES:
            for tail in self.tails.values():
                tail.runs = [(layout, bytearray(layout.view(run)[::2].tobytes())) for layout, run in tail.runs]

    def _is_running(self, life: int, tail: Tail) -> bool:
        return tail.asset.life == life and self.fleet.assets.get(tail.asset.name) is tail.asset

    def _choose(self) -> list[int]:
        """The lives to checkpoint now."""
        # An asset that has fallen silent must not hold the journal for ever.
        oldest = self.position - max(2 * RECENT_FRAMES, 2 * self._enough * len(self.fleet.assets))
        for life, tail in self.tails.items():
            if tail.position >= oldest:
                break
            self._due[life] = None
        chosen = dict.fromkeys(sorted(self._urgent))
        # However fast frames come, keep up with them.
        room = max(_CHECKPOINT_BYTES // (self.fleet.monitor.state.row_bytes + 8192), 1)
        room = max(room, 2 * sum(map(len, self.unwritten.values())) // self._enough)
        return list(chosen | dict.fromkeys(islice(self._due, room)))

    def _settle(self, db: sqlite3.Connection, life: int, last_row: int) -> int:
        tail, stored = self.tails[life], self.stored.get(life, 0)
        running = self._is_running(life, tail)
        level = WHOLE if stored < WHOLE_FRAMES or not running else 0  # nor is its end, which shows how it failed
        for layout, run in tail.runs:
            row = life, layout_id(db, self.fleet.name, layout), level, len(run) + ROW_BYTES, zlib.crc32(run), run
            db.execute("INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)
        if running:
            write_checkpoint(db, self.fleet, tail.asset, last_row, stored + tail.frames)
        else:
            db.execute("DELETE FROM checkpoints WHERE life = ?", (life,))
        return sum(len(run) + ROW_BYTES for _, run in tail.runs)
