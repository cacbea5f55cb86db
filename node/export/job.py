"""What goes to an export's worker and what comes back."""

from typing import Self

from msgspec import Struct

from ringcrawl.node.export.fingerprint import Fingerprint
from ringcrawl.protocol.records import Body


class DeriveJob(Struct, array_like=True, gc=False):
    url: str
    kind: str
    content_type: str
    limit: int  # of the inflated body
    content: bytes
    body: Body
    wanted: tuple[str, ...]
    selectors: dict[str, str]
    compare: bool  # also find what tells its duplicates
    selector: str | None = None  # of the content
    no_link_targets: bool = False
    chunk_size: int | None = None  # if chunks are wanted


class Wording(Struct, gc=False):
    """A record's content without its links, which cost most to decode."""

    title: str | None = None
    text: str | None = None


class Derived(Struct, array_like=True, gc=False):
    details: bytes = b""  # packed JSON
    error: str | None = None
    listing: bool = False  # a feed or a sitemap
    canonical: str | None = None
    fingerprint: Fingerprint | None = None
    chunks: bytes = b""  # packed JSON
    unmatched: bool = False  # the selector of the content found no text

    @classmethod
    def failed(cls, error: str) -> Self:
        return cls(error=error)
