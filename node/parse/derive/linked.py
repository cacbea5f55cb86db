"""JSON-LD, as sites really write it."""

import html
import json
import math
import re
from collections.abc import Iterator
from typing import Any

from ringcrawl.node.parse.derive.tree import Element
from ringcrawl.node.parse.text import squeeze

_DEEPEST = 64
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|/\*.*?(?:\*/|\Z)|//[^\n]*+|<!--|-->|<!\[CDATA\[|\]\]>", re.DOTALL)
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])", re.DOTALL)
_BETWEEN = re.compile(r"[\s,;\ufeff]*+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_DECODER = json.JSONDecoder(strict=False)
_NOT_THE_PAGE = re.compile("WebSite|Organization|Person|Comment|ImageObject|BreadcrumbList")


def read_blocks(root: Element) -> list[Any]:
    """The objects of all blocks, in order. What cannot be read is left out."""
    return [
        item
        for script in root.iter("script")
        if script.get("type", "").partition(";")[0].strip().lower() == "application/ld+json"
        for value in _values(script.text or "")
        for item in (value if isinstance(value, list) else [value])
        if isinstance(item, dict)
    ]


def page_values(blocks: list[Any], keys: tuple[str, ...]) -> Iterator[str]:
    """The strings under the keys, from the objects that describe the page and not its site, author or comments."""
    things = [thing for block in blocks for thing in (block, *_listed(block.get("@graph"))) if isinstance(thing, dict)]
    things += [entity for thing in things if isinstance(entity := thing.get("mainEntity"), dict)]
    things = [thing for thing in things if not _NOT_THE_PAGE.search(str(thing.get("@type")))]
    things.sort(key=lambda thing: not re.search("Article|Posting", str(thing.get("@type"))))
    for key in keys:
        for thing in things:
            for value in _listed(thing.get(key)):
                value = value.get("@value") if isinstance(value, dict) else value
                if isinstance(value, str) and value.strip():
                    yield squeeze(html.unescape(value))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _values(source: str) -> Iterator[Any]:
    source = _LAST_COMMA.sub(r"\1", _COMMENT.sub(r"\1", source))
    at = 0
    while (between := _BETWEEN.match(source, at)) and between.end() < len(source):
        try:
            value, at = _DECODER.raw_decode(source, between.end())
            yield _portable(value, 0)
        except (ValueError, RecursionError):
            return


def _portable(value: Any, depth: int) -> Any:
    """Python reads more than JSON's other readers and writers can hold."""
    if depth > _DEEPEST:
        raise RecursionError
    if isinstance(value, dict):
        return {_portable(key, depth): _portable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_portable(item, depth + 1) for item in value]
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return str(value)
    return value
