"""Whose turn it is among the sites that share one delay."""

import math
from heapq import heappop, heappush
from itertools import count

_order = count()


class Turns:
    """The lowest rank goes first, and equals take turns."""

    __slots__ = ("_entries", "_line")

    def __init__(self) -> None:
        self._entries: dict[int, tuple[float, int, int]] = {}
        self._line: list[tuple[float, int, int]] = []

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def best(self) -> float:
        line = self._line
        while line and self._entries.get(line[0][2]) is not line[0]:
            heappop(line)
        return line[0][0] if line else math.inf

    def offer(self, site: int, rank: float) -> None:
        """The site may have a page of this rank."""
        if (old := self._entries.get(site)) is None or rank < old[0]:
            self._entries[site] = rank, next(_order), site
            heappush(self._line, self._entries[site])
            if len(self._line) > 2 * len(self._entries):
                self._line = sorted(self._entries.values())

    def pop(self) -> int:
        while True:
            entry = heappop(self._line)
            if self._entries.get(entry[2]) is entry:
                return self._entries.pop(entry[2])[2]

    def clear(self) -> None:
        self._entries.clear()
        self._line.clear()
