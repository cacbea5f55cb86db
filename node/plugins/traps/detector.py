"""Keeps traps to a small part of a crawl. An ordinary page meets only the cheap tests that are made here."""

from collections.abc import Callable, Mapping
from functools import cache
from zlib import crc32

import msgspec
from msgspec.structs import replace

from ringcrawl.node.common.urls import origin
from ringcrawl.node.frontier.results import body_of
from ringcrawl.node.hooks import Context, Hooks, Refusal
from ringcrawl.node.parse.answer import Answer
from ringcrawl.node.plugins.traps import FACETS
from ringcrawl.node.plugins.traps.calendars import Calendars, date_of
from ringcrawl.node.plugins.traps.cases import Cases
from ringcrawl.node.plugins.traps.facets import Facets, is_same_list
from ringcrawl.node.plugins.traps.farms import SAMPLE, FarmFinder, Farms
from ringcrawl.node.plugins.traps.features import PageFeatures
from ringcrawl.node.plugins.traps.prefilter import is_unusual
from ringcrawl.node.plugins.traps.sessions import Places, Sessions
from ringcrawl.node.plugins.traps.signature import NOT_FOUND, YIELDED, signature_of
from ringcrawl.node.plugins.traps.soft404 import Missing, Soft404s, as_soft_404
from ringcrawl.node.plugins.traps.wildcards import Wildcards, shared_domain
from ringcrawl.protocol.records import Linked, Outcome, Page, Result, Via

_ANNOTATORS = {f"{__package__}.signature:annotate": None}
_HOST = "host"
_CHECKSUMS = 10_000


class HostCase(msgspec.Struct, omit_defaults=True):
    watched: bool = False  # one of the fields below may cause a refusal
    dated: bool = False
    filtered: bool = False
    places: Places = msgspec.field(default_factory=Places)
    movable: set[str] = set()  # segments that may be filters
    missing: Missing = msgspec.field(default_factory=Missing)
    farms: Farms = msgspec.field(default_factory=Farms)
    domain: str = ""  # the registered domain, if the host was reached from a sibling,
    entrance: str = ""  # and the URL that linked to it


def _is_exempt(page: Page) -> bool:
    asked_for = not page.depth or page.via != Via.LINK or page.sitemap or page.requisite
    asked_for = asked_for or bool(page.linked & Linked.BY_SCRIPT)
    return asked_for or not page.referrer or (page.result is not None and page.result.outcome == Outcome.FETCHED)


def _is_local(page: Page) -> bool:
    return page.referrer.startswith(page.url[: page.url.index("/", 8) + 1])


class TrapDetector(Hooks):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._checksums: set[int] = set()  # of recent pages, each mixed with its host's id
        self._cases = cases = Cases(context)
        self._calendars, self._sessions, self._facets = Calendars(cases), Sessions(cases), Facets(cases)
        self._soft404s, self._farms, self._wildcards = Soft404s(cases), FarmFinder(cases), Wildcards(cases)

    def annotators(self, page: Page) -> Mapping[str, object]:
        return _ANNOTATORS

    def before_fetch(self, page: Page) -> Refusal | None:
        if _is_exempt(page):
            return None
        host, local = self._cases.case(page.host_id, _HOST, HostCase), _is_local(page)
        if (local and not host.watched) or page.task:
            return None
        verdict = self._verdict(page, host, local)
        return None if verdict and self.rules.is_probed(page) else verdict

    def _verdict(self, page: Page, host: HostCase, local: bool) -> Refusal | None:
        if page.result and page.result.reason == FACETS:
            # Which orders of filters were fetched is known only in memory, and a refusal must outlast that.
            return Refusal(FACETS, page.result.error)
        if (host.places.sessions or host.places.idle) and (verdict := self._sessions.refusal(page, host.places)):
            return verdict
        if not local:
            domain = shared_domain(page.url, page.referrer)
            return self._wildcards.refusal(page.url, page.referrer, domain) if domain else None
        if host.domain and (verdict := self._wildcards.refusal(page.url, host.entrance, host.domain)):
            return verdict
        if host.farms.trial and self._farms.answered(page, host.farms):
            self._save(page, host)
        if host.farms.found and (verdict := self._farms.refusal(page, host.farms)):
            return verdict
        if host.dated and (date := date_of(page.url)) and (verdict := self._calendars.refusal(page, date)):
            return verdict
        filters = host.filtered and self._facets.filters(page, host.movable)
        return self._facets.refusal(page, filters) if filters else None

    def on_result(self, page: Page, result: Result, answer: Answer) -> Result:
        """Learn from a result that is about to be stored. Returns what to store."""
        if result.outcome != Outcome.FETCHED or not result.final:
            return result
        url, content = page.url, answer.parsed.content if answer.parsed else b""
        if page.task:
            self._hear_decoy(page, result, content)
            return result
        if _is_exempt(page) or not (result.redirect or result.kind == "html"):
            return result
        host, changed = self._cases.case(page.host_id, _HOST, HostCase), False
        if host.missing.sizes and self._soft404s.matches(page, result, content, host.missing):
            return as_soft_404(result)
        checksum = page.host_id ^ result.checksum
        if signature_of(result) & NOT_FOUND or result.redirect or checksum in self._checksums:
            changed = self._soft404s.suspect(page, result, content, host.missing)
        elif len(self._checksums) < _CHECKSUMS:
            self._checksums.add(checksum)
        else:
            self._checksums.clear()
        if answer.parsed and not result.redirect:
            start, filtered = url.index("/", 8), False
            if not page.referrer.startswith(url[: start + 1]):
                changed |= self._enter(page, host, content)
            if url.count("/", 0, -1) > page.referrer.count("/", 0, -1):
                changed |= self._facets.moves(page, host.movable)
            if host.movable or host.places.sessions or is_unusual(url[start:]):
                inspect = cache(lambda: PageFeatures(url, content, lambda: body_of(answer.response, None, answer.dom)))
                result, filtered, learnt = self._examine(page, result, host, inspect)
                changed |= learnt
            if page.distance > 2 and not crc32(url.encode()) % SAMPLE and (not filtered or is_same_list(page)):
                changed |= self._farms.sample(page, answer.parsed.outlinks, host.farms)
        if changed:
            self._save(page, host)
        return result

    def on_revisit(self, page: Page, result: Result, answer: Answer) -> Result:
        """For a revisit that found another page there, which may be a soft 404."""
        if result.outcome != Outcome.FETCHED or not (result.redirect or result.kind == "html"):
            return result
        if _is_exempt(replace(page, result=None)):
            return result
        if signature_of(result) & NOT_FOUND and page.result and page.result.outcome == Outcome.REFUSED:
            return as_soft_404(result)  # the error page may have been redesigned since the decoy
        host, content = (
            self._cases.case(page.host_id, _HOST, HostCase),
            answer.parsed.content if answer.parsed else b"",
        )
        if host.missing.sizes and self._soft404s.matches(page, result, content, host.missing):
            return as_soft_404(result)
        if (signature_of(result) & NOT_FOUND or result.redirect) and self._soft404s.suspect(
            page, result, content, host.missing
        ):
            self._save(page, host)
        return result

    def _examine(
        self, page: Page, result: Result, host: HostCase, inspect: Callable[[], PageFeatures]
    ) -> tuple[Result, bool, bool]:
        """The result to store, whether the page is a combination of filters, and whether `host` has changed."""
        changed, new = self._sessions.learn(page, host.places, inspect), False
        if date := date_of(page.url):
            changed, host.dated = changed or not host.dated, True
            new = self._calendars.learn(page, date, inspect)
        if filters := self._facets.filters(page, host.movable):
            changed, host.filtered = changed or not host.filtered, True
            new |= self._facets.learn(page, filters, inspect) and not date
        return result.with_slot("signature", signature_of(result) | YIELDED) if new else result, bool(filters), changed

    def _enter(self, page: Page, host: HostCase, content: bytes) -> bool:
        """The page was linked from another host. Returns whether `host` has changed."""
        if host.domain or not (domain := shared_domain(page.url, page.referrer)):
            return False
        self._wildcards.learn(page, content)
        host.domain, host.entrance = domain, origin(page.referrer) + "/"
        return True

    def _hear_decoy(self, page: Page, result: Result, content: bytes) -> None:
        host = self._cases.case(page.host_id, _HOST, HostCase)
        if self._soft404s.answered(page.url, result, host.missing):
            features = PageFeatures(page.url, content) if content else None
            self._soft404s.review(page.host_id, host.missing, (result, features))
            self._save(page, host)
        elif content and not _is_local(page):
            self._wildcards.answered(page, content)

    def _save(self, page: Page, host: HostCase) -> None:
        farms, places = host.farms.trial or host.farms.found, host.places.sessions or host.places.idle
        host.watched = bool(host.dated or host.filtered or host.domain or places or farms)
        self._cases.save(page.host_id, _HOST, host)
