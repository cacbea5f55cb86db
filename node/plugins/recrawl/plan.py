"""When each page is to be revisited, as its rank in the store.

A page's index depends on the time, so no stored order could follow it. But among pages of one rate and weight, the
one that has waited longest always has the highest. So pages are sorted into **bands**, and a rank is the band
followed by the time of the last visit. Only the head of each band needs a look.
"""

import math

from ringcrawl.node.common import registry
from ringcrawl.node.common.states import PAGES, REASONS, State
from ringcrawl.node.frontier.host import retry_delay
from ringcrawl.node.hooks import RingRules
from ringcrawl.node.plugins.recrawl import RefreshSettings
from ringcrawl.node.plugins.recrawl.lanes import Lane
from ringcrawl.node.plugins.recrawl.policies.uniform import Policy
from ringcrawl.node.plugins.recrawl.rates import index
from ringcrawl.node.plugins.recrawl.visits import announced, visits_of
from ringcrawl.node.store.records import Store
from ringcrawl.protocol.records import Outcome, Page

WATCHED = (*sorted(PAGES), State.REDIRECT, State.DEAD, State.FAILED, State.ROBOTS, State.INTERNAL, State.PLUGIN)
LINKED = 1  # what `announced` gives for a page that a hub links to; higher values say that it has changed

TIME_BITS = 44  # of milliseconds
# The bands, from 1 so that these ranks lie above all others.
CALLED, HUB, AGAIN, DUE, EVEN, RATED = 1, 2, 8, 16, 17, 32
_SLOWEST, _RATES, _RATE_STEPS = -32, 144, 4  # from 2^-32 changes a second, in quarters of a doubling
_LIGHTEST, _WEIGHTS, _WEIGHT_STEPS = -10, 41, 2
_CALM = 8  # visits without a change, after which a hub's interval doubles; three times at most
_SKEW, _HOUR = 10_000, 3_600_000


def is_watched(state: int) -> bool:
    return REASONS[state].answered if state in REASONS else state in WATCHED


class Plan:
    def __init__(self, store: Store, rules: RingRules) -> None:
        self._store, self._rules = store, rules
        self.pages: int = store.meta("watched") or 1  # in the whole ring

    def follow(self, settings: RefreshSettings, watching: bool, refresh_pass: int) -> None:
        """`refresh_pass` numbers the refresh that is under way, or is 0."""
        self.settings, self.watching, self.refresh_pass = settings, watching, refresh_pass
        self.on = watching or bool(refresh_pass)
        policies = registry.table("policies")  # a stored crawl may name one whose package is gone
        self.policy: Policy = registry.load(policies.get(settings.policy, policies["history"]))(self._store)
        self.shortest, self.longest = settings.min_interval, max(settings.min_interval, settings.max_interval)
        self.budget = settings.budget / 3600 if watching else 0.0  # revisits a second

    @property
    def now(self) -> float:
        return self._rules.now

    @property
    def period(self) -> float:
        """The mean revisit period."""
        if self.budget:
            return min(max(self.pages / self.budget, self.shortest), self.longest)
        return min(math.sqrt(self.shortest * self.longest), 12 * self.shortest)

    def rank(self, page: Page) -> int | None:
        """Of a page with a result, which the rules still allow. None if no revisit is planned."""
        visits, result = visits_of(page), page.result
        assert result is not None
        last, now = visits.tried_at if visits else result.fetched_at, int(self.now * 1000)
        if last > now + _SKEW:
            last = now - now % _HOUR  # stamped by a clock that is ahead; rounded, so that reranking comes to an end
        if visits and visits.misses:
            band = AGAIN + min(visits.misses, DUE - AGAIN) - 1
        elif self.refresh_pass and (visits.refresh_pass if visits else 0) < self.refresh_pass:
            band, last = DUE, 0
        elif not self.watching:
            return None
        elif announced(page) > max(LINKED, visits.heeded if visits else 0):
            band = CALLED
        elif is_hub(page):
            band = HUB + min(3, visits.calm // _CALM if visits else 0)
        elif (rate := self.policy.rate(page, self.period)) is None:
            band = EVEN
        else:
            weight = _step(self.policy.weight(page), _LIGHTEST, _WEIGHT_STEPS, _WEIGHTS)
            band = RATED + weight * _RATES + _step(rate, _SLOWEST, _RATE_STEPS, _RATES)
        return band << TIME_BITS | last

    def wait(self, band: int) -> float:
        """Seconds from a visit until the next may come."""
        if band == DUE:
            return -math.inf
        if AGAIN <= band < DUE:
            return retry_delay(band - AGAIN + 1)
        if band < AGAIN:
            return min(self.longest, self.shortest * 2.0 ** max(0, band - HUB))
        if self.budget:
            return self.shortest
        if band == EVEN:
            return self.period
        rate, weight = _meaning(band)
        return min(max(0.5 / (rate * math.sqrt(weight)), self.shortest), self.longest)

    def urgency(self, band: int, since: float) -> tuple[bool, float]:
        """Of the pages of a lane that may be visited, the one with the highest goes next."""
        if band < RATED or since >= self.longest:
            return True, since
        return False, index(*_meaning(band), since)


def lane_of(band: int) -> Lane:
    return Lane.SLOW if band >= DUE else Lane.HUBS if HUB <= band < AGAIN else Lane.CALLED


def is_hub(page: Page) -> bool:
    """A feed, a sitemap or a rolling list of links. For a page that has had no visit yet, this is a guess."""
    result = page.result
    if result is None or result.outcome != Outcome.FETCHED or result.redirect:
        return False
    if page.sitemap:
        return result.kind != "html"
    known = visits.hub if (visits := visits_of(page)) else None
    return (result.kind == "xml" or page.depth == 0) if known is None else known


def _step(value: float, lowest: int, steps: int, count: int) -> int:
    return min(max(round((math.log2(value) - lowest) * steps), 0), count - 1)


def _meaning(band: int) -> tuple[float, float]:
    weight, rate = divmod(band - RATED, _RATES)
    return 2 ** (_SLOWEST + rate / _RATE_STEPS), 2 ** (_LIGHTEST + weight / _WEIGHT_STEPS)
