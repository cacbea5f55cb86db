"""What a node tells the others about itself, for `status`."""

from collections.abc import Callable, Iterable

from ringcrawl.node.frontier.frontier import Frontier
from ringcrawl.node.frontier.rules import Rules
from ringcrawl.node.sync.outbox import Outbox
from ringcrawl.node.sync.repair import Pass
from ringcrawl.ring.membership import Membership


class Reporter:
    """`send_heartbeat` asks for a heartbeat to go out at once."""

    def __init__(
        self,
        rules: Rules,
        membership: Membership,
        frontier: Frontier,
        outbox: Outbox,
        send_heartbeat: Callable[[], object],
        now: float,
    ) -> None:
        self._rules, self._membership, self._frontier, self._outbox = rules, membership, frontier, outbox
        self._send_heartbeat = send_heartbeat
        self._samples = [(now, 0, 0)] * 2  # pages begun and fetched, at two earlier times
        self.dropped = 0  # messages that could not be read
        self._successes: dict[str, int] = {}

    def has(self, success: str) -> None:
        """Tell the others at once of something that has worked here, such as that a name has "resolved"."""
        if success not in self._successes:
            self._successes[success] = 1
            self._send_heartbeat()

    def others_have(self, success: str) -> bool:
        return any(success in heartbeat.report.figures for heartbeat in self._membership.heartbeats.values())

    def sample(self, now: float) -> None:
        if now >= self._samples[1][0] + 1:
            self._samples = [self._samples[1], (now, self._frontier.begun, self._frontier.fetched)]

    @property
    def lately_begun(self) -> int:
        """How many pages were begun in the last second or two."""
        return self._frontier.begun - self._samples[0][1]

    def figures(self, now: float) -> dict[str, int]:
        frontier, (since, _, fetched) = self._frontier, self._samples[0]
        figures = self._rules.context.store.counters.figures()
        figures["fetched"], figures["active"], figures["dropped"] = frontier.fetched, len(frontier.jobs), self.dropped
        figures["rate"] = int(1000 * (frontier.fetched - fetched) / max(now - since, 1.0))
        figures["backlog"] = self._outbox.backlog + self._outbox.behind(Pass.BODIES)
        for more in self._rules.hooks.figures:
            figures.update(more())
        return figures | self._successes

    def waiting(self, now: float, known: Iterable[str | None]) -> tuple[str, ...]:
        """The reasons `known`, and whatever else holds this node up that the others cannot see for themselves."""
        membership = self._membership
        reasons = [*filter(None, known), *membership.disagreements.values()]
        if unheard := membership.liveness.unheard(membership.view, now):
            reasons.append(f"gets no message from {', '.join(unheard)}, although other nodes do: check that link")
        if self._outbox.full:
            reasons.append(f"waits for {', '.join(self._outbox.slowest())} to acknowledge copies")
        return tuple(ascii(reason)[1:-1][:300] for reason in reasons)
