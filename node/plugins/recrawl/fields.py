"""The values of the user's own fields in a response: by CSS or XPath in HTML and XML, and by JSONPath in JSON."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

import jsonpath
from lxml import etree

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.parse.derive import selectors
from ringcrawl.node.parse.derive.room import Room
from ringcrawl.node.parse.reading import Reading
from ringcrawl.node.parse.trees import stored_root
from ringcrawl.node.parse.xml import build_xml
from ringcrawl.node.plugins.recrawl.json_values import canonical, value_of

_ONLY_JSON = ("$", "json:")
_LINKED_DATA = etree.XPath("//script[contains(@type, 'json')]/text()", smart_strings=False)


def check(fields: Mapping[str, str]) -> None:
    selectors.check(dict.fromkeys(fields, "*"))  # the names
    for name, selector in fields.items():
        if selector.startswith(_ONLY_JSON) and not _json_path(selector):
            raise RingcrawlError(f"field {name!r} has a bad JSONPath, {selector!r}")
        if not (selector.startswith((*_ONLY_JSON, ".")) and _json_path(selector)):
            selectors.check({name: selector})


def annotate(page: Reading, fields: dict[str, str]) -> None:
    """Fields without a match are left out."""
    root, documents = None, []
    if page.markup is not None:
        root = stored_root(page.markup)
    elif page.type == "xml":
        root = _without_namespaces(build_xml(page.decode(page.body)))
    elif page.type == "text":
        documents = [value_of(page.text or "")]
    if root is not None and any(selector.startswith(_ONLY_JSON) for selector in fields.values()):
        documents = list(map(value_of, _LINKED_DATA(root)))
    found = {}
    for name, selector in fields.items():
        if root is not None and not selector.startswith(_ONLY_JSON):
            found[name] = selectors.select(root, {name: selector}, Room())[name] if _is_for_markup(selector) else []
        elif path := _json_path(selector):
            matches = (match for document in documents if document for match in path.findall(document))
            found[name] = [match if isinstance(match, str) else canonical(match) for match in matches]
    page.annotations["fields"] = {name: values for name, values in found.items() if values}


@lru_cache
def _json_path(selector: str) -> jsonpath.JSONPath | jsonpath.CompoundJSONPath | None:
    """Without a `$`, the path may begin at any depth: `.price` finds a key as it finds a class."""
    path = selector.removeprefix("json:").strip().replace("[]", "[*]")
    if not path.startswith("$"):
        path = "$" + path[1:] if path.startswith(".[") else f"$..{path.lstrip('.')}"
    with suppress(jsonpath.JSONPathError):
        return jsonpath.compile(path)
    return None


@lru_cache
def _is_for_markup(selector: str) -> bool:
    with suppress(RingcrawlError):
        selectors.check({"field": selector})
        return True
    return False


def _without_namespaces(root: etree._Element) -> etree._Element:
    for element in root.iter("*"):
        element.tag = str(element.tag).rpartition("}")[2].rpartition(":")[2]
    return root
