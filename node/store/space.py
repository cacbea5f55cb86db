"""Giving disk space back, and getting deleted bytes out of the store's files. All of it goes in small steps.

SQLite overwrites what it deletes. But when it moves rows between pages, it may leave a copy in the unused middle of a
page, which only a rewrite of the whole file would clear. So after a purge those parts are overwritten here, going by
https://www.sqlite.org/fileformat2.html. SQLite never reads them.
"""

import os
import sqlite3
import struct
from collections.abc import Iterator
from functools import cache

from ringcrawl.node.store.records import Store

UNWIPED = "unwiped"  # in `meta`: something was forgotten, and copies of it may lie between the rows
_PAGES = 1000  # of the file, given back in one step
_SPARE = 16  # free pages are kept for later use, up to this part of the file
_MAPS = 4  # pointer maps, each for some 3 MB, whose pages are wiped in one step
_LOOK = 5.0  # seconds between looks at the free pages
_PATIENCE = 3.0  # seconds after which a reader that is in the way counts as holding the work up
_TREES = (1, 5)  # the types of a b-tree's root and other pages, in a pointer map
_HEADERS = {2: 12, 5: 12, 10: 8, 13: 8}  # the length of a b-tree page's header, by its first byte


class Space:
    def __init__(self, store: Store) -> None:
        self._store, self._db = store, store.db
        self._steps: Iterator[bool] | None = self._release() if store.meta(UNWIPED) else None
        self._look_at = self._moved_at = float("-inf")
        self.held_up = False  # by a reader, which keeps the write-ahead log from being emptied

    @property
    def busy(self) -> bool:
        return bool(self._steps) and not self.held_up

    def begin(self, now: float) -> None:
        self._steps, self._moved_at, self.held_up = self._release(), now, False

    def advance(self, now: float) -> None:
        """To be called outside any transaction."""
        if self._steps is None and now >= self._look_at:
            self._look_at = now + _LOOK
            free, pages = self._db.execute("SELECT * FROM pragma_freelist_count, pragma_page_count").fetchone()
            if free > max(pages // _SPARE, _PAGES // 4):
                self.begin(now)
        if self._steps:
            if (moved := next(self._steps, None)) is None:
                self._steps = None
            self._moved_at = self._moved_at if moved is False else now
            self.held_up = now > self._moved_at + _PATIENCE

    def _release(self) -> Iterator[bool]:
        """Yields False while it has to wait."""
        db, before = self._db, float("inf")
        while 0 < (free := db.execute("PRAGMA freelist_count").fetchone()[0]) != before:
            db.executescript(f"PRAGMA incremental_vacuum({_PAGES})")
            before = free
            yield True
        path, number = db.execute("PRAGMA database_list").fetchone()[2], 0
        wiping = path and self._store.meta(UNWIPED) and db.execute("PRAGMA auto_vacuum").fetchone()[0]
        while True:
            # Then the file is the whole store, and nothing changes it until this node's next commit.
            while not empty_log(db):
                yield False
            if not wiping:
                break
            file = _descriptor(path, os.stat(path).st_ino)
            wiping = all(_wipe(file, each) for each in range(number, number + _MAPS))
            number += _MAPS
            os.fsync(file)
            db.execute("PRAGMA shrink_memory")  # or a cached page would bring its old bytes back
            yield True
        if self._store.meta(UNWIPED):
            self._store.set_meta(UNWIPED, False)
            db.commit()


def empty_log(db: sqlite3.Connection) -> bool:
    """Until then, the write-ahead log holds deleted bytes. Returns False, and at once, if a reader is in the way."""
    (patience,) = db.execute("PRAGMA busy_timeout").fetchone()
    db.execute("PRAGMA busy_timeout = 0")
    (blocked, *_) = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    db.execute(f"PRAGMA busy_timeout = {patience}")
    return not blocked


@cache
def _descriptor(path: str, inode: int) -> int:
    """It is never closed, as that would release all of this process's locks on the file, also SQLite's."""
    return os.open(path, os.O_RDWR)


def _wipe(file: int, number: int) -> bool:
    """The b-tree pages that the pointer map of this number lists. Returns False if the file ends before it."""
    header = os.pread(file, 21, 0)
    size = int.from_bytes(header[16:18], "big")
    size = 65536 if size == 1 else size
    usable = size - header[20]
    span = usable // 5 + 1
    start, end = 1 + number * span, 1 + (number + 1) * span  # counting pages from 0
    start += start * size == 2**30  # the page with the lock bytes is never used
    data = os.pread(file, (end - start) * size, start * size)
    for index in range(1, len(data) // size):
        at = index * size
        if data[5 * (index - 1)] in _TREES and data[at] in _HEADERS and (start + index) * size != 2**30:
            first, last = _gap(data[at : at + usable])
            if data.count(0, at + first, at + last) < last - first:
                os.pwrite(file, bytes(last - first), start * size + at + first)
    return bool(data)


def _gap(page: bytes) -> tuple[int, int]:
    """A b-tree page's unused middle. It ends before the first row, also if a damaged header says otherwise."""
    cells, content = struct.unpack_from(">HH", page, 3)
    first, last = _HEADERS[page[0]] + 2 * cells, content or 65536
    if not first < last <= len(page):
        return 0, 0
    return first, max(first, min([last, *struct.unpack_from(f">{cells}H", page, _HEADERS[page[0]])]))
