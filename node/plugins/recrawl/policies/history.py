"""Each page has the rate that its own visits show. Until its first revisit, it has its group's."""

from collections.abc import Iterator

from ringcrawl.node.plugins.recrawl.policies.cluster import Cluster
from ringcrawl.node.plugins.recrawl.rates import estimate
from ringcrawl.node.plugins.recrawl.visits import visits_of
from ringcrawl.protocol.records import Fact, Page

_YOUNG = 4  # visits of a page that also go into its group's sample


class History(Cluster):
    def rate(self, page: Page, period: float) -> float:
        if (visits := visits_of(page)) and (visits.changed or visits.unchanged):
            return estimate(visits.changed, visits.unchanged, period)
        return super().rate(page, period)

    def observe(self, page: Page, seconds: float, changed: bool, period: float) -> Iterator[Fact]:
        if (visits := visits_of(page)) is None or visits.serial <= _YOUNG:
            yield from super().observe(page, seconds, changed, period)
