"""The parts of a manual that Markdown has no markup for: notes, and the entries of a reference."""

import re

from lxml import etree

from ringcrawl.node.parse.derive.anchors import ANCHOR
from ringcrawl.node.parse.derive.boilerplate import HEADINGS
from ringcrawl.node.parse.derive.tree import Element, all_text
from ringcrawl.node.parse.text import squeeze
from ringcrawl.node.parse.trees import fit

ENTRY = "entry-link"  # the class of the link from an entry's heading to the entry

_NOTES = """admonition admonitionblock theme-admonition markdown-alert starlight-aside custom-block callout notecard
    alert hint note tip important caution warning danger"""
_NOTE_CLASSES = frozenset(_NOTES.split())
_TITLE = re.compile("title|heading|header", re.IGNORECASE)


def is_note(element: Element) -> bool:
    return element.tag in ("div", "aside", "details") and not _NOTE_CLASSES.isdisjoint(element.get("class", "").split())


def quote_notes(root: Element) -> None:
    """A note or a warning becomes a quotation, which shows where it ends. Its title is bold, and no heading."""
    for note in list(filter(is_note, root.iterdescendants("div", "aside", "details"))):
        if note.find(".//h1") is not None:
            continue  # the whole page, on a site of notes
        note.tag = "blockquote"
        if len(note) and not (note.text or "").strip():
            title = note[0]
            if title.tag == "table" and len(note) == 1 and len(title.findall(".//td")) <= 2:
                title.set("role", "presentation")  # DocBook and AsciiDoc set an icon beside the text
            elif title.tag in (*HEADINGS, "summary") or _TITLE.search(title.get("class", "")):
                if title.find(".//a") is None:
                    _rewrite(title, "p", "strong")
                elif title.tag in HEADINGS:
                    title.tag = "p"


def head_entries(root: Element, url: str) -> None:
    """Each signature in a Sphinx reference becomes a heading below its section's, and links to its anchor.

    Links cannot nest, so its own, as to the types of its arguments, follow it.
    """
    level = 1
    for element in list(root.iter("dt", *HEADINGS)):
        if element.tag != "dt":
            level = HEADINGS.index(str(element.tag)) + 1
        elif (anchor := element.get("id")) and _is_signature(element):
            depth = sum(1 for _ in element.iterancestors("dd"))
            links = {link.get("href", ""): squeeze(all_text(link)) for link in element.iterfind(".//a[@href]")}
            code = _rewrite(element, HEADINGS[min(level + depth, 5)], "code")
            element.set(ANCHOR, anchor)
            etree.SubElement(element, "a", {"class": ENTRY, "href": f"{url}#{anchor}"}).append(code)
            if links:
                element.addnext(_line_of(links))


def _line_of(links: dict[str, str]) -> Element:
    line = etree.Element("p")
    for href, text in links.items():
        link = etree.SubElement(line, "a", href=fit(href))
        etree.SubElement(link, "code").text, link.tail = fit(text), " "
    return line


def _is_signature(term: Element) -> bool:
    parent = term.getparent()
    kinds = {*term.get("class", "").split(), *(() if parent is None else parent.get("class", "").split())}
    return not kinds.isdisjoint(("sig", "py", "function", "class", "method", "attribute", "data", "exception"))


def _rewrite(element: Element, tag: str, inner: str) -> Element:
    text = squeeze(all_text(element))
    element.clear(keep_tail=True)
    element.tag = tag
    child = etree.SubElement(element, inner)
    child.text = text
    return child
