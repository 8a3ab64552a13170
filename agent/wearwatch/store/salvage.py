"""Tell sound rows from damaged ones, and copy the sound ones out of a damaged database.

A bad sector usually spoils a page or two. That must not cost every asset what it has learnt.
"""

import shutil
import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from wearwatch.alarms import Alarm
from wearwatch.store import database
from wearwatch.store.checkpoints import read_checkpoint
from wearwatch.store.database import Damaged, intact, parse

Row = tuple[Any, ...]

PAST = ("layouts", "lives", "history")
"""The tables whose content a running agent does not also hold in memory."""
EVERYTHING = ("layouts", "lives", "notes", "alarms", "outbox", "checkpoints", "journal", "history")
_SPARE_BYTES = 64 * 2**20  # of disk, that copying history leaves free for the agent to go on with
_LAST_ROW = 2**40

_TYPES: dict[str, tuple[Any, ...]] = {
    "layouts": (int, str, str),
    "lives": (int, str, str, str | None, float),
    "notes": (str, bytes),
    "alarms": (bytes, bytes),
    "outbox": (int, str, bytes),
    "checkpoints": (int, int, int, str, bytes, int, bytes),
    "journal": (int, int, int, bytes),
    "history": (int, int, int, int, int, int, bytes),
}
_CHECKS: dict[str, Callable[[Row], object]] = {
    "layouts": lambda row: len(parse(row[2])) == 3,
    "lives": lambda row: 0 < row[0] < _LAST_ROW and row[2].isprintable(),
    "notes": lambda row: [parse(row[1])],
    "alarms": lambda row: Alarm(**parse(row[1])),
    "outbox": lambda row: 0 < row[0] < _LAST_ROW and row[1].isprintable() and (not row[2] or parse(row[2])),
    "checkpoints": read_checkpoint,
    "journal": lambda row: 0 < row[0] < _LAST_ROW and intact(row[3], row[2]),
    "history": lambda row: 0 < row[0] < _LAST_ROW and intact(row[6], row[5]),
}


def verify(db: sqlite3.Connection) -> None:
    """Raise Damaged unless every row that a start reads is sound. History is checked as it is used."""
    for table in EVERYTHING[:-1]:
        try:
            if not all(_is_sound(table, row) for row in db.execute(f"SELECT * FROM {table}")):
                raise Damaged(f"a row of {table} is not what was written")
        except sqlite3.OperationalError as error:
            if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) != sqlite3.SQLITE_ERROR:
                raise
            raise Damaged(f"{table} cannot be read") from None  # it is missing, or its text is no longer UTF-8


def salvage(damaged: Path, tables: Collection[str], alive: Callable[[], None]) -> Path | None:
    """Write a new database beside the damaged one, which is only read. `alive` is called at each row."""
    saved = damaged.with_name("salvaged.db")
    try:
        saved.unlink(missing_ok=True)
        with closing(database.open_to_read(damaged)) as old, closing(database.open_to_write(saved)) as new:
            new.execute("PRAGMA journal_mode = OFF")  # until it is whole, nobody reads it
            new.execute("BEGIN")
            for table in tables:
                for row in _readable(old, table):
                    alive()
                    if table == "history" and shutil.disk_usage(saved.parent).free < _SPARE_BYTES:
                        break
                    if _is_sound(table, row):
                        new.execute(f"INSERT OR IGNORE INTO {table} VALUES ({','.join('?' * len(row))})", row)
            _reconcile(new)
            new.execute("COMMIT")
    except (sqlite3.Error, OSError, UnicodeDecodeError):
        with suppress(OSError):
            saved.unlink()
        return None
    return saved


def _is_sound(table: str, row: Row) -> bool:
    try:
        return all(isinstance(*pair) for pair in zip(row, _TYPES[table], strict=True)) and bool(_CHECKS[table](row))
    except (Damaged, TypeError, ValueError):
        return False


def _readable(db: sqlite3.Connection, table: str) -> Iterator[Row]:
    """Every row that can be read. After an error, try the next rows singly and in growing leaps."""
    after, leap = 0, 1.0
    while after < _LAST_ROW:
        try:
            for rowid, *row in db.execute(f"SELECT rowid, * FROM {table} WHERE rowid > ? ORDER BY rowid", (after,)):
                if after < rowid < _LAST_ROW:
                    after, leap = rowid, 1.0
                    yield tuple(row)
            return
        except sqlite3.DatabaseError:
            after, leap = after + int(leap), leap * 1.01
            with suppress(sqlite3.DatabaseError):
                yield from db.execute(f"SELECT * FROM {table} WHERE rowid = ?", (after,)).fetchall()


def _reconcile(db: sqlite3.Connection) -> None:
    """Make the rows that were saved agree with each other."""
    for life, text in db.execute("SELECT life, json FROM checkpoints").fetchall():
        saved = parse(text)
        db.execute("INSERT OR IGNORE INTO lives VALUES (?, ?, ?, NULL, ?)", (life, *saved["owner"], saved["origin"]))
    db.execute("DELETE FROM journal WHERE layout NOT IN (SELECT id FROM layouts)")
    db.execute("DELETE FROM history WHERE layout NOT IN (SELECT id FROM layouts) OR life NOT IN (SELECT id FROM lives)")
    db.execute("DELETE FROM notes WHERE name = ?", (database.ALARMS_COMPLETE,))
