"""The frontier's side of a second scheduler, which fetches pages again. This base class fetches none.

This is no part of the public seam: revisits compete with the queue for a host's turns, which no hook should do.
"""

import math
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from ringcrawl.node.common.states import State
from ringcrawl.node.frontier.host import Host
from ringcrawl.node.hooks import Hooks
from ringcrawl.node.parse.answer import Answer
from ringcrawl.node.store.records import Entry
from ringcrawl.protocol.records import Body, Page, Result

Source = tuple[State, float, float]  # a host's pages in one state, from the first rank to below the second


class Turn(NamedTuple):
    """One way for a host to spend its next request."""

    lane: int
    sources: tuple[Source, ...]  # of the queue, to be tried in order; none for a revisit


QUEUE = Turn(-1, ((State.QUEUED, -math.inf, math.inf), (State.SITEMAP, -math.inf, math.inf)))


class Revisits(Hooks):
    on = False  # while False, only `recorded` and `load` have any effect
    endless = False  # the crawl is not to end
    states: tuple[State, ...] = ()  # of the pages that may be revisited

    def rank(self, page: Page, state: int) -> float | None:
        """The page's place among revisits, or among the queue's pages that go first."""
        return None

    def placed(self, entry: Entry) -> None:
        """A page has got a new state or rank."""

    def load(self, ranges: list[tuple[int, int]], in_flight: Collection[str]) -> None:
        """Start again from the store. This one is called also when it is not `on`."""

    def offer(self) -> float:
        """Offer the revisits that are due to their hosts. Returns when more are, by the rules' clock."""
        return math.inf

    def turns(self, host: Host) -> Sequence[Turn]:
        """In the order in which to try them, after the host's last `lane`."""
        return (QUEUE,)

    def offered(self, host: Host, lane: int, current: Callable[[Entry], Entry]) -> Entry | None:
        """The host's next revisit in a lane. `current` brings an entry in line with settings that have just changed."""
        return None

    def has_offers(self, host: Host) -> bool:
        return False

    def release(self, page: Page, *, spent: bool) -> None:
        """A page that `offered` gave is no longer on offer. It is `spent` if it led to a request."""

    def answered(self, page: Page, answer: Answer) -> None:
        """Store what a revisit found."""

    def missed(self, page: Page) -> None:
        """A revisit got no request."""

    def recorded(self, old: Page, result: Result, body: Body | None) -> tuple[Page, Result, Body | None]:
        """A result that is no revisit's is about to replace what the page has. Returns what to store."""
        return old, result, body

    def on_end(self) -> None:
        """The crawl has ended."""

    @property
    def quiet(self) -> bool:
        return True

    @property
    def rereads_robots(self) -> bool:
        """Whether a stored robots.txt is too old to go by."""
        return False
