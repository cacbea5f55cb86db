"""PageRank over a graph that grows. No I/O.

A page's rank is `BASE` plus `DAMPING` times what its links bring in. Divided by their sum, these are the textbook's
figures, in which a page without links links to all. Left undivided they need no total, so several nodes can each
work on a part, and only what has changed has to be passed on.
"""

from array import array
from collections import OrderedDict
from collections.abc import Iterable, Iterator

DAMPING = 0.85
BASE = 1 - DAMPING


class Graph:
    """Pages are numbers, from `add`."""

    def __init__(self) -> None:
        self.ranks = array("d")
        self.links: dict[int, array[int]] = {}
        self.size = 0  # links
        self.changed: set[int] = set()  # the pages whose ranks have moved; for the caller to empty
        self._passed = array("d")  # each page's rank when it last passed rank on to its links
        self._unsettled: OrderedDict[int, None] = OrderedDict()

    def add(self) -> int:
        self.ranks.append(BASE)
        self._passed.append(0.0)
        return len(self.ranks) - 1

    def link(self, page: int, targets: Iterable[int]) -> None:
        """Give the page these links, in place of any that it had."""
        self._pass(page, 0.0)
        self.size -= len(self.links.get(page, ()))
        self.links[page] = array("I", targets)
        self.size += len(self.links[page])
        self._pass(page, self.ranks[page])

    def give(self, page: int, amount: float) -> None:
        """Rank that comes from outside this graph, or less of it."""
        self.ranks[page] += amount
        self.changed.add(page)
        self._unsettled[page] = None

    def settle(self, tolerance: float) -> Iterator[int]:
        """Iterate until no page has more than this share of its rank left to pass on. Yields the links of each step.

        A rank is then off by up to `tolerance / BASE` of itself.
        """
        while self._unsettled:
            page = self._unsettled.popitem(last=False)[0]
            rank = self.ranks[page]
            owes = page in self.links and abs(rank - self._passed[page]) > tolerance * max(rank, BASE)
            yield self._pass(page, rank) if owes else 0

    def _pass(self, page: int, rank: float) -> int:
        if not (targets := self.links.get(page)):
            return 0
        ranks, links, unsettled = self.ranks, self.links, self._unsettled
        share, self._passed[page] = DAMPING * (rank - self._passed[page]) / len(targets), rank
        for target in targets:
            ranks[target] += share
            if target in links:
                unsettled[target] = None
        self.changed.update(targets)
        return len(targets)
