"""Fields of the user's own, from CSS or XPath selectors."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from math import isfinite
from typing import Any

from cssselect import FunctionalPseudoElement, HTMLTranslator, SelectorError
from cssselect.xpath import XPathExpr
from lxml import etree

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.parse.derive.room import Room
from ringcrawl.node.parse.derive.tree import Element, all_text, block_text
from ringcrawl.node.parse.text import squeeze

_NAME = re.compile(r"\w[\w-]{0,63}")
_NAMESPACES = {"re": "http://exslt.org/regular-expressions"}
_LITERAL = re.compile(r""""[^"]*"|'[^']*'""")
_CALL = re.compile(r"(?<![\w.-])((?:[\w-]+:)?[a-zA-Z][\w-]*)\s*\(")
_ROOT = re.compile(rf"{_LITERAL.pattern}|((?:^|[(\[|,=<>+]|\s(?:and|or|div|mod|[-*])\s)\s*+)(//?)")
_ELEMENT = re.compile(r"\*|[\w-]++(?!\s*+(?:\(|::))")

Value = str | int | float | bool | None


def check(selectors: Mapping[str, str], each: str = "") -> None:
    for name, selector in selectors.items():
        if not _NAME.fullmatch(name):
            raise RingcrawlError(f"{name!r} cannot name a field: use up to 64 letters, digits, '_' and '-'")
        if not isinstance(selector, str) or not selector.strip():
            raise RingcrawlError(f"field {name!r} needs a CSS or XPath selector, not {selector!r}")
    select(root := etree.Element("html"), selectors, Room())
    if each:
        select_each(root, each, {}, Room())
        if re.search(r"/(?:@[^/\]]*|@\*\[[^/]*|text\(\))\Z", _path(each)):
            raise RingcrawlError(f"--each must match elements, and {each!r} does not; take their parts with --field")
        select_each(root, ".", selectors, Room())


@contextmanager
def _blaming(what: str, selector: str) -> Iterator[None]:
    try:
        yield
    except (SelectorError, etree.XPathError, re.error, ValueError, TypeError, RecursionError) as error:
        hint = "; an XPath like this needs 'xpath:' before it" if re.match(r"[\w-]+[(/]", selector) else ""
        raise RingcrawlError(f"{what} has a bad selector, {selector!r}: {error}{hint}") from None


def select(root: Element, selectors: Mapping[str, str], room: Room) -> dict[str, list[str]]:
    fields: dict[str, list[str]] = {}
    for name, selector in selectors.items():
        with _blaming(f"field {name!r}", selector):
            found = _compile(_path(selector))(root)
        # Matches that lie inside each other all repeat the innermost text.
        loss, fields[name] = f"the matches of the field {name} are too long, so only the first were kept", []
        for value in map(_string, found if isinstance(found, list) else [found]):
            if not room.take(len(value), loss):
                break
            fields[name].append(value)
    return fields


def elements(root: Element, selector: str) -> list[Element]:
    found = _compile(_path(selector))(root)
    return [match for match in found if isinstance(match, Element)] if isinstance(found, list) else []


def select_each(root: Element, each: str, selectors: Mapping[str, str], room: Room) -> list[dict[str, Value]]:
    """For each match of `each`, the first match of each selector inside it."""
    with _blaming("--each", each):
        matches = _compile(_path(each))(root)
        if not (isinstance(matches, list) and all(isinstance(match, Element) for match in matches)):
            raise ValueError("it must match elements")
    items: list[dict[str, Value]] = []
    for match in matches:
        item = {}
        for name, selector in selectors.items():
            with _blaming(f"field {name!r}", selector):
                item[name] = value = _first(match, selector)
            if not room.take(len(str(value)), f"the field {name} is too long, so only the first items were kept"):
                return items
        items.append(item)
    return items


def _first(element: Element, selector: str) -> Value:
    for path in _inside(selector):
        found = _compile(path)(element)
        if isinstance(found, float):
            return None if not isfinite(found) else int(found) if found.is_integer() and abs(found) < 2**53 else found
        if isinstance(found, bool):
            return found
        if found:
            return _string(found[0] if isinstance(found, list) else found)
    return None


@lru_cache(maxsize=1024)
def _inside(selector: str) -> tuple[str, ...]:
    """Its XPath with an element for the root: first as it looks below that, then as it looks at the element itself."""

    def below(match: re.Match[str]) -> str:
        return f"{match[1]}.{match[2]}" if match[2] else match[0]

    def itself(match: re.Match[str]) -> str:
        return f"{match[1]}self::" if match[2] and _ELEMENT.match(path, match.end()) else below(match)

    path = _path(selector)
    return tuple(dict.fromkeys(_ROOT.sub(start, path) for start in (below, itself)))


@lru_cache(maxsize=1024)
def _path(selector: str) -> str:
    if (selector := selector.strip()).lower().startswith("xpath:"):
        return selector[6:]
    if selector == "." or selector.startswith(("/", "(", "./", "..", "@")):
        return selector
    path: str = _Translator().css_to_xpath(selector[4:] if selector.lower().startswith("css:") else selector)
    return path


@lru_cache(maxsize=1024)
def _compile(path: str) -> etree.XPath:
    compiled = etree.XPath(path, namespaces=_NAMESPACES, smart_strings=False)
    # libxml2 would notice these only on a page that has something for the predicate to test.
    for function in _CALL.findall(_LITERAL.sub("", path)):
        try:
            etree.Element("html").xpath(f"{function}()", namespaces=_NAMESPACES)
        except (etree.XPathError, TypeError) as error:
            if "Unregistered function" in str(error) and function not in ("and", "or", "div", "mod"):
                raise ValueError(f"XPath 1.0 has no function {function}()") from None
    return compiled


class _Translator(HTMLTranslator):
    def xpath_pseudo_element(self, xpath: XPathExpr, pseudo_element: Any) -> XPathExpr:
        if pseudo_element == "text":
            step = "text()"
        elif (
            isinstance(pseudo_element, FunctionalPseudoElement)
            and pseudo_element.name == "attr"
            and pseudo_element.argument_types() in (["IDENT"], ["STRING"])
        ):
            step = f"@*[name()={self.xpath_literal(str(pseudo_element.arguments[0].value).lower())}]"
        else:
            raise ValueError("the pseudo-elements are ::text and ::attr(NAME)")
        # As in Scrapy, `p ::text` takes in the text of `p` itself.
        path = re.sub(r"/descendant(?:-or-self::\*/|::)\*$", "/descendant-or-self::*", str(xpath))
        return XPathExpr(path=f"{path}/", element=step)


def _string(match: object) -> str:
    if isinstance(match, Element):
        if match.tag in ("script", "style"):
            return all_text(match).strip()
        return block_text(match) if len(match) or match.tag == "pre" else squeeze(match.text)
    if isinstance(match, bool):
        return str(match).lower()
    return str(int(match)) if isinstance(match, float) and match.is_integer() else str(match)
