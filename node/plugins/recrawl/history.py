"""Keeps a page's `Visits`: all that an unchanged visit writes."""

from collections.abc import Callable

from msgspec.structs import replace

from ringcrawl.node.plugins.recrawl.plan import Plan
from ringcrawl.node.plugins.recrawl.rates import noted
from ringcrawl.node.plugins.recrawl.visits import Finding, Visits, announced, visits_of
from ringcrawl.protocol.records import Page, Record


class VisitHistory:
    def __init__(self, plan: Plan, name: str, put: Callable[[Record], None]) -> None:
        self._plan, self._name, self._put = plan, name, put

    def _next(self, page: Page, found: Finding) -> Visits:
        result, plan = page.result, self._plan
        visits = visits_of(page) or (Visits(node=result.node, seen_at=result.fetched_at) if result else Visits())
        return replace(
            visits,
            serial=visits.serial + 1,
            tried_at=int(plan.now * 1000),
            refresh_pass=max(visits.refresh_pass, plan.refresh_pass),
            found=found,
            heeded=announced(page),
            misses=0,
            stored=False,
        )

    def first(self, page: Page, found: Finding) -> Visits:
        """After a result that has no earlier one to be compared with."""
        visits = self._next(page, found)
        return replace(visits, node=self._name, seen_at=visits.tried_at)

    def missed(self, page: Page, retries: int) -> Visits:
        """After a visit that showed nothing. The page is soon tried again, `retries` times in a row."""
        visits, misses = self._next(page, Finding.NOTHING), known.misses + 1 if (known := visits_of(page)) else 1
        return replace(visits, misses=misses) if misses <= retries else visits

    def seen(self, page: Page, found: Finding, changed: bool) -> Visits:
        visits = self._next(page, found)
        seconds = (visits.tried_at - visits.seen_at) / 1000
        # Two nodes' clocks cannot be compared, so the interval across a handover says nothing.
        if visits.node == self._name and visits.seen_at and seconds > 0:
            if changed:
                visits = replace(visits, changed=noted(visits.changed, seconds))
            else:
                visits = replace(visits, unchanged=visits.unchanged + seconds)
            for fact in self._plan.policy.observe(page, seconds, changed, self._plan.period):
                self._put(fact)
        return replace(visits, node=self._name, seen_at=visits.tried_at, calm=0 if changed else visits.calm + 1)
