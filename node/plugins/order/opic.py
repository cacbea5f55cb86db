"""On-line page importance: a seed has cash 1, a page splits its cash over its links, and the richest goes next."""

import math
from collections.abc import Mapping, Sequence
from zlib import crc32

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.hooks import Context, Strategy
from ringcrawl.node.plugins.order import link_graph
from ringcrawl.node.store.records import Entry
from ringcrawl.protocol.records import Page

_LEAST_CASH = 1e-100  # for pages that only a sitemap names; it also keeps long chains from running out
_DEFAULT_CASH = 1.0  # for each page that was fetched under a strategy without cash


class Opic(Strategy):
    best = -math.inf
    pays = choosy = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._view: object = None
        self._task: link_graph.Task = iter(())

    def rank(self, page: Page) -> float:
        return -_cash(page)

    def cash_kept(self, page: Page) -> float:
        # More may have come while the request was open.
        return _cash(self.store.page(page.host_id, page.key) or page)

    def payments(self, page: Page, entry: Entry, urls: Sequence[str]) -> Mapping[str, float]:
        return dict.fromkeys(urls, (_cash(page) or _DEFAULT_CASH) / len(urls))

    def tick(self) -> bool:
        context = self.context
        if self._view is not context.membership.view and link_graph.has_bodies(context):
            self._view, self._task = context.membership.view, self._catch_up(context)
        return link_graph.advance(self._task)

    def _catch_up(self, context: Context) -> link_graph.Task:
        """Pay for the links that were found under another strategy. To pay again changes nothing."""
        key = context.rules.key
        for host_id in link_graph.host_ids(self.store):
            yield link_graph.RECORD
            if link_graph.owner(context, host_id) != context.membership.name:
                continue
            for page, entry in link_graph.fetched(self.store, host_id):
                yield link_graph.RECORD
                if _cash(page):
                    continue
                urls = link_graph.links(self.store, page, entry)
                for url in filter(link_graph.is_link, urls):
                    cash = crc32(page.url.encode()), _DEFAULT_CASH / len(urls)
                    # The record carries only the cash: its holders already know the page's depth.
                    context.put(Page.routeless(url, host_id_of(url, key), referrer=page.url, cash=(cash,)))
                    yield 2 * link_graph.RECORD


def _cash(page: Page) -> float:
    if page.result:
        return page.result.cash_kept
    seed = page.depth == page.hops == 0
    return seed + math.fsum(amount for _, amount in page.cash) + _LEAST_CASH / (1 + page.distance)
