"""The host with the most queued URLs goes next, breadth-first, so that its delays do not hold up the crawl's end."""

import math

from node.frontier.order.base import Strategy
from node.states import State


class BigSite(Strategy):
    best = -math.inf

    def host_rank(self, site: int, rank: float) -> float:
        return -self.store.tallies.get(site, State.QUEUED)
