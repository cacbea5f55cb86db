"""Which host's turn it is: of those whose rest is over, the one with the shallowest page."""

from heapq import heappop, heappush
from itertools import count

from node.frontier.host import NEVER, Host


class Schedule:
    def __init__(self) -> None:
        self._order = count()
        self._resting: list[tuple[float, int, Host]] = []
        self._ready: list[tuple[int, int, Host]] = []
        self._starved: list[tuple[int, int, Host]] = []

    @property
    def starved(self) -> int:
        return len(self._starved)

    @property
    def next_at(self) -> float:
        return NEVER if self._ready else self._resting[0][0] if self._resting else float("inf")

    def wake(self, host: Host, at: float) -> None:
        """Look at the host no later than `at`."""
        if host.due is None or at < host.due:
            host.due = at
            heappush(self._resting, (at, next(self._order), host))

    def starve(self, host: Host) -> None:
        """Look at the host when the page budget allows."""
        if not host.starved:
            host.starved = True
            heappush(self._starved, (host.depth, next(self._order), host))

    def pop(self, now: float, budget: bool) -> Host | None:
        resting, ready, starved = self._resting, self._ready, self._starved
        while resting and resting[0][0] <= now:
            at, order, host = heappop(resting)
            if host.due == at:
                host.due = NEVER
                heappush(ready, (host.depth, order, host))
        if budget and starved and not (ready and ready[0] < starved[0]):
            host = heappop(starved)[2]
            host.starved = False
            return host
        if ready:
            host = heappop(ready)[2]
            host.due = None
            return host
        return None
