"""What a strategy can do. As it stands, it is breadth-first.

A rank is a node's own, like a state. What must survive a failover is in the records: `Page.cash`, `Result.cash_kept`
and facts. A strategy is made anew whenever one of `CrawlSettings.ORDERING` changes.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from ringcrawl.node.config.settings import CrawlSettings
from ringcrawl.node.store.records import Entry, Store
from ringcrawl.protocol.records import Body, Fact, Page, Record
from ringcrawl.ring.membership import Membership


class Put(Protocol):
    def __call__(self, record: Record, body: Body | None = None, /) -> None: ...


class Surroundings(NamedTuple):
    membership: Membership
    put: Put
    rerank: Callable[[Entry], object]  # bring a queued page's stored rank up to date


class Strategy:
    best: float = 0  # no host's rank is lower
    pays = False  # whether `payments` ever has any
    choosy = False  # whether good pages are worth waiting for under `max_pages`; see `Slots`

    def __init__(self, store: Store, settings: CrawlSettings) -> None:
        self.store, self.settings = store, settings

    def rank(self, page: Page) -> float:
        """Of a queued page. The lowest of a host goes first, and ties go in the order of discovery."""
        return page.distance

    def host_rank(self, host_id: int, rank: float) -> float:
        """Of a host whose next page has this rank. Among those whose rest is over, the lowest goes first."""
        return rank

    def wanted(self, page: Page) -> bool:
        """Whether a page that is within the crawl's bounds is worth a request."""
        return True

    def parse_options(self, page: Page) -> dict[str, object]:
        """What the parser is to note about the page; see `Document.parse_options`."""
        return {}

    def cash_kept(self, page: Page) -> float:
        """What to keep of a page's credits when it gets its first result."""
        return 0.0

    def payments(self, page: Page, entry: Entry, urls: Sequence[str]) -> Mapping[str, float]:
        """The credit that a fetched page gives to each of its links, or to the target of its redirect."""
        return {}

    def records(self, page: Page, entry: Entry) -> Iterable[Record]:
        """What else follows from a fetched page."""
        return ()

    def learn(self, fact: Fact) -> None:
        """A fact has come, or has changed."""

    def work(self, around: Surroundings) -> bool:
        """Do some tens of milliseconds of work, at most, between requests. Returns True while there is more."""
        return False
