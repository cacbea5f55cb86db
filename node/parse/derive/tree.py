"""A page as one element tree, and what several derivations read from it."""

from lxml import etree

from ringcrawl.node.common.urls import normalise
from ringcrawl.node.parse.html import text_of
from ringcrawl.node.parse.text import squeeze
from ringcrawl.protocol.records import MAX_URL

Element = etree._Element

_DROPPED, _UNWRAPPED = "Dropped", "Unwrapped"  # a page's own tags are in lower case
_TEXTS = etree.XPath("descendant::text()", smart_strings=False)


def all_text(element: Element) -> str:
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)


def spaced_text(element: Element) -> str:
    return " ".join(_TEXTS(element))


def is_inside(element: Element, *tags: str) -> bool:
    return next(element.iterancestors(*tags), None) is not None


def block_text(element: Element) -> str:
    """A line for each block, as in a record's `text`."""
    markup = etree.tostring(element, method="html", encoding="unicode", with_tail=False)
    return text_of(f"<table>{markup}" if element.tag in ("caption", "tbody", "td", "th", "thead", "tr") else markup)


def base_of(root: Element, url: str) -> str:
    href = next((href for base in root.iter("base") if (href := base.get("href")) is not None), "")
    base = normalise(href, url)
    return base if base and len(base) <= MAX_URL else url


def metas(root: Element) -> dict[str, list[str]]:
    """The contents of the meta elements, by their names in lower case."""
    found: dict[str, list[str]] = {}
    for meta in root.iter("meta"):
        if content := squeeze(meta.get("content")):
            for name in {meta.get(key, "").strip().lower() for key in ("name", "property", "http-equiv", "itemprop")}:
                found.setdefault(name, []).append(content)
    return found


def drop(root: Element, elements: list[Element]) -> None:
    """Removes descendants of the root, but not the text that follows them."""
    for element in elements:
        element.tag = _DROPPED
    etree.strip_elements(root, _DROPPED, with_tail=False)


def unwrap(root: Element, elements: list[Element]) -> None:
    """Puts the children of descendants of the root in their place."""
    for element in elements:
        element.tag = _UNWRAPPED
    etree.strip_tags(root, _UNWRAPPED)
