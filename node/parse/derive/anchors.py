"""The fragment that leads to each heading, carried from the page to its Markdown."""

import re
from collections.abc import Iterator
from itertools import islice

from ringcrawl.node.parse.derive.boilerplate import HEADINGS
from ringcrawl.node.parse.derive.tree import Element, all_text

ANCHOR = "data-ringcrawl-anchor"

_NEAR = 8  # elements that are looked at in each direction
_MARK = re.compile("\ufdee(\\d+)\ufdef *")  # noncharacters, which no page's text has by then


def note_anchors(root: Element) -> None:
    """While the page is whole: an anchor may be an empty element, or lie outside the content."""
    first: dict[str, Element] = {}
    for element in root.xpath("//*[@id] | //a[@name]"):
        for name in _names(element):
            first.setdefault(name, element)
    for heading in root.iter(*HEADINGS):
        names = (name for element in _candidates(heading) for name in _names(element) if first[name] is element)
        heading.set(ANCHOR, next(names, ""))


def _names(element: Element) -> list[str]:
    names = element.get("id"), element.get("name") if element.tag == "a" else None
    return [name for name in names if name and name.isprintable() and len(name) <= 500]


def _candidates(heading: Element) -> Iterator[Element]:
    """Best first: itself, what it holds, what it opens or directly follows, and the sections around it."""
    yield heading
    inner = islice(heading.iterdescendants(), _NEAR)
    yield from (element for element in inner if element.get("class") != "indexterm")  # DocBook numbers those anew
    element, empty = heading, []
    for parent in islice(heading.iterancestors(), _NEAR):
        before = list(islice(element.itersiblings(preceding=True), _NEAR))
        blank = next((number for number, other in enumerate(before) if not _is_blank(other)), len(before))
        empty += [anchor for other in before[:blank] for anchor in other.iter("a", "span")]
        if blank < len(before) or (parent.text or "").strip() or parent.tag in ("body", "main", "html"):
            break
        if _is_section(parent):
            yield parent
        empty.append(element := parent)
    yield from empty
    yield from filter(_is_section, heading.iterancestors())


def _is_blank(element: Element) -> bool:
    return len(element) <= 1 and not any(map(len, element)) and not (all_text(element) + (element.tail or "")).strip()


def _is_section(element: Element) -> bool:
    return element.tag == "section" or "sect" in element.get("class", "")


def mark_headings(root: Element) -> list[str]:
    """Starts each heading that has an anchor with that anchor's number in the list."""
    anchors: list[str] = []
    for heading in root.iter(*HEADINGS):
        if (anchor := heading.get(ANCHOR)) and all_text(heading).strip():
            # Its first text, since a mark before a block would make a line of its own.
            text = next(text for text in heading.xpath(".//text()") if text.strip())
            marked = f"{text[: len(text) - len(text.lstrip())]}\ufdee{len(anchors)}\ufdef{text.lstrip()}"
            setattr(text.getparent(), "tail" if text.is_tail else "text", marked)
            anchors.append(anchor)
    return anchors


def take_marks(markdown: str, anchors: list[str]) -> tuple[str, dict[int, str]]:
    """The Markdown without the marks, and the anchors by the number of their line."""
    marks = enumerate(map(_MARK.search, markdown.split("\n")))
    return _MARK.sub("", markdown), {line: anchors[int(mark[1])] for line, mark in marks if mark}
