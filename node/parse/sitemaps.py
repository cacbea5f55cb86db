"""XML sitemaps and their indexes."""

from datetime import UTC, datetime

import msgpack

from ringcrawl.node.common.outlinks import LinkKind
from ringcrawl.node.common.packing import pack
from ringcrawl.node.parse.reading import Reading
from ringcrawl.node.parse.xml import build_xml, child_text


def read_sitemap(page: Reading, body: bytes) -> None:
    _read(page, body, "url", LinkKind.LISTED)


def read_sitemap_index(page: Reading, body: bytes) -> None:
    _read(page, body, "sitemap", LinkKind.SITEMAP)


def _read(page: Reading, body: bytes, entry_name: str, kind: LinkKind) -> None:
    page.kind = kind
    dates: dict[str, float] = {}
    watched = "gist" in page.document.annotators
    for entry in build_xml(page.decode(body)).iter("{*}" + entry_name):
        if location := child_text(entry, "loc"):
            known = len(page.links)
            page.add_link(location)
            if watched and len(page.links) > known and (date := _seconds(child_text(entry, "lastmod"))) is not None:
                dates[page.links[-1].url] = date
        elif (bare := (entry.text or "").strip()).startswith(("http://", "https://")):
            page.add_link(bare)
    if dates:
        page.annotations["dates"] = pack(msgpack.packb(dates))


def _seconds(date: str) -> float | None:
    try:
        moment = datetime.fromisoformat(date.upper())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
