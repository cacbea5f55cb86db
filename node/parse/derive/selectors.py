"""Fields of the user's own, from CSS or XPath selectors."""

import re
from collections.abc import Mapping
from functools import lru_cache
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


def check(selectors: Mapping[str, str]) -> None:
    for name, selector in selectors.items():
        if not _NAME.fullmatch(name):
            raise RingcrawlError(f"{name!r} cannot name a field: use up to 64 letters, digits, '_' and '-'")
        if not isinstance(selector, str) or not selector.strip():
            raise RingcrawlError(f"field {name!r} needs a CSS or XPath selector, not {selector!r}")
    select(etree.Element("html"), selectors, Room())


def select(root: Element, selectors: Mapping[str, str], room: Room) -> dict[str, list[str]]:
    fields: dict[str, list[str]] = {}
    for name, selector in selectors.items():
        try:
            found = _compile(selector.strip())(root)
        except (SelectorError, etree.XPathError, re.error, ValueError, TypeError, RecursionError) as error:
            hint = "; an XPath like this needs 'xpath:' before it" if re.match(r"[\w-]+[(/]", selector) else ""
            raise RingcrawlError(f"field {name!r} has a bad selector, {selector!r}: {error}{hint}") from None
        # Matches that lie inside each other all repeat the innermost text.
        loss, fields[name] = f"the matches of the field {name} are too long, so only the first were kept", []
        for value in map(_string, found if isinstance(found, list) else [found]):
            if not room.take(len(value), loss):
                break
            fields[name].append(value)
    return fields


@lru_cache(maxsize=1024)
def _compile(selector: str) -> etree.XPath:
    if selector.lower().startswith("xpath:"):
        path = selector[6:]
    elif selector.startswith(("/", "(", "./")):
        path = selector
    else:
        path = _Translator().css_to_xpath(selector[4:] if selector.lower().startswith("css:") else selector)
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
