"""Does what the scripts of a page that React or Solid has streamed would do."""

import re

import turbohtml
from turbohtml import Comment, Element, Node

# React fills a boundary with $RC or $RR, and a gap within a piece with $RS.
_REACT = re.compile(r"""\$R([CRS])\(["']([^"']{1,200})["'],\s*["']([^"']{1,200})["']""")
_SOLID = re.compile(r"""\$df\("([^"]{1,200})"\)""")


def place_streamed(root: Element) -> None:
    code = "\n".join(script.text for script in root.iter_elements("script"))
    calls, names = _REACT.findall(code), _SOLID.findall(code)
    by_id = {element.attr("id"): element for element in root.select("[id]")} if calls or names else {}
    unended = set[Node | None]()
    for kind, first, second in calls:
        place, piece = (by_id.pop(name, None) for name in ((second, first) if kind == "S" else (first, second)))
        if (
            place is None
            or piece is None
            or place.tag != "template"
            or piece.tag == "template"
            or piece in place.ancestors
        ):
            continue
        if kind != "S":
            _remove_fallback(place, "/$", unended)
        place.insert_before(*piece.extract())
    for name in names:
        place, piece = by_id.pop(f"pl-{name}", None), by_id.pop(name, None)
        if place is not None and piece is not None and place.tag == piece.tag == "template":
            _remove_fallback(place, f"pl-{name}", unended)
            place.insert_before(*template_content(piece))


def template_content(template: Element) -> list[Node]:
    return [node for part in template for node in (part if isinstance(part, turbohtml.DocumentFragment) else [part])]


def _remove_fallback(place: Element, end: str, unended: set[Node | None]) -> None:
    """It runs up to the comment that ends the boundary, and may hold other boundaries.

    Without that comment it stays. `unended` are the parents where this happened, which are not searched again.
    """
    if place.parent in unended:
        return
    depth = 0
    for count, node in enumerate(place.next_siblings):
        if isinstance(node, Comment):
            depth += (end == "/$" and node.data.startswith("$")) - (node.data == end)
        if depth < 0:
            for _ in range(count):
                assert place.next_sibling is not None
                place.next_sibling.extract()
            return
    unended.add(place.parent)
