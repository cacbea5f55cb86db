"""Every link of a crawl with its verdict, sorted in a temporary database so that memory stays flat."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import msgpack

from ringcrawl.node.client.pages import Found, Pages
from ringcrawl.node.common.scratch import scratch
from ringcrawl.node.common.states import PAGES, State
from ringcrawl.node.export.record import content
from ringcrawl.node.plugins.linkcheck.verdicts import LinkFinding, Verdict, follow

FAULTS = (Verdict.BROKEN, Verdict.TIMED_OUT, Verdict.BLOCKED)
_SHELL = "it looks like an empty script shell; to run its JavaScript, add --render PATTERN"
_CACHED = 20_000
_SCHEMA = """
CREATE TABLE links (url TEXT PRIMARY KEY, verdict TEXT, reason TEXT, status INTEGER, last TEXT) WITHOUT ROWID;
CREATE TABLE places (url TEXT, page TEXT, text TEXT, requisite, PRIMARY KEY (url, page, text, requisite)) WITHOUT ROWID;
CREATE TABLE unread (url TEXT PRIMARY KEY, reason TEXT, start) WITHOUT ROWID;
"""


class LinkPlace(NamedTuple):
    """Where a link stands."""

    url: str
    text: str
    requisite: bool


class Findings:
    def __init__(self, pages: Pages, inside: Callable[[Found], bool]) -> None:
        """`inside` says whether a page's links are to be checked."""
        self._pages, self.page_count = pages, 0
        self._db = scratch(_SCHEMA)
        verdict = lru_cache(_CACHED)(self._note)
        for found in pages.all(everything=False):
            if found.state not in PAGES or not inside(found):
                continue
            url, read, result = found.page.url, content(found), found.page.result
            assert result
            self.page_count += result.kind == "html"
            if found.state == State.PARTIAL and result.kind in ("html", "style", ""):
                self.add_unread(url, result.error, start=False)
            elif found.state == State.SHELL:
                self.add_unread(url, _SHELL, start=False)
            served = self._served(url) if result.slot("rendered") else set()
            places = (
                (link.url, url, link.text, requisite)
                for requisite, links in ((False, read.links), (True, read.requisites or []))
                for link in links
                if not (requisite and link.url in served) and verdict(link.url) in FAULTS
            )
            self._db.executemany("INSERT OR IGNORE INTO places VALUES (?, ?, ?, ?)", list(places))

    def close(self) -> None:
        self._db.close()

    def look(self, url: str) -> Found | None:
        return self._pages.look([url]).get(url)

    def _served(self, page: str) -> set[str]:
        """The data that the page's scripts got in the browser. It works, unless a plain link to it does not."""
        found = self._pages.look([page], annotations=True).get(page)
        annotations = msgpack.unpackb(found.annotations) if found and found.annotations else {}
        urls = set(annotations.get("served", ()))
        insert = "INSERT OR IGNORE INTO links VALUES (?1, ?2, NULL, NULL, ?1)"
        self._db.executemany(insert, ((url, Verdict.OK) for url in urls))
        return urls

    def _note(self, url: str) -> Verdict:
        finding = follow(url, self.look)
        self._db.execute("INSERT OR REPLACE INTO links VALUES (?, ?, ?, ?, ?)", (url, *finding))
        return finding.verdict

    def add_unread(self, url: str, reason: str, *, start: bool) -> None:
        self._db.execute("INSERT OR REPLACE INTO unread VALUES (?, ?, ?)", (url, reason, start))

    def unread(self) -> Iterator[tuple[str, str, bool]]:
        """The pages whose links are not all known: the URL, why, and whether it is a start page."""
        return ((url, why, bool(start)) for url, why, start in self._db.execute("SELECT * FROM unread ORDER BY url"))

    def counts(self) -> dict[Verdict, int]:
        counted = dict(self._db.execute("SELECT verdict, count(*) FROM links GROUP BY 1"))
        return {verdict: counted.get(verdict, 0) for verdict in Verdict}

    def unchecked(self) -> dict[str, int]:
        """How many links went unchecked for each reason."""
        query = "SELECT reason, count(*) FROM links WHERE verdict = ? GROUP BY 1"
        return dict(self._db.execute(query, (Verdict.UNCHECKED,)))

    def faults(self) -> Iterator[tuple[str, LinkFinding]]:
        for verdict in FAULTS:
            for url, _, *rest in self._db.execute("SELECT * FROM links WHERE verdict = ? ORDER BY url", (verdict,)):
                yield url, LinkFinding(verdict, *rest)

    def places(self, url: str) -> Iterator[LinkPlace]:
        rows = self._db.execute("SELECT page, text, requisite FROM places WHERE url = ? ORDER BY 1, 2, 3", (url,))
        return (LinkPlace(page, text, bool(requisite)) for page, text, requisite in rows)
