"""From a response to what is stored about it. A new document type is one reader and one line in `READERS`.

Another package adds a reader in the entry point group `ringcrawl.readers`, under the name of a media type.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module

import msgspec
from zlib_ng import zlib_ng as zlib

from ringcrawl.node.common import extras, registry
from ringcrawl.node.common.compression import GZIP_MAGIC, inflate, too_large
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.kinds import GROUPS, OFFICE
from ringcrawl.node.common.registry import load
from ringcrawl.node.parse.feeds import read_feed
from ringcrawl.node.parse.html import read_html
from ringcrawl.node.parse.job import LARGEST_SITEMAP, Content, Document, Parsed, UnreadableError
from ringcrawl.node.parse.plain import read_plain, read_script
from ringcrawl.node.parse.reading import Reading
from ringcrawl.node.parse.requisites import read_style
from ringcrawl.node.parse.sitemaps import read_sitemap, read_sitemap_index
from ringcrawl.node.parse.sniff import (
    FEED,
    HEAD,
    SCRIPT,
    SITEMAP,
    SITEMAP_INDEX,
    SVG,
    declared_type,
    holds_a_list,
    kind_of,
    possible_kinds,
    sniff,
)
from ringcrawl.node.parse.xml import read_xml
from ringcrawl.protocol.codes import ErrorCode, Failure
from ringcrawl.protocol.records import Flag

Reader = Callable[[Reading, bytes], None]
_TEXTS = ("html", "text", "xml", "style", "script")


def _lazy(name: str, extra: str = "", what: str = "") -> Reader:
    """The function `read` of a module that is imported when its first file comes."""

    def read(page: Reading, body: bytes) -> None:
        if extra:
            extras.require(extra, f"reading {what}")
        import_module(f"ringcrawl.node.parse.{name}").read(page, body)

    return read


# By media type, or else by kind.
READERS: dict[str, Reader] = {
    "text/html": read_html,
    "text/plain": read_plain,
    "text/css": read_style,
    "application/xml": read_xml,
    SITEMAP: read_sitemap,
    SITEMAP_INDEX: read_sitemap_index,
    FEED: read_feed,
    SCRIPT: read_script,
    SVG: _lazy("svg"),
    "pdf": _lazy("pdf", "documents", "a PDF"),
    **dict.fromkeys(OFFICE, _lazy("office", "documents", "an Office document")),
    "image": _lazy("image", "media", "an image"),
    **dict.fromkeys(("audio", "video"), _lazy("recording", "media", "audio or video")),
    "flash": _lazy("flash"),
}


def parse(document: Document) -> Parsed:
    page = Reading(document)
    content_type = document.content_type or ""
    if document.sitemap and document.url.endswith(".gz"):
        # Some servers declare the file's own compression as the response's.
        body = _inflate_file(page, document.body, document.content_encoding)
    else:
        body = _inflate(page, document.body, document.content_encoding, _room(document))
    checksum = zlib.crc32(body)
    if body.startswith(GZIP_MAGIC) and (document.sitemap or holds_a_list(body)):
        content_type = ""
        body = _inflate_file(page, body, "gzip")
    media_type = sniff(content_type, body, document.sitemap, document.url)
    page.type = kind = kind_of(media_type)
    page.media_type, page.size = media_type, len(body)
    if document.sizes and not document.limit(kind):
        return Parsed.skipped(Flag.UNWANTED, kind)
    if kind not in _TEXTS:
        _measure(page, body, kind)
    if document.sizes and len(body) > (limit := document.limit(kind)):
        body, page.failure = body[:limit], Failure(too_large(limit), ErrorCode.TOO_LARGE, limit)
    page.body = body
    if media_type in (SITEMAP, SITEMAP_INDEX) or (document.sitemap and kind != "html"):
        # Sites send this header to keep the file itself out of search results.
        page.rules.discard("nofollow")
    if (body or not page.failure) and (read := _reader(document.readers, content_type, media_type, kind)):
        try:
            read(page, body)
        except extras.MissingExtraError as error:
            page.fail(ErrorCode.MISSING_EXTRA, str(error))
            page.flags |= Flag.UNREAD
        except UnreadableError as error:
            page.fail(ErrorCode.UNREADABLE, str(error))
    for path, argument in document.annotators.items():
        load(path)(page, argument)
    return page.finish(checksum)


def _reader(added: dict[str, str] | None, content_type: str, media_type: str, kind: str) -> Reader | None:
    """An added reader comes first. It is known by the declared type too, since `sniff` takes an EPUB for a ZIP file."""
    if added := registry.readers() if added is None else added:
        # An error page often keeps the Content-Type of the file that was asked for.
        declared = media_type if kind == "html" else declared_type(content_type)
        if path := added.get(declared) or added.get(media_type):
            return partial(_read_with, path)
    return READERS.get(media_type) or READERS.get(kind)


def _read_with(path: str, page: Reading, body: bytes) -> None:
    """Runs another package's reader. Whatever it does wrong becomes this page's error."""
    try:
        registry.load(path)(page, body)
        msgspec.json.decode(
            msgspec.json.encode(Content(page.title, page.text, page.links, file=page.file)), type=Content
        )
    except (MemoryError, UnreadableError):
        raise
    except Exception as error:
        page.title, page.text, page.links, page.file = None, None, [], {}
        told = isinstance(error, RingcrawlError)
        raise UnreadableError(f"{error}" if told else f"the reader {path} failed: {error!a:.200}") from None


def _room(document: Document) -> int:
    """How far to decompress, by what the start says of the kind."""
    if not document.sizes:
        return document.max_size
    start = inflate(document.body, document.content_encoding, HEAD)[0]
    return max(HEAD, *map(document.limit, possible_kinds(document.url, document.content_type or "", start)))


def _measure(page: Reading, body: bytes, kind: str) -> None:
    """Note the file's true size, if that can be known, and give an error if only its start is here."""
    document = page.document
    received, length = len(document.body), document.length
    if length and length > received:
        page.fail(ErrorCode.CUT_OFF, f"the file is cut off after {received:,} of {length:,} bytes")
    # Without a length, a download that stops right at the limit was all but surely cut there.
    elif length is None and received == document.limit(kind):
        page.fail(ErrorCode.TOO_LARGE, too_large(received), received)
    if not page.failure:
        page.file["bytes"] = len(body)
    elif length and document.body.startswith(body[:HEAD]) and body:  # the length is not that of a compressed form
        page.file["bytes"] = length
    if kind in GROUPS["media"] and document.seconds > 0:
        page.file["download_speed"] = round(received / document.seconds)


def _inflate(page: Reading, body: bytes, encoding: str, limit: int, excess: str = "") -> bytes:
    """`excess` is the message for a body that goes past the limit, if not the usual one."""
    body, error = inflate(body, encoding, limit)
    if error and len(body) == limit:
        page.fail(ErrorCode.TOO_LARGE, excess or error, limit)
    elif error:
        page.fail(ErrorCode.CUT_OFF, error)
    return body


def _inflate_file(page: Reading, body: bytes, encoding: str) -> bytes:
    document = page.document
    if not document.sitemap or document.max_size >= LARGEST_SITEMAP:
        return _inflate(page, body, encoding, document.limit("xml") or HEAD)
    excess = "the sitemap is larger than both max_size and the protocol's 50 MiB"
    return _inflate(page, body, encoding, LARGEST_SITEMAP, excess)
