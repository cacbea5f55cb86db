"""Detecting the end of a crawl.

A poll is one heartbeat from every member, each made after the poll began. If two
polls in one view find every node quiet and no change counter moved, there was a
moment between them when all were quiet at once. A sender is not quiet until it
is acknowledged, so nothing was on its way either.
"""

from ringcrawl.ring.heartbeat import Report
from ringcrawl.ring.membership import Membership


class Ending:
    def __init__(self, membership: Membership) -> None:
        self._membership = membership
        self.ended = False
        self._seen: object = None
        self.poll = 0  # the heartbeat counter that began the latest poll
        self._polls = 0  # that have been answered since anything changed

    def observe(self, own: Report) -> bool:
        """Take in the latest reports. Returns True while a poll is waiting for answers."""
        membership = self._membership
        reports = [own, *(heartbeat.report for heartbeat in membership.current().values())]
        if not (membership.agreed and all(report.quiet for report in reports)):
            self.ended, self._seen = False, None
            return False
        seen = (membership.view.id, [report.changes for report in reports])
        if seen != self._seen:
            self.ended, self._seen, self._polls, self.poll = False, seen, 0, membership.next_counter()
        while not self.ended and membership.answered(self.poll):
            self._polls, self.poll = self._polls + 1, membership.next_counter()
            self.ended = self._polls == 2
        return not self.ended
