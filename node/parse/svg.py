"""An SVG image's size, title and requisites."""

import re

from ringcrawl.node.parse.job import UnreadableError
from ringcrawl.node.parse.prose import field
from ringcrawl.node.parse.reading import Reading
from ringcrawl.node.parse.requisites import read_svg_requisites
from ringcrawl.node.parse.xml import build_xml, child_text, prolog

_PIXELS = {"": 1, "px": 1, "pt": 96 / 72, "pc": 16, "in": 96, "cm": 96 / 2.54, "mm": 96 / 25.4}
_LENGTH = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?)(px|pt|pc|in|cm|mm|)")


def read(page: Reading, body: bytes) -> None:
    root = build_xml(text := page.decode(body))
    if not str(root.tag).lower().endswith("svg"):
        raise UnreadableError("the image is corrupt")
    page.file["format"] = "svg"
    page.title = field(child_text(root, "title")) or None
    if page.document.requisites:
        read_svg_requisites(page, root, prolog(text))
    for size in (
        [root.get("width", ""), root.get("height", "")],
        root.get("viewBox", "").replace(",", " ").split()[2:],
    ):
        lengths = [round(float(match[1]) * _PIXELS[match[2]]) for text in size if (match := _LENGTH.fullmatch(text))]
        if len(lengths) == 2:
            page.file["width"], page.file["height"] = lengths
            return
