"""What goes to a parser and what comes back. The main process imports this, so it stays light."""

from typing import Any, Self

import msgspec

from ringcrawl.node.common.kinds import size_for
from ringcrawl.node.common.outlinks import pack_outlinks
from ringcrawl.node.common.packing import pack, unpack
from ringcrawl.protocol.codes import ErrorCode, Failure

LARGEST_SITEMAP = 50 * 2**20  # the sitemap protocol's limit


class Document(msgspec.Struct, array_like=True, gc=False):
    url: str
    content_type: str | None  # the header as received
    content_encoding: str
    robots_tags: list[str]  # X-Robots-Tag values
    refresh: str | None  # the Refresh header
    body: bytes  # as received: still content-encoded, and possibly cut off
    max_size: int
    agent: str  # the robots token
    sitemap: bool  # announced as a sitemap
    requisites: bool = False  # find the images, scripts and styles too
    seconds: float = 0.0  # from the request to the body's last byte
    length: int | None = None  # Content-Length, which says more than `body` if that was cut off
    sizes: dict[str, int] = {}  # in place of `max_size`, for some kinds
    actions: bool = False  # note the links whose markup says that they act
    readers: dict[str, str] | None = None  # `registry.readers()`, which takes a worker 40 ms to find out for itself
    # What else to note: functions as "module:function", each with the value that it is given after the `Reading`.
    annotators: dict[str, Any] = {}
    # For them:
    status: int = 200
    head: bytes = b""
    fetched_at: int = 0  # milliseconds since 1970

    def limit(self, kind: str) -> int:
        return size_for(kind, self.sizes, self.max_size)


class UnreadableError(Exception):
    """A reader gives up on a file. The message becomes the record's error; what was found so far is kept."""


class Link(msgspec.Struct, gc=False):
    url: str
    text: str
    nofollow: bool


class Content(msgspec.Struct, gc=False):
    title: str | None = None
    text: str | None = None
    links: list[Link] = []
    requisites: list[Link] | msgspec.UnsetType = msgspec.UNSET
    file: dict[str, Any] | msgspec.UnsetType = msgspec.UNSET  # what a document, image or recording says of itself


class Parsed(msgspec.Struct, array_like=True, gc=False):
    content: bytes  # a `Content` as compact JSON, packed
    outlinks: bytes  # see `pack_outlinks`
    noindex: bool
    checksum: int  # CRC-32 of the decoded body
    error: str | None  # why the content is partial or absent
    kind: str = ""  # one of `KINDS`
    flags: int = 0  # see `Flag`
    reason: int = 0  # these two become the result's
    slots: tuple[tuple[str, int | float | str], ...] = ()
    annotations: bytes = b""
    code: ErrorCode = ErrorCode.NONE  # these two go with `error`
    detail: int = 0
    loaded: bytes = b""  # see `Body.loaded`

    @property
    def failure(self) -> Failure:
        return Failure(self.error or "", self.code, self.detail)

    @classmethod
    def failed(cls, error: str) -> Self:
        return cls(pack_content(Content()), pack_outlinks({}), False, 0, error, code=ErrorCode.UNREADABLE)

    @classmethod
    def skipped(cls, note: int, kind: str) -> Self:
        return cls(pack_content(Content()), pack_outlinks({}), False, 0, None, kind, note)


def pack_content(content: Content) -> bytes:
    return pack(msgspec.json.encode(content))


def unpack_content(packed: bytes) -> Content:
    return msgspec.json.decode(unpack(packed), type=Content)
