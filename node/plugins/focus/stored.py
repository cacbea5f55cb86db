"""A page read again from the store, so that a new topic costs no request."""

from ringcrawl.node.common.compression import inflate
from ringcrawl.node.parse.html import read_html
from ringcrawl.node.parse.job import Document, unpack_content
from ringcrawl.node.parse.reading import Reading
from ringcrawl.node.store.response import StoredResponse
from ringcrawl.protocol.records import Body, Result

_LARGEST = 1_000_000  # bytes of HTML. This runs in the node's own process, which must not stall.
_MOST_LINKS = 10_000


def reread(url: str, result: Result, body: Body) -> Reading:
    """Of anything but HTML of a moderate size, only the text and links that the parser stored."""
    content_type, encoding, data = (
        StoredResponse(body, result.content_type).shown() if result.kind == "html" else ("", "", b"")
    )
    page = Reading(Document(url, content_type, "", [], None, b"", _LARGEST, "", False))
    page.type = result.kind
    if result.kind == "html":
        data, error = inflate(data, encoding, _LARGEST)
        if not (error or result.error):
            read_html(page, data)
            return page
    if body.content:
        content = unpack_content(body.content)
        page.title, page.text, page.links = content.title, content.text, content.links[:_MOST_LINKS]
    return page
