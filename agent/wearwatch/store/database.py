"""The database file: its schema, its lock, and what is done when it is damaged."""

import fcntl
import json
import os
import sqlite3
import time
import zlib
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from wearwatch.engine.records import Layout
from wearwatch.errors import WearwatchError

FILE = "wearwatch.db"
VERSION = 1
ALARMS_COMPLETE = "alarms-complete"
"""A note that is set once the broker is known to hold no alarm of ours that the database lacks."""

# Each blob has a CRC beside it, since SQLite checks its own structure but not what it holds.
_SCHEMA = f"""
BEGIN;
CREATE TABLE notes (name TEXT PRIMARY KEY, json BLOB NOT NULL);
CREATE TABLE layouts (id INTEGER PRIMARY KEY, monitor TEXT NOT NULL, json TEXT NOT NULL, UNIQUE (monitor, json));
CREATE TABLE lives (
    id INTEGER PRIMARY KEY,
    monitor TEXT NOT NULL,
    asset TEXT NOT NULL,
    outcome TEXT,              -- NULL: running
    origin REAL NOT NULL       -- the count at which it began
);
CREATE TABLE journal (id INTEGER PRIMARY KEY, layout INTEGER NOT NULL, crc INTEGER NOT NULL, records BLOB NOT NULL);
CREATE TABLE checkpoints (
    life INTEGER PRIMARY KEY,
    journal INTEGER NOT NULL,  -- journal rows up to this one are in its state and its history
    stored INTEGER NOT NULL,   -- frames that it has put into history
    fingerprint TEXT NOT NULL,
    json BLOB NOT NULL,
    crc INTEGER NOT NULL,
    state BLOB NOT NULL
);
CREATE TABLE history (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    life INTEGER NOT NULL,
    layout INTEGER NOT NULL,
    level INTEGER NOT NULL,    -- times halved; -1: never to be
    bytes INTEGER NOT NULL,
    crc INTEGER NOT NULL,
    records BLOB NOT NULL
);
CREATE INDEX history_by_life ON history (life, id);
CREATE INDEX history_by_level ON history (layout, level, id, bytes);
CREATE TABLE alarms (key BLOB PRIMARY KEY, json BLOB NOT NULL);
CREATE TABLE outbox (id INTEGER PRIMARY KEY, topic TEXT NOT NULL, payload BLOB NOT NULL);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Damaged(sqlite3.DatabaseError):
    """The database opens, but what it holds is not what was written."""


def is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    # SQLite's message quotes a garbled schema, which Python then cannot decode.
    return isinstance(error, Damaged | UnicodeDecodeError) or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def intact(records: bytes, crc: int) -> bool:
    return isinstance(records, bytes) and zlib.crc32(records) == crc


def parse(text: bytes) -> Any:
    try:
        return from_json(text)
    except (ValueError, TypeError):
        raise Damaged("a row is no longer JSON") from None


def lock(folder: Path) -> int:
    """Keep a second agent out for as long as the descriptor is open. Locking the folder needs no free space."""
    folder.mkdir(0o750, parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise WearwatchError(f"{folder} is in use by another agent; give each its own state_dir") from None
    return descriptor


def open_to_write(path: Path | str) -> sqlite3.Connection:
    db = sqlite3.connect(path, isolation_level=None, timeout=1)
    try:
        version = _version(db, path)
        db.execute("PRAGMA page_size = 1024")  # a commit rewrites whole pages, and most commits are small
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = FULL")  # NORMAL may lose a commit in a power cut, after we acknowledged it
        db.execute("PRAGMA wal_autocheckpoint = 4096")
        db.execute(f"PRAGMA journal_size_limit = {8 * 2**20}")
        db.execute("PRAGMA secure_delete = OFF")  # Debian's build would overwrite each freed page
        db.execute("PRAGMA temp_store = MEMORY")
        if version == 0:
            db.executescript(_SCHEMA)
    except BaseException:
        db.close()
        raise
    return db


def open_to_read(path: Path) -> sqlite3.Connection:
    """Works beside a running agent, and on a disk that cannot be written."""

    def opened(mode: str) -> sqlite3.Connection:
        db = sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True, isolation_level=None, timeout=5)
        return db if _version(db, path) else open_to_write(":memory:")

    try:
        return opened("mode=ro")
    except sqlite3.OperationalError:
        log = path.with_name(path.name + "-wal")
        if log.exists() and log.stat().st_size:
            raise
        return opened("immutable=1")  # with no log the file is complete, and this needs no shared-memory file


def _version(db: sqlite3.Connection, path: Path | str) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise WearwatchError(f"{path} has schema {version}, but this release reads {VERSION}; upgrade wearwatch")
    if version == 0 and db.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise Damaged("it is not a wearwatch database")
    return version


def set_aside(path: Path) -> Path:
    """Move a damaged database, with its log, to a name of its own."""
    stamp, attempt = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), 1
    while (aside := path.with_name(f"damaged-{stamp}-{attempt}.db")).exists():
        attempt += 1
    for suffix in ("-wal", "-shm", ""):
        if (part := path.with_name(path.name + suffix)).exists():
            part.rename(aside.with_name(aside.name + suffix))
    return aside


def layout_id(db: sqlite3.Connection, monitor: str, layout: Layout) -> int:
    key = monitor, _layout_json(layout)
    found = db.execute("SELECT id FROM layouts WHERE monitor = ? AND json = ?", key).fetchone()
    return int(found[0]) if found else db.execute("INSERT INTO layouts VALUES (NULL, ?, ?)", key).lastrowid or 0


@lru_cache(maxsize=256)
def _layout_json(layout: Layout) -> str:
    return json.dumps([layout.kind, layout.counter, layout.columns])


def read_layouts(db: sqlite3.Connection, monitor: str) -> dict[int, Layout]:
    rows = db.execute("SELECT id, json FROM layouts WHERE monitor = ? ORDER BY id", (monitor,))
    described = {identity: parse(text) for identity, text in rows}
    return {identity: Layout(kind, counter, tuple(columns)) for identity, (kind, counter, columns) in described.items()}
