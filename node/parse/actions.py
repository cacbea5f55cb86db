"""The links whose markup says that a click on them does something."""

import re
from collections.abc import Iterable

from lxml import etree

from ringcrawl.node.common.outlinks import CONFIRMED, OTHER_METHOD
from ringcrawl.node.parse.reading import Reading

_CLUES = (b"confirm", b"-method", b"hx-", b".submit(")  # a page that has none of them is spared the search
_METHODS = ("post", "put", "patch", "delete")
_HTMX = re.compile(rf"(?:data-)?hx-(?:{'|'.join(_METHODS)})")
_CONFIRMS = re.compile(r"confirm\w*\s*\(|\.submit\(", re.IGNORECASE)
_CLASS = re.compile(r"(?<![a-z])confirm(?:ation)?(?![a-z])")
_LABELS = frozenset(
    label
    for word in ("delete", "remove", "trash", "löschen", "supprimer", "eliminar", "удалить", "删除", "削除")
    for label in (word, word.title(), word.upper(), f"[{word}]")
)


def mark_actions(page: Reading, elements: Iterable[etree._Element], lowered_source: bytes) -> None:
    """To be called once the page has its links."""
    if any(clue in lowered_source for clue in _CLUES):
        confirmed, other_method, plain = set[str](), set[str](), set[str]()
        for element in elements:
            if (href := element.get("href")) is not None:
                kind = other_method if _has_method(element) else confirmed if _is_confirmed(element) else plain
                kind.add(page.resolve(href))
        # The address that one link deletes with another method is often the one at which another shows it.
        page.actions = dict.fromkeys(other_method - plain, OTHER_METHOD) | dict.fromkeys(confirmed, CONFIRMED)
    # One link that says "Delete" may lead to a page about deleting. A column of them, with queries, does not.
    if len(labelled := {link.url for link in page.links if link.text in _LABELS and "?" in link.url}) > 1:
        page.actions = dict.fromkeys(labelled, CONFIRMED) | page.actions


def _has_method(anchor: etree._Element) -> bool:
    return any(
        (name.endswith("-method") and value.strip().lower() in _METHODS) or _HTMX.fullmatch(name)
        for name, value in anchor.items()
    )


def _is_confirmed(anchor: etree._Element) -> bool:
    return any(
        "confirm" in name
        or (name.endswith("click") and _CONFIRMS.search(value))
        or (name in ("class", "data-toggle", "data-bs-toggle") and _CLASS.search(value.lower()))
        for name, value in anchor.items()
    )
