"""What a page says of itself, as opposed to what it says of the pages that it links to."""

import copy
import re
from collections.abc import Iterator
from itertools import islice

from lxml import etree

from ringcrawl.node.parse.derive.boilerplate import remove_boilerplate, remove_controls
from ringcrawl.node.parse.derive.tree import drop
from ringcrawl.node.parse.reading import Reading

_LONGEST = 500_000  # characters of a text that are used
_SITE_NAME = re.compile(r"\s[-–—·»]\s|[|｜]|(?<=[\u3400-\u9fff])[-_]")


def own_text(page: Reading, *without: str) -> tuple[str, str]:
    """The page's heading and text, without what it says of other pages: its menus and the texts of its links.

    `without` names more tags to leave out.
    """
    title = _SITE_NAME.split(page.title or "", maxsplit=1)[0]
    if page.markup is None:
        return title, (page.text or "")[:_LONGEST]
    root = copy.deepcopy(page.root)
    remove_controls(root)
    remove_boilerplate(root, False)
    drop(root, [link for link in root.iter("a") if link.get("href", "#")[:1] != "#"])
    drop(root, list(root.iter(*without)) if without else [])
    title = title or next((opening(heading) for heading in root.iter("h1")), "")
    return title, " ".join(map(str, root.itertext()))[:_LONGEST]


def anchors(page: Reading, *tags: str) -> Iterator[tuple[etree._Element, str]]:
    """The elements with these tags, each with the URL that it leads to, or ""."""
    for element in page.whole_root.iter(*tags) if page.markup is not None else ():
        yield element, "" if (href := element.get("href")) is None else page.resolve(href)


def opening(element: etree._Element) -> str:
    """The start of its text."""
    return " ".join(" ".join(str(piece)[:600] for piece in islice(element.itertext(), 60)).split())
