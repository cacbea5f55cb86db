"""What a node tells the others about itself, for `status`."""

from collections import deque
from collections.abc import Callable, Iterable

from ringcrawl.node.common.states import WORK, State
from ringcrawl.node.frontier.frontier import Frontier
from ringcrawl.node.frontier.rules import Rules
from ringcrawl.node.sync.outbox import Outbox
from ringcrawl.node.sync.repair import Pass
from ringcrawl.ring.membership import Membership

_RATE = 10  # seconds over which the rate is taken
_STUCK = 2.0  # seconds that a change may wait for its copies in a crawl that flows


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
        self._samples = deque([(now, 0, frontier.fetched)] * 2)  # pages begun and fetched, at earlier times
        self._oldest = (0, now)  # the change that has waited longest for its copies, and since when
        self.resolved = ""  # the last host whose name this node has resolved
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
        samples = self._samples
        if now >= samples[-1][0] + 1:
            samples.append((now, self._frontier.begun, self._frontier.fetched))
            while len(samples) > 2 and samples[1][0] <= now - _RATE:
                samples.popleft()
        if self._outbox.oldest != self._oldest[0]:
            self._oldest = (self._outbox.oldest, now)

    def stuck(self, now: float) -> int:
        """How many changes lack a copy, unless they are on their way."""
        oldest, since = self._oldest
        return self._outbox.backlog if oldest == self._outbox.oldest and now > since + _STUCK else 0

    def names_resolved(self) -> list[str]:
        """By the other members."""
        return [name for heartbeat in self._membership.heartbeats.values() if (name := heartbeat.report.resolved)]

    @property
    def lately_begun(self) -> int:
        """How many pages were begun in the last second or two."""
        return self._frontier.begun - self._samples[-2][1]

    def figures(self, now: float) -> dict[str, int]:
        frontier, (since, _, fetched) = self._frontier, self._samples[0]
        idle = not frontier.jobs and (self._rules.paused or (frontier.quiet and not self._rules.hooks.revisits.on))
        figures = self._rules.context.store.counters.figures()
        figures["fetched"], figures["active"], figures["dropped"] = frontier.fetched, len(frontier.jobs), self.dropped
        figures["rate"] = 0 if idle else int(1000 * (frontier.fetched - fetched) / max(now - since, 1.0))
        figures["stuck"] = self.stuck(now)
        figures["backlog"] = self._outbox.backlog + self._outbox.behind(Pass.BODIES)
        figures["mending"] = int(self._outbox.mending)
        for more in self._rules.hooks.figures:
            figures.update(more())
        return figures | self._successes

    def is_drained(self, own: dict[str, int]) -> bool:
        """No member has a page to fetch."""
        reports = (own, *(heartbeat.report.figures for heartbeat in self._membership.current().values()))
        return self._membership.agreed and not any(State(state).name in each for each in reports for state in WORK)

    def waiting(self, now: float, known: Iterable[str | None]) -> tuple[str, ...]:
        """The reasons `known`, and whatever else holds this node up that the others cannot see for themselves."""
        membership = self._membership
        reasons = [*filter(None, known), *membership.disagreements.values()]
        if unheard := membership.liveness.unheard(membership.view, now):
            reasons.append(f"gets no message from {', '.join(unheard)}, although other nodes do: check that link")
        if self._outbox.full or (self.stuck(now) and membership.agreed):
            reasons.append(f"waits for {', '.join(self._outbox.slowest())} to acknowledge copies")
        return tuple(ascii(reason)[1:-1][:300] for reason in reasons)
