"""robots.txt: fetching it, keeping it for a day, and giving up an origin that fails to serve it."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

from ringcrawl.node.common.compression import inflate
from ringcrawl.node.common.outlinks import LinkKind, pack_outlinks
from ringcrawl.node.common.urls import normalise
from ringcrawl.node.fetch.robots import MAX_SIZE, Robots
from ringcrawl.node.frontier.host import LONGEST_WAIT, Host, retry_delay
from ringcrawl.node.frontier.results import (
    body_of,
    encoding_of,
    failure_of,
    is_page,
    redirect_of,
    respelling,
    serial_after,
)
from ringcrawl.node.frontier.rules import Rules
from ringcrawl.node.parse.answer import Answer
from ringcrawl.node.parse.job import Content, Parsed, pack_content
from ringcrawl.node.store.records import Store
from ringcrawl.node.store.response import StoredResponse
from ringcrawl.protocol.codes import ErrorCode
from ringcrawl.protocol.records import Body, Outcome, Page, Reach, Result

DAY = 86400.0
MAX_HOPS = 5
_CACHE_BYTES = 1_500_000  # of distinct robots.txt files; parsed, they take some tens of times that
_FILE_BYTES = 60  # counted for a file besides its text
_CACHE_ORIGINS = 100_000
_NO_RULES = Robots(b"", "")


@dataclass(slots=True)
class _File:
    """One text, parsed once for all the origins that serve it."""

    text: bytes
    robots: Robots
    origins: int = 0


class RobotsCache:
    def __init__(self, store: Store, rules: Rules, name: str, put: Callable[[Page, Body | None], None]) -> None:
        self._store, self._rules, self._name, self._put = store, rules, name, put
        self._cache: OrderedDict[str, tuple[_File, float]] = OrderedDict()
        self._files: dict[bytes, _File] = {}
        self._terms, self._size = self._current_terms(), 0
        self._read: set[str] = set()  # origins with a login whose robots.txt this process has fetched

    def _current_terms(self) -> tuple[object, ...]:
        """What is kept holds for one agent, and until a refresh begins or something is forgotten."""
        return self._rules.settings.agent, self._rules.values.get("lap"), self._store.forgotten.era

    def follow_rules(self) -> None:
        if self._terms != self._current_terms():
            self._cache.clear()
            self._files.clear()
            self._terms, self._size = self._current_terms(), 0

    def known(self, origin: str) -> Robots | None:
        if self._is_ignored(origin):
            return _NO_RULES
        return cached[0].robots if (cached := self._cache.get(origin)) else None

    def _is_ignored(self, origin: str) -> bool:
        return "robots" in self._rules.downloads.ignored(f"{origin}/")

    def robots(self, host_id: int, origin: str, now: float, wall: float) -> Robots | None:
        """The origin's rules, unless they have to be fetched."""
        if self._is_ignored(origin):
            return _NO_RULES
        if cached := self._cache.get(origin):
            self._cache.move_to_end(origin)
            return cached[0].robots if now < cached[1] else None
        if origin in self._rules.logins and origin not in self._read:
            return None  # The stored copy may be a refusal from before the login.
        if self._rules.hooks.revisits.rereads_robots:
            return None
        entry = self._store.get(host_id, f"{origin}/robots.txt")
        if not (entry and isinstance(entry.record, Page) and (result := entry.record.result)):
            return None
        # Another node's clock says nothing about the age of its copy.
        age = wall - result.fetched_at / 1000
        if not (result.final and result.node == self._name and 0 <= age < DAY and (body := self._store.body(entry))):
            return None
        data = StoredResponse(body).payload
        return self._keep(origin, _text(result.status, data, body.encoding), now + DAY - age)

    def _keep(self, origin: str, text: bytes, until: float) -> Robots:
        if (file := self._files.get(text)) is None:
            file = self._files[text] = _File(text, Robots(text, self._rules.settings.agent))
            self._size += len(text) + _FILE_BYTES
        file.origins += 1
        if origin in self._cache:
            self._drop(origin)
        self._cache[origin] = file, until
        while self._size > _CACHE_BYTES or len(self._cache) > _CACHE_ORIGINS:
            self._drop(next(iter(self._cache)))
        return file.robots

    def _drop(self, origin: str) -> None:
        file, _ = self._cache.pop(origin)
        file.origins -= 1
        if not file.origins:
            del self._files[file.text]
            self._size -= len(file.text) + _FILE_BYTES

    def answered(self, host: Host, host_id: int, origin: str, answer: Answer) -> None:
        attempt, response, rules = host.attempt(origin), answer.response, self._rules
        target = respelling(response, attempt.url) or redirect_of(response, attempt.url)
        if target.startswith(("http://", "https://")) and attempt.hops < MAX_HOPS:
            attempt.url, attempt.hops = target, attempt.hops + 1
            return
        url, status = f"{origin}/robots.txt", response.status or 0
        page = self._store.page(host_id, url) or Page(url, host_id, 1, reach=Reach.NOFOLLOW)
        cut_off = is_page(response) and response.code not in (None, ErrorCode.TOO_LARGE)
        if (0 < status < 500 and status != 429 and not cut_off) or (status and self._is_ignored(origin)):
            self._accept(page, origin, attempt.url, answer)
            host.forget(origin)
            return
        attempt.tries += 1
        hopeless = response.code in (ErrorCode.ADDRESS, ErrorCode.CERTIFICATE)
        if attempt.tries <= rules.settings.retries and not hopeless and (response.retry_after or 0) <= LONGEST_WAIT:
            host.hold = max(host.hold, answer.at + retry_delay(attempt.tries))
            return
        # RFC 9309: while robots.txt is unreachable, everything is forbidden.
        attempt.refused = response.code is ErrorCode.ADDRESS and not attempt.hops
        failure = failure_of(response)
        if not attempt.refused:
            failure = failure._replace(message=f"robots.txt could not be read: {failure.message}")
        host.give_up(origin, failure, answer.at + LONGEST_WAIT)

    def _accept(self, page: Page, origin: str, found_at: str, answer: Answer) -> None:
        response = answer.response
        status = response.status or 0
        text = _text(status, response.body, encoding_of(response))
        robots = self._keep(origin, text, answer.at + DAY)
        if origin in self._rules.logins:
            self._read.add(origin)
        sitemaps = (normalise(sitemap, found_at) for sitemap in (*robots.sitemaps, f"{origin}/sitemap.xml"))
        outlinks = pack_outlinks({sitemap: LinkKind.SITEMAP for sitemap in sitemaps if sitemap})
        parsed = Parsed(pack_content(Content(text=text.decode(errors="replace"))), outlinks, False, 0, None)
        fetched_at, kind = max(0, int(answer.wall * 1000)), (response.header("content-type") or "")[:500]
        result = Result(
            Outcome.FETCHED,
            final=True,
            serial=serial_after(page),
            fetched_at=fetched_at,
            node=self._name,
            status=status,
            content_type=kind,
        )
        self._put(Page(page.url, page.host_id, 1, reach=Reach.NOFOLLOW, result=result), body_of(response, parsed))


def _text(status: int, body: bytes, encoding: str) -> bytes:
    """A robots.txt that is missing, or behind too many redirects, forbids nothing."""
    return inflate(body, encoding, MAX_SIZE)[0] if 200 <= status < 300 else b""
