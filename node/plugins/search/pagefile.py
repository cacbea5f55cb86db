"""What an index keeps of each page, to score and show it.

tantivy could store it, but would map it all into memory, and copy it at every merge.
"""

import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ringcrawl.node.common.packing import unpack
from ringcrawl.node.plugins.search import layout
from ringcrawl.node.plugins.search.layout import Analysed, Stored

_TABLES = """
PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 8388608;
CREATE TABLE IF NOT EXISTS pages (url TEXT UNIQUE, stored BLOB, text BLOB);
CREATE TABLE IF NOT EXISTS vectors (url TEXT UNIQUE, version INTEGER, data BLOB);
"""


class PageFile:
    """It is committed just before the index, so it may already lack a page that the index has."""

    def __init__(self, folder: Path, writable: bool) -> None:
        path = (folder / "pages.sqlite").absolute()
        self._db = sqlite3.connect(
            f"{path.as_uri()}?mode={'rwc' if writable else 'ro'}", uri=True, check_same_thread=False
        )
        self._lock = threading.Lock()
        if writable:
            self._db.executescript(_TABLES)

    def put(self, page: Analysed) -> None:
        self._ask("INSERT OR REPLACE INTO pages VALUES (?, ?, ?)", page.url, page.stored, page.text)
        if page.vectors:
            self._ask("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", page.url, page.version, page.vectors)

    def drop(self, url: str) -> None:
        self._ask("DELETE FROM pages WHERE url = ?", url)
        self._ask("DELETE FROM vectors WHERE url = ?", url)

    def commit(self) -> None:
        self._db.commit()

    def close(self) -> None:
        self._db.close()

    def stored(self, url: str) -> Stored | None:
        rows = self._ask("SELECT stored FROM pages WHERE url = ?", url)
        return layout.decode(unpack(rows[0][0])) if rows else None

    def text(self, url: str) -> str:
        rows = self._ask("SELECT text FROM pages WHERE url = ?", url)
        return unpack(rows[0][0]).decode() if rows else ""

    def has_vectors(self, url: str, version: int) -> bool:
        return bool(self._ask("SELECT 1 FROM vectors WHERE url = ? AND version = ?", url, version))

    def vectors(self, url: str) -> bytes:
        return next((data for (data,) in self._ask("SELECT data FROM vectors WHERE url = ?", url)), b"")

    def vectors_at(self, rows: list[int]) -> list[tuple[str, bytes]]:
        return self._ask(f"SELECT url, data FROM vectors WHERE rowid IN ({','.join('?' * len(rows))})", *rows)

    def all_vectors(self) -> Iterator[tuple[int, bytes]]:
        last = 0
        while rows := self._ask("SELECT rowid, data FROM vectors WHERE rowid > ? ORDER BY rowid LIMIT 1000", last):
            yield from rows
            last = rows[-1][0]

    def _ask(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(statement, values).fetchall()
