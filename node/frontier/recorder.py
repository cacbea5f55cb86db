"""Stores what came of a request, or why a page got none."""

from collections.abc import Callable

from msgspec.structs import replace

from ringcrawl.node.common.outlinks import LinkKind, pack_outlinks, unpack_outlinks
from ringcrawl.node.common.states import FETCHED
from ringcrawl.node.frontier.cookie_redirects import pages_to_retry
from ringcrawl.node.frontier.host import NEVER, Host, retry_delay
from ringcrawl.node.frontier.job import Job
from ringcrawl.node.frontier.results import body_of, judge, respelling, unanswered
from ringcrawl.node.frontier.rules import Rules
from ringcrawl.node.parse.answer import Answer
from ringcrawl.node.store.records import Store
from ringcrawl.protocol.codes import ErrorCode, Failure
from ringcrawl.protocol.records import UNEXPANDED, Body, Outcome, Page, Record, Result, Via

SPENT = 1000  # a number of tries above any `retries`, so the page gets no more in this round


class Recorder:
    def __init__(
        self,
        store: Store,
        rules: Rules,
        name: str,
        put: Callable[[Record, Body | None], None],
        retry: Callable[[Host, float, Page], None],
    ) -> None:
        self._store, self._rules, self._name, self._put, self._retry = store, rules, name, put, retry
        self.fetched: int = store.meta("fetched") or 0

    def refuse(self, page: Page, outcome: Outcome, failure: Failure, reason: int = 0) -> None:
        if outcome == Outcome.FAILED and page.result and page.result.status:
            # The page's own answer says more than its host's failure.
            self._put(replace(page, round=self._rules.round, tries=SPENT), None)
            if self._rules.hooks.revisits.on:
                self._rules.hooks.revisits.missed(page)
            return
        self.record(page, unanswered(page, outcome, failure, self._name, reason), None, SPENT, False)

    def refuse_revisit(self, page: Page, outcome: Outcome, failure: Failure, reason: int = 0) -> None:
        """The page stays as it was, whatever the reason."""
        self._rules.hooks.revisits.missed(page)

    def record(self, page: Page, result: Result, body: Body | None, tries: int, counts_page: bool) -> Page:
        # Without a response there is nothing to expand, except for a seed.
        expanded = UNEXPANDED if body or page.via <= Via.SEED else 0
        if cash_kept := page.result.cash_kept if page.result else self._rules.hooks.strategy.cash_kept(page):
            result = replace(result, cash_kept=cash_kept)
        page, result, body = self._rules.hooks.revisits.recorded(page, result, body)
        new = replace(
            page, counted=counts_page, round=self._rules.round, tries=tries, result=result, expanded=expanded, cash=()
        )
        self._put(new, body)
        return new

    def store_answer(self, job: Job, answer: Answer) -> None:
        host, page, response, rules = job.host, job.page, answer.response, self._rules
        if host.spellings and page.key in host.spellings:
            del host.spellings[page.key]
        elif spelling := page.key == page.url and respelling(response, page.url):
            # Nothing is recorded, so the page keeps its place in the queue, also through a crash.
            host.spellings = (host.spellings or {}) | {page.key: spelling}
            if not job.revisit:
                self._retry(host, NEVER, page)
            return
        if job.revisit:
            rules.hooks.revisits.answered(page, answer)
            return
        result = judge(page, answer, self._name)
        for on_result in rules.hooks.on_result:
            result = on_result(page, result, answer)
        tries = page.tries + 1 if page.round == rules.round else 1
        if response.code in (ErrorCode.ADDRESS, ErrorCode.CERTIFICATE) or (job.probe and not result.final):
            tries = SPENT
        elif result.outcome == Outcome.FETCHED and result.final and not result.redirect:
            tries -= not rules.wants_more(page.url, result)  # the try is left for settings that ask for more
        elif result.bounced:
            tries = 0  # a cookie that comes later may let it through
        elif result.final and page.result and page.result.final and not page.result.redirect:
            tries = SPENT
        counts_page = job.counts_page and response.code is not ErrorCode.ADDRESS
        parsed = answer.parsed
        if parsed and parsed.kind == "html" and rules.is_embedded(page):
            # Its links are another site's, and would all be probed.
            outlinks = {
                url: link_kind
                for url, link_kind in unpack_outlinks(parsed.outlinks).items()
                if link_kind == LinkKind.REQUISITE
            }
            parsed = replace(parsed, outlinks=pack_outlinks(outlinks))
        new = self.record(page, result, body_of(response, parsed, answer.dom), tries, counts_page)
        if not result.final and tries <= rules.settings.retries:
            self._retry(host, answer.at + retry_delay(tries), page)
        elif rules.classify(new) in FETCHED and not (page.result and page.result.final):
            self.fetched += 1
        for earlier in pages_to_retry(self._store, host, new, response):
            self._retry(host, NEVER, earlier)
