"""A crawl's changes in order of time. They are sorted and remembered in SQLite, so memory stays flat."""

import json
import sqlite3
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import NamedTuple, Self

import msgpack
import msgspec

from ringcrawl.node.client.pages import Found, Pages
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.states import PAGES, State
from ringcrawl.node.export.record import capture_of
from ringcrawl.node.plugins.recrawl.echoes import Echoes
from ringcrawl.node.plugins.recrawl.field_report import field_steps, narrowed, values_in
from ringcrawl.node.plugins.recrawl.plan import LINKED
from ringcrawl.node.plugins.recrawl.reading import Text, texts
from ringcrawl.node.plugins.recrawl.report import (
    Change,
    Step,
    describe,
    first_seen,
    net,
    steps,
    without_noise,
)
from ringcrawl.node.plugins.recrawl.sighting import sighting_of
from ringcrawl.node.plugins.recrawl.versions import retired
from ringcrawl.node.plugins.recrawl.visits import Finding, announced, visits_of
from ringcrawl.node.store.versions import earlier, first_fetched_at, seen_at, stored_at
from ringcrawl.protocol.records import Page, Version

# Milliseconds by which each poll looks further back: for clocks that differ, and results that are stored late.
SLACK = 120_000
_BATCH = 16  # pages whose versions are asked for at once
_TABLES = """
CREATE TABLE IF NOT EXISTS told (url TEXT PRIMARY KEY, version INTEGER, at INTEGER, state TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS due (url TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS changes (at INTEGER, url TEXT, change BLOB);
CREATE TABLE IF NOT EXISTS progress (one INTEGER PRIMARY KEY, progress BLOB);
"""


class Outset(NamedTuple):
    at: int | None
    all_revisits: bool = False  # a field's changes count from each page's first visit, whatever `at` is


class _Progress(msgspec.Struct):
    since: int
    all_revisits: bool
    fields: dict[str, str]
    start: int
    previous: int  # when the last poll that read all its nodes began
    read: dict[str, int] = {}  # when each node was last read in full
    first: bool = True


class _Told(NamedTuple):
    """The latest response of a page that is accounted for."""

    version: int
    at: int
    state: str  # its fingerprint and status, or its fields' values


class _Plan(NamedTuple):
    page: Page
    steps: list[Step]
    told: _Told  # written once its steps are reported


def outset(pages: Pages) -> Outset:
    """When the latest refresh began. For a crawl that is watched, when the first of its changes was found."""
    refresh_pass, began, first = 0, 0, None
    for found in pages.changed(0):
        page, result, visits = found.page, found.page.result, visits_of(found.page)
        if result is None:
            continue
        listed = first_fetched_at(result) if announced(page) == LINKED else 0
        first = min(filter(None, (first, result.changed_at, listed)), default=None)
        if visits and visits.refresh_pass >= max(refresh_pass, 1):
            at = visits.tried_at if visits.found in (Finding.SAME, Finding.NOTHING) else seen_at(result)
            at = min(at, stored_at(result)) if visits.stored else at
            refresh_pass, began = visits.refresh_pass, min(began, at) if visits.refresh_pass == refresh_pass else at
    return Outset(began) if refresh_pass and not pages.info.settings["watch"] else Outset(first, True)


def _is_news(found: Found) -> bool:
    """Whether to report the page. One that was dead or a redirect from the start is not."""
    result = found.page.result
    return result is not None and (result.changed_at > 0 or found.state in PAGES) and found.state != State.PROBED


class Changes:
    """The first `poll` gives each page's net change since a time; later ones give every change since the last.

    Given a `state`, it goes on where the last `Changes` with that state ended, whatever `since` is. A poll commits when
    its last change has been taken, so what its caller wrote to `state` meanwhile is kept or lost together with it.
    """

    def __init__(
        self,
        since: int,
        follow: bool,
        fields: dict[str, str] | None = None,
        state: sqlite3.Connection | None = None,
        all_revisits: bool = False,
    ) -> None:
        self._follow, self._lasting, self._fields = follow, bool(state), fields or {}
        self._db = state or sqlite3.connect("")
        self._db.executescript(_TABLES)
        self._echoes = Echoes(self._db)
        self._time = stored_at if fields else seen_at
        self.unsure = 0  # pages whose fields cannot be compared, since the response of that time is not kept
        self.matched: set[str] | None = None  # the fields that some page had, if any was read
        if saved := self._db.execute("SELECT progress FROM progress").fetchone():
            self._progress = msgspec.msgpack.decode(saved[0], type=_Progress)
            if self._progress.fields != self._fields:
                raise RingcrawlError("that state file was made with other fields; give each --field a file of its own")
        else:
            self._progress = _Progress(since, all_revisits and bool(fields), self._fields, now := _now(), now)
            self._commit()
        self.since = self._progress.since if self._progress.first else self._progress.previous

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    @property
    def unmatched(self) -> list[str]:
        return [] if self.matched is None else sorted(self._fields.keys() - self.matched)

    def _commit(self) -> None:
        self._db.execute("REPLACE INTO progress VALUES (1, ?)", (msgspec.msgpack.encode(self._progress),))
        self._db.commit()

    def poll(self, pages: Pages, patience: float = 0.0) -> Iterator[Change]:
        """What a poll has found is kept if it is cut short, and comes with the next.

        What looks like an echo is held back for `patience` seconds, in case its source is yet to be revisited.
        """
        began, names, progress = _now(), pages.names, self._progress
        window = self._window(names)
        for found in pages.all(False, since=window) if self._fields else pages.changed(window):
            self._notice(found)
        self._describe(pages)
        self._echoes.settle(patience)
        progress.first = False
        if pages.names == names:
            progress.read |= dict.fromkeys(names, began)
            progress.previous = began
        for number, at, key in self._db.execute("SELECT rowid, at, url FROM changes ORDER BY at, url, rowid"):
            if not self._echoes.is_waiting(key, at):
                [(packed,)] = self._db.execute("DELETE FROM changes WHERE rowid = ? RETURNING change", (number,))
                yield Change(*msgpack.unpackb(packed))._replace(echo_of=self._echoes.source_of(key, at))
        self._commit()

    @property
    def _takes_stock(self) -> bool:
        """Whether to note every page's values now: the responses that hold them may be dropped before the next run."""
        return self._progress.first and self._lasting and bool(self._fields)

    def _window(self, names: frozenset[str]) -> int:
        """From when to read. A node that was away may bring back changes that it never had the time to copy."""
        progress = self._progress
        recent = min([progress.previous, *(progress.read.get(name, progress.start) for name in names)]) - SLACK
        if not progress.first:
            return recent
        if progress.all_revisits or self._takes_stock:
            return 0
        return min(progress.since, recent) if self._follow or self._lasting else progress.since

    def _told(self, key: str) -> _Told | None:
        row = self._db.execute("SELECT version, at, state FROM told WHERE url = ?", (key,)).fetchone()
        return _Told(*row) if row else None

    def _notice(self, found: Found) -> None:
        key, result, progress = found.page.key, found.page.result, self._progress
        if result is None or not _is_news(found):
            return
        at, told = self._time(result), self._told(key)
        # A page that was forgotten and crawled again counts its versions anew.
        if told and ((result.version < told.version and first_fetched_at(result) <= told.at) or at == told.at):
            return
        is_early = at < progress.since and (progress.first or progress.since > progress.start)
        if is_early and not self._takes_stock and not (progress.all_revisits and result.version):
            self._db.execute("REPLACE INTO told VALUES (?, ?, ?, '')", (key, result.version, at))
        else:
            self._db.execute("INSERT OR IGNORE INTO due VALUES (?)", (key,))

    def _describe(self, pages: Pages) -> None:
        """Turn the pages that are due into changes. Their responses are read ahead, on all cores."""
        if not self._db.execute("SELECT 1 FROM due").fetchone():
            return
        plans = deque[_Plan]()

        def captures() -> Iterator[Found]:
            for plan in map(self._plan_fields if self._fields else self._plan, self._due(pages)):
                if plan.steps:
                    plans.append(plan)
                    yield from _to_read(plan)
                else:
                    self._tell(plan, [])

        with closing(texts(captures(), self._fields)) as read:
            for first in read:
                plan = plans.popleft()
                self._tell(plan, [first, *islice(read, 2 * len(plan.steps) - 1)])
        self._db.execute("DELETE FROM due")

    def _tell(self, plan: _Plan, read: list[Text | None]) -> None:
        key, told = plan.page.key, plan.told
        for step, before, after in zip(plan.steps, read[::2], read[1::2], strict=True):
            change: Change | None
            change = describe(plan.page.url, step, before, after)
            if self._fields:
                old = json.loads(told.state) if told.state else values_in(step.old, before)
                new = values_in(step.new, after)
                change = narrowed(change, step._replace(note="") if told.state else step, old, new)
                told = told._replace(state=json.dumps(old if new is None else new))
                self.unsure += bool(step.note and not change and not plan.told.state)
                if old or new is not None:
                    self.matched = {*(self.matched or ()), *(old or ()), *(new or ())}
            else:
                self._echoes.add(change.at, sighting_of(key, change, step, before, after))
            if change:
                self._db.execute("INSERT INTO changes VALUES (?, ?, ?)", (change.at, key, msgpack.packb(change)))
        self._db.execute("REPLACE INTO told VALUES (?, ?, ?, ?)", (key, *told))
        self._db.execute("DELETE FROM due WHERE url = ?", (key,))

    def _due(self, pages: Pages) -> Iterator[Found]:
        query, urls = "SELECT url FROM due WHERE url > ? ORDER BY url LIMIT ?", [""]
        while urls := [url for (url,) in self._db.execute(query, (urls[-1], _BATCH))]:
            yield from (found for found in pages.histories(urls) if found.page.result)

    def _plan(self, found: Found) -> _Plan:
        result, told, progress = found.page.result, self._told(found.page.key), self._progress
        assert result
        annotations = msgpack.unpackb(found.annotations) if found.annotations else {}
        versions = without_noise(_versions(found))
        state = f"{annotations.get('fingerprint')} {result.outcome:d} {result.status} {result.redirect}"
        at, first_at = seen_at(result), first_fetched_at(result)
        if told and told.state == state and (told.at == at or told.at not in map(first_seen, versions)):
            planned = []  # a node died before it had copied this change, and its successor found it again
        elif progress.first and not told:
            planned = [net(versions, first_at, progress.since)]
        else:
            # A page that was not noticed before has not changed between the first window and the start.
            unseen = progress.start - SLACK
            planned = steps(versions, first_at, told.at if told else None if first_at >= unseen else unseen)
        return _Plan(found.page, planned, _Told(result.version, at, state))

    def _plan_fields(self, found: Found) -> _Plan:
        result, told, progress = found.page.result, self._told(found.page.key), self._progress
        assert result
        versions, at = _versions(found), stored_at(result)
        after = told.at if told else progress.since - 1 if progress.first else progress.start - SLACK
        if not told and progress.first and progress.all_revisits:
            after = min(after, first_fetched_at(result))
        planned = field_steps(versions, after, progress.first)
        if not told and at <= after:
            planned = [Step(versions[0], versions[0])]  # only to note its values
        return _Plan(found.page, planned, _Told(result.version, at, told.state if told else ""))


def _versions(found: Found) -> list[Version]:
    assert found.page.result
    return [retired(found.page.result, found.body, {}, 0), *earlier(found.body)]


def _to_read(plan: _Plan) -> Iterator[Found]:
    """The responses to read: the earlier and the later one of each step."""
    for step in plan.steps:
        for version in (step.old, step.new):
            yield capture_of(plan.page, version) if version else Found(plan.page, State.FAILED, None)


def _now() -> int:
    return round(1000 * time.time())
