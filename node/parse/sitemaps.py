"""XML sitemaps and their indexes."""

from datetime import UTC, datetime

from ringcrawl.node.common.outlinks import LinkKind
from ringcrawl.node.parse.reading import Reading
from ringcrawl.node.parse.xml import build_xml, child_text


def read_sitemap(page: Reading, body: bytes) -> None:
    _read(page, body, "url", LinkKind.LISTED)


def read_sitemap_index(page: Reading, body: bytes) -> None:
    _read(page, body, "sitemap", LinkKind.SITEMAP)


def _read(page: Reading, body: bytes, entry_name: str, kind: LinkKind) -> None:
    page.kind = kind
    dates: dict[str, str] = {}
    for entry in build_xml(page.decode(body)).iter("{*}" + entry_name):
        if location := child_text(entry, "loc"):
            known = len(page.links)
            page.add_link(location)
            if len(page.links) > known and (date := child_text(entry, "lastmod")):
                dates[page.links[-1].url] = date
        elif (bare := (entry.text or "").strip()).startswith(("http://", "https://")):
            page.add_link(bare)
    page.lastmods = lambda: {url: seconds for url, date in dates.items() if (seconds := _seconds(date)) is not None}


def _seconds(date: str) -> float | None:
    try:
        moment = datetime.fromisoformat(date.upper())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
