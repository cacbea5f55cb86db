"""How far a node has come in giving the others what the current view makes theirs."""

from ringcrawl.node.frontier.frontier import Frontier, Job
from ringcrawl.node.sync.outbox import Outbox
from ringcrawl.node.sync.repair import Pass
from ringcrawl.ring.heartbeat import Stage
from ringcrawl.ring.membership import Membership


class Handover:
    def __init__(self, membership: Membership, frontier: Frontier, outbox: Outbox) -> None:
        self._membership, self._frontier, self._outbox = membership, frontier, outbox
        self._sequence: int | None = None  # the outbox's, after the last request to a host that has moved away
        self._member_lost = False  # this view lacks a member of the last view that all had synced for

    def begin(self) -> None:
        """The view has changed."""
        self._sequence, self._member_lost = None, bool(self._membership.absent())

    def stage(self) -> Stage:
        if self._sequence is None:
            if self._foreign_jobs():
                return Stage.NEW
            self._sequence = self._outbox.sequence
        if not self._outbox.reached(self._sequence, Pass.OWNED):
            return Stage.NEW
        return Stage.SYNCED if self._outbox.behind(Pass.BODIES) else Stage.COPIED

    def called_off(self) -> list[Job]:
        """A dead node's hosts must not wait for a slow request to a host that happens to be moving too."""
        return self._foreign_jobs() if self._sequence is None and self._member_lost else []

    def _foreign_jobs(self) -> list[Job]:
        owner, name = self._membership.view.placement.owner, self._membership.name
        return [job for job in self._frontier.jobs if owner(job.host.position) != name]
