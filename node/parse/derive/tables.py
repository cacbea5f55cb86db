"""Tables, brought to what Markdown can hold."""

from lxml import etree

from ringcrawl.node.parse.derive.boilerplate import HEADINGS
from ringcrawl.node.parse.derive.tree import Element

_PARTS = ("caption", "thead", "tbody", "tfoot", "tr", "th", "td")
_HOLDS_BLOCKS = etree.XPath("count(.//tr) < 3 and .//td[.//li or p[2] or br[3]]")
_MOST_FILLING = 10  # cells written for each cell that the page has


def tidy_tables(root: Element) -> None:
    for table in reversed(list(root.iter("table"))):
        if _is_layout(table):
            table.tag = "div"
            for part in _parts(table):
                part.tag = "div"
            continue
        for block in list(table.iter("pre")):
            lines = (block.text or "").splitlines()
            block.clear(keep_tail=True)
            block.tag = "div"
            for number, line in enumerate(filter(str.strip, lines)):
                if number:
                    etree.SubElement(block, "br")
                etree.SubElement(block, "code").text = line
        _bound_spans(table)
        # Markdown's tables all have a header, and the converter makes lists of some that have none.
        if table.find(".//th") is None:
            for cell in table.xpath("(.//tr)[1]/td"):
                cell.tag = "th"
    for part in list(root.iter(_PARTS)):
        if next(part.iterancestors("table"), None) is None:
            part.tag = "div"


def _bound_spans(table: Element) -> None:
    cells = list(table.iter("td", "th"))
    area = sum(_span(cell, "colspan") * _span(cell, "rowspan") for cell in cells)
    if area > _MOST_FILLING * len(cells):
        etree.strip_attributes(table, "colspan", "rowspan")


def _span(cell: Element, name: str) -> int:
    written = cell.get(name, "").strip().lstrip("+0")[:6]
    if written.isdecimal():
        return int(written)
    cell.attrib.pop(name, "")
    return 1


def _parts(table: Element) -> list[Element]:
    parts = [child for child in table if child.tag in _PARTS]
    for part in parts:
        if part.tag not in ("td", "th", "caption"):
            parts += [child for child in part if child.tag in _PARTS]
    return parts


def _is_layout(table: Element) -> bool:
    """Whether its cells are better shown one below the other, since a cell in Markdown holds only one line."""
    if table.get("role") == "presentation" or table.find(".//table") is not None:
        return True
    rows = [part for part in _parts(table) if part.tag == "tr"]
    widths = [len(row) for row in rows]
    if len(rows) * max(widths, default=0) > _MOST_FILLING * sum(widths):
        return True
    is_narrow = max(widths, default=0) <= 1
    if table.find(".//th") is None:
        return is_narrow or next(table.iter("pre", *HEADINGS), None) is not None or bool(_HOLDS_BLOCKS(table))
    return is_narrow and table.find(".//pre") is not None
