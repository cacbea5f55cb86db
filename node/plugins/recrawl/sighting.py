"""A change with both of its texts, as `echoes` needs it."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from msgspec import Struct

from ringcrawl.node.plugins.recrawl.noise import DATA, is_noise, steady
from ringcrawl.node.plugins.recrawl.reading import Text
from ringcrawl.node.plugins.recrawl.report import Change, Step, is_there

WORD = re.compile(r"[\u2e80-\u9fff]|\d+(?:[.,]\d+)*|[^\W\d_\u2e80-\u9fff]+")
_AHEAD = 20_000  # characters within which the next link's text is sought


class Line(Struct, frozen=True, array_like=True):
    text: str  # without its noise
    links: tuple[tuple[str, str], ...] = ()  # the text and target of each


class Side(Struct, array_like=True):
    """One version of a page. It is empty if the page was not there."""

    lines: list[Line] = []
    links: list[tuple[str, str]] = []
    heading: str = ""
    whole: str = ""  # the text with its boilerplate
    noindex: bool = False
    hub: bool = False

    @property
    def texts(self) -> list[str]:
        return [line.text for line in self.lines]

    @property
    def targets(self) -> set[str]:
        return {url for _, url in self.links}


class Sighting(Struct, array_like=True, dict=True):
    url: str
    kind: str
    old: Side
    new: Side
    whole: bool  # both versions are known in full, so that it may be folded

    @property
    def shown(self) -> Side:
        return self.old if self.kind == "gone" else self.new

    @cached_property
    def went(self) -> Counter[str]:
        return Counter(self.old.texts) - Counter(self.new.texts)

    @cached_property
    def came(self) -> Counter[str]:
        return Counter(self.new.texts) - Counter(self.old.texts)


def words(texts: Iterable[str]) -> Counter[str]:
    return Counter(WORD.findall(" ".join(texts).lower()))


def sighting_of(key: str, change: Change, step: Step, before: Text | None, after: Text | None) -> Sighting:
    before, after = None if change.kind == "new" else before, None if change.kind == "gone" else after
    needed = [before] * (change.kind != "new") + [after] * (change.kind != "gone")
    notes = [text and text.annotations for text in needed]
    whole = all(each and not (each["cut"] or each["json"]) for each in notes) and not step.note
    return Sighting(key, change.kind, _side(before), _side(after), whole and (is_there(step.new) or not after))


def _side(text: Text | None) -> Side:
    if text is None:
        return Side()
    notes, main = text.annotations or {}, text.main
    links = [(label, url) for label, url in text.links or notes.get("entries", ())]
    placed, number, at = dict[int, list[tuple[str, str]]](), 0, 0
    for label, url in links:
        # A link round several blocks is known by its first word.
        for sought in (label, *label.split()[:1]) if label else ():
            if (found := main.find(sought, at, at + _AHEAD)) >= 0:
                number, at = number + main.count("\n", at, found), found + len(sought)
                placed.setdefault(number, []).append((label, url))
                break
    targets, lines = {url for _, url in links}, []
    for number, line in enumerate(main.split("\n")):
        if line.strip(DATA + " ") and not is_noise(key := steady(line)):
            lines.append(Line(key, ((line, line),) if line in targets else tuple(placed.get(number, ()))))
    heading, whole = notes.get("heading", ""), notes.get("whole", "")
    return Side(lines, links, heading, whole, notes.get("noindex", False), notes.get("hub", False))
