"""What a node tells the others about itself, for `status`."""

from typing import TYPE_CHECKING

from ringcrawl.node.sync.repair import Pass

if TYPE_CHECKING:
    from ringcrawl.node.engine.core import Core


class Reporter:
    def __init__(self, core: "Core", now: float) -> None:
        self._core = core
        self._samples = [(now, 0, 0)] * 2  # pages begun and fetched, at two earlier times
        self.dropped = 0  # messages that could not be read
        self._feats: dict[str, int] = {}

    def has(self, feat: str) -> None:
        """Tell the others at once of something that has worked here, such as that a name has "resolved"."""
        if feat not in self._feats:
            self._feats[feat] = 1
            self._core.wave()

    def others_have(self, feat: str) -> bool:
        return any(feat in heartbeat.report.figures for heartbeat in self._core.membership.heartbeats.values())

    def sample(self, now: float) -> None:
        if now >= self._samples[1][0] + 1:
            self._samples = [self._samples[1], (now, self._core.frontier.begun, self._core.frontier.fetched)]

    @property
    def lately_begun(self) -> int:
        """Pages, in the last second or two."""
        return self._core.frontier.begun - self._samples[0][1]

    def figures(self, now: float) -> dict[str, int]:
        core, frontier, (since, _, fetched) = self._core, self._core.frontier, self._samples[0]
        figures = core.store.counters.figures()
        figures["fetched"], figures["active"], figures["dropped"] = frontier.fetched, len(frontier.jobs), self.dropped
        figures["rate"] = int(1000 * (frontier.fetched - fetched) / max(now - since, 1.0))
        figures["backlog"] = core.outbox.backlog + core.outbox.behind(Pass.BODIES)
        for more in core.rules.hooks.figures:
            figures.update(more())
        return figures | self._feats

    def waiting(self, now: float) -> tuple[str, ...]:
        """What holds this node up, that the others cannot see for themselves."""
        core, membership = self._core, self._core.membership
        reasons = [reason for reason in (core.halt, core.outage, core.warning) if reason]
        reasons += membership.disagreements.values()
        if unheard := membership.liveness.unheard(membership.view, now):
            reasons.append(f"gets no message from {', '.join(unheard)}, although other nodes do: check that link")
        if core.outbox.full:
            reasons.append(f"waits for {', '.join(core.outbox.slowest())} to acknowledge copies")
        return tuple(ascii(reason)[1:-1][:300] for reason in reasons)
