"""Which host's turn it is: of those whose delay has passed, the one with the lowest rank."""

from heapq import heapify, heappop, heappush
from itertools import count

from ringcrawl.node.frontier.host import NEVER, Host
from ringcrawl.node.frontier.slots import Slots

_Line = list[tuple[float, int, Host]]


class Schedule:
    def __init__(self) -> None:
        self._order = count()
        self._resting: _Line = []
        self._ready: _Line = []
        self._waiting_for_budget: _Line = []
        self.waits_for_budget = 0
        self.slots = Slots()
        self._void = 0  # outdated entries that `promote` has left in the heaps

    @property
    def next_at(self) -> float:
        at = NEVER if _head(self._ready) else self._resting[0][0] if self._resting else float("inf")
        return max(at, self.slots.free_at)

    def wake(self, host: Host, at: float) -> None:
        """Look at the host no later than `at`."""
        at = max(at, 0.0)  # a host is due at NEVER only while it is ready
        if host.due is None or at < host.due:
            host.due = at
            heappush(self._resting, (at, next(self._order), host))

    def wait_for_budget(self, host: Host) -> None:
        """Look at the host when the page budget allows."""
        host.waits_for_budget = True
        self.waits_for_budget += 1
        self._line_up(self._waiting_for_budget, host)

    def promote(self, host: Host, rank: float) -> None:
        """The host has a page of this rank."""
        if rank >= host.rank:
            return
        host.rank = rank
        if host.waits_for_budget or host.due == NEVER:
            self._line_up(self._waiting_for_budget if host.waits_for_budget else self._ready, host)
            self._void += 1
            if 2 * self._void > len(self._ready) + len(self._waiting_for_budget):
                for line in (self._ready, self._waiting_for_budget):
                    line[:] = [entry for entry in line if entry[1] == entry[2].ticket]
                    heapify(line)
                self._void = 0

    def outranked(self, host: Host) -> bool:
        """Another host that could go now may have a better page."""
        return any((head := _head(line)) and head[0] < host.rank for line in (self._ready, self._waiting_for_budget))

    def _line_up(self, line: _Line, host: Host) -> None:
        host.ticket = next(self._order)
        heappush(line, (host.rank, host.ticket, host))

    def pop(self, now: float, budget: bool) -> Host | None:
        resting = self._resting
        while resting and resting[0][0] <= now:
            at, _, host = heappop(resting)
            if host.due == at:
                self._end_budget_wait(host)
                host.due = NEVER
                self._line_up(self._ready, host)
        ready, waiting = _head(self._ready), budget and _head(self._waiting_for_budget)
        if waiting and not (ready and ready < waiting):
            host = heappop(self._waiting_for_budget)[2]
            self._end_budget_wait(host)
        elif ready:
            host = heappop(self._ready)[2]
            host.due = None
        else:
            return None
        return host

    def _end_budget_wait(self, host: Host) -> None:
        self.waits_for_budget -= host.waits_for_budget
        host.waits_for_budget = False


def _head(line: _Line) -> tuple[float, int, Host] | None:
    while line and line[0][1] != line[0][2].ticket:
        heappop(line)
    return line[0] if line else None
