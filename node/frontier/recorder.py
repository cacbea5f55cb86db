"""Stores what came of a request, or why a page got none."""

from collections.abc import Callable

from msgspec.structs import replace

from node.frontier.detours import turned_away
from node.frontier.host import NEVER, Host, back_off
from node.frontier.job import Job
from node.frontier.junk.watchdog import Watchdog
from node.frontier.results import Answer, body_of, judge, respelling, unanswered
from node.frontier.rules import Rules
from node.parse.leads import Lead, pack_leads, unpack_leads
from node.states import FETCHED
from node.store.records import Store
from node.watch.editions import Editions
from protocol.codes import ErrorCode, Failure
from protocol.records import UNEXPANDED, Body, Outcome, Page, Record, Result, Via

SPENT = 1000  # tries: no more in this round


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
        self.watchdog = Watchdog(store, rules, put)
        self.editions = Editions(store, rules, name, put, self.watchdog)
        self.fetched: int = store.meta("fetched") or 0

    def refuse(self, page: Page, outcome: Outcome, failure: Failure, kind: str = "") -> None:
        if outcome == Outcome.FAILED and page.result and page.result.status:
            # The page's own answer says more than its host's trouble.
            self._put(replace(page, round=self._rules.round, tries=SPENT), None)
            if self._rules.plan.on:
                self.editions.miss(page)
            return
        self.record(page, unanswered(page, outcome, failure, self._name, kind), None, SPENT, False)

    def refuse_revisit(self, page: Page, outcome: Outcome, failure: Failure, kind: str = "") -> None:
        """The page stays as it was, whatever the reason."""
        self.editions.miss(page)

    def record(self, page: Page, result: Result, body: Body | None, tries: int, charges: bool) -> Page:
        # Without a response there is nothing to expand, except for a seed.
        expanded = UNEXPANDED if body or page.via <= Via.SEED else 0
        if worth := page.result.worth if page.result else self._rules.strategy.worth(page):
            result = replace(result, worth=worth)
        visits = self.editions.first(page, result, body) if self._rules.plan.on else None
        if page.result:
            result, body = self.editions.continued(page, result, body)
        route = page.depth, page.via, page.hops, page.referrer
        new = Page(page.key, page.site, *route, page.guide, charges, self._rules.round, tries, result, expanded)
        self._put(replace(new, visits=visits) if visits else new, body)
        return new

    def store_answer(self, job: Job, answer: Answer) -> None:
        host, page, response, rules = job.host, job.page, answer.response, self._rules
        if host.spellings and page.key in host.spellings:
            del host.spellings[page.key]
        elif spelling := respelling(response, page.key):
            # Nothing is recorded, so the page keeps its place in the queue, also through a crash.
            host.spellings = (host.spellings or {}) | {page.key: spelling}
            if not job.revisit:
                self._retry(host, NEVER, page)
            return
        if job.revisit:
            self.editions.answered(page, answer)
            return
        result = judge(page, answer, self._name)
        if rules.settings.avoid_traps:
            result = self.watchdog.judge(page, result, answer)
        tries = page.tries + 1 if page.round == rules.round else 1
        if response.code in (ErrorCode.ADDRESS, ErrorCode.CERTIFICATE) or (job.probe and not result.final):
            tries = SPENT
        elif result.outcome == Outcome.FETCHED and result.final and not result.redirect:
            tries -= not rules.wants.more(page.key, result)  # the try is left for settings that ask for more
        elif result.bounced:
            tries = 0  # a cookie that comes later may let it through
        elif result.final and page.result and page.result.final and not page.result.redirect:
            tries = SPENT
        charges = job.charges and response.code is not ErrorCode.ADDRESS
        parsed = answer.parsed
        if parsed and parsed.kind == "html" and rules.is_embedded(page):
            # Its links are another site's, and would all be probed.
            leads = {url: lead for url, lead in unpack_leads(parsed.leads).items() if lead == Lead.REQUISITE}
            parsed = replace(parsed, leads=pack_leads(leads))
        new = self.record(page, result, body_of(response, parsed, answer.rendered), tries, charges)
        if not result.final and tries <= rules.settings.retries:
            self._retry(host, answer.at + back_off(tries), page)
        elif rules.classify(new) in FETCHED and not (page.result and page.result.final):
            self.fetched += 1
        for earlier in turned_away(self._store, host, new, response):
            self._retry(host, NEVER, earlier)
