"""A URL's **shapes**: what it has in common with the URLs that are likely to give the same kind of page.

Without a query, that is its folder, as in `/wiki/Special:WhatLinksHere/`. With one, it is the names of its parameters
and of its script, as in `?action&index.php&title`. Each value that is a word makes one more shape, in case the others
are real pages: `?action=edit&index.php&title`.
"""

import re
from collections.abc import Iterable

_SEPARATOR = re.compile("[&;]")
_WORD = re.compile("[a-z_-]{1,20}")
_SCRIPTS = (".php", ".asp", ".aspx", ".cgi", ".pl", ".jsp", ".cfm", ".do")
_PAIRS = 20  # of a query
_LONGEST = 60  # name
_LONGEST_FOLDER = 500


def shapes_of(url: str) -> list[str]:
    """The widest comes first."""
    path, _, query = url[url.index("/", 8) :].partition("?")
    if not query:
        return [path[: path.rfind("/", 0, -1) + 1][:_LONGEST_FOLDER] or "/"]
    pairs = (pair.partition("=") for pair in _SEPARATOR.split(query, _PAIRS)[:_PAIRS] if pair)
    values = {name[:_LONGEST]: value for name, _, value in pairs}
    names = {*values, path.rpartition("/")[2][-_LONGEST:]} if path.endswith(_SCRIPTS) else {*values}
    words = (names - {name} | {f"{name}={value}"} for name, value in values.items() if _WORD.fullmatch(value))
    return ["?" + "&".join(sorted(parts)) for parts in (names, *words)]


def is_folder(shape: str) -> bool:
    return shape[0] == "/"


class Verdicts:
    """One host's. A shape is True while it has given only waste, and False once it has given a real page after all."""

    def __init__(self, shapes: dict[str, bool]) -> None:
        self.shapes = shapes
        self._wasteful = [_parts([shape]) for shape, wasteful in shapes.items() if wasteful and not is_folder(shape)]

    def defers(self, url: str) -> bool:
        own = shapes_of(url)
        if any(map(self.shapes.get, own)):
            return True
        # More parameters seldom make a real page of a wasted one. Fewer may: `?id=7` beside `?id=7&do=edit`.
        return own[0] not in self.shapes and not is_folder(own[0]) and any(map(_parts(own).issuperset, self._wasteful))


def _parts(shapes: Iterable[str]) -> set[str]:
    return {part for shape in shapes for part in shape[1:].split("&")}
