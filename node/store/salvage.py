"""Rebuilding a store whose file is so damaged that SQLite itself stumbles."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.store.connection import connect, uri
from ringcrawl.node.store.damage import is_corruption
from ringcrawl.node.store.records import Entry, Store
from ringcrawl.node.store.space import empty_log
from ringcrawl.protocol.records import Body, Record

KEPT = "damaged.sqlite"  # the old file, beside the new one
_COMMIT = 1000  # records


def is_sound(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(uri(path, readonly=True), uri=True)) as db:
            return bool(db.execute("PRAGMA integrity_check(1)").fetchone()[0] == "ok")
    except sqlite3.Error as error:
        if not is_corruption(error):
            raise
        return False


def salvage(path: Path) -> int:
    """Copy all that can be read to a new file, and count what cannot. The caller holds the folder's lock."""
    draft = path.with_name("salvaged.sqlite")
    for suffix in ("", "-wal", "-shm"):
        Path(f"{draft}{suffix}").unlink(missing_ok=True)
    try:
        with closing(connect(path, readonly=True)) as old, closing(connect(draft)) as new:
            new.executemany("INSERT INTO meta VALUES (?, ?)", old.execute("SELECT * FROM meta").fetchall())
            damaged = _copy(Store(old, forgets=False), Store(new))
    except (sqlite3.Error, RingcrawlError) as error:
        if not is_corruption(error if isinstance(error, sqlite3.Error) else error.__context__ or error):
            raise
        draft.unlink(missing_ok=True)
        raise RingcrawlError(
            f"{path} is damaged beyond repair ({error}). Restore a backup, or move {path.parent} away and start "
            "the node or the crawl again: it is filled from the other nodes' copies, if there are any"
        ) from None
    with closing(sqlite3.connect(path)) as old:
        if not empty_log(old):
            raise RingcrawlError(f"{path} is damaged, and cannot be replaced while another program reads it")
    path.with_name(KEPT).unlink(missing_ok=True)
    path.with_name(KEPT).hardlink_to(path)
    draft.replace(path)
    return damaged


def _copy(old: Store, new: Store) -> int:
    """Each row is sought on its own, so that a bad part of the file costs only what lies in it."""
    keys = "SELECT id, host_id, CAST(key AS BLOB) FROM records"
    named = [f"{keys} INDEXED BY by_key ORDER BY host_id {way}, key {way}" for way in ("ASC", "DESC")]
    named += [f"{keys} NOT INDEXED ORDER BY id {way}" for way in ("ASC", "DESC")]
    new.db.execute("CREATE TEMP TABLE known (id INTEGER PRIMARY KEY, host_id, key)")
    for query in named:
        rows = (row for row in _readable(old.db, query) if tuple(map(type, row)) == (int, int, bytes))
        new.db.executemany("INSERT OR IGNORE INTO known VALUES (?, ?, ?)", rows)
    for count, (number, host_id, key) in enumerate(new.db.execute("SELECT * FROM known ORDER BY id"), 1):
        found = old.damage.found
        entry, body = _read(old, number)
        if entry:
            _keep(new, entry.record, body, (entry.state, entry.rank))
        # A row that could be read has been noted already, and it is known whether its key can be trusted.
        if found == old.damage.found and (entry is None or (entry.body_digest and body is None)):
            old.damage.note((host_id, key.decode(errors="replace")))
        if count % _COMMIT == 0:
            new.commit()
    for key in old.damage.unmended:
        new.damage.note(key)
    new.db.executemany("INSERT OR IGNORE INTO stale VALUES (?, ?)", _readable(old.db, "SELECT * FROM stale"))
    new.db.executemany("INSERT OR IGNORE INTO damaged VALUES (?, ?)", _readable(old.db, "SELECT * FROM damaged"))
    new.commit()
    return old.damage.found


def _keep(store: Store, record: Record, body: Body | None, place: tuple[int, float]) -> None:
    store.merge(record, body, lambda _: place)


def _read(store: Store, number: int) -> tuple[Entry | None, Body | None]:
    entry = body = None
    with suppress(sqlite3.DatabaseError):
        entry = store.numbered(number)
        body = store.body(entry) if entry and entry.body_digest else None
    return entry, body


def _readable(db: sqlite3.Connection, query: str) -> Iterator[tuple[Any, ...]]:
    with suppress(sqlite3.DatabaseError):
        yield from db.execute(query)
