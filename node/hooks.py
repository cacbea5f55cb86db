"""The seam through which features attach to a node. The built-in ones use nothing else, but for `frontier.revisits`.

A plug-in subclasses `Hooks`, and names the class in its `Plugin` (see `common.registry`). The node calls only the
methods that are overridden. They do no I/O and read no clock, so the simulator runs them too; `runtime.hooks` has the
hooks that may. What must survive a failover belongs in records: in facts, or in a slot of a page or a result.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol

# A plug-in's declaration may import this module, while the settings are still being put together from it.
if TYPE_CHECKING:
    from ringcrawl.node.common.states import Reason
    from ringcrawl.node.config.settings import CrawlSettings
    from ringcrawl.node.parse.answer import Answer
    from ringcrawl.node.store.records import Entry, Store
    from ringcrawl.protocol.records import Body, Fact, Page, Record, Result
    from ringcrawl.ring.membership import Membership

DEFERRED = 2.0**48  # a page that a plug-in defers has a higher rank than this, and any other a lower one


class RingRules(Protocol):
    """What a plug-in may ask about the ring's rules. `frontier.rules` has the answers."""

    settings: CrawlSettings
    key: str  # "host" or "domain"; see `host_id_of`
    now: float  # seconds since 1970, by a clock that never goes back

    def classify(self, page: Page) -> int: ...
    def in_scope(self, url: str) -> bool: ...
    def is_probed(self, page: Page) -> bool: ...
    def objection(self, url: str) -> str | None: ...
    def rank_again(self, host_id: int) -> None: ...  # the host's queue, a little at a time


class Put(Protocol):
    """Stores a record, and has it sent to its holders."""

    def __call__(self, record: Record, body: Body | None = None, /) -> None: ...


@dataclass
class Context:
    """The last four exist only in a running node, so the hooks that judge a page must do without them."""

    store: Store  # to be read, and written only through `put`
    rules: RingRules
    membership: Membership = field(init=False)
    put: Put = field(init=False)
    rerank: Callable[[Entry], object] = field(init=False)  # brings a page's stored state and rank up to date
    wake: Callable[[int], None] = field(init=False)  # has the frontier look at a host


class Refusal(NamedTuple):
    reason: Reason
    message: str


class Hooks:
    def __init__(self, context: Context) -> None:
        self.context, self.store, self.rules = context, context.store, context.rules

    def configure(self) -> None:
        """Called at the start, and whenever any setting has changed."""

    # Judging a page. These are asked often, on every holder, and must follow from the record and the settings alone.

    def filter(self, page: Page) -> Reason | None:
        """Why a page that is in scope is not to be fetched. Seeds and requisites are not asked about."""
        return None

    def needs_refetch(self, url: str, result: Result) -> bool:
        """Whether the settings now ask for more than the result holds."""
        return False

    def needs_rereading(self, page: Page, result: Result) -> bool:
        """Whether the stored response must be read again. The crawl goes on until the plug-in has done so."""
        return False

    def defers(self, page: Page) -> bool:
        """Whether a queued page goes after the others of its host. This may go by facts; see `rank_again`."""
        return False

    def logins(self) -> Iterable[str]:
        """The origins that it logs in to. At each start, their pages that met a login wall are fetched again."""
        return ()

    # A fetch, on the page's owner

    def before_fetch(self, page: Page) -> Refusal | None:
        """Unlike `filter`, this may go by what was learnt so far. A refusal is stored as the page's result."""
        return None

    def annotators(self, page: Page) -> Mapping[str, object]:
        """Functions to run in the parser's process, as "module:function", each with a plain value.

        Each is called with the page's `Reading` and its value.
        """
        return {}

    def on_result(self, page: Page, result: Result, answer: Answer) -> Result:
        """Learn from a result that is about to be stored. Returns what to store."""
        return result

    def on_revisit(self, page: Page, result: Result, answer: Answer) -> Result:
        """The same, for a revisit that has found another response than the stored one."""
        return result

    def discover(self, page: Page, entry: Entry) -> Iterable[Record]:
        """What follows from a fetched page besides its outlinks. It may be asked again, on another node."""
        return ()

    # Work of its own

    def on_page(self, page: Page) -> None:
        """A page's record has come, or has changed."""

    def on_fact(self, fact: Fact) -> None:
        """A fact has come, or has changed."""

    def reload(self) -> None:
        """The members have agreed on a view, or a setting has changed, so this node may have other work."""

    def follow_up(self) -> bool:
        """Do a little work after each result. While this returns True there is more, and no fetch begins."""
        return False

    def tick(self) -> bool:
        """Do some tens of milliseconds of work. While this returns True there is more, and the crawl does not end."""
        return False

    def figures(self) -> Mapping[str, int]:
        """What this node tells the others in its heartbeats."""
        return {}

    def status(self, figures: Sequence[Mapping[str, int]], ended: bool) -> str | None:
        """A line for `status`, from the figures of all nodes."""
        return None


class Strategy(Hooks):
    """The order of fetching; as it stands, breadth-first. A plug-in whose hooks are one overrules the setting.

    A rank is a node's own, like a state. To pass a value along links, a strategy has pages pay **cash** to those that
    they link to. A page holds what it was paid until it is fetched, and its result then holds `cash_kept`.
    """

    best: float = 0  # no host's rank is lower
    pays = False  # whether `payments` ever has any
    choosy = False  # whether good pages are worth waiting for under `max_pages`; see `frontier.slots`

    def rank(self, page: Page) -> float:
        """Of a queued page. The lowest of a host goes first, and ties go in the order of discovery."""
        return page.distance

    def host_rank(self, host_id: int, rank: float) -> float:
        """Of a host whose next page has this rank. Among those whose rest is over, the lowest goes first.

        A rank above `DEFERRED` should be returned as it is.
        """
        return rank

    def cash_kept(self, page: Page) -> float:
        """What to keep of a page's cash when it gets its first result."""
        return 0.0

    def payments(self, page: Page, entry: Entry, urls: Sequence[str]) -> Mapping[str, float]:
        """What a fetched page pays to each of its links, or to the target of its redirect."""
        return {}
