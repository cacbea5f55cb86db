"""The links whose markup says that a click on them does something."""

import re
from collections.abc import Iterable

from turbohtml import Element

from ringcrawl.node.common.outlinks import CONFIRMED, OTHER_METHOD
from ringcrawl.node.parse.reading import Reading
from ringcrawl.protocol.records import Flag

_METHODS = ("post", "put", "patch", "delete")
_HTMX = re.compile(rf"(?:data-)?hx-(?:{'|'.join(_METHODS)})")
_CONFIRMS = re.compile(r"confirm\w*\s*\(|\.submit\(", re.IGNORECASE)
_CLASS = re.compile(r"(?<![a-z])confirm(?:ation)?(?![a-z])")
_LABELS = frozenset(
    label
    for word in ("delete", "remove", "trash", "löschen", "supprimer", "eliminar", "удалить", "删除", "削除")
    for label in (word, word.title(), word.upper(), f"[{word}]")
)


def mark_actions(page: Reading, elements: Iterable[Element]) -> None:
    """To be called once the page has its links."""
    page.flags |= Flag.ACTIONS
    hrefs: dict[int, set[str]] = {0: set(), OTHER_METHOD: set(), CONFIRMED: set()}
    for element in elements:
        if (href := element.attr("href")) is not None:
            hrefs[_sign(element)].add(href)
    other_method, confirmed = (set(map(page.resolve, hrefs[sign])) for sign in (OTHER_METHOD, CONFIRMED))
    plain = set(map(page.resolve, hrefs[0] if other_method else ()))
    # The address that one link deletes with another method is often the one at which another shows it.
    page.actions = dict.fromkeys(other_method - plain, OTHER_METHOD) | dict.fromkeys(confirmed, CONFIRMED)
    # One link that says "Delete" may lead to a page about deleting. A column of them, with queries, does not.
    if len(labelled := {link.url for link in page.links if link.text in _LABELS and "?" in link.url}) > 1:
        page.actions = dict.fromkeys(labelled, CONFIRMED) | page.actions


def _sign(element: Element) -> int:
    attributes = [(name, element.attr(name) or "") for name in element.attrs]
    if any(_sets_method(*attribute) for attribute in attributes):
        return OTHER_METHOD
    return CONFIRMED if any(_confirms(*attribute) for attribute in attributes) else 0


def _sets_method(name: str, value: str) -> bool:
    return bool((name.endswith("-method") and value.strip().lower() in _METHODS) or _HTMX.fullmatch(name))


def _confirms(name: str, value: str) -> bool:
    return bool(
        "confirm" in name
        or (name.endswith("click") and _CONFIRMS.search(value))
        or (name in ("class", "data-toggle", "data-bs-toggle") and _CLASS.search(value.lower()))
    )
