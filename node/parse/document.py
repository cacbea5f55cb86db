"""From a response to what is stored about it. A new document type is one reader and one line in `READERS`."""

from collections.abc import Callable

from zlib_ng import zlib_ng as zlib

from node.parse.compression import GZIP_MAGIC, inflate
from node.parse.feeds import read_feed
from node.parse.html import read_html
from node.parse.job import LARGEST_SITEMAP, Document, Parsed
from node.parse.page import Page
from node.parse.plain import read_plain
from node.parse.requisites import read_style
from node.parse.sitemaps import read_sitemap, read_sitemap_index
from node.parse.sniff import FEED, HEAD, SITEMAP, SITEMAP_INDEX, kind_of, sniff
from node.parse.xml import read_xml

READERS: dict[str, Callable[[Page, bytes], None]] = {
    "text/html": read_html,
    "text/plain": read_plain,
    "text/css": read_style,
    "application/xml": read_xml,
    SITEMAP: read_sitemap,
    SITEMAP_INDEX: read_sitemap_index,
    FEED: read_feed,
}


def parse(document: Document) -> Parsed:
    page = Page(document)
    content_type = document.content_type or ""
    if document.sitemap and document.url.endswith(".gz"):
        # Some servers declare the file's own compression as the response's.
        body, page.error = _inflate_file(document, document.body, document.content_encoding)
    else:
        body, page.error = inflate(document.body, document.content_encoding, document.max_size)
    checksum = zlib.crc32(body)
    if body.startswith(GZIP_MAGIC) and (document.sitemap or _holds_a_list(body)):
        content_type = ""
        body, error = _inflate_file(document, body, "gzip")
        page.error = page.error or error
    kind = sniff(content_type, body, document.sitemap)
    if kind in (SITEMAP, SITEMAP_INDEX) or (document.sitemap and kind != "text/html"):
        # Sites send this header to keep the file itself out of search results.
        page.rules.discard("nofollow")
    if (body or not page.error) and (read := READERS.get(kind)):
        read(page, body)
    return page.finish(checksum, kind_of(kind))


def _holds_a_list(gzipped: bytes) -> bool:
    return sniff("", inflate(gzipped, "gzip", HEAD)[0], sitemap=False) in (SITEMAP, SITEMAP_INDEX, FEED)


def _inflate_file(document: Document, body: bytes, encoding: str) -> tuple[bytes, str | None]:
    if not document.sitemap or document.max_size >= LARGEST_SITEMAP:
        return inflate(body, encoding, document.max_size)
    body, error = inflate(body, encoding, LARGEST_SITEMAP)
    if error and len(body) == LARGEST_SITEMAP:
        error = "the sitemap is larger than both max_size and the protocol's 50 MiB"
    return body, error
