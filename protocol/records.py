"""What the ring knows, and how two copies of it become one.

`merge` is commutative, associative and idempotent, so records may arrive in any
order and any number of times. It never looks at a limit or a setting.
"""

from enum import IntEnum
from functools import lru_cache
from hashlib import blake2b
from typing import Annotated, Any

import msgpack
from msgspec import Meta, Struct
from msgspec.structs import astuple, replace

from ringcrawl.protocol.codes import ErrorCode, Failure
from ringcrawl.ring.view import Count

# A host id is a host's position on the ring, followed by 31 more bits of a hash of its name.
HOST_BITS = 31
EVERYWHERE = -1  # the host id of the facts that every node holds
HostId = Annotated[int, Meta(ge=EVERYWHERE, le=2**63 - 1)]

DEPTH_BITS = 30
UNEXPANDED = 1 << 48
MAX_URL = 8192  # common servers refuse longer ones
MAX_POST = 2**20
MAX_PAYMENTS = 128
MAX_SLOTS = 32

pack_fields = msgpack.Packer().pack  # `packb` would make a new buffer for each call

Amount = Annotated[float, Meta(ge=0, le=1e18)]
Payment = tuple[Count, Amount]  # a hash of the URL of the page that paid it, and how much
SlotName = Annotated[str, Meta(max_length=64)]
Slot = tuple[
    SlotName, Count, bytes
]  # a plug-in's part of a page: a name, a serial and a value. The highest serial wins.
Value = Count | float | str  # a plug-in's part of a result


class Reach(IntEnum):
    """How a URL is connected to the seeds. The lowest wins a merge, whatever the depths."""

    LINKED = 0
    LISTED = 1  # only through a sitemap, from which its depth is counted
    NOFOLLOW = 2  # only by links that say nofollow
    LOOP = 3  # only from a page that repeats its parents; or not at all, in a record that only sets other fields


class Via(IntEnum):
    GUESS = 0  # a seed that was typed without its scheme
    SEED = 1
    LINK = 2
    QUERY = 3  # made up by a plug-in, from what the referrer offers


class Outcome(IntEnum):
    FAILED = 0
    ADDRESS = 1  # refused by the address guard
    ROBOTS = 2  # refused by robots.txt
    DEAD = 3
    FETCHED = 4
    REFUSED = 5  # by a plug-in, before its request or after it; see `Result.reason`


class Flag:
    """The bits of `Result.flags`: what was asked of a fetch, and what it showed."""

    PROBED = 1  # only the status was wanted
    UNWANTED = 2  # the body is of a type that was not wanted
    REQUISITES = 4  # the outlinks include what it takes to show the page
    SHELL = 16  # it seems to be empty until its scripts have run
    UNREAD = 32  # reading it needs an extra that the node lacked
    NOFOLLOW = 256  # links were left alone because they, or the page, say nofollow
    NOINDEX_IGNORED = 512  # it says noindex, and that was disregarded
    LOGIN_FORM = 1024  # a seed redirected to it, and it is a login form
    ACTIONS = 2048  # the outlinks say which links have markup that acts

    SKIPPED = PROBED | UNWANTED


class Linked:
    """The bits of `Page.linked`: the kinds of link that are known to lead to a page."""

    PLAINLY = 1
    AS_BOUNCE = 2  # as a temporary redirect from a sibling host, which may be waiting for a cookie from here
    BY_SCRIPT = 4  # a script asked for it, so it is wanted wherever it lies
    WITH_OTHER_METHOD = 8  # in markup such as `data-method`. These two have the values of an outlink's action bits.
    WITH_CONFIRMATION = 16
    AS_ENTRY = 32  # of a sitemap or feed that is a seed, so it is wanted wherever on a seed's host it lies
    AS_SEQUEL = 64  # the same for more of a seed: the next page by its Link header, or a sitemap of its index

    BY_SEED = AS_ENTRY | AS_SEQUEL


class Result(Struct, frozen=True, array_like=True, gc=False):
    """What came of one attempt."""

    outcome: Outcome
    final: bool  # False if the reason may pass, so that trying again could give more
    serial: Count
    fetched_at: Count = 0  # milliseconds since 1970, or 0 without a response
    node: str = ""
    status: Count = 0
    content_type: str = ""
    redirect: str = ""
    error: str = ""
    code: ErrorCode = ErrorCode.NONE  # set whenever `error` is
    detail: Count = 0
    noindex: bool = False
    checksum: Count = 0
    kind: str = ""  # of the body, by its content: one of the names that the `types` setting takes
    flags: Count = 0
    reason: Count = 0  # the state for which a plug-in has left the page out, if one has
    slots: Annotated[tuple[tuple[SlotName, Value], ...], Meta(max_length=MAX_SLOTS)] = ()  # by name
    cash_kept: Amount = 0.0  # what the strategy made of the page's cash
    version: Count = 0  # how many results it has replaced, also those that differ only in noise
    first_at: Count = 0  # when the first version was fetched, if this is a later one
    changed_at: Count = 0  # when a revisit last found it changed, gone or back; else 0
    bounced: Count = 0  # for a temporary redirect to a sibling host, 1 + the cookies from siblings that were sent

    @property
    def has_body(self) -> bool:
        return self.status != 0

    def slot(self, name: str) -> Any:
        """What a plug-in has noted under this name, or None."""
        for key, value in self.slots:
            if key == name:
                return value
        return None

    def with_slot(self, name: str, value: Value) -> "Result":
        return replace(self, slots=tuple(sorted((dict(self.slots) | {name: value}).items())))

    @property
    def failure(self) -> Failure:
        return Failure(self.error, self.code, self.detail)

    @property
    def rank(self) -> tuple[object, ...]:
        """By version; then a page beats no page, a final result a transient one, and a later attempt an earlier."""
        page = self.outcome == Outcome.FETCHED or (self.outcome == Outcome.REFUSED and self.has_body)
        return self.version, page, self.final, self.serial, self.fetched_at, pack_fields(astuple(self))


class Page(Struct, frozen=True, array_like=True, gc=False, tag=0):
    url: Annotated[str, Meta(pattern=r"^https?://[!-.0-~]+/[ -\"$-~]*\Z", max_length=MAX_URL)]  # normalised
    host_id: HostId
    # The best known route. These five merge together.
    depth: Annotated[int, Meta(ge=0, lt=1 << DEPTH_BITS)]  # 0 only for a seed, or what stands in for one
    via: Via = Via.LINK
    hops: Annotated[int, Meta(ge=0, le=15)] = 0  # redirects since the last link
    referrer: str = ""
    reach: Reach = Reach.LINKED
    # Names an internal request or other work that is stored as a page, and so survives a failover. It is not exported.
    task: Annotated[str, Meta(pattern=r"^[ -~]*\Z", max_length=MAX_URL)] = ""
    sitemap: bool = False  # a robots.txt or a sitemap, which is read for the URLs that it names
    counted: bool = False  # against max_pages
    round: Count = 0  # the run of the crawl that last tried it,
    tries: Count = 0  # and how often
    result: Result | None = None
    expanded: Count = UNEXPANDED  # the `route` at which the result's outlinks were last acknowledged
    requisite: bool = False  # an image, script or style of a page in the crawl
    # What the pages that link to it have paid it, until it has a result: the largest first. See `Strategy`.
    cash: Annotated[tuple[Payment, ...], Meta(max_length=MAX_PAYMENTS)] = ()
    slots: Annotated[tuple[Slot, ...], Meta(max_length=MAX_SLOTS)] = ()  # by name
    linked: Annotated[int, Meta(ge=0, le=127)] = 0  # see `Linked`
    # For a POST: the Content-Type, a line feed, and the body. It is part of the key.
    post: Annotated[bytes, Meta(max_length=MAX_POST)] = b""
    era: Count = 0  # that of the last order to forget this URL. A record of a later era replaces the whole of this one.

    @classmethod
    def routeless(cls, url: str, host_id: int, **fields: Any) -> "Page":
        """A record that adds these fields to a page, and leaves its route as it is."""
        return cls(url, host_id, 1, reach=Reach.LOOP, **fields)

    def slot(self, name: str) -> Slot | None:
        return next((slot for slot in self.slots if slot[0] == name), None) if self.slots else None

    def with_slot(self, slot: Slot) -> "Page":
        return replace(self, slots=_merge_slots(self.slots, (slot,)))

    @property
    def key(self) -> str:
        """Tells it from the other records of its host."""
        if self.post:
            return f"{self.url}#{_post_name(self.post)}"
        return f"{self.url}#{self.task}" if self.task else self.url

    @property
    def posted(self) -> str | None:
        """The body of its POST, as text."""
        return self.post.partition(b"\n")[2].decode(errors="replace") if self.post else None

    @property
    def distance(self) -> int:
        """Its reach and its depth as one number, by which the nearest comes first."""
        return self.reach << DEPTH_BITS | self.depth

    @property
    def route(self) -> int:
        """All that the links of this page inherit. It falls whenever a merge improves on it."""
        distance = self.reach << DEPTH_BITS | self.depth
        return distance << 8 | self.via << 6 | self.hops << 2 | (not self.sitemap) << 1 | (not self.requisite)

    @property
    def size(self) -> int:
        """About how many bytes it takes."""
        result = self.result
        told = len(result.redirect) + len(result.error) + len(result.content_type) if result else 0
        slots = sum(len(value) + 40 for _, _, value in self.slots) if self.slots else 0
        return len(self.key) + len(self.referrer) + len(self.post) + told + 16 * len(self.cash) + slots

    @property
    def marked_as_acting(self) -> bool:
        """Whether its links' markup says that it acts. Another method counts only if no plain link leads here too."""
        methods = self.linked & (Linked.PLAINLY | Linked.WITH_OTHER_METHOD)
        return bool(self.linked & Linked.WITH_CONFIRMATION) or methods == Linked.WITH_OTHER_METHOD

    @property
    def fresh(self) -> bool:
        """Its result is not yet known to have been copied, so it never travels without its body."""
        return self.result is not None and self.expanded == UNEXPANDED

    @property
    def unexpanded(self) -> bool:
        return self.result is not None and self.route < self.expanded


class Fact(Struct, frozen=True, array_like=True, gc=False, tag=1):
    """A setting, a part of the scope or a host's back-off. The highest serial wins."""

    key: Annotated[str, Meta(pattern=r"^[a-z]+ ")]  # the space keeps it apart from any URL
    host_id: HostId
    serial: Count = 0
    value: str = ""
    era: Count = 0  # that of the last order to forget anything, when it was written

    @property
    def size(self) -> int:
        return len(self.key) + len(self.value)


class Body(Struct, frozen=True, array_like=True, gc=False):
    """The bulk of a result."""

    head: bytes  # the status line and headers, as received
    data: bytes  # as received; compressed with zstd if `packed`
    packed: bool
    encoding: str  # the response's Content-Encoding
    content: bytes  # zstd of JSON: title, text and links
    outlinks: bytes  # zstd of msgpack: the URLs to follow
    request: bytes = b""  # as sent, without credentials
    dom: bytes = b""  # zstd of HTML in UTF-8, which readers take in place of the response: the page after its scripts
    annotations: bytes = b""  # msgpack: what the parser was asked to note besides
    earlier: bytes = b""  # msgpack: the page's earlier `Version`s, the latest first
    loaded: bytes = b""  # msgpack: the responses that its scripts got, as a list of `Loaded`

    @property
    def size(self) -> int:
        response = self.head, self.data, self.request, self.dom, self.loaded
        return sum(map(len, (*response, self.content, self.outlinks, self.annotations, self.earlier)))


class Loaded(Struct, frozen=True, array_like=True, gc=False):
    """A response that a page's script got. It depends on the script's headers, so it is no record of its URL."""

    url: str
    result: Result
    body: Body


class Version(Struct, frozen=True, array_like=True, gc=False):
    """A response that a later one has replaced."""

    result: Result
    body: Body | None  # without its content, outlinks, annotations and `earlier`; None if the response is not kept
    until: Count = 0  # when the next response was fetched; 0 if that differs only in noise
    length: Count = 0  # of its main text, or of a file; 0 if not known
    text: bytes = b""  # zstd of its main text, where a store of format 2 kept only that

    @property
    def size(self) -> int:
        return (self.body.size if self.body else 0) + len(self.text)


Record = Page | Fact


def merge(a: Record, b: Record) -> Record:
    """Of two records with one key, which are therefore of one kind."""
    if isinstance(a, Fact) and isinstance(b, Fact):
        return merge_facts(a, b)
    assert isinstance(a, Page) and isinstance(b, Page)
    return merge_pages(a, b)


def merge_facts(a: Fact, b: Fact) -> Fact:
    return a if (a.serial, a.value, a.era) >= (b.serial, b.value, b.era) else b


def merge_pages(a: Page, b: Page) -> Page:
    if a.era != b.era:
        return a if a.era > b.era else b
    if a.result == b.result:
        result, expanded = a.result, min(a.expanded, b.expanded)
    elif b.result is None or (a.result is not None and a.result.rank > b.result.rank):
        result, expanded = a.result, a.expanded
    else:
        result, expanded = b.result, b.expanded
    near = a if (a.reach, a.depth, a.via, a.hops, a.referrer) <= (b.reach, b.depth, b.via, b.hops, b.referrer) else b
    tried = a if (a.round, a.tries) >= (b.round, b.tries) else b
    return replace(
        near,
        sitemap=a.sitemap or b.sitemap,
        counted=a.counted or b.counted,
        round=tried.round,
        tries=tried.tries,
        result=result,
        expanded=expanded,
        requisite=a.requisite or b.requisite,
        cash=() if result else _merge_cash(a.cash, b.cash),
        slots=_merge_slots(a.slots, b.slots),
        linked=a.linked | b.linked,
    )


def _merge_slots(a: tuple[Slot, ...], b: tuple[Slot, ...]) -> tuple[Slot, ...]:
    return tuple({slot[0]: slot for slot in sorted((*a, *b))}.values()) if a and b else a or b


def _merge_cash(a: tuple[Payment, ...], b: tuple[Payment, ...]) -> tuple[Payment, ...]:
    """Adding up is not idempotent, so each payer counts once, with its largest payment."""
    if not (a and b):
        return a or b
    largest: dict[int, float] = {}
    for amount, payer in sorted([(amount, payer) for payer, amount in (*a, *b)], reverse=True):
        largest.setdefault(payer, amount)
    return tuple(largest.items())[:MAX_PAYMENTS]


def record_digest(record: Record) -> int:
    """A hash that tells copies apart. One referrer is as good as another, so it is left out."""
    if isinstance(record, Fact):
        return _hash(astuple(record))
    result = record.result and astuple(record.result)
    progress = record.counted, record.round, record.tries, record.expanded, record.linked, record.era
    return _hash((record.key, record.route, progress, result, record.cash, record.slots))


def body_digest(page: Page) -> int:
    return _hash((page.key, page.result and astuple(page.result)))


@lru_cache(maxsize=32)
def _post_name(post: bytes) -> str:
    return f"POST-{blake2b(post, digest_size=12).hexdigest()}"


def _hash(fields: tuple[object, ...]) -> int:
    # 48 bits, so that SQLite can add up thousands of them.
    return int.from_bytes(blake2b(pack_fields(fields), digest_size=6).digest()) or 1
