"""What a revisit compares: a hash of a page's main text and of its links' targets, without their noise."""

import re
import time
from hashlib import blake2b

import msgpack
import msgspec

from ringcrawl.node.common.compression import inflate
from ringcrawl.node.common.outlinks import LinkKind
from ringcrawl.node.common.packing import pack
from ringcrawl.node.parse.reading import Reading
from ringcrawl.node.parse.sniff import FEED
from ringcrawl.node.plugins.recrawl.json_values import canonical, value_of
from ringcrawl.node.plugins.recrawl.main_text import Main, main_text
from ringcrawl.node.plugins.recrawl.noise import DATA, is_noise, steady, timeless
from ringcrawl.node.plugins.recrawl.notices import is_marked_missing
from ringcrawl.node.plugins.recrawl.targets import steady_target, timeless_target
from ringcrawl.protocol.records import MAX_URL, Flag

LONGEST, MOST_LINKS = 2**20, 10_000  # characters of main text, and links, that a diff is made of; the hash covers all
_TABLE = re.compile("csv|separated-values|json", re.IGNORECASE)
_LINE = re.compile("^(?=.)", re.MULTILINE)
_ROW = re.compile(r"^(?= *+(?:[-*+•] |\d{1,9}[.)] |\|)|[^\t\n]*+\t)", re.MULTILINE)  # of a list or table in plain text
# A PDF that is made for each request says when, and has a new id.
_PDF_STAMPS = re.compile(
    rb"/(?:CreationDate|ModDate) ?\([^)]{0,40}\)|/ID ?\[[^\]]{0,200}\]"
    rb"|<xmp(?:MM)?:(?:CreateDate|ModifyDate|MetadataDate|DocumentID|InstanceID)>[^<]{0,80}"
)


def annotate(page: Reading, fetched: float | None) -> None:
    """`fetched` is in seconds since 1970, for a stored page that is read again. That gives its text and links too."""
    value = value_of(page.text or "") if page.type == "text" else None
    text, hub, hrefs = _main(page) if value is None else Main(_json_text(value), False, [])
    links = [(words, url) for words, href in hrefs if not is_noise(steady(words)) and (url := _target(page, href))]
    page.annotations["hub"] = hub
    if dates := page.lastmods():
        page.annotations["dates"] = pack(msgpack.packb(dates))
    if fetched is not None:
        page.annotations |= {
            "main": pack(text[:LONGEST].encode(errors="replace")),
            "links": links[:MOST_LINKS],
            "cut": len(text) > LONGEST or len(links) > MOST_LINKS,
            "entries": [(link.text, link.url) for link in page.links[:MOST_LINKS]] if page.markup is None else [],
            "heading": page.heading,
            "missing": page.markup is not None and is_marked_missing(page.root),
            "whole": (page.text or "")[:LONGEST],
            "noindex": "noindex" in page.rules or bool(page.flags & Flag.NOINDEX_IGNORED),
            "json": value is not None and pack(canonical(value).encode()),
        }
    if page.type not in ("html", "text", "xml") or (page.text is None and not page.links):
        # By its bytes, since a node's extras decide what text it finds.
        document = page.document
        body, _ = inflate(document.body, document.content_encoding, document.limit(page.type))
        fingerprint = _hash(_PDF_STAMPS.sub(b"", body) if page.type == "pdf" else body)
        page.annotations |= {"fingerprint": (fingerprint, None), "length": len(body) + 1}
        return
    lines = [line for line in map(steady, text.split("\n")) if not is_noise(line)]
    now, targets = fetched or time.time(), [url for _, url in links]
    without = [timeless(line, now) for line in lines] if page.type == "html" else lines
    lines, without = lines + targets, without + [timeless_target(url, now) for url in targets]
    hashes = _hash(_encoded(lines)), None if without == lines else _hash(_encoded(without))
    page.annotations |= {"fingerprint": hashes, "length": len(text) + 1}


def _main(page: Reading) -> Main:
    if page.markup is not None:
        text, hub, links = main_text(page.root, page.document.url)
        text = text or page.text or ""
        is_titled = not page.title or text.partition("\n")[0] == page.title
        return Main(text if is_titled else f"{page.title}\n{text}", hub, links)
    if page.kind != LinkKind.LINK:
        return Main("\n".join(link.url for link in page.links), True, [])
    if page.media_type == FEED:  # entries may all have one title
        return Main("\n".join(filter(None, [page.title, page.text, *(link.url for link in page.links)])), True, [])
    is_table = _TABLE.search(page.document.content_type or "")
    return Main((_LINE if is_table else _ROW).sub(DATA, page.text or ""), False, [])


def _json_text(value: object) -> str:
    """A line for each value only where some are noise, since lines are slow to judge."""
    whole = canonical(value)
    return DATA + whole if steady(DATA + whole) == whole else _LINE.sub(DATA, msgspec.json.format(whole, indent=1))


def _target(page: Reading, href: str) -> str:
    """Empty for a script, and for a place in the page itself."""
    if (href := href.strip()).startswith("#") or href.lower().startswith(("javascript:", "data:", "blob:")):
        return ""
    return steady_target(page.resolve(href) or href[:MAX_URL])


def _encoded(lines: list[str]) -> bytes:
    return "\n".join(lines).encode(errors="replace")


def _hash(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=7).digest())
