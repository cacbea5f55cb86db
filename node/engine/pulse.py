"""When a node sends heartbeats, and to whom."""

from ringcrawl.ring.heartbeat import Heartbeat, Report
from ringcrawl.ring.membership import Membership


class Pulse:
    def __init__(self, membership: Membership) -> None:
        self._membership = membership
        self.due = float("-inf")  # the next heartbeat to all
        self.urgent = False  # that one goes at once, and asks for one in return
        self.quiet = False  # see `Report.quiet`

    def addresses(self, quiet: bool, now: float) -> set[str]:
        """Of those who are to get a heartbeat now. If there are any, `send` must follow."""
        membership = self._membership
        if quiet and not self.quiet:
            membership.owed |= membership.addresses()
        self.quiet = quiet
        if not self.urgent and now < self.due:
            return membership.owed
        self.due = now + membership.interval
        return membership.addresses() | membership.owed

    def send(self, report: Report, addresses: set[str], now: float) -> list[tuple[str, Heartbeat]]:
        membership = self._membership
        heartbeat = membership.heartbeat(report, self.urgent or not membership.speaking, now)
        membership.owed, self.urgent = set(), False
        return [(address, heartbeat) for address in sorted(addresses)]


def news(heartbeat: Heartbeat) -> tuple[object, ...]:
    """What is worth a step when it changes, even after the crawl has ended."""
    report = heartbeat.report
    return heartbeat.view, heartbeat.stage, report.quiet, report.changes, report.claim, report.grants
