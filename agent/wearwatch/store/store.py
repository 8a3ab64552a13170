"""Everything that the engine must not forget, written in one transaction per commit.

Memory is the working copy, and a failed commit changes nothing in it. So the agent goes on alarming on a full disk,
and the first commit that succeeds brings the file up to date. A damaged file is salvaged, set aside and
brought up to date likewise.
"""

import os
import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import structlog
from pydantic_core import to_json

from wearwatch.engine import Engine
from wearwatch.engine.asset import Asset, LifeOutcome
from wearwatch.engine.fleet import Fleet
from wearwatch.engine.gate import Gate
from wearwatch.engine.recorder import Recorder
from wearwatch.errors import WearwatchError
from wearwatch.messages import Topics
from wearwatch.monitors.config import MonitorConfig
from wearwatch.monitors.protocol import Monitor
from wearwatch.store import database
from wearwatch.store.history import Run, past_of, read_lives
from wearwatch.store.ledger import Ledger
from wearwatch.store.outbox import Outbox
from wearwatch.store.recovery import recover
from wearwatch.store.salvage import EVERYTHING, PAST, salvage, verify
from wearwatch.store.thinning import history_bytes, thin
from wearwatch.store.unapplied import restore_unapplied, save_unapplied

log = structlog.get_logger()

_DISK_ERRORS = (sqlite3.Error, OSError, UnicodeDecodeError)


class Store(Recorder):
    """Opens the state in `folder` and recovers `engine` from it."""

    def __init__(
        self,
        folder: Path,
        budget_bytes: int,
        topics: Topics,
        monitors: Sequence[MonitorConfig],
        alive: Callable[[], None] = lambda: None,
    ) -> None:
        """`alive` is called often during a salvage, which can take minutes."""
        super().__init__()
        self._alive = alive
        self.path = folder / database.FILE
        self.budget_bytes = budget_bytes
        self.problem: str | None = None
        """Why commits are failing, while they are."""
        self.set_aside: Path | None = None
        self.commits = 0
        self._lock: int | None = None
        self._lives: dict[int, tuple[str, str]] = {}
        self._outcomes: dict[int, LifeOutcome] = {}
        self._thinned_out = 0
        built = [(config, config.build()) for config in monitors]
        try:
            self._load(topics, built)
        except _DISK_ERRORS as error:
            if not database.is_damage(error):
                raise WearwatchError(f"{self.path}: cannot read the state: {error}") from None
            self._set_aside(error, EVERYTHING)
            self._load(topics, [(config, config.build()) for config in monitors])

    def _load(self, topics: Topics, built: Sequence[tuple[MonitorConfig, Monitor]]) -> None:
        self._open()
        db = self._db
        verify(db)
        self.engine = Engine(topics, [], self)
        self.ledgers: dict[str, Ledger] = {}
        self.outbox = Outbox(db, self.engine.alarms)
        self._saved_notes = dict(db.execute("SELECT name, json FROM notes"))
        self.notes: dict[str, Any] = {name: database.parse(text) for name, text in self._saved_notes.items()}
        """Small things to remember, as JSON; a commit saves those that have changed."""
        self.last_life = db.execute("SELECT coalesce(max(id), 0) FROM lives").fetchone()[0]
        newest = "SELECT max(id) AS id FROM journal UNION ALL SELECT max(journal) FROM checkpoints"
        self._last_row: int = db.execute(f"SELECT coalesce(max(id), 0) FROM ({newest})").fetchone()[0]
        self.history_bytes = history_bytes(db)
        for config, monitor in built:
            self.add_monitor(config, monitor)

    def _open(self) -> None:
        """Open the file to write; failing that, to read; and if there is none, go on without."""
        try:
            self._db, self._writable = self._open_to_write(), True
        except _DISK_ERRORS as error:
            if database.is_damage(error) and not self.set_aside:
                raise
            readable = not self.set_aside and os.path.lexists(self.path)
            self._db = database.open_to_read(self.path) if readable else database.open_to_write(":memory:")
            self._writable = False
            self._fail(error)

    def _open_to_write(self) -> sqlite3.Connection:
        if self._lock is None:
            self._lock = database.lock(self.path.parent)
        return database.open_to_write(self.path)

    def add_monitor(self, config: MonitorConfig, monitor: Monitor) -> Gate:
        gate = self.engine.add_monitor(config, monitor)
        try:
            self.ledgers[config.name] = recover(self._db, gate)
            restore_unapplied(gate, self.notes.get(f"unapplied/{config.name}"))
        except Exception:
            del self.engine.gates[config.name]
            raise
        return gate

    def remove_monitor(self, name: str) -> None:
        """Its state stays on disk, should it come back."""
        self.ledgers[name].hurry_all()
        if not self.commit():
            raise WearwatchError(f"monitor {name} cannot be removed until its state is saved: {self.problem}")
        del self.ledgers[name], self.engine.gates[name]

    def withdraw_estimates(self) -> None:
        """Take off the broker those of monitors that are gone, which could otherwise read `ok` for ever."""
        for monitor in set(self.notes.get("monitors", ())) - self.engine.gates.keys():
            for asset in {life.asset for life in read_lives(self._db, monitor) if life.outcome is None}:
                self.outbox.add(self.engine.topics.estimate(monitor, asset), b"")
        self.notes["monitors"] = list(self.engine.gates)

    def begin_life(self, fleet: Fleet, asset: Asset) -> None:
        super().begin_life(fleet, asset)
        self._lives[asset.life] = fleet.name, asset.name

    def end_life(self, life: int, outcome: LifeOutcome) -> None:
        self._outcomes[life] = outcome

    def frames(self, fleet: Fleet, assets: list[Asset], records: list[bytes]) -> None:
        self.ledgers[fleet.name].append(assets, records)

    def changed(self, fleet: Fleet, asset: Asset) -> None:
        self.ledgers[fleet.name].hurry(asset)

    def retired(self, fleet: Fleet, name: str) -> None:
        self.outbox.erase(fleet.name, name)
        self.outbox.add(self.engine.topics.estimate(fleet.name, name), b"")

    def past(self, fleet: Fleet, config: MonitorConfig) -> Iterator[Run]:
        """What a new monitor for this fleet is warmed on. Do not `trim` until it has been read."""
        return past_of(self._db, self.ledgers[fleet.name], config.warm_frames)

    @property
    def unwritten_frames(self) -> int:
        return sum(len(records) for ledger in self.ledgers.values() for records in ledger.unwritten.values())

    def commit(self) -> bool:
        """Write all that has happened. Returns whether it is now on disk."""
        set_aside = self.set_aside
        return self._try_commit() or (self.set_aside != set_aside and self._try_commit())

    def _try_commit(self) -> bool:
        for name, gate in self.engine.gates.items():
            gate.fleet.step()
            self.notes[f"unapplied/{name}"] = save_unapplied(gate)
        notes = {name: to_json(note, fallback=lambda array: array.tolist()) for name, note in self.notes.items()}
        changed = [(name, text) for name, text in notes.items() if text != self._saved_notes.get(name, b"null")]
        ledgers = self.ledgers.values()
        busy = changed or self._lives or self._outcomes or self.outbox.has_work or self.problem
        if not (busy or any(ledger.has_work for ledger in ledgers)):
            return True
        try:
            last_row, added = self._write(changed)
        except (*_DISK_ERRORS, WearwatchError) as error:
            self._fail(error)
            for ledger in ledgers:
                ledger.failed()
            return False
        for ledger in ledgers:
            ledger.committed()
        self.outbox.committed()
        self._lives.clear()
        self._outcomes.clear()
        self._saved_notes, self._last_row = notes, last_row
        self.history_bytes += added
        self.commits += 1
        if self.problem:
            log.info("the state is being saved again")
            self.problem = None
        return True

    def _write(self, notes: list[tuple[str, bytes]]) -> tuple[int, int]:
        if not self._writable:
            self._db, self._writable = self._open_to_write(), True
            self.history_bytes = history_bytes(self._db)
        db, last_row, added = self._db, self._last_row, 0
        with db:
            db.execute("BEGIN IMMEDIATE")
            db.executemany(
                "INSERT OR IGNORE INTO lives VALUES (?, ?, ?, NULL, 0)",
                [(life, *names) for life, names in self._lives.items()],
            )
            db.executemany("UPDATE lives SET outcome = ?2 WHERE id = ?1", self._outcomes.items())
            db.executemany("INSERT OR REPLACE INTO notes VALUES (?, ?)", notes)
            self.outbox.write(db)
            for ledger in self.ledgers.values():
                last_row, grown = ledger.write(db, last_row)
                added += grown
        return last_row, added

    def skip_commit(self) -> None:
        """While commits fail, go on without trying one."""
        for ledger in self.ledgers.values():
            ledger.unwritten.clear()
            ledger.hurry_all()

    def trim(self) -> bool:
        """Thin a little history if it is over budget. Returns whether there is more to do."""
        if self.problem or self.history_bytes <= max(self.budget_bytes, self._thinned_out):
            return False
        try:
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                freed = thin(self._db, self.budget_bytes)
        except sqlite3.Error as error:
            self._fail(error)
            return False
        self.history_bytes -= freed
        # If only baselines are left, look again when there is something new.
        self._thinned_out = 0 if freed else self.history_bytes + self.budget_bytes // 50
        return self.history_bytes > self.budget_bytes and freed > 0

    def close(self) -> None:
        """Checkpoint every asset, so that the next start has nothing to replay."""
        for ledger in self.ledgers.values():
            ledger.hurry_all()
        self.commit()
        self._db.close()
        if self._lock is not None:
            os.close(self._lock)

    def _fail(self, error: Exception) -> None:
        problem = (
            f"the state cannot be saved ({error}); alarms go on, but a restart would lose what is learnt meanwhile"
        )
        self.problem = problem
        if database.is_damage(error) and self._writable:
            self._start_afresh(error)

    def _set_aside(self, error: Exception, tables: Collection[str]) -> None:
        """Put what can be saved of these tables in the damaged file's place."""
        saved = salvage(self.path, tables, self._alive)
        # Moved before it is closed, since closing would copy the write-ahead log into the damaged file.
        try:
            self.set_aside = database.set_aside(self.path)
            if saved:
                saved.rename(self.path)
        except OSError:
            self.set_aside = self.path
        log.error("the database is damaged, and was set aside", error=str(error), kept_as=str(self.set_aside))

    def _start_afresh(self, error: Exception) -> None:
        """Have the next commit write all that is in memory into a new file."""
        self._set_aside(error, PAST)
        self._db.close()
        self._db, self._writable = database.open_to_write(":memory:"), False
        self._saved_notes = {}
        self.outbox.rewrite()
        for name, ledger in self.ledgers.items():
            ledger.rows.clear()
            for asset in ledger.fleet.assets.values():
                self._lives[asset.life] = name, asset.name
                ledger.hurry(asset)
