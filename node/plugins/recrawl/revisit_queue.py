"""Finds the most urgent page of a lane. `plan` explains bands, and `lanes` lanes.

The pages stay on disk. Memory holds only the lowest rank for each band, host id and state.
"""

import math
from collections.abc import Callable, Collection
from heapq import heappop, heappush

from ringcrawl.node.plugins.recrawl.plan import TIME_BITS, Plan
from ringcrawl.node.store.records import Entry, Store

_Group = tuple[int, int, int]  # a band, a host id and a state
_WORK = 500  # heads that are corrected in one call


class RevisitQueue:
    def __init__(self, store: Store, plan: Plan) -> None:
        self._store, self._plan = store, plan
        self._heads: dict[_Group, int] = {}  # no rank in the group is lower; the store has the last word
        self._heaps: dict[int, list[tuple[int, int, int]]] = {}  # for each band, a heap of rank, host id and state
        self._parked: dict[int, list[tuple[int, int]]] = {}  # by host id: states and ranks that wait for `unpark`
        self.next_at = -math.inf  # on the plan's clock; `best` finds nothing before

    def __bool__(self) -> bool:
        return bool(self._heads or self._parked)

    def notice(self, host_id: int, state: int, rank: int) -> None:
        band = rank >> TIME_BITS
        if rank < self._heads.get((band, host_id, state), math.inf):
            self._heads[band, host_id, state] = rank
            heappush(self._heaps.setdefault(band, []), (rank, host_id, state))
            self.next_at = min(self.next_at, _seconds(rank) + self._plan.wait(band))

    def unpark(self, host_id: int) -> None:
        for state, rank in self._parked.pop(host_id, ()):
            self.notice(host_id, state, rank)

    def best(self, taken: Callable[[int], Collection[str] | None]) -> Entry | None:
        """`taken` gives a host's pages that are already offered, or None if it has no room, which parks it."""
        if self._plan.now < self.next_at:
            return None
        self.next_at = math.inf
        ready = {band: urgency for band in list(self._heaps) if (urgency := self._urgency(band))}
        for _ in range(_WORK):
            if not ready:
                return None
            band = max(ready, key=ready.__getitem__)
            if entry := self._head(band, taken):
                self.next_at = -math.inf
                return entry
            del ready[band]
            if urgency := self._urgency(band):
                ready[band] = urgency
        self.next_at = -math.inf
        return None

    def _urgency(self, band: int) -> tuple[bool, float] | None:
        heap, plan = self._heaps[band], self._plan
        while heap and self._heads.get((band, *heap[0][1:])) != heap[0][0]:
            heappop(heap)
        if not heap:
            del self._heaps[band]
            return None
        last = _seconds(heap[0][0])
        if (due := last + plan.wait(band)) > plan.now:
            self.next_at = min(self.next_at, due)
            return None
        return plan.urgency(band, plan.now - last)

    def _head(self, band: int, taken: Callable[[int], Collection[str] | None]) -> Entry | None:
        """The band's first page, if the store agrees with the top of its heap. Otherwise the heap is corrected."""
        rank, host_id, state = self._heaps[band][0]
        entry = None
        if (keys := taken(host_id)) is None:
            self._parked.setdefault(host_id, []).append((state, rank))
        else:
            found = self._store.ranked(host_id, state, rank, band + 1 << TIME_BITS, len(keys) + 1)
            entry = next((entry for entry in found if entry.record.key not in keys), None)
            if entry and entry.rank == rank:
                return entry
        heappop(self._heaps[band])
        del self._heads[band, host_id, state]
        if entry:
            self.notice(host_id, state, int(entry.rank))
        return None


def _seconds(rank: int) -> float:
    return (rank & (1 << TIME_BITS) - 1) / 1000
