"""Every page of a crawl once: the union of all nodes' stores, merged as it streams by."""

import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import NamedTuple, Protocol

from node.errors import RingcrawlError
from node.sites import site_of
from node.states import State
from protocol.messages import Look, RingInfo, Row, Rows, Scan
from protocol.records import LISTED, Page, merge_pages
from ring.ledger import Ledger, incomplete

Source = Callable[[Scan | Look], Rows]


class Crawl(Protocol):
    def info(self) -> RingInfo: ...

    def sources(self, info: RingInfo) -> dict[str, Source]: ...


class Found(NamedTuple):
    page: Page
    state: int
    content: bytes | None  # packed JSON of the title, text and links


class Pages:
    def __init__(self, crawl: Crawl) -> None:
        self.info = crawl.info()
        self._sources = crawl.sources(self.info)
        self._missing = [*map(Ledger.name, self.info.missing), *self.info.silent]
        self._bodiless = 0

    @property
    def shortfall(self) -> str | None:
        """Why what was read is not the whole crawl, if it is not."""
        if len(self._missing) >= self.info.copies:
            return incomplete(self._missing, self.info.copies)
        if self._bodiless:
            return f"the export is incomplete: no node that answered has the body of {self._bodiless:,} fetched pages"
        return None

    def _ask(self, name: str, request: Scan | Look) -> Rows:
        """A node that fails is left out from then on, and the other copies stand in."""
        if name in self._sources:
            try:
                return self._sources[name](request)
            except RingcrawlError:
                del self._sources[name]
                self._missing.append(name)
        return Rows([])

    def _scan(self, name: str, everything: bool) -> Iterator[tuple[int, str, str, Row]]:
        resume: tuple[int, str] | None = (0, "")
        while resume:
            answer = self._ask(name, Scan(*resume, everything))
            yield from ((row.page.site, row.page.key, name, row) for row in answer.rows)
            resume = answer.resume

    def all(self, everything: bool) -> Iterator[Found]:
        rows = heapq.merge(*(self._scan(name, everything) for name in list(self._sources)))
        for _, group in itertools.groupby(rows, lambda item: item[1]):
            copies = {name: row for _, _, name, row in group}
            found = _combine(copies.values())
            if found.state == State.GUIDE and found.page.depth >= LISTED:
                continue
            if found.content is None and found.page.result and found.page.result.has_body:
                found = found._replace(content=self._content(found.page, copies))
            yield found

    def _content(self, page: Page, copies: dict[str, Row]) -> bytes | None:
        # The body may have moved since its record was read.
        for name in sorted(self._sources, key=lambda name: not (name in copies and copies[name].has_body)):
            for row in self._ask(name, Look([(page.site, page.key)], content=True)).rows:
                if (
                    row.content is not None
                    and row.page.result
                    and page.result
                    and row.page.result.rank >= page.result.rank
                ):
                    return row.content
        self._bodiless += 1
        return None

    def look(self, urls: Iterable[str]) -> dict[str, Found]:
        """The records of those URLs that the crawl knows, without their content."""
        request, copies = Look([(site_of(url, self.info.key), url) for url in urls]), dict[str, list[Row]]()
        for name in list(self._sources):
            for row in self._ask(name, request).rows:
                copies.setdefault(row.page.key, []).append(row)
        return {url: _combine(rows) for url, rows in copies.items()}


def _combine(copies: Iterable[Row]) -> Found:
    rows = list(copies)
    page = reduce(merge_pages, (row.page for row in rows))
    current = [row for row in rows if row.page.result == page.result]
    state = max(current, key=lambda row: (row.page.round, row.page.tries, -row.page.route)).state
    return Found(page, state, next((row.content for row in current if row.content is not None), None))
