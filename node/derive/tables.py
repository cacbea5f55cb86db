"""Tables, brought to what Markdown can hold."""

from lxml import etree

from node.derive.chrome import HEADINGS
from node.derive.tree import Element

_PARTS = ("caption", "thead", "tbody", "tfoot", "tr", "th", "td")
_WIDEST_SPAN = 50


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
        for cell in table.iter("td", "th"):
            for name in ("colspan", "rowspan"):
                span = cell.get(name, "1").strip()
                if span != "1":
                    cell.set(name, str(min(int(span[:6]), _WIDEST_SPAN)) if span.isdecimal() else "1")
    for part in list(root.iter(_PARTS)):
        if next(part.iterancestors("table"), None) is None:
            part.tag = "div"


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
    is_narrow = all(len(row) <= 1 for row in rows)
    if table.find(".//th") is None:
        return is_narrow or next(table.iter("pre", *HEADINGS), None) is not None
    return is_narrow and table.find(".//pre") is not None
