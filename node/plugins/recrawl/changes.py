"""A crawl's changes in order of time. They are sorted and remembered in a scratch file, so memory stays flat."""

import sqlite3
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import NamedTuple, Self

import msgpack

from ringcrawl.node.client.pages import Found, Pages
from ringcrawl.node.common.states import PAGES, State
from ringcrawl.node.export.record import capture_of
from ringcrawl.node.plugins.recrawl.plan import LINKED
from ringcrawl.node.plugins.recrawl.reading import Text, texts
from ringcrawl.node.plugins.recrawl.report import Change, Step, describe, first_seen, net, steps, without_noise
from ringcrawl.node.plugins.recrawl.versions import retired
from ringcrawl.node.plugins.recrawl.visits import Finding, announced, visits_of
from ringcrawl.node.store.versions import earlier, seen_at
from ringcrawl.protocol.records import Page

# Milliseconds by which each poll looks further back: for clocks that differ, and results that are stored late.
SLACK = 120_000
_BATCH = 16  # pages whose versions are asked for at once
_TABLES = """
CREATE TABLE told (url TEXT PRIMARY KEY, version INTEGER, at INTEGER, state TEXT) WITHOUT ROWID;
CREATE TABLE due (url TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE changes (at INTEGER, url TEXT, change BLOB);
"""


class _Plan(NamedTuple):
    page: Page
    steps: list[Step]
    told: tuple[int, int, str]  # its row for the table `told`, written once its steps are reported


def outset(pages: Pages) -> int | None:
    """When the latest refresh began. For a crawl that is watched, when the first of its changes was found."""
    refresh_pass, began, first = 0, 0, None
    for found in pages.changed(0):
        page, result, visits = found.page, found.page.result, visits_of(found.page)
        if result is None:
            continue
        listed = (result.first_at or result.fetched_at) if announced(page) == LINKED else 0
        first = min(filter(None, (first, result.changed_at, listed)), default=None)
        if visits and visits.refresh_pass >= max(refresh_pass, 1):
            at = visits.tried_at if visits.found in (Finding.SAME, Finding.NOTHING) else seen_at(result)
            refresh_pass, began = visits.refresh_pass, min(began, at) if visits.refresh_pass == refresh_pass else at
    return began if refresh_pass and not pages.info.settings["watch"] else first


def _is_news(found: Found) -> bool:
    """Whether to report the page. One that was dead or a redirect from the start is not."""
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
        self._describe(pages)
        self._first = False
        if pages.names == names:
            self._read |= dict.fromkeys(names, began)
            self._previous = began
        for (packed,) in self._db.execute("SELECT change FROM changes ORDER BY at, url"):
            yield Change(*msgpack.unpackb(packed))
        self._db.execute("DELETE FROM changes")

    def _window(self, names: frozenset[str]) -> int:
        """From when to read. A node that was away may bring back changes that it never had the time to copy."""
        recent = min([self._previous, *(self._read.get(name, self._start) for name in names)]) - SLACK
        if not self._first:
            return recent
        return min(self.since, recent) if self._follow else self.since

    def _notice(self, found: Found) -> None:
        url, result = found.page.url, found.page.result
        if result is None or not _is_news(found):
            return
        at = seen_at(result)
        told = self._db.execute("SELECT version, at FROM told WHERE url = ?", (url,)).fetchone()
        if told and (result.version < told[0] or at == told[1]):
            return
        if at < self.since and (self._first or self.since > self._start):
            self._db.execute("REPLACE INTO told VALUES (?, ?, ?, '')", (url, result.version, at))
        else:
            self._db.execute("INSERT OR IGNORE INTO due VALUES (?)", (url,))

    def _describe(self, pages: Pages) -> None:
        """Turn the pages that are due into changes. Their responses are read ahead, on all cores."""
        if not self._db.execute("SELECT 1 FROM due").fetchone():
            return
        plans = deque[_Plan]()

        def captures() -> Iterator[Found]:
            for plan in map(self._plan, self._due(pages)):
                if plan.steps:
                    plans.append(plan)
                    yield from _to_read(plan)
                else:
                    self._tell(plan, [])

        with closing(texts(captures())) as read:
            for first in read:
                plan = plans.popleft()
                self._tell(plan, [first, *islice(read, 2 * len(plan.steps) - 1)])
        self._db.execute("DELETE FROM due")

    def _tell(self, plan: _Plan, read: list[Text | None]) -> None:
        url = plan.page.url
        for step, before, after in zip(plan.steps, read[::2], read[1::2], strict=True):
            change = describe(url, step, before, after)
            self._db.execute("INSERT INTO changes VALUES (?, ?, ?)", (change.at, url, msgpack.packb(change)))
        self._db.execute("REPLACE INTO told VALUES (?, ?, ?, ?)", (url, *plan.told))
        self._db.execute("DELETE FROM due WHERE url = ?", (url,))

    def _due(self, pages: Pages) -> Iterator[Found]:
        query, urls = "SELECT url FROM due WHERE url > ? ORDER BY url LIMIT ?", [""]
        while urls := [url for (url,) in self._db.execute(query, (urls[-1], _BATCH))]:
            yield from (found for found in pages.histories(urls) if found.page.result)

    def _plan(self, found: Found) -> _Plan:
        url, result = found.page.url, found.page.result
        assert result
        annotations = msgpack.unpackb(found.annotations) if found.annotations else {}
        versions = without_noise([retired(result, found.body, annotations, 0), *earlier(found.body)])
        state = f"{annotations.get('fingerprint')} {result.outcome:d} {result.status} {result.redirect}"
        at, first_at = seen_at(result), result.first_at or result.fetched_at
        told = self._db.execute("SELECT version, at, state FROM told WHERE url = ?", (url,)).fetchone()
        if told and told[2] == state and (told[1] == at or told[1] not in map(first_seen, versions)):
            planned = []  # a node died before it had copied this change, and its successor found it again
        elif self._first and not told:
            planned = [net(versions, first_at, self.since)]
        else:
            # A page that was not noticed before has not changed between the first window and the start.
            unseen = self._start - SLACK
            planned = steps(versions, first_at, told[1] if told else None if first_at >= unseen else unseen)
        return _Plan(found.page, planned, (result.version, at, state))


def _to_read(plan: _Plan) -> Iterator[Found]:
    """The responses to read: the earlier and the later one of each step."""
    for step in plan.steps:
        for version in (step.old, step.new):
            yield capture_of(plan.page, version) if version else Found(plan.page, State.FAILED, None)


def _now() -> int:
    return round(1000 * time.time())
