"""What a revisit needs of the stored page: the headers that make it conditional, and the old page to read again."""

import re

import msgpack
from msgspec.structs import replace

from ringcrawl.node.frontier.results import Answer
from ringcrawl.node.parse.job import Document
from ringcrawl.node.store.records import Store
from ringcrawl.node.store.response import StoredResponse
from ringcrawl.node.store.versions import differs, is_page
from ringcrawl.protocol.records import MAX_VALIDATOR, Body, Outcome, Page

_HEADERS = [
    re.compile(rb"^%s:[ \t]*+([ -~]{1,%d})\r?$" % (name, MAX_VALIDATOR), re.IGNORECASE | re.MULTILINE)
    for name in (b"etag", b"last-modified", b"date")
]


def validators(head: bytes) -> tuple[str, str]:
    """ETag and Last-Modified, each "" unless it can be sent back."""
    tag, modified, date = (match[1].decode().strip() if (match := each.search(head)) else "" for each in _HEADERS)
    # A page that was written in the second of its fetch may have been written again within that second.
    return tag, "" if modified == date else modified


def conditions(page: Page, head: bytes) -> dict[str, str]:
    result, visits = page.result, page.visits
    if result is None or result.outcome != Outcome.FETCHED or result.redirect:
        return {}
    tag, date = visits.validators if visits and visits.basis == result.fetched_at else validators(head)
    return {name: value for name, value in (("If-None-Match", tag), ("If-Modified-Since", date)) if value}


def to_read_again(store: Store, page: Page, answer: Answer, watching: bool) -> Body | None:
    """The stored body, if this answer calls for its fingerprint and it has none, or one that says "changed".

    That one may have been made under other settings, or by the rules of an earlier release.
    """
    old, parsed, status = page.result, answer.parsed, answer.response.status
    if old is None or not is_page(old) or status is None or status >= 500:
        return None
    if (entry := store.get(page.host_id, page.key)) is None:
        return None
    if "fingerprint" in (before := store.annotations(entry)):
        after = msgpack.unpackb(parsed.annotations) if parsed and parsed.annotations else {}
        wanted = "fingerprint" in after and differs(before, after)
    else:
        same = status == 304 or (parsed and parsed.checksum == old.checksum and not answer.rendered)
        wanted = not same or (watching and (page.visits is None or page.visits.hub is None))
    return store.body(entry, earlier=False) if wanted else None


def stored_document(like: Document, page: Page, body: Body) -> Document:
    """The stored page, to be read as `like` is."""
    assert page.result
    kind, encoding, data = StoredResponse(body, page.result.content_type).shown()
    like = replace(like, parse_options=like.parse_options | {"gist": page.result.fetched_at / 1000})
    return replace(like, content_type=kind or None, content_encoding=encoding, body=data, length=None)
