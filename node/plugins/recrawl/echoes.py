"""Finds the changes that only repeat another page's: those of listings, feeds, and other views of that page.

An echo always leads back to a change that is listed: a page that has served as a source is settled, and is not folded
later. What is in doubt is listed.
"""

import math
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

import msgspec

from ringcrawl.node.plugins.recrawl import views
from ringcrawl.node.plugins.recrawl.listings import Listing, is_listing
from ringcrawl.node.plugins.recrawl.sighting import Side, Sighting, words

_REMEMBERED = 86_400_000  # milliseconds for which a change is kept as a source
_TABLES = """
CREATE TEMP TABLE sightings (
    url TEXT PRIMARY KEY, at INTEGER, series TEXT, place INTEGER, kind TEXT,
    open INTEGER,       -- it is yet to be judged
    waits_from REAL,    -- for what looks like an echo, when it was added; else 0
    view INTEGER, echo_of TEXT, sighting BLOB);
CREATE INDEX temp.by_series ON sightings (series);
CREATE INDEX temp.by_time ON sightings (at);
CREATE INDEX temp.unsettled ON sightings (url) WHERE open;
CREATE TEMP TABLE keys (key TEXT, size INTEGER, url TEXT, PRIMARY KEY (key, size, url)) WITHOUT ROWID;
CREATE INDEX temp.by_url ON keys (url);
CREATE TEMP TABLE lines (hash INTEGER PRIMARY KEY);
"""
_decode = msgspec.msgpack.Decoder(Sighting).decode


class Echoes:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._load = lru_cache(64)(self._read)
        db.executescript(_TABLES)

    def add(self, at: int, sighting: Sighting) -> None:
        """Of a page's changes, only the latest is kept, and may be folded."""
        url, packed = sighting.url, msgspec.msgpack.encode(sighting)
        may_wait = sighting.kind != "gone" and (is_listing(sighting.new) or sighting.new.noindex)
        row = url, at, *views.series(url), sighting.kind, sighting.whole, time.time() * may_wait, packed
        self._db.execute("REPLACE INTO sightings VALUES (?, ?, ?, ?, ?, ?, ?, 0, '', ?)", row)
        self._db.execute("DELETE FROM keys WHERE url = ?", (url,))
        keys = [*views.keys(url), views.content_key(sighting)]
        self._db.executemany("INSERT OR IGNORE INTO keys VALUES (?, ?, ?)", ((key, len(url), url) for key in keys))
        self._db.executemany("INSERT OR IGNORE INTO lines VALUES (?)", ((hash(text),) for text in sighting.old.texts))

    def source_of(self, url: str, at: int) -> str:
        """The listed page that this change echoes, or ""."""
        row, source = self._db.execute("SELECT echo_of FROM sightings WHERE url = ? AND at = ?", (url, at)), ""
        seen = {url}
        while (found := row.fetchone()) and found[0] and found[0] not in seen:
            seen.add(source := found[0])
            row = self._db.execute("SELECT echo_of FROM sightings WHERE url = ?", (source,))
        return source

    def is_waiting(self, url: str, at: int) -> bool:
        return bool(self._db.execute("SELECT 1 FROM sightings WHERE url = ? AND at = ? AND open", (url, at)).fetchone())

    def settle(self, patience: float = 0.0) -> None:
        """Judge the changes that were added. What looks like an echo waits that many seconds for its source."""
        ripe = time.time() - patience if patience else math.inf
        self._load.cache_clear()
        self._db.execute(
            "DELETE FROM sightings WHERE at < (SELECT max(at) FROM sightings) - ? AND NOT open", (_REMEMBERED,)
        )
        for view in self._open(ripe, "url"):
            bases = self._bases(view.url, views.content_key(view))
            if page := next((page for page in bases if self._is_view(view, page)), None):
                self._db.execute(
                    "UPDATE sightings SET open = 0, view = 1, echo_of = ? WHERE url = ?", (page.url, view.url)
                )
        # A folder's listing is the source of its parent's.
        for listing in self._open(ripe, "kind = 'changed', length(replace(url, '/', '')) - length(url), url"):
            members = self._members(listing)
            sources = self._sources(members)
            settled = [(sources[0] if sources else "", member.url) for member in members]
            self._db.executemany("UPDATE sightings SET open = 0, echo_of = ? WHERE url = ?", settled)
            self._db.executemany("UPDATE sightings SET open = 0 WHERE url = ?", ((url,) for url in sources))
        self._db.execute("DELETE FROM lines WHERE NOT EXISTS (SELECT 1 FROM sightings WHERE open)")

    def _open(self, ripe: float, order: str) -> Iterator[Sighting]:
        query = f"SELECT url FROM sightings WHERE open AND waits_from <= ? ORDER BY {order}"
        for (url,) in self._db.execute(query, (ripe,)).fetchall():
            if self._db.execute("SELECT open FROM sightings WHERE url = ?", (url,)).fetchone()[0]:
                yield from filter(None, [self._load(url)])

    def _read(self, url: str) -> Sighting | None:
        row = self._db.execute("SELECT sighting FROM sightings WHERE url = ?", (url,)).fetchone()
        return _decode(row[0]) if row else None

    def _bases(self, url: str, *keys: str) -> Iterator[Sighting]:
        """The changed pages that the URL names. Each has a plainer one, so no two are views of each other."""
        query = "SELECT url FROM keys WHERE key = ? AND (size, url) < (?, ?) ORDER BY size, url LIMIT 5"
        for key in (*views.sought(url), *keys):
            yield from filter(None, [self._load(base) for (base,) in self._db.execute(query, (key, len(url), url))])

    def _is_view(self, view: Sighting, page: Sighting) -> bool:
        if views.is_copy(view, page) or views.is_empty_feed(view, page):
            return True
        if not views.names(view, page) or (view.kind == "gone" and page.kind != "gone"):
            return False
        if views.shows_past(view, page) or views.is_tool(view, page):
            return True
        if view.kind != "new" or not view.new.noindex or page.kind != "new":
            return False
        return words(text for text in view.came if not self._is_old(text)).keys() <= words([page.new.whole]).keys()

    def _is_old(self, text: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM lines WHERE hash = ?", (hash(text),)).fetchone())

    def _members(self, listing: Sighting) -> list[Sighting]:
        """The numbered pages of a listing are judged as one, since entries move from each to the next."""
        query = "SELECT url FROM sightings WHERE series = ? AND open ORDER BY place LIMIT 1000"
        members = list(
            filter(None, (self._load(url) for (url,) in self._db.execute(query, views.series(listing.url)[:1])))
        )
        return members if all(is_listing(member.shown) for member in members) else [listing]

    def _sources(self, members: list[Sighting]) -> list[str]:
        first, own = members[0], {member.url for member in members}

        def source(url: str) -> Sighting | None:
            usable = "SELECT 1 FROM sightings WHERE url = ? AND NOT view"
            if url in own or (first.kind == "new" and not url.startswith(first.url.rstrip("/") + "/")):
                return None
            if self._db.execute(usable, (url,)).fetchone():
                return self._load(url)
            return self._missing(url, own) if new.noindex else None

        old, new = _joined([member.old for member in members]), _joined([member.new for member in members])
        if first.kind == "gone" or (relinked := self._relinked(old, new, own)) is None:
            return []
        if old.texts == new.texts:
            return relinked
        # A view has parts of its page, such as the line that says when that was modified.
        bases = [page for page in self._bases(first.url) if new.noindex and views.is_action(first, page)]
        shared = (first.went & bases[-1].went) + (first.came & bases[-1].came) if bases else Counter[str]()
        if shared and shared == first.went + first.came and len(members) == 1:
            return [bases[-1].url]
        if not (is_listing(old) or is_listing(new)):
            return []
        # A listing that came or went has its title, and the lines that its like have.
        known = shared
        for member in (member for member in members if member.kind != "changed"):
            known.update([*member.shown.texts[:1], member.shown.heading])
            known.update(text for text in member.new.texts if self._is_old(text))
        if len(members) > 1:
            known += Counter(old.texts) & Counter(new.texts)
        return Listing(old, new, source, known).sources()

    def _relinked(self, old: Side, new: Side, own: set[str]) -> list[str] | None:
        """The pages whose coming or going has turned links, as to a wiki's editor. None if another link has turned."""
        labels = {label for label, _ in set(old.links) - set(new.links)} & {
            label for label, _ in set(new.links) - set(old.links)
        }
        found = []
        for url in {url for label, url in set(old.links) ^ set(new.links) if label in labels or old.texts == new.texts}:
            if url in own or (url in old.targets and url in new.targets and old.texts != new.texts):
                continue
            if not (page := self._missing(url, own)):
                return None
            found.append(page.url)
        return sorted(found)

    def _missing(self, url: str, own: set[str]) -> Sighting | None:
        """The page that came or went, and that the URL leads to or offers to create."""
        pages = filter(None, [self._load(url), *(self._bases(url) if "?" in url else ())])
        usable = "SELECT 1 FROM sightings WHERE url = ? AND NOT view AND kind != 'changed'"
        return next((p for p in pages if p.url not in own and self._db.execute(usable, (p.url,)).fetchone()), None)


def _joined(sides: list[Side]) -> Side:
    lines, links = [line for side in sides for line in side.lines], [link for side in sides for link in side.links]
    return Side(lines, links, noindex=all(side.noindex for side in sides), hub=any(side.hub for side in sides))
