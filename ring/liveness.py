"""Who has been heard, and who has heard this node.

Counters are gossiped, so a node is silent only when nobody hears it. A counter
that comes back in a peer's heartbeat proves that the peer will not give this node's
hosts away until a full timeout after that counter was sent.
"""

from collections import deque

from ringcrawl.ring.heartbeat import Heartbeat
from ringcrawl.ring.view import View

HEARTBEATS_PER_TIMEOUT = 6
LEASE = 0.8  # of the timeout
NEVER = float("-inf")


class Liveness:
    def __init__(self, name: str, timeout: float, now: float) -> None:
        self.name, self.timeout = name, timeout
        self.counters: dict[str, int] = {name: 0}
        self.echoes: dict[str, int] = {}  # this node's latest counter that each peer has confirmed
        self._sent: deque[tuple[int, float]] = deque()
        self._leases: dict[str, float] = {}
        self.wake(now)

    def wake(self, now: float) -> None:
        """Start listening afresh: a node that was itself away accuses nobody."""
        self._awake = self._received = now
        self._heard: dict[str, float] = {}
        self._direct: dict[str, float] = {}
        self._leases.clear()

    def advance(self, incarnation: int, now: float) -> None:
        """Count a heartbeat. A node that hears nobody stops counting, so that those who still hear it take over."""
        first = incarnation << 32
        if now - self._received < self.timeout / 2 or self.counters[self.name] < first:
            self.counters[self.name] = max(self.counters[self.name] + 1, first)
            self._sent.append((self.counters[self.name], now))
        while self._sent and self._sent[0][1] < now - self.timeout:
            self._sent.popleft()

    def hear(self, heartbeat: Heartbeat, view: View, now: float) -> None:
        self._received = self._direct[heartbeat.sender] = now
        for member, counter in zip(heartbeat.table, heartbeat.counters, strict=False):
            name = member.name
            if name == self.name:
                if heartbeat.speaking and self.echoes.get(heartbeat.sender, 0) < counter <= self.counters[name]:
                    self._echo(heartbeat.sender, counter)
            elif counter > self.counters.get(name, 0) and view.members[name].active:
                self.counters[name], self._heard[name] = counter, now

    def _echo(self, peer: str, counter: int) -> None:
        self.echoes[peer] = counter
        for sent, at in reversed(self._sent):
            if sent == counter:
                self._leases[peer] = at + LEASE * self.timeout
                return

    def expect(self, name: str, now: float) -> None:
        """A member has come (back): it gets a full timeout to be heard."""
        self._heard[name] = self._direct[name] = now

    def dismiss(self, name: str) -> None:
        """A member has said goodbye, so nobody need wait for its lease to end."""
        self._heard[name] = NEVER

    def silence(self, name: str, now: float) -> float:
        return 0.0 if name == self.name else now - self._heard.get(name, self._awake)

    def hears(self, name: str, now: float) -> bool:
        """Whether its own heartbeats arrive here."""
        return now - self._direct.get(name, self._awake) < self.timeout

    def unheard(self, view: View, now: float) -> list[str]:
        """Members whose heartbeats do not arrive here, although others pass their counters on."""
        others = (name for name in view.active if name != self.name)
        return [name for name in others if not self.hears(name, now) and 2 * self.silence(name, now) < self.timeout]

    def backers(self, now: float) -> set[str]:
        """This node, and the peers that are still bound to leave its hosts alone."""
        return {self.name, *(peer for peer, until in self._leases.items() if until > now)}

    def next_lapse(self, now: float) -> float:
        return min((until for until in self._leases.values() if until > now), default=float("inf"))
