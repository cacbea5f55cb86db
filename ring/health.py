"""A node that cannot do its work steps out of the ring, as one that stops does, and returns when it is well.

It first says that it is sick, so that all who are sick know of each other. Only a minority may be out, and only while
some member is well: otherwise the cause is not theirs, and they wait in the ring. Each relapse doubles the time for
which a node must have been well, so one that seems well only while it is out does not flap.
"""

from collections import Counter

from ringcrawl.ring.heartbeat import Report
from ringcrawl.ring.membership import Membership
from ringcrawl.ring.view import MemberState

# In failure timeouts:
SICK_FOR = 1.0  # before it steps out
WELL_FOR = 2.0  # before it first returns
_LONGEST_WAIT = 64.0  # after many relapses; being well in the ring for this long clears them
_STARVED = 2.0  # of running, at most, between two stalls
_EITHER_END = 2.0  # that a link may stay broken before the end that was not chosen steps out


class Health:
    def __init__(self, membership: Membership) -> None:
        self._membership = membership
        self.cause = ""  # why it is sick, or why it is out
        self.out = False
        self.stepping_out = False  # its requests must end, and then `step_out` is called
        self._sick_at = self._well_at = self._broken_at = self._returned_at = float("inf")
        self._wait = WELL_FOR

    def observe(self, own: str, now: float) -> None:
        """`own` is what the node knows to be wrong with its machine, if anything is."""
        membership, timeout = self._membership, self._membership.timeout
        if not membership.speaking or not (self.out or membership.state <= MemberState.LEAVING):
            return
        # One that is leaving needs no disk and no web for that.
        cause = (membership.state != MemberState.LEAVING and own) or self._starvation(now) or self._broken_link(now)
        self._sick_at = min(self._sick_at, now) if cause else float("inf")
        self._well_at = float("inf") if cause else min(self._well_at, now)
        if cause and not self.cause:
            membership.owed |= membership.addresses()
        self.cause = cause or self.cause * self.out
        is_well = now >= self._well_at + self._wait * timeout
        if not self.out:
            self.stepping_out = now >= self._sick_at + SICK_FOR * timeout and self._may_step_out(now)
        elif membership.state != MemberState.REMOVED and (is_well or self._is_needed(now)):
            self.out, self.cause, self._returned_at, self._sick_at = False, cause, now, float("inf")
            membership.come_back(now)

    def step_out(self, now: float) -> None:
        relapsed = 0 <= now - self._returned_at < _LONGEST_WAIT * self._membership.timeout
        self._wait = min(2 * self._wait, _LONGEST_WAIT) if relapsed else WELL_FOR
        self.out, self.stepping_out = True, False
        self._membership.depart(MemberState.STOPPED, now)

    def others_out(self, now: float) -> list[str]:
        members = self._membership.view.members
        reports = self._reports(now).items()
        return [name for name, report in reports if report.sick and members[name].away]

    def _reports(self, now: float) -> dict[str, Report]:
        """Of the members whose heartbeats still arrive."""
        membership = self._membership
        return {
            name: heartbeat.report
            for name, heartbeat in membership.heartbeats.items()
            if name != membership.name and name in membership.view.members and membership.liveness.hears(name, now)
        }

    def _starvation(self, now: float) -> str:
        """One stall is a hiccup or a suspended machine. Each makes the ring sync anew, so a series stops the crawl."""
        membership = self._membership
        limit = _STARVED * membership.timeout
        again = membership.ran_for < limit or self.out
        return "it keeps stalling, as if it got hardly any CPU" if again and now < membership.woke_at + limit else ""

    def _broken_link(self, now: float) -> str:
        """Of its two ends, the one with more broken links steps out, and else the later name."""
        membership, name = self._membership, self._membership.name
        active, reports = {*membership.view.active, name}, self._reports(now)
        unheard = {other: report.unheard for other, report in reports.items() if other in active}
        unheard[name] = tuple(membership.liveness.unheard(membership.view, now))
        links = {frozenset((a, b)) for a, others in unheard.items() for b in others if b in active}
        if not (others := sorted(end for link in links if name in link for end in link - {name})):
            self._broken_at = float("inf")
            return ""
        self._broken_at, ends = min(self._broken_at, now), Counter(end for link in links for end in link)
        chosen = all((ends[name], name) > (ends[other], other) for other in others)
        if chosen or self.out or now >= self._broken_at + _EITHER_END * membership.timeout:
            return f"its link to {', '.join(others)} is broken"
        return ""

    def _may_step_out(self, now: float) -> bool:
        membership, view, name = self._membership, self._membership.view, self._membership.name
        reports, out = self._reports(now), len(self.others_out(now))
        heard = [peer for peer in membership.peers if membership.liveness.silence(peer, now) < membership.timeout / 2]
        sick = [peer for peer in heard if peer in reports and reports[peer].sick]
        return (
            view.replicas > 1  # or nobody has its queue
            and _is_minority(out + 1, out + len(view.active))
            and any(peer in view.up and peer not in sick for peer in heard)
            and all(name < peer for peer in sick)
            and bool(membership.quorum.standing(heard, view))
        )

    def _is_needed(self, now: float) -> bool:
        """The others have no majority without it, or two have stepped out at once."""
        membership, view = self._membership, self._membership.view
        heard = [peer for peer in view.active if membership.liveness.silence(peer, now) < membership.timeout]
        out = [*self.others_out(now), membership.name]
        if not membership.quorum.standing(heard, view):
            return bool(membership.quorum.standing([*heard, *out], view))
        return not _is_minority(len(out), len(out) + len(view.active)) and membership.name == max(out)


def _is_minority(out: int, members: int) -> bool:
    """One of two counts, since the other may go on alone."""
    return 2 * out < members or (out, members) == (1, 2)
