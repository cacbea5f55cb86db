"""On-line page importance: a seed has cash 1, a page splits its cash over its links, and the richest goes next."""

import math
from collections.abc import Mapping, Sequence

from node.frontier.order.base import Strategy
from node.store.records import Entry
from protocol.records import Page

_ALMS = 1e-9  # for pages that only a sitemap names, or that were queued under another strategy


class Opic(Strategy):
    best = -math.inf
    gives = True

    def rank(self, page: Page) -> float:
        return -self.worth(page)

    def worth(self, page: Page) -> float:
        if page.result:
            return page.result.worth
        seed = page.depth == page.hops == 0
        return seed + math.fsum(amount for _, amount in page.credits) or _ALMS / (1 + page.depth)

    def gifts(self, page: Page, entry: Entry, urls: Sequence[str]) -> Mapping[str, float]:
        return dict.fromkeys(urls, self.worth(page) / len(urls))
