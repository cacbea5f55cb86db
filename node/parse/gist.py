"""What a revisit compares: a page's main text, and a hash of it without its noise."""

import re
import time
from hashlib import blake2b

from node.packing import pack
from node.parse.compression import inflate
from node.parse.leads import Lead
from node.parse.page import Page
from node.parse.sniff import FEED
from node.watch.main_text import main_text
from node.watch.noise import is_noise, steady, timeless

LONGEST = 2**20  # characters of main text that are kept for diffs; the hash covers all
# A PDF that is made for each request says when, and has a new id.
_PDF_STAMPS = re.compile(
    rb"/(?:CreationDate|ModDate) ?\([^)]{0,40}\)|/ID ?\[[^\]]{0,200}\]"
    rb"|<xmp(?:MM)?:(?:CreateDate|ModifyDate|MetadataDate|DocumentID|InstanceID)>[^<]{0,80}"
)


def annotate(page: Page, fetched: float | None) -> None:
    """`fetched` is in seconds since 1970, for a page that is read again; None means now."""
    text, hub = _main(page)
    page.marks |= {"main": pack(text[:LONGEST].encode(errors="replace")), "hub": hub}
    if page.type not in ("html", "text", "xml") or (page.text is None and not page.links):
        # By its bytes, since a node's extras decide what text it finds.
        document = page.document
        body, _ = inflate(document.body, document.content_encoding, document.limit(page.type))
        page.marks["gist"] = _hash(_PDF_STAMPS.sub(b"", body) if page.type == "pdf" else body)
        return
    lines = [line for line in map(steady, text.split("\n")) if not is_noise(line)]
    page.marks["gist"] = _hash(_encoded(lines))
    now = fetched or time.time()
    if page.type == "html" and (without := [timeless(line, now) for line in lines]) != lines:
        page.marks["timeless"] = _hash(_encoded(without))


def _main(page: Page) -> tuple[str, bool]:
    if page.roots:
        text, hub = main_text(page.roots, page.document.url)
        text = text or page.text or ""
        is_titled = not page.title or text.partition("\n")[0] == page.title
        return text if is_titled else f"{page.title}\n{text}", hub
    if page.kind != Lead.LINK:
        return "\n".join(link.url for link in page.links), True
    if page.media_type == FEED:  # entries may all have one title
        return "\n".join(filter(None, [page.title, page.text, *(link.url for link in page.links)])), True
    return page.text or "", False


def _encoded(lines: list[str]) -> bytes:
    return "\n".join(lines).encode(errors="replace")


def _hash(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=7).digest())
