"""Whose turn it is among the hosts that share one delay."""

import math
from heapq import heappop, heappush
from itertools import count

_order = count()
_Entry = tuple[float, int, int]  # rank, order of arrival, host id


class Turns:
    """The lowest rank goes first, and equals take turns."""

    __slots__ = ("_entries", "_line")

    def __init__(self) -> None:
        self._line: list[_Entry] = []
        # Each host's valid entry in the line. Most hosts share their delay with none, and are spared this memory.
        self._entries: dict[int, _Entry] | None = None

    def __len__(self) -> int:
        return len(self._line if self._entries is None else self._entries)

    @property
    def best(self) -> float:
        line, entries = self._line, self._entries
        while entries is not None and line and entries.get(line[0][2]) is not line[0]:
            heappop(line)
        return line[0][0] if line else math.inf

    def offer(self, host_id: int, rank: float) -> None:
        """The host may have a page of this rank."""
        line = self._line
        if self._entries is None:
            if not line or line[0][2] == host_id:
                if not line or rank < line[0][0]:
                    self._line = [(rank, next(_order), host_id)]
                return
            self._entries = {line[0][2]: line[0]}
        if (old := self._entries.get(host_id)) is None or rank < old[0]:
            self._entries[host_id] = rank, next(_order), host_id
            heappush(line, self._entries[host_id])
            if len(line) > 2 * len(self._entries):
                self._line = sorted(self._entries.values())

    def pop(self) -> int:
        if self._entries is None:
            return self._line.pop()[2]
        while True:
            entry = heappop(self._line)
            if self._entries.get(entry[2]) is entry:
                return self._entries.pop(entry[2])[2]

    def clear(self) -> None:
        self._line, self._entries = [], None
