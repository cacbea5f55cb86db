"""Everything that crosses the network, and its msgpack form."""

from typing import Annotated, Any

import msgpack
import msgspec
from msgspec import Meta, Struct, field

from ringcrawl.protocol.base import Message
from ringcrawl.protocol.browse import Browse, Browsed
from ringcrawl.protocol.records import Body, Fact, HostId, Page
from ringcrawl.protocol.survey import AwaitStop, Survey, Surveyed
from ringcrawl.ring.heartbeat import Heartbeat
from ringcrawl.ring.view import Count, Member, Name

VERSION = 3
MAX_PARSED = 256 * 2**20  # a page's text and links, packed
MAX_MESSAGE = 512 * 2**20  # those, the largest body that `max_size` allows, and a full batch besides
MAX_BODY = 448 * 2**20  # earlier versions get only the room that a body leaves below this


# Between peers


class Span(Struct, frozen=True, array_like=True, gc=False):
    """Asks whether the receiver has the same records, or the same bodies, for a run of one host id's keys."""

    host_id: HostId
    bodies: bool
    digest: Count
    first: str | None = None  # None: all of them
    last: str | None = None


class Batch(Message, frozen=True):
    sender: Name
    view: str
    number: Count
    records: list[Page | Fact]
    bodies: dict[int, Body]  # by index into `records`
    spans: list[Span]
    checksums: dict[int, bytes] = field(default_factory=dict)  # of the bodies
    asks: Count = 0  # how often the sender has asked the receiver to compare everything again, having lost a copy
    answers: Count = 0  # up to which of the receiver's own such requests the sender has done so


class Ack(Message, frozen=True):
    """The batch is on the sender's disk."""

    sender: Name
    view: str
    number: Count
    differing: list[Count]  # indexes into the batch's spans


# From a command to a peer


class AskStatus(Message, frozen=True):
    hold: Annotated[float, Meta(ge=0, le=10)] = 0  # seconds to wait for the end of the crawl before answering


class AskRing(Message, frozen=True):
    pass


class AddSeeds(Message, frozen=True):
    seeds: list[tuple[str, bool]]  # each URL, and whether its scheme is a guess


class Configure(Message, frozen=True):
    settings: dict[str, Any] = field(default_factory=dict)
    paused: bool | None = None
    retry: bool = False
    accept_loss: bool = False
    refresh_pass: Count = 0  # the number of one that is to begin


class Forget(Message, frozen=True):
    starts: list[str]  # of URLs
    pattern: Annotated[str, Meta(max_length=8192)] = ""
    everything: bool = False


class Tend(Message, frozen=True):
    """Asks one node how its upkeep stands."""

    run: str = ""  # a new name has it check every copy
    lost: list[tuple[HostId, str]] | None = None  # after a check: what no node has, and is to be fetched again


class Remove(Message, frozen=True):
    name: Name


class Stop(Message, frozen=True):
    pass


class Scan(Message, frozen=True):
    """Asks for the pages after a key, in order."""

    host_id: HostId
    after: str
    everything: bool  # also those that are queued or outside the crawl
    bodies: bool = False  # whole, and not just their content
    since: Count = 0  # only pages whose response was stored since then, in milliseconds since 1970
    brief: bool = False  # without content, and `since` passes over responses that differ only in noise
    earlier: bool = False  # bodies come with their earlier versions
    annotations: bool = False  # they come with the content


class Tail(Message, frozen=True):
    """Asks for the pages that have arrived in the node's store after a position, without their content."""

    after: Count
    limit: Annotated[int, Meta(ge=1, le=2000)]


class Look(Message, frozen=True):
    keys: list[tuple[HostId, str]]
    content: bool = False
    bodies: bool = False  # of as many pages as fit in an answer, and of at least one
    annotations: bool = False
    templates: bool = False  # also the templates that are queued at those host ids
    earlier: bool = False  # bodies come with their earlier versions


class Call(Message, frozen=True):
    """A request for a plug-in, which checks `data` against a schema of its own with `decode_as`."""

    plugin: Name
    data: bytes


Read = Scan | Tail | Look
Request = (
    AskStatus
    | AskRing
    | AddSeeds
    | Configure
    | Forget
    | Tend
    | Remove
    | Stop
    | Read
    | Survey
    | AwaitStop
    | Browse
    | Call
)


# From a peer to a command


class Done(Message, frozen=True):
    count: int = 0


class Refusal(Message, frozen=True):
    reason: str
    transient: bool = False  # asking again may succeed
    sick: bool = False  # the node is out of the ring until it is well


class RingInfo(Message, frozen=True):
    name: Name
    view: str
    table: tuple[Member, ...]
    silent: list[Name]
    missing: list[Name]  # nodes whose stores are gone, and whose data has not been copied again
    copies: Count
    replicas: Count
    virtual_nodes: Count
    key: str
    settings: dict[str, Any]
    private: bool = False  # some pages may have been fetched with a login
    refreshing: bool = False  # each page is being revisited once
    refresh_pass: Count = 0  # the number of the latest
    out: tuple[Name, ...] = ()  # members that have stepped out, and are still running
    gap: str | None = None  # what may be missing for want of a second copy


class NodeStatus(Struct, frozen=True):
    name: Name
    address: Name
    state: str
    share: float
    fetched: int
    queued: int
    errors: int
    active: int
    rate: float
    backlog: int
    dropped: int
    zone: str = ""
    holds: float = 0.0


class Status(Message, frozen=True):
    counts: dict[str, int]  # URLs by state
    nodes: list[NodeStatus]
    replicated: bool
    paused: bool
    ended: bool
    waiting: list[str]
    incomplete: str | None


class Farewell(Message, frozen=True):
    """Answers `AwaitStop`, when the node's last request has ended."""

    name: Name
    counts: dict[str, int]  # of its own hosts
    status: Status  # the other nodes' figures in this are those of their last heartbeats


class Row(Struct, frozen=True, array_like=True, gc=False):
    page: Page
    state: int
    has_body: bool
    content: bytes | None
    body: Body | None = None
    annotations: bytes = b""


class Rows(Message, frozen=True):
    rows: list[Row]
    resume: tuple[HostId, str] | None = None  # where a scan goes on
    stamp: str = ""  # changes whenever the node may have deleted a result
    position: Count = 0  # where a tail goes on
    orders: list[Fact] = field(default_factory=list)  # to forget; they answer a `Look` for nothing
    damaged: list[tuple[HostId, str]] = field(default_factory=list)  # at the end of a scan: records that it may lack


class Tended(Message, frozen=True):
    deleting: bool
    held_up: bool  # a reader keeps deleted bytes in the write-ahead log
    checked: Count  # records, in the latest check,
    damaged: Count  # and the bad copies among them
    lacking: list[tuple[HostId, str]] | None  # what the other holders could not mend; None until that is known


class CallResult(Message, frozen=True):
    data: bytes


Reply = Farewell | Done | Refusal | RingInfo | Status | Rows | Tended | Surveyed | Browsed | CallResult
AnyMessage = Heartbeat | Batch | Ack | Request | Reply


class MalformedError(Exception):
    pass


class VersionError(MalformedError):
    """The other side speaks another version of the protocol."""


def _fields(value: object) -> tuple[object, ...] | dict[str, object]:
    if not isinstance(value, Struct):
        raise TypeError(f"cannot pack {type(value).__name__}")
    config = value.__struct_config__
    if not config.array_like:
        return msgspec.structs.asdict(value)
    fields = msgspec.structs.astuple(value)
    return fields if config.tag is None else (config.tag, *fields)


def encode(message: Struct) -> bytes:
    packed: bytes = msgpack.packb((VERSION, message), default=_fields, unicode_errors="replace")
    return packed


def decode(data: bytes) -> AnyMessage:
    message: AnyMessage = decode_as(data, AnyMessage)
    return message


def decode_as(data: bytes, schema: object) -> Any:
    """`schema` is a type of message, or a union of them."""
    if len(data) > MAX_MESSAGE:
        raise MalformedError(f"it has {len(data):,} bytes, and the limit is {MAX_MESSAGE:,}")
    try:
        version, fields = msgpack.unpackb(data, strict_map_key=False)
        if version != VERSION:
            raise VersionError(f"it is in protocol version {int(version)}, and this ringcrawl speaks {VERSION}")
        return msgspec.convert(fields, schema)
    except (ValueError, TypeError, OverflowError, msgpack.UnpackException) as error:
        raise MalformedError(str(error)[:200] or "it is not msgpack") from None
