"""What goes to a script's `parse` and what comes of it, and where records keep that.

Items are among the annotations of their page's body. They are copied and replaced with it, so a page has its items
exactly once, however often it was fetched.
"""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct

from ringcrawl.node.common.login_urls import is_login_form
from ringcrawl.node.common.packing import unpack
from ringcrawl.node.common.urls import origin
from ringcrawl.node.plugins.script.loading import Source
from ringcrawl.protocol.records import Linked, Page, Reach

ANNOTATOR = f"{__package__}.annotate:annotate"
SCRIPT = "script"  # the annotation; and the result's slot for the digest of the script that read it
ITEMS = "items"  # a result's slot: how many it has
FAILED = "script failed"  # a result's slot, if it did
META = "meta"  # a page's slot for its meta; and, if `parse` looked at that, the result's for its `generation`
RERUN = "rerun"  # a result's slot: when a changed script last read the stored page, in milliseconds since 1970
_NEAR = 4095


class Call(Struct, array_like=True, gc=False):
    source: Source
    depth: int | None
    referrer: str
    post: str | None
    meta: bytes
    generation: int
    failure: str = ""  # with this, `parse` is not called: the last try took its process down


class Output(Struct, array_like=True, gc=False):
    items: bytes = b""  # a JSON array, packed
    requests: list[tuple[str, bytes, bytes]] = []  # as `request.stored` gives them
    meta: bytes = b""  # what `parse` was given, which another request's may have displaced on the page since
    error: str = ""
    unfit: bool = False  # the error is the script's, whatever the page

    def decoded(self) -> list[dict[str, Any]]:
        return msgspec.json.decode(unpack(self.items), type=list[dict[str, Any]]) if self.items else []


def output_in(annotations: bytes | Mapping[str, Any]) -> Output | None:
    found = msgspec.msgpack.decode(annotations or b"\x80") if isinstance(annotations, bytes) else annotations
    return msgspec.msgpack.decode(found[SCRIPT], type=Output) if SCRIPT in found else None


def is_for_script(page: Page) -> bool:
    """Whether `parse` gets it. It is spared what was fetched only for the crawler's or an archive's sake."""
    if page.task or page.url == f"{origin(page.url)}/robots.txt" or is_login_form(page):
        return False
    return bool(page.linked & Linked.BY_SCRIPT) or not (page.depth and (page.sitemap or page.requisite))


def meta_slot(meta: bytes, generation: int, depth: int) -> tuple[str, int, bytes]:
    """Of several requests for one page, the latest generation's meta wins, and then the one nearest to a seed."""
    return META, generation * (_NEAR + 1) + max(0, _NEAR - depth), meta


def generation_of(page: Page) -> int:
    """Of its meta; 0 without any. It rises when the page that asked for this one, or the script, has changed."""
    return slot[1] // (_NEAR + 1) if (slot := page.slot(META)) else 0


def meta_of(page: Page, annotations: bytes = b"") -> bytes:
    if (slot := page.slot(META)) is None:
        return b""
    is_current = page.result and page.result.slot(META) == generation_of(page)
    return output.meta if is_current and (output := output_in(annotations)) else slot[2]


def call_for(page: Page, source: Source, annotations: bytes = b"") -> Call:
    depth = page.depth if page.reach <= Reach.LISTED else None
    return Call(source, depth, page.referrer, page.posted, meta_of(page, annotations), generation_of(page))
