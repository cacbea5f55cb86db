"""Spreads `max_pages` over time.

With a connection for every host, each host gets its request whatever its page is worth, and the budget is gone before
the hosts with many good pages have had their turns. So a page takes one of a few slots, and the best gets the next.
"""

from heapq import heappop, heappush
from itertools import count

from ringcrawl.node.config.settings import CrawlSettings
from ringcrawl.node.frontier.host import NEVER

ROUNDS = 300  # pages for each slot
_FEWEST = 8  # slots, so that a small budget is not fetched one page at a time
_LONGEST = 2.0  # seconds that a slot is held, so that slow hosts cannot hold up the rest
_REST = 1.0  # seconds, at most, that it is held after the answer


def slots_for(settings: CrawlSettings, nodes: int) -> int | None:
    if settings.max_pages is None:
        return None
    return max(_FEWEST, settings.host_concurrency, settings.max_pages // (ROUNDS * nodes))


class Slots:
    def __init__(self) -> None:
        self._order = count()
        self._held: set[object] = set()
        self._ends: list[tuple[float, int, object]] = []
        self.free_at = NEVER

    def has_free(self, slots: int | None, now: float) -> bool:
        while self._ends and self._ends[0][0] <= now:
            self._held.discard(heappop(self._ends)[2])
        self.free_at = NEVER if slots is None or len(self._held) < slots else self._ends[0][0]
        return self.free_at == NEVER

    def take(self, job: object, now: float) -> None:
        self._held.add(job)
        heappush(self._ends, (now + _LONGEST, next(self._order), job))

    def release(self, job: object, now: float, delay: float) -> None:
        """The slot stays held through the host's delay, so that the host can compete for it again."""
        if job in self._held:
            heappush(self._ends, (now + min(delay, _REST), next(self._order), job))
            self.free_at = NEVER
