"""A crawl's changes in order of time. They are sorted and remembered in a scratch file, so memory stays flat."""

import sqlite3
import time
from collections.abc import Iterator
from typing import Self

import msgpack

from node.export.pages import Found, Pages
from node.states import PAGES, State
from node.watch.plan import LINKED
from node.watch.report import Change, net, steps
from node.watch.versions import current, earlier, seen_at
from protocol.records import Finding

# Milliseconds by which each poll looks further back: for clocks that differ, and results that are stored late.
SLACK = 120_000
_BATCH = 16  # pages whose versions are asked for at once
_TABLES = """
CREATE TABLE told (url TEXT PRIMARY KEY, edition INTEGER, at INTEGER, state TEXT) WITHOUT ROWID;
CREATE TABLE due (url TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE changes (at INTEGER, url TEXT, change BLOB);
"""


def outset(pages: Pages) -> int | None:
    """When the latest refresh began. For a crawl that is watched, when the first of its changes was found."""
    lap, began, first = 0, 0, None
    for found in pages.changed(0):
        page, result, visits = found.page, found.page.result, found.page.visits
        if result is None:
            continue
        announced = (result.first_at or result.fetched_at) if page.called == LINKED else 0
        first = min(filter(None, (first, result.changed_at, announced)), default=None)
        if visits and visits.lap >= max(lap, 1):
            at = visits.tried_at if visits.found in (Finding.SAME, Finding.NOTHING) else seen_at(result)
            lap, began = visits.lap, min(began, at) if visits.lap == lap else at
    return began if lap and not pages.info.settings["watch"] else first


def _is_news(found: Found) -> bool:
    """A link that was dead or a redirect from the start is none."""
    result = found.page.result
    return result is not None and (result.changed_at > 0 or found.state in PAGES) and found.state != State.PROBED


class Changes:
    """The first `poll` gives each page's net change since a time; later ones give every change since the last."""

    def __init__(self, since: int, follow: bool) -> None:
        self.since, self._follow = since, follow
        self._db = sqlite3.connect("")
        self._db.executescript(_TABLES)
        self._start = _now()
        self._read: dict[str, int] = {}  # when each node was last read in full
        self._previous = self._start  # the oldest of those times, as the last poll ended
        self._first = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def poll(self, pages: Pages) -> Iterator[Change]:
        """What a poll has found is kept if it is cut short, and comes with the next."""
        began, names = _now(), pages.names
        for found in pages.changed(self._window(names)):
            self._notice(found)
        while urls := [url for (url,) in self._db.execute("SELECT url FROM due LIMIT ?", (_BATCH,))]:
            for found in pages.look(urls, marks=True).values():
                self._describe(found)
            self._db.executemany("DELETE FROM due WHERE url = ?", zip(urls))
        self._first = False
        if pages.names == names:
            self._read |= dict.fromkeys(names, began)
            self._previous = began
        for (packed,) in self._db.execute("SELECT change FROM changes ORDER BY at, url"):
            yield Change(*msgpack.unpackb(packed))
        self._db.execute("DELETE FROM changes")

    def _window(self, names: frozenset[str]) -> int:
        """A node that was away may bring back what it never had the time to copy."""
        recent = min([self._previous, *(self._read.get(name, self._start) for name in names)]) - SLACK
        if not self._first:
            return recent
        return min(self.since, recent) if self._follow else self.since

    def _notice(self, found: Found) -> None:
        url, result = found.page.key, found.page.result
        if result is None or not _is_news(found):
            return
        at = seen_at(result)
        told = self._db.execute("SELECT edition, at FROM told WHERE url = ?", (url,)).fetchone()
        if told and (result.edition < told[0] or at == told[1]):
            return
        if at < self.since and (self._first or self.since > self._start):
            self._db.execute("REPLACE INTO told VALUES (?, ?, ?, '')", (url, result.edition, at))
        else:
            self._db.execute("INSERT OR IGNORE INTO due VALUES (?)", (url,))

    def _describe(self, found: Found) -> None:
        url, result = found.page.key, found.page.result
        if result is None:
            return
        marks = msgpack.unpackb(found.marks) if found.marks else {}
        latest = current(marks, result)
        versions, state = [latest, *earlier(marks)], f"{latest.gist} {latest.status} {latest.redirect}"
        first_at = result.first_at or result.fetched_at
        told = self._db.execute("SELECT edition, at, state FROM told WHERE url = ?", (url,)).fetchone()
        if told and told[2] == state and (told[1] == latest.at or told[1] not in (v.at for v in versions)):
            changes = []  # a node died before it had copied this change, and its heir found it again
        elif self._first and not told:
            changes = [net(url, versions, first_at, self.since)]
        else:
            # A page that was not noticed before has not changed between the first window and the start.
            unseen = self._start - SLACK
            changes = steps(url, versions, first_at, told[1] if told else None if first_at >= unseen else unseen)
        self._db.execute("REPLACE INTO told VALUES (?, ?, ?, ?)", (url, result.edition, latest.at, state))
        rows = ((change.at, url, msgpack.packb(change)) for change in changes)
        self._db.executemany("INSERT INTO changes VALUES (?, ?, ?)", rows)


def _now() -> int:
    return round(1000 * time.time())
