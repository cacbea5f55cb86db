"""Tabs, whose labels stand in one strip, far from the panels that they name."""

import re
from itertools import islice

from lxml import etree

from ringcrawl.node.parse.derive.tree import Element, all_text, drop
from ringcrawl.node.parse.text import squeeze

_STRIPS = {"tabbed-labels", "nav-tabs", "nav-pills", "tabs", "tab-list", "tab-nav", "ui-tabs-nav"}
_PANEL = re.compile(r"tab(?!le)|pane|language-", re.IGNORECASE)
_POINTERS = ("aria-controls", "data-bs-target", "data-target", "href")


def label_panels(root: Element) -> None:
    """Moves each label to the start of its panel. A strip whose panels cannot be told stays as it is."""
    strips = [
        element
        for element in root.iterdescendants("div", "ul", "ol", "nav")
        if element.get("role") == "tablist" or not _STRIPS.isdisjoint(element.get("class", "").split())
    ]
    by_id = {element.get("id", ""): element for element in root.iterfind(".//*[@id]")} if strips else {}
    moved: set[Element] = set()
    for strip in reversed(strips):
        labels = strip.findall(".//*[@role='tab']") or list(strip.iter("label", "button", "a"))
        if not labels or not moved.isdisjoint(labels):
            continue
        pairs = _named(labels, by_id) or list(zip(labels, _following(strip, len(labels)), strict=False))
        for label, panel in pairs:
            title = etree.Element("p", {"class": "tab-label"})
            etree.SubElement(title, "strong").text = squeeze(all_text(label))
            title.tail, panel.text = panel.text, None
            panel.insert(0, title)
            moved.add(label)
        # What is left of a list of labels would be empty bullets.
        if len(pairs) == len(labels) and "".join(all_text(strip).split()) == "".join(
            "".join(map(all_text, labels)).split()
        ):
            moved.add(strip)
    drop(root, list(moved))


def _named(labels: list[Element], by_id: dict[str, Element]) -> list[tuple[Element, Element]]:
    """The labels with the panels that they point at. A script may add a panel only when it is opened."""
    names = ((label, next(filter(None, map(label.get, _POINTERS)), "").removeprefix("#")) for label in labels)
    pairs = [(label, by_id[name]) for label, name in names if name and name in by_id]
    if len(pairs) < len(labels) and labels[0].get("role") != "tab":
        return []
    return [] if any(panel in (label, *label.iterancestors()) for label, panel in pairs) else pairs


def _following(strip: Element, count: int) -> list[Element]:
    """The panels come after the strip or its wrapper, by themselves or in a wrapper of their own."""
    if any(not link.get("href", "#").startswith("#") for link in strip.iter("a")):
        return []  # a menu of other pages
    for before in (strip, strip.getparent()):
        if before is not None and (after := before.getnext()) is not None:
            for group in (after, before.itersiblings()):
                near = islice(group, 2 * count + 1)
                panels = [each for each in near if _PANEL.search(f"{each.get('role')} {each.get('class')}")]
                if len(panels) == count:
                    return panels
    return []
