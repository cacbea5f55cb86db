"""A stored response as a parser's job, to read it again without a request."""

from msgspec.structs import replace

from ringcrawl.node.common.kinds import LARGEST
from ringcrawl.node.frontier.results import cut_at
from ringcrawl.node.parse.job import Document
from ringcrawl.node.store.response import StoredResponse, header_fields
from ringcrawl.protocol.records import Body, Page


def stored_document(page: Page, body: Body, **options: object) -> Document:
    """With the DOM, if it was rendered. `options` are fields of `Document`."""
    result = page.result
    assert result
    content_type, encoding, data = StoredResponse(body, result.content_type).shown()
    document = Document(
        url=page.url,
        content_type=content_type or None,
        content_encoding=encoding,
        robots_tags=[value.decode("latin-1") for name, value in header_fields(body.head) if name == b"x-robots-tag"],
        refresh=None,
        body=data,
        max_size=(not body.dom and cut_at(result)) or LARGEST,
        agent="",
        sitemap=page.sitemap,
        status=result.status,
        head=body.head,
        fetched_at=result.fetched_at,
    )
    return replace(document, **options)
