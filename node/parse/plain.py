"""Plain text, which may be a list of URLs, or Markdown."""

import json
import re
from contextlib import suppress

from ringcrawl.node.common.outlinks import LinkKind
from ringcrawl.node.parse.markdown import is_markdown, read_links
from ringcrawl.node.parse.prose import headline
from ringcrawl.node.parse.reading import Reading
from ringcrawl.node.parse.sniff import declared_type

_URL_LINE = re.compile(r"^[ \t]*+(https?://.++)", re.IGNORECASE | re.MULTILINE)
_ONLY_URLS = re.compile(r"(?:\s*+https?://\S++[ \t]*+(?:\n|\Z))++\s*+", re.IGNORECASE)


def read_plain(page: Reading, body: bytes) -> None:
    page.text = text = _decoded(page, body).replace("\r\n", "\n").replace("\r", "\n")
    if page.document.sitemap or _ONLY_URLS.fullmatch(text):
        page.kind = LinkKind.LINE
        for line in _URL_LINE.findall(text):
            page.add_link(line)
        return
    if not text.startswith(("{", "[")):  # the first line of JSON is no title
        page.title = headline(text)
    if is_markdown(page.document.url, page.document.content_type or ""):
        read_links(page, text)


def _decoded(page: Reading, body: bytes) -> str:
    """JSON is Unicode whatever its label says (RFC 8259), unless its bytes show that it is not."""
    if declared_type(page.document.content_type or "").endswith("json"):
        with suppress(UnicodeDecodeError):
            return body.decode(json.detect_encoding(body)).replace("\0", "")
    return page.decode(body)


def read_script(page: Reading, body: bytes) -> None:
    page.text = page.decode(body)
