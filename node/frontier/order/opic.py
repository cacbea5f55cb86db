"""On-line page importance: a seed has cash 1, a page splits its cash over its links, and the richest goes next."""

import math
from collections.abc import Mapping, Sequence
from zlib import crc32

from node.frontier.order import survey
from node.frontier.order.base import Strategy, Surroundings
from node.settings import CrawlSettings
from node.sites import site_of
from node.store.records import Entry, Store
from protocol.records import LOOPING, Page

_ALMS = 1e-100  # for pages that only a sitemap names; it also keeps long chains from running out
_GRANT = 1.0  # for each page that was fetched under a strategy without cash


class Opic(Strategy):
    best = -math.inf
    gives = choosy = True

    def __init__(self, store: Store, settings: CrawlSettings) -> None:
        super().__init__(store, settings)
        self._view: object = None
        self._task: survey.Task = iter(())

    def rank(self, page: Page) -> float:
        return -_cash(page)

    def worth(self, page: Page) -> float:
        # More may have come while the request was open.
        return _cash(self.store.page(page.site, page.key) or page)

    def gifts(self, page: Page, entry: Entry, urls: Sequence[str]) -> Mapping[str, float]:
        return dict.fromkeys(urls, (_cash(page) or _GRANT) / len(urls))

    def work(self, around: Surroundings) -> bool:
        if self._view is not around.membership.view and survey.has_bodies(around):
            self._view, self._task = around.membership.view, self._catch_up(around)
        return survey.advance(self._task)

    def _catch_up(self, around: Surroundings) -> survey.Task:
        """Pay for the links that were found under another strategy. To pay again changes nothing."""
        key = around.membership.terms["key"]
        for site in survey.sites(self.store):
            yield survey.RECORD
            if survey.owner(around, site) != around.membership.name:
                continue
            for page, entry in survey.fetched(self.store, site):
                yield survey.RECORD
                if _cash(page):
                    continue
                urls = survey.links(self.store, page, entry)
                for url in filter(survey.is_link, urls):
                    credit = crc32(page.key.encode()), _GRANT / len(urls)
                    # Its holders know a better route than this one.
                    around.put(Page(url, site_of(url, key), LOOPING, referrer=page.key, credits=(credit,)))
                    yield 2 * survey.RECORD


def _cash(page: Page) -> float:
    if page.result:
        return page.result.worth
    seed = page.depth == page.hops == 0
    return seed + math.fsum(amount for _, amount in page.credits) + _ALMS / (1 + page.depth)
