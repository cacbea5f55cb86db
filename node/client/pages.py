"""Every page of a crawl once: the union of all nodes' stores, merged as it streams by."""

import heapq
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import reduce
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.states import State
from ringcrawl.node.store.damage import DamagedStoreError
from ringcrawl.node.store.forgotten import Forgotten
from ringcrawl.node.store.records import LAST_KEY, Key, just_before
from ringcrawl.protocol.messages import Look, Read, RingInfo, Row, Rows, Scan
from ringcrawl.protocol.records import Body, Page, merge_pages
from ringcrawl.ring.ledger import Ledger, incomplete

_FACT = re.compile("[a-z]+ ")  # the start of its key

Source = Callable[[Read], Rows]


class Stores(Protocol):
    def info(self) -> RingInfo: ...

    def sources(self, info: RingInfo) -> dict[str, Source]: ...


class Found(NamedTuple):
    page: Page
    state: int
    content: bytes | None  # packed JSON of the title, text and links
    body: Body | None = None  # if it was asked for; without its content and outlinks
    annotations: bytes = b""  # if they were asked for
    last: bool = False  # for now: the next may be long in coming, so none is to be held back for it


Keep = Callable[[Found], bool] | None


class _MovedError(Exception):
    """A node has failed, or has handed records over, perhaps to a node or a place that the export has passed."""


class Pages:
    def __init__(self, crawl: Stores) -> None:
        self._crawl = crawl
        self._failed: set[tuple[str, int]] = set()  # names and incarnations
        self._lost: str | None = None
        self._bodiless = 0
        self._damaged: set[Key] = set()  # records that some store has lost
        self._recordless: set[Key] = set()  # those of which no copy is left
        self._advice = ""
        # A store that was away may hold what the others have been told to forget.
        self._forgotten = Forgotten()
        self._survey()

    @property
    def shortfall(self) -> str | None:
        """Why what was read is not the whole crawl, if it is not."""
        if (count := self._bodiless + len(self._recordless)) and not self._lost:
            return (
                f"the export is incomplete: no node that answered has a good copy of {count:,} pages; "
                "`ringcrawl verify` names them, and has them fetched again"
            )
        return self._lost and self._lost + self._advice

    def require_whole(self) -> None:
        if self.shortfall:
            raise RingcrawlError(self.shortfall)

    @property
    def names(self) -> frozenset[str]:
        """The nodes that are being read."""
        return frozenset(self._sources)

    def _survey(self) -> None:
        """Find the members that answer. The copies on those stand in for the others."""
        while True:
            self.info = info = self._crawl.info()
            away = {m.name for m in info.table if m.active and (m.name, m.incarnation) in self._failed}
            self._sources = {name: source for name, source in self._crawl.sources(info).items() if name not in away}
            self._stamps: dict[str, str] = {}
            with suppress(_MovedError):
                for name in self._sources:
                    self._ask(name, Look([]))
                # A node that joined since the members were asked for may have been handed records already.
                if self._crawl.info().table == info.table:
                    break
        unread = (member.name for member in info.table if member.active and member.name not in self._sources)
        missing = [*map(Ledger.name, info.missing), *unread]
        if len(missing) >= info.copies:
            self._lost = incomplete(missing, info.copies)
        self._lost = self._lost or info.gap

    def _ask(self, name: str, request: Scan | Look) -> Rows:
        try:
            answer = self._sources[name](request)
        except RingcrawlError as error:
            self._advice = f"; {error}" if isinstance(error, DamagedStoreError) else self._advice
            self._failed |= {(name, member.incarnation) for member in self.info.table if member.name == name}
            raise _MovedError from None
        if self._stamps.setdefault(name, answer.stamp) != answer.stamp:
            raise _MovedError
        for order in answer.orders:
            self._forgotten.learn(order)
        self._damaged.update(key for key in answer.damaged if not _FACT.match(key[1]))
        if self._forgotten.era:
            return replace(answer, rows=[row for row in answer.rows if not self._forgotten.covers(row.page)])
        return answer

    def _scan(self, name: str, resume: Key | None, request: Scan) -> Iterator[tuple[int, str, str, Row]]:
        while resume:
            answer = self._ask(name, replace(request, host_id=resume[0], after=resume[1]))
            yield from ((row.page.host_id, row.page.key, name, row) for row in answer.rows)
            resume = answer.resume

    def all(
        self,
        everything: bool,
        bodies: bool = False,
        since: int | None = None,
        earlier: bool = False,
        annotations: bool = False,
        keep: Keep = None,
    ) -> Iterator[Found]:
        """A file that went unread always comes with its body, so that it can be read now."""
        since = 0 if since is None else max(1, since)
        return self._all(Scan(0, "", everything, bodies, since, earlier=earlier, annotations=annotations), keep)

    def _all(self, request: Scan, keep: Keep) -> Iterator[Found]:
        return filter(keep, self._read(request))

    def posts(self, url: str) -> Iterator[Found]:
        """The POSTs to a URL, without their content."""
        return self.starting([f"{url}#POST-"])

    def known(self, after: Key = (0, "")) -> Iterator[Found]:
        """Every URL, without its content."""
        return self._read(Scan(0, "", True, brief=True), after)

    def starting(self, starts: Iterable[str]) -> Iterator[Found]:
        """Like `known`, for the keys that start with any of these."""
        places = sorted((host_id_of(start, self.info.key), start) for start in starts)
        for host_id, group in itertools.groupby(places, lambda place: place[0]):
            own = tuple(start for _, start in group)
            last = host_id, max(start + LAST_KEY for start in own)
            for found in self.known((host_id, just_before(own[0]))):
                if (found.page.host_id, found.page.key) > last:
                    break
                if found.page.key.startswith(own):
                    yield found

    def copies(self, key: Key) -> list[Row]:
        """Each node's, without their content."""
        while True:
            try:
                return [row for name in self._sources for row in self._ask(name, Look([key])).rows]
            except _MovedError:
                self._survey()

    def changed(self, since: int) -> Iterator[Found]:
        """The pages that are new, changed or gone since then, without their content."""
        return self._read(Scan(0, "", False, since=max(1, since), brief=True))

    def _read(self, request: Scan, last: Key = (0, "")) -> Iterator[Found]:
        while True:
            try:
                for found in self._after(last, request):
                    last = found.page.host_id, found.page.key
                    yield found
                break
            except _MovedError:
                self._survey()
        self._recordless = {key for key in sorted(self._damaged) if not self.copies(key)}

    def _after(self, key: Key, request: Scan) -> Iterator[Found]:
        rows = heapq.merge(*(self._scan(name, key, request) for name in self._sources))
        for _, group in itertools.groupby(rows, lambda item: item[1]):
            copies = {name: row for _, _, name, row in group}
            found = _combine(copies.values())
            if found.state == State.SITEMAP and found.page.reach:
                continue
            lacking = lacks_content(found) or (found.state == State.UNREAD and found.body is None)
            yield self._completed(found, copies, request) if lacking and not request.brief else found

    def _completed(self, found: Found, copies: dict[str, Row], wanted: Scan | Look) -> Found:
        page, request = found.page, look_for([found], wanted)
        # Only owners send content unasked, and a new owner may not have the body yet.
        for name in sorted(self._sources, key=lambda name: not (name in copies and copies[name].has_body)):
            for row in self._ask(name, request).rows:
                if (
                    row.content is not None
                    and row.page.result
                    and page.result
                    and row.page.result.rank >= page.result.rank
                ):
                    return found._replace(content=row.content, body=row.body, annotations=row.annotations)
        self._bodiless += 1
        return found

    def look(
        self, urls: Iterable[str], *, content: bool = False, annotations: bool = False, templates: bool = False
    ) -> dict[str, Found]:
        """The records of those URLs that the crawl knows."""
        keys = [(host_id_of(url, self.info.key), url) for url in urls]
        request = Look(keys, content=content, annotations=annotations, templates=templates)
        copies: dict[str, list[Row]] = {}
        while True:
            try:
                for row in (row for name in self._sources for row in self._ask(name, request).rows):
                    copies.setdefault(row.page.key, []).append(row)
                return {url: _combine(rows) for url, rows in copies.items()}
            except _MovedError:
                self._survey()

    def with_body(self, found: Found) -> Found:
        """What `look` found, with its content and its body if it has any."""
        return self._filled(found, Look([], bodies=True, annotations=True))

    def _filled(self, found: Found, wanted: Scan | Look) -> Found:
        while True:
            try:
                return self._completed(found, {}, wanted) if lacks_content(found) else found
            except _MovedError:
                self._survey()

    def histories(self, urls: Iterable[str]) -> Iterator[Found]:
        """Like `look`, with each page's annotations, body and earlier versions."""
        left = {url: (host_id_of(url, self.info.key), url) for url in urls}
        while left:
            request = Look(list(left.values()), content=True, bodies=True, annotations=True, earlier=True)
            copies: dict[str, dict[str, Row]] = {}
            try:
                for name in self._sources:
                    for row in self._ask(name, request).rows:
                        copies.setdefault(row.page.key, {})[name] = row
                for url, rows in copies.items():
                    found = _combine(rows.values())
                    yield self._completed(found, rows, request) if lacks_content(found) else found
                    del left[url]
                return
            except _MovedError:
                self._survey()


def look_for(records: list[Found], wanted: Scan | Look) -> Look:
    """The request for their content, and for whatever else `wanted` asks."""
    keys = [(found.page.host_id, found.page.key) for found in records]
    bodies = wanted.bodies or any(found.state == State.UNREAD for found in records)
    return Look(keys, content=True, bodies=bodies, annotations=wanted.annotations, earlier=wanted.earlier)


def lacks_content(found: Found) -> bool:
    return found.content is None and found.page.result is not None and found.page.result.has_body


def _combine(copies: Iterable[Row]) -> Found:
    rows = list(copies)
    if len(rows) == 1:
        return Found(rows[0].page, rows[0].state, rows[0].content, rows[0].body, rows[0].annotations)
    page = reduce(merge_pages, (row.page for row in rows))
    current = [row for row in rows if row.page.result == page.result]
    state = max(current, key=lambda row: (row.page.round, row.page.tries, -row.page.route)).state
    full = next((row for row in current if row.content is not None), current[0])
    return Found(page, state, full.content, full.body, max((row.annotations for row in current), key=len))
