"""XML sitemaps and their indexes."""

from datetime import UTC, datetime

from lxml import etree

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
    root = build_xml(page.decode(body))
    for entry in root.iter("{*}" + entry_name):
        if location := child_text(entry, "loc"):
            known = len(page.links)
            page.add_link(location)
            if len(page.links) > known and (date := child_text(entry, "lastmod")):
                dates[page.links[-1].url] = date
        elif (bare := (entry.text or "").strip()).startswith(("http://", "https://")):
            page.add_link(bare)
    _add_translations(page, root)
    page.lastmods = lambda: {url: seconds for url, date in dates.items() if (seconds := _seconds(date)) is not None}


def _add_translations(page: Reading, root: etree._Element) -> None:
    """Each of a page's translations names all the others, and may have an entry of its own too."""
    hrefs = [link.get("href", "") for link in root.iter("{*}link") if link.get("rel", "").lower() == "alternate"]
    known = {link.url for link in page.links} if hrefs else set()
    for href in hrefs:
        if href.strip() and (url := page.resolve(href)) not in known:
            known.add(url)
            page.add_link(href)


def _seconds(date: str) -> float | None:
    try:
        moment = datetime.fromisoformat(date.upper())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
