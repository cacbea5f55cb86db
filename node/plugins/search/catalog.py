"""The files of one index, and the account of what is in it.

The catalog is committed only after the index, and the summary only after both. A kill therefore leaves at worst some
work to be repeated.
"""

import json
import secrets
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from ringcrawl.node.common import extras
from ringcrawl.node.plugins.search import outline
from ringcrawl.node.plugins.search.index import SCHEMA
from ringcrawl.node.plugins.search.indexing import Cursor, Outlines

INDEX, CATALOG, _SUMMARY = "index", "catalog.sqlite", "summary.json"
READERS = [extra for extra in ("documents", "media") if extras.installed(extra)]
FORMAT = " ".join(["2", str(SCHEMA), *READERS])
_BATCH = 1000  # outlines in one message

_TABLES = """
PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -16384;
PRAGMA journal_size_limit = 8388608;
BEGIN;
CREATE TABLE IF NOT EXISTS meta (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS sites (site INTEGER PRIMARY KEY, digest INTEGER);
CREATE TABLE IF NOT EXISTS pages (
    number INTEGER, site INTEGER, url TEXT,
    version INTEGER,  -- of the body; 0 if it has gone
    shown INTEGER,    -- it belongs in the index
    dirty INTEGER,    -- the index has yet to follow
    importance REAL, anchors TEXT,
    content BLOB      -- of a file that the node could not read when it was fetched
);
CREATE UNIQUE INDEX IF NOT EXISTS by_url ON pages (site, url);
CREATE INDEX IF NOT EXISTS by_number ON pages (number);
CREATE INDEX IF NOT EXISTS to_put ON pages (dirty) WHERE dirty;
CREATE TABLE IF NOT EXISTS outlines (number INTEGER PRIMARY KEY, rank BLOB, data BLOB);  -- of the whole ring
CREATE TABLE IF NOT EXISTS log (place INTEGER PRIMARY KEY AUTOINCREMENT, number INTEGER UNIQUE);  -- those read here
COMMIT;
"""
_LEARN = """INSERT INTO outlines VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET rank = excluded.rank, data = excluded.data
WHERE (excluded.rank, length(excluded.data), excluded.data) > (rank, length(data), data)"""
# In one row, since a thread waits for the interpreter again after each row while another is building.
_SINCE = """SELECT max(place), count(*), group_concat(number || ' ' || hex(rank) || ' ' || hex(data)) FROM
(SELECT * FROM log JOIN outlines USING (number) WHERE place > ? ORDER BY place LIMIT ?)"""


class Summary(msgspec.Struct, frozen=True):
    """Of the last whole pass."""

    format: str
    opstamp: int
    stamp: str  # of the store, when the pass began
    log: Cursor
    linked: dict[str, Cursor] | None  # how much of the others' logs counts; None if some links do not yet
    model: str


def opstamp(folder: Path) -> int:
    """It rises with each commit of the index; -1 if there is none."""
    try:
        return int(json.loads((folder / INDEX / "meta.json").read_bytes())["opstamp"])
    except (OSError, ValueError, KeyError, TypeError):
        return -1


def read_summary(folder: Path) -> Summary | None:
    """None unless there is an index that can be used."""
    try:
        summary = msgspec.json.decode((folder / _SUMMARY).read_bytes(), type=Summary)
    except (OSError, ValueError):
        return None
    whole = summary.format == FORMAT and opstamp(folder) >= summary.opstamp and (folder / CATALOG).exists()
    return summary if whole else None


def write_summary(folder: Path, summary: Summary) -> None:
    draft = folder / f"{_SUMMARY}.new"
    draft.write_bytes(msgspec.json.encode(summary))
    draft.replace(folder / _SUMMARY)


def wipe(folder: Path) -> None:
    for name in (_SUMMARY, CATALOG, f"{CATALOG}-wal", f"{CATALOG}-shm"):
        (folder / name).unlink(missing_ok=True)
    shutil.rmtree(folder / INDEX, ignore_errors=True)


def outlines_after(folder: Path, after: Cursor, stamp: str | None, forgotten: int) -> Outlines:
    """Busy unless the store has been read as far as `stamp`; or, without one, at all.

    Also while only one of the two nodes has forgotten something, or its link texts would find their way back.
    """
    with closing(sqlite3.connect(f"{(folder / CATALOG).absolute().as_uri()}?mode=ro", uri=True)) as db:
        db.execute("BEGIN")
        if (row := db.execute("SELECT value FROM meta WHERE key = 'name'").fetchone()) is None:
            return Outlines(busy=True)
        if db.execute("SELECT value FROM meta WHERE key = 'forgotten'").fetchone() != (str(forgotten),):
            return Outlines(busy=True)
        scanned = db.execute("SELECT value FROM meta WHERE key = 'scanned'").fetchone()
        busy = scanned is None or stamp not in (None, json.loads(scanned[0]))
        start = after[1] if after[0] == (name := json.loads(row[0])) else 0
        end, count, text = db.execute(_SINCE, (start, _BATCH)).fetchone()
    fields = (row.split(" ") for row in text.split(",")) if count else ()
    rows = [(int(number), bytes.fromhex(rank), bytes.fromhex(data)) for number, rank, data in fields]
    return Outlines(rows, (name, end or start), count == _BATCH, busy)


class Catalog:
    """Only the holder of the folder's lock may open this."""

    def __init__(self, folder: Path, forgotten: int) -> None:
        self.db = sqlite3.connect(folder / CATALOG)
        self.db.executescript(_TABLES)
        if self.get("name") is None:
            self.set("name", secrets.token_hex(8))
            self.set("format", FORMAT)
            self.set("forgotten", forgotten)
            self.db.commit()

    def close(self) -> None:
        self.db.close()

    def get(self, key: str, default: Any = None) -> Any:
        row = self.db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else default

    def set(self, key: str, value: object) -> None:
        self.db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, json.dumps(value)))

    @property
    def log(self) -> Cursor:
        return self.get("name"), self.db.execute("SELECT max(place) FROM log").fetchone()[0] or 0

    def learn(self, rows: Iterable[tuple[int, bytes, bytes]]) -> None:
        if self.db.executemany(_LEARN, rows).rowcount > 0:
            self.set("unlinked", True)

    def outlines(self) -> Iterator[tuple[int, outline.Outline]]:
        for number, data in self.db.execute("SELECT number, data FROM outlines ORDER BY number"):
            yield number, outline.decode(data)
