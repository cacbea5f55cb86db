"""What brings a copy of the chunks up to date, if it was made at any moment since a given time.

No record says what that copy holds, so a chunk is passed over only if it must be there: each version of its page since
then has it, and none of them can have been left out for another page's sake. Whatever is in doubt is sent. Deletions
need no past, since a page's `Keep` names all that stays.
"""

import re
from array import array
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from hashlib import blake2b

import msgspec

from ringcrawl.node.client.pages import Found
from ringcrawl.node.common.packing import pack, unpack
from ringcrawl.node.common.scratch import scratch
from ringcrawl.node.common.states import PAGES, State
from ringcrawl.node.export.corpus import unfit, why_left_out
from ringcrawl.node.export.details import Record, compared, derived_records, is_prose
from ringcrawl.node.export.excerpts import first_targets
from ringcrawl.node.export.record import capture_of
from ringcrawl.node.export.source import Export
from ringcrawl.node.export.unread import read_again
from ringcrawl.node.parse.derive.chunks import Chunk
from ringcrawl.node.store.versions import earlier, stored_at

_SCHEMA = """
CREATE TABLE pages (url TEXT UNIQUE, changed INT, chunks BLOB);
CREATE TABLE versions (url TEXT, lines BLOB, chunks BLOB, targets BLOB);
CREATE INDEX by_url ON versions (url);
CREATE TABLE lines (digest INTEGER PRIMARY KEY, url TEXT);  -- null if several pages have it
"""
_ADD_LINE = "INSERT INTO lines VALUES (?, ?) ON CONFLICT DO UPDATE SET url = NULL WHERE url != excluded.url"
_TARGET = re.compile(r"\]\([^\s()]*+")
_decode = msgspec.msgpack.Decoder(list[Chunk]).decode


class Keep(msgspec.Struct):
    """Any other chunk of the page is to be deleted."""

    page: str
    keep: list[str]


def updates(export: Export) -> Iterator[Chunk | Keep]:
    with closing(_Updates(export)) as found:
        found.read_present()
        yield from found.lines(is_past_known=found.read_past())


class _Updates:
    def __init__(self, export: Export) -> None:
        self._since, self._selection = export.options.selection.since or 1, export.options.selection.at_any_time()
        self._export = replace(export, options=replace(export.options, selection=self._selection))
        self._db = scratch(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def read_present(self) -> None:
        """All pages are compared, since a change in one can make another a duplicate, or end that."""
        with compared(self._export, self._notice) as (records, duplicates):
            for record in records:
                url, reason = record.found.page.key, why_left_out(record, duplicates)
                if reason:
                    self._export.left_out[reason] += 1
                if not unfit(record):
                    chunks = self._add_version(record)
                    self._db.execute(
                        "INSERT INTO pages VALUES (?, 0, ?) ON CONFLICT DO UPDATE SET chunks = excluded.chunks",
                        (url, None if reason else pack(msgspec.msgpack.encode(chunks))),
                    )

    def _notice(self, found: Found) -> None:
        """A page that no longer passes the filters, as one that is gone fails `--status 200`, is to be deleted too."""
        if self._has_changed(found):
            self._db.execute("INSERT OR IGNORE INTO pages VALUES (?, 1, NULL)", (found.page.key,))

    def _has_changed(self, found: Found) -> bool:
        result = found.page.result
        return bool(result and stored_at(result) >= self._since and self._selection.matches(found.page.key))

    def read_past(self) -> bool:
        """Whether all versions since then are still stored."""
        gaps: list[str] = []
        versions = read_again(self._earlier(gaps), self._export.pages.info.settings)
        for record in derived_records(replace(self._export, say=lambda _: None), versions):
            self._add_version(record)
        if gaps:
            self._export.say(f"All chunks are written, since a version of {gaps[0]} from that time is no longer kept.")
        return not gaps

    def _earlier(self, gaps: list[str]) -> Iterator[Found]:
        for found in filter(self._has_changed, self._export.pages.all(False, True, self._since, earlier=True)):
            newer = found.page.result
            assert newer
            for version in earlier(found.body):
                follows = newer.version - version.result.version <= 1 and version.until in (0, newer.fetched_at)
                if stored_at(newer) < self._since or not (follows and version.body):
                    break
                capture, newer = capture_of(found.page, version), version.result
                yield capture._replace(state=State.UNREAD) if capture.state == State.FETCHED else capture
                if version.body.dom:  # its title was read from the DOM, and is not stored
                    self._doubt(found.page.key)
            if stored_at(newer) < self._since:
                continue
            self._doubt(found.page.key)
            is_first = not newer.version and newer.first_at in (0, newer.fetched_at)
            if not is_first and (found.state not in PAGES or is_prose(found)):
                gaps.append(found.page.key)
                return

    def _doubt(self, url: str) -> None:
        """The copy may have none of the page's chunks."""
        self._db.execute("INSERT INTO versions (url) VALUES (?)", (url,))

    def _add_version(self, record: Record) -> list[Chunk]:
        url = record.found.page.key
        if unfit(record) or not self._selection.takes(record.found):
            self._doubt(url)
            return []
        chunks, markdown = record.chunks(self._export.options), record.markdown()
        lines = array("q", {_digest(_TARGET.sub("", line).encode()) for line in record.lines()})
        self._db.executemany(_ADD_LINE, ((line, url) for line in lines))
        digests, targets = array("q", map(_digest_of, chunks)), msgspec.msgpack.encode(first_targets(url, markdown))
        self._db.execute("INSERT INTO versions VALUES (?, ?, ?, ?)", (url, bytes(lines), bytes(digests), targets))
        return chunks

    def lines(self, is_past_known: bool) -> Iterator[Chunk | Keep]:
        if not self._db.execute("SELECT 1 FROM pages WHERE changed").fetchone():
            return
        for url, changed, packed in self._db.execute("SELECT url, changed, chunks FROM pages ORDER BY rowid"):
            chunks = _decode(unpack(packed)) if packed else []
            held = self._always_there(url) if chunks and is_past_known else set()
            yield from (chunk for chunk in chunks if _digest_of(chunk) not in held)
            if (changed or not packed) and not self._export.pages.shortfall:  # an incomplete export deletes nothing
                yield Keep(url, [chunk.id for chunk in chunks])

    def _always_there(self, url: str) -> set[int]:
        """A duplicate has no line of its own, and an archive starts with a link to another page."""
        db, held = self._db, []
        for lines, chunks, targets in db.execute("SELECT lines, chunks, targets FROM versions WHERE url = ?", (url,)):
            own = "SELECT 1 FROM lines WHERE digest = ? AND url IS NOT NULL"
            if not (lines and any(db.execute(own, (line,)).fetchone() for line in array("q", lines))):
                return set()
            known = "SELECT 1 FROM versions WHERE url = ?"
            if any(db.execute(known, (target,)).fetchone() for target in msgspec.msgpack.decode(targets)):
                return set()
            held.append(set(array("q", chunks)))
        return set.intersection(*held)


def _digest(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)


def _digest_of(chunk: Chunk) -> int:
    return _digest(msgspec.msgpack.encode([chunk.id, chunk.url, chunk.title]))
