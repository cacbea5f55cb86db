"""Every link of a crawl with its verdict, sorted in a temporary database so that memory stays flat."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import msgpack
from w3lib.encoding import html_to_unicode

from ringcrawl.node.client.pages import Found, Pages
from ringcrawl.node.common.scratch import scratch
from ringcrawl.node.common.states import PAGES, State
from ringcrawl.node.export.record import content
from ringcrawl.node.plugins.linkcheck import fragments
from ringcrawl.node.plugins.linkcheck.accepted import Accepted
from ringcrawl.node.plugins.linkcheck.folder import Folder
from ringcrawl.node.plugins.linkcheck.markup import Markup
from ringcrawl.node.plugins.linkcheck.verdicts import LinkFinding, Verdict, follow, moved_to
from ringcrawl.node.store.response import StoredResponse

FAULTS = (Verdict.BROKEN, Verdict.TIMED_OUT, Verdict.BLOCKED)
_SHELL = "it looks like an empty script shell; to run its JavaScript, add --render PATTERN"
_MAILTO = "/cdn-cgi/l/email-protection"  # Cloudflare puts this for `mailto:`, and a script of its own puts that back
_CACHED = 20_000
# `links`, `places`, `unread` and `pages` hold names as the report shows them. `suspects` are judged when all is read.
_SCHEMA = """
CREATE TABLE links (url TEXT PRIMARY KEY, verdict TEXT, reason TEXT, status INTEGER, last TEXT) WITHOUT ROWID;
CREATE TABLE moves (url TEXT PRIMARY KEY, status INTEGER, target TEXT) WITHOUT ROWID;
CREATE TABLE places (url TEXT, page TEXT, text TEXT, requisite, PRIMARY KEY (url, page, text, requisite)) WITHOUT ROWID;
CREATE TABLE unread (url TEXT PRIMARY KEY, reason TEXT, start) WITHOUT ROWID;
CREATE TABLE pages (url TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE suspects (url TEXT, fragment TEXT, page TEXT, text TEXT, PRIMARY KEY (url, fragment, page, text))
    WITHOUT ROWID;
"""
_PLACE = "INSERT OR IGNORE INTO places VALUES (?, ?, ?, ?)"


class LinkPlace(NamedTuple):
    """Where a link stands."""

    url: str
    text: str
    requisite: bool


class Criteria(NamedTuple):
    accepted: Accepted
    fragments: bool
    folder: Folder | None
    offline: bool  # the links that leave the folder are accepted unasked


class Findings:
    def __init__(self, pages: Pages, inside: Callable[[Found], bool], criteria: Criteria) -> None:
        """`inside` says whether a page's links are to be checked."""
        self._pages, self._criteria = pages, criteria
        self.page_count = self.unjudged_fragments = 0
        self._db = scratch(_SCHEMA + fragments.SCHEMA)
        self._anchors = fragments.Anchors(self._db)
        self._name: Callable[[str], str] = criteria.folder.published if criteria.folder else str
        self._page_name: Callable[[str], str] = criteria.folder.page_name if criteria.folder else str
        self._follow = lru_cache(_CACHED)(lambda url: follow(url, self.look))
        self._is_listed = lru_cache(_CACHED)(self._note)
        for found in pages.all(everything=False, bodies=True):
            if found.state in PAGES and inside(found):
                self._read(found)
        for url, fragment in self._db.execute("SELECT DISTINCT url, fragment FROM suspects"):
            self._judge(url, fragment)

    def close(self) -> None:
        self._db.close()

    def look(self, url: str) -> Found | None:
        return self._pages.look([url]).get(url)

    def _read(self, found: Found) -> None:
        url, read, result = found.page.url, content(found), found.page.result
        assert result
        page = self._page_name(url)
        if found.state == State.PARTIAL and result.kind in ("html", "style", ""):
            self.add_unread(url, result.error, start=False)
        elif found.state == State.SHELL:
            self.add_unread(url, _SHELL, start=False)
        served = self._served(url) if result.slot("rendered") else set()
        places = (
            (self._name(link.url), page, self._name(link.text), requisite)
            for requisite, links in ((False, read.links), (True, read.requisites or []))
            for link in links
            if not (requisite and link.url in served) and self._is_listed(link.url)
        )
        self._db.executemany(_PLACE, list(places))
        if result.kind == "html":
            self.page_count += self._db.execute("INSERT OR IGNORE INTO pages VALUES (?)", (page,)).rowcount
            if found.body:
                self._read_markup(found, page, StoredResponse(found.body, result.content_type, url))

    def _read_markup(self, found: Found, page: str, response: StoredResponse) -> None:
        encoding, html = html_to_unicode(response.content_type, response.decoded(), url=response.url)
        markup = Markup(response.url, response.text() if response.body.dom else html, encoding)
        if self._criteria.fragments:
            whole = found.state == State.FETCHED and (bool(response.body.dom) or not markup.may_gain_anchors())
            self._anchors.add(response.url, markup, whole=whole)
        suspects = []
        for url, text, requisite, fragment, fault, image in markup.references():
            if fault:
                self._enter(url, LinkFinding(Verdict.BROKEN, fault, None, url))
                self._db.execute(_PLACE, (self._name(url), page, self._name(text), requisite))
            elif image or (self._criteria.fragments and not _is_mailto(url)):
                suspects.append((url, fragment, page, self._name(text)))
        self._db.executemany("INSERT OR IGNORE INTO suspects VALUES (?, ?, ?, ?)", suspects)

    def _served(self, page: str) -> set[str]:
        """The data that the page's scripts got in the browser. It works, unless a plain link to it does not."""
        found = self._pages.look([page], annotations=True).get(page)
        annotations = msgpack.unpackb(found.annotations) if found and found.annotations else {}
        urls = set(annotations.get("served", ()))
        insert = "INSERT OR IGNORE INTO links VALUES (?1, ?2, NULL, NULL, ?1)"
        self._db.executemany(insert, ((self._name(url), Verdict.OK) for url in urls))
        return urls

    def _note(self, url: str) -> bool:
        """Returns whether the report may need the link's places."""
        if _is_mailto(url):
            return False
        verdict = self._enter(url, finding := self._follow(url))
        if verdict == Verdict.OK and finding.end != url and (move := moved_to(url, self.look)):
            self._db.execute(
                "INSERT OR IGNORE INTO moves VALUES (?, ?, ?)", (self._name(url), move[0], self._name(move[1]))
            )
            return True
        return verdict not in (Verdict.OK, Verdict.ACCEPTED)

    def _enter(self, url: str, finding: LinkFinding) -> Verdict:
        verdict, why, status, end = finding
        accepted, _, folder, offline = self._criteria
        unasked = offline and folder and verdict == Verdict.UNCHECKED and not end.startswith(f"{folder.origin}/")
        if verdict != Verdict.OK and (unasked or accepted.covers(self._name(url), status)):
            verdict = Verdict.ACCEPTED
        row = self._name(url), verdict, why and self._name(why), status, self._name(end)
        self._db.execute("INSERT OR REPLACE INTO links VALUES (?, ?, ?, ?, ?)", row)
        return verdict

    def _judge(self, url: str, fragment: str) -> None:
        """A link with a fragment, or else an image. If its URL does not work, that is all there is to say."""
        if (finding := self._follow(url)).verdict != Verdict.OK:
            return
        if fault := self._fragment_fault(url, fragment) if fragment else self._image_fault(finding):
            suffix = fragment and f"#{fragment}"
            self._enter(url + suffix, LinkFinding(Verdict.BROKEN, fault, finding.status, finding.end + suffix))
            copy = "INSERT OR IGNORE INTO places SELECT ?, page, text, ? FROM suspects WHERE url = ? AND fragment = ?"
            self._db.execute(copy, (self._name(url) + suffix, not fragment, url, fragment))

    def _image_fault(self, finding: LinkFinding) -> str | None:
        result = (found := self.look(finding.end)) and found.page.result
        # An empty answer has no checksum. It is how many counters of visits reply.
        return (
            "an image was expected, but it is an HTML page"
            if result and result.kind == "html" and result.checksum
            else None
        )

    def _fragment_fault(self, url: str, fragment: str) -> str | None:
        # A redirect passes the fragment on, unless it names one of its own.
        while url != self._follow(url).end and (found := self.look(url)) and found.page.result:
            body = self._pages.with_body(found).body
            _, mark, own = (StoredResponse(body).headers.get("location", "") if body else "").partition("#")
            url, fragment = found.page.result.redirect, own if mark else fragment
        has = self._anchors.has(url, fragment, lambda onward: self._follow(onward).end)
        self.unjudged_fragments += has is None
        return f"the page has no anchor #{fragment}" if has is False else None

    def add_unread(self, url: str, reason: str, *, start: bool) -> None:
        names = self._page_name(url), self._name(url)
        if start or not any(map(self._criteria.accepted.covers, names)):
            self._db.execute("INSERT OR REPLACE INTO unread VALUES (?, ?, ?)", (names[0], reason, start))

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

    def links(self, *verdicts: Verdict) -> Iterator[tuple[str, LinkFinding]]:
        for verdict in verdicts:
            for url, _, *rest in self._db.execute("SELECT * FROM links WHERE verdict = ? ORDER BY url", (verdict,)):
                yield url, LinkFinding(verdict, *rest)

    def moves(self) -> Iterator[tuple[str, int, str]]:
        """The links that work through a permanent redirect: the URL, the status, and what to link to instead."""
        return self._db.execute("SELECT * FROM moves ORDER BY url")

    def places(self, url: str) -> Iterator[LinkPlace]:
        rows = self._db.execute("SELECT page, text, requisite FROM places WHERE url = ? ORDER BY 1, 2, 3", (url,))
        return (LinkPlace(page, text, bool(requisite)) for page, text, requisite in rows)


def _is_mailto(url: str) -> bool:
    return url.partition("?")[0].endswith(_MAILTO)
