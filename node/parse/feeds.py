"""RSS, RDF and Atom: a link for each entry, and the entries' titles and summaries as text."""

import re

from lxml import etree

from ringcrawl.node.common.urls import normalise
from ringcrawl.node.parse.html import text_of
from ringcrawl.node.parse.reading import Reading
from ringcrawl.node.parse.xml import build_xml, child_text

_PREFIX = re.compile(r"(</?)[\w.-]+:")


def read_feed(page: Reading, body: bytes) -> None:
    root = build_xml(page.decode(body))
    page.title = _title(next(root.iterchildren("{*}channel"), root)) or None
    lines = []
    for entry in root.iter("{*}item", "{*}entry"):
        title = _title(entry)
        summaries = (_text(_child(entry, name), "html") for name in ("description", "summary", "content"))
        lines += [title, next(filter(None, summaries), "")]
        if href := _address(entry, page.document.url):
            page.add_link(href, title)
    page.text = "\n".join(filter(None, lines))


def _title(element: etree._Element) -> str:
    return " ".join(_text(_child(element, "title"), "text").split())


def _child(element: etree._Element, name: str) -> etree._Element | None:
    """The feed's own vocabulary comes first: extensions such as Media RSS use the same names for other things."""
    return min(element.iterchildren("{*}" + name), key=lambda child: child.prefix != element.prefix, default=None)


def _text(element: etree._Element | None, default_type: str) -> str:
    if element is None:
        return ""
    kind, text = element.get("type", default_type), (element.text or "").strip()
    if "xhtml" in kind and len(element):
        markup = etree.tostring(element, encoding="unicode", method="html", with_tail=False)
        # Without the element's own tags, since HTML hides a `title`.
        return text_of(_PREFIX.sub(r"\1", markup.partition(">")[2].rpartition("<")[0]))
    return text_of(text) if text and "html" in kind else text


def _address(entry: etree._Element, feed_url: str) -> str | None:
    # An unclosed title or summary pushes the link down a level.
    for link in [*entry.iterchildren("{*}link")] or entry.iterfind("*/{*}link"):
        href = (link.get("href") or link.text or "").strip()
        if href and link.get("rel", "alternate") == "alternate":
            base = link.base and normalise(link.base, feed_url)
            return normalise(href, base) if base else href
    identifier = child_text(entry, "guid") or child_text(entry, "id")
    return identifier if identifier.startswith(("http://", "https://")) else None
