"""Politeness: when a host may get its next request."""

from dataclasses import dataclass, field

from ringcrawl.node.config.settings import CrawlSettings
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.frontier.turns import Turns
from ringcrawl.protocol.codes import ErrorCode, Failure
from ringcrawl.protocol.records import HOST_BITS

NEVER = float("-inf")
LONGEST_WAIT = 600.0  # seconds; a host that asks for more is given up for now
SLOWEST = 30.0  # seconds: the longest wait that backing off leads to
OVERLOADED = (429, 503)
NO_ANSWER = (
    ErrorCode.NO_HOST,
    ErrorCode.DNS,
    ErrorCode.PROXY,
    ErrorCode.UNREACHABLE,
    ErrorCode.NOT_HTTP,
    ErrorCode.TIMEOUT,
)


def group_id(host_id: int, key: str) -> int:
    return host_id >> HOST_BITS << HOST_BITS if key == "domain" else host_id


def retry_delay(tries: int) -> float:
    return min(60.0, 2.0 ** (tries - 1))


@dataclass(slots=True)
class Attempt:
    """An origin whose robots.txt is being fetched, or that has been given up for a while."""

    url: str
    hops: int = 0
    tries: int = 0
    down_until: float = NEVER
    failure: Failure = field(default_factory=Failure)
    refused: bool = False  # by the address guard


@dataclass(slots=True, eq=False)
class Host:
    """What shares one delay: a host, or all hosts of a domain. It is in memory only while it has work or rests."""

    id: int
    position: int
    host_ids: Turns = field(default_factory=Turns)  # those with work
    rank: float = 0  # of its next page, or lower
    due: float | None = None  # when it is next looked at
    ticket: int = -1  # identifies its one valid entry in the heaps of `Schedule`
    waits_for_budget: bool = False  # `max_pages` allows it no request for now
    awaits_robots: bool = False  # a request for robots.txt is open
    known: bool = False  # its stored back-off has been read since it last came to this node
    in_flight: tuple[tuple[int, str, bool], ...] = ()  # host id, URL, and whether it newly counts as a page
    retries: list[tuple[float, int, str]] | None = None  # a heap of when, host id and URL
    retrying: set[int] | None = None  # host ids whose stored retries may not all be in that heap
    attempts: dict[str, Attempt] | None = None  # by origin
    spellings: dict[str, str] | None = None  # what to ask for next, for pages that redirect to another spelling
    lane: int = -1  # of its latest request; see `Revisits`
    cookie_searches: int = 0  # see `cookie_redirects`
    last: float = NEVER  # the time of its latest answer, or the start of a request that is still open
    rest: float = 0.0  # seconds between requests: the longer of Crawl-delay and `slow`
    least: float = 0.0  # seconds between requests, by `outside_delay`
    hold: float = NEVER  # no request before this time, which Retry-After sets
    slow: float = 0.0  # seconds; doubles with each failure, and halves with each success
    failures: int = 0  # in a row
    backoff: float = 0.0  # the longest current wait, as the other holders know it

    @property
    def open_keys(self) -> set[str]:
        return {key for _, key, _ in self.in_flight}

    def ready_at(self, settings: CrawlSettings, factor: int) -> float:
        return max(self.hold, self.last + factor * max(settings.delay, self.least, self.rest))

    def answered(self, response: Response, crawl_delay: float, delay: float, now: float) -> float:
        """Adapt to an answer. Returns the longest wait that now applies."""
        self.last = max(self.last, now)
        if response.status in OVERLOADED or response.code in NO_ANSWER:
            self.failures += 1
            self.slow = max(delay, min(SLOWEST, max(2 * self.slow, 2 * delay, 0.5)))
        else:
            self.failures, self.slow = 0, self.slow / 2 if self.slow > 0.25 else 0.0
        self.rest = max(crawl_delay, self.slow)
        asked = (response.retry_after or 0.0) if (response.status or 0) >= 300 else 0.0
        if asked <= LONGEST_WAIT:
            self.hold = max(self.hold, now + asked)
        return max(self.rest, self.hold - now)

    def attempt(self, origin: str) -> Attempt:
        if self.attempts is None:
            self.attempts = {}
        return self.attempts.setdefault(origin, Attempt(f"{origin}/robots.txt"))

    def give_up(self, origin: str, failure: Failure, until: float) -> Attempt:
        attempt = self.attempt(origin)
        attempt.down_until, attempt.failure = until, failure
        return attempt

    def down(self, origin: str, now: float) -> Attempt | None:
        attempt = self.attempts.get(origin) if self.attempts else None
        if attempt is None or not attempt.failure:
            return None
        if now < attempt.down_until:
            return attempt
        self.forget(origin)
        return None

    def forget(self, origin: str) -> None:
        if self.attempts:
            self.attempts.pop(origin, None)
        self.attempts = self.attempts or None
