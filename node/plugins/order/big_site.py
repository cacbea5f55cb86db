"""The host with the most queued URLs goes next, breadth-first, so that its delays do not hold up the crawl's end."""

import math

from ringcrawl.node.common.states import State
from ringcrawl.node.hooks import DEFERRED, Strategy


class BigSite(Strategy):
    best = -math.inf

    def host_rank(self, host_id: int, rank: float) -> float:
        return rank if rank > DEFERRED else -self.store.counters.get(host_id, State.QUEUED)
