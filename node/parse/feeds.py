"""RSS, RDF and Atom: a link for each entry, and the entries' titles and summaries as text."""

from lxml import etree

from node.parse.html import text_of
from node.parse.page import Page
from node.parse.xml import build_xml, child_text
from node.urls import normalise


def read_feed(page: Page, body: bytes) -> None:
    root = build_xml(page.decode(body))
    page.title = _title(next(root.iterchildren("{*}channel"), root)) or None
    lines = []
    for entry in root.iter("{*}item", "{*}entry"):
        title = _title(entry)
        summary = child_text(entry, "description") or child_text(entry, "summary") or child_text(entry, "content")
        lines += [title, summary and text_of(summary)]
        if href := _address(entry, page.document.url):
            page.add_link(href, title)
    page.text = "\n".join(filter(None, lines))


def _title(element: etree._Element) -> str:
    return " ".join(child_text(element, "title").split())


def _address(entry: etree._Element, feed_url: str) -> str | None:
    # An unclosed title or summary pushes the link down a level.
    for link in [*entry.iterchildren("{*}link")] or entry.iterfind("*/{*}link"):
        href = (link.get("href") or link.text or "").strip()
        if href and link.get("rel", "alternate") == "alternate":
            base = link.base and normalise(link.base, feed_url)
            return normalise(href, base) if base else href
    identifier = child_text(entry, "guid") or child_text(entry, "id")
    return identifier if identifier.startswith(("http://", "https://")) else None
