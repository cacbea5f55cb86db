"""Whether all that changed in a listing is shown by the changed pages that it links to."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from urllib.parse import unquote

from ringcrawl.node.plugins.recrawl.diff import blocks
from ringcrawl.node.plugins.recrawl.noise import is_stamp, without_moments
from ringcrawl.node.plugins.recrawl.sighting import WORD, Line, Side, Sighting, words

Lookup = Callable[[str], Sighting | None]

_TIME = re.compile(r"\d:\d\d")
_SIZE = re.compile(r"(?<=\0)\s+\d[\d.,]* ?(?:[kmgt]i?)?b?(?=\s|$)")
_MONEY = re.compile("[$€£¥]")
# Words, symbols, and numbers with their signs and currencies. Punctuation moves with the end of an excerpt.
_TOKEN = re.compile(rf"[+−-]?[$€£¥]?\d+(?:[.,]\d+)*[%$€£¥]?|{WORD.pattern}|[^\w\s\0.,;:!?…()\[\]]")
_MODIFIED = ("modif", "updated", "edit", "change", "revis")
_TEASER = 6  # lines below an entry's link that belong to it
_HEADLINE = 20  # characters


def is_listing(side: Side) -> bool:
    """Unlike an article's links, a listing's begin their lines or fill them."""
    entries = sum(
        any(line.text.startswith(label) or 2 * len(label) >= len(line.text) for label, _ in line.links)
        for line in side.lines
    )
    return side.hub or (entries > 0 and (8 * entries >= len(side.lines) or side.noindex))


def _is_since_link(old: Line, new: Line) -> bool:
    """A log links to what has happened since the time of the visit."""
    is_link = any(label == new.text and "?" in url for label, url in new.links)
    return is_link and without_moments(old.text) == without_moments(new.text)


def _tokens(texts: Iterable[str]) -> list[str]:
    return _TOKEN.findall(" ".join(texts).lower())


def _edit(old: Iterable[str], new: Iterable[str]) -> tuple[set[str], set[str]]:
    """The tokens that went, and those that came."""
    before, after = Counter(_tokens(old)), Counter(_tokens(new))
    return set(before - after), set(after - before)


class Listing:
    """`source` gives the change of a URL, if it has one. `known` are lines that need no source."""

    def __init__(self, old: Side, new: Side, source: Lookup, known: Counter[str]) -> None:
        self._old, self._new, self._source, self._known = old, new, cache(source), known
        self._vocabulary = words(old.texts), words(new.texts)
        self._targets = old.targets, new.targets
        self._gained, self._lost = (
            [page.url for page in self._named([Line("", tuple(("", url) for url in a.targets - b.targets))])]
            for a, b in ((new, old), (old, new))
        )
        self._tells_modification = any(word.startswith(_MODIFIED) for word in self._vocabulary[1])
        self._used: dict[str, None] = {}

    def sources(self) -> list[str]:
        """The pages that show all its edits; none if any edit is its own."""
        return list(self._used) if all(self._is_shown(*edit) for edit in self._edits()) else []

    def _edits(self) -> Iterator[tuple[list[Line], list[Line], int]]:
        """The lines that went and came, and where. Rows that take each other's place are judged one by one."""
        old, new = self._old.lines, self._new.lines
        for i, i_end, j, j_end in blocks(self._old.texts, self._new.texts):
            went, came = (
                [line for line in run if line.text not in self._known] for run in (old[i:i_end], new[j:j_end])
            )
            if len(went) == len(came) and all(a.links == b.links for a, b in zip(went, came, strict=True)):
                yield from (([a], [b], j + n) for n, (a, b) in enumerate(zip(went, came, strict=True)))
            else:
                yield went, came, j

    def _is_shown(self, went: list[Line], came: list[Line], at: int) -> bool:
        if self._new.noindex and len(went) == len(came) == 1 and _is_since_link(went[0], came[0]):
            return True
        if len(went) == len(came) == 1 and went[0].links == came[0].links:
            above = (line for line in reversed(self._new.lines[max(0, at - _TEASER) : at + 1]) if line.links)
            sources = self._named([came[0] if came[0].links else next(above, came[0])])
            return self._is_reworded(went[0], came[0], sources)
        return self._is_entry(went, False) and self._is_entry(came, True)

    def _is_reworded(self, old: Line, new: Line, sources: list[Sighting]) -> bool:
        """The source must have made the same edit. It may push words over the end of an excerpt."""
        if not sources:
            return not new.links and self._is_count(old.text, new.text)
        was, now = [self._without_metadata(old)], [self._without_metadata(new)]
        theirs = [_edit(source.went.elements(), source.came.elements()) for source in sources]
        is_edited = _tokens(was) == _tokens(now) or any(
            own and own <= set().union(*(edit[side] for edit in theirs)) for side, own in enumerate(_edit(was, now))
        )
        went, came = words(was) - words(now), words(now) - words(was)
        return is_edited and self._are_on(sources, went, False) and self._are_on(sources, came, True)

    def _is_entry(self, lines: list[Line], came: bool) -> bool:
        """Lines that came or went whole. They may use the words that the listing has for its other entries."""
        if not (sources := self._named(lines)):
            return not lines or self._is_rolled(lines, came)
        told = (line for line in lines if len(line.text) > 1 and not (is_stamp(line.text) or self._is_logged(line)))
        rest = words(map(self._without_metadata, told))
        labels = words(label for line in lines for label, url in line.links if self._source(url))
        usual = self._vocabulary[not came]
        own = [word for word in rest if word[0].isdigit() or not (word in usual or word in labels)]
        others = (line for line in lines if not self._named([line]))
        strays = [url for line in others for label, url in line.links if len(label) >= _HEADLINE]
        return self._are_on(sources, own, came) and self._targets[not came].issuperset(strays)

    def _named(self, lines: list[Line]) -> list[Sighting]:
        """The changed pages that these lines link to. Beside an entry, a listing is only its category."""
        linked = filter(None, (self._source(url) for line in lines for _, url in line.links))
        found = list({page.url: page for page in linked}.values())
        return [page for page in found if not is_listing(page.shown)] or found

    def _is_logged(self, line: Line) -> bool:
        """A log's row about a changed page says who changed it, and when."""
        is_log = self._old.noindex and self._new.noindex and self._tells_modification
        return bool(is_log and _TIME.search(line.text) and self._named([line]) and not _MONEY.search(line.text))

    def _without_metadata(self, line: Line) -> str:
        """When a page was modified, and a file's size, follow from its change."""
        links = [(label, url) for label, url in line.links if self._source(url)]
        if any(unquote(url).rstrip("/").rpartition("/")[2] == label.rstrip("/") for label, url in links):
            return _SIZE.sub("", without_moments(line.text), 1)
        return without_moments(line.text) if links and self._tells_modification else line.text

    def _are_on(self, sources: list[Sighting], wanted: Iterable[str], came: bool) -> bool:
        """Whether those pages have these words now, or had them before."""
        self._used |= {source.url: None for source in sources}
        sides = [(each.new if came else each.old) if each.kind == "changed" else each.shown for each in sources]
        texts = (text for side in sides for text in (side.whole, *side.texts))
        return not wanted or words([*texts, *(unquote(source.url) for source in sources)]).keys() >= set(wanted)

    def _is_count(self, before: str, after: str) -> bool:
        """A line that says how many entries there are."""
        went, came = (words([a]) - words([b]) for a, b in ((before, after), (after, before)))
        old, new = ([int(word) for word in side if word.isdecimal() and len(word) < 6] for side in (went, came))
        plurals = [{word.rstrip("s") for word in side if not word.isdecimal()} for side in (went, came)]
        if not (len(old) == len(new) == 1 and plurals[0] == plurals[1]) or _MONEY.search(after):
            return False
        return old[0] <= len(self._targets[0]) and new[0] - old[0] == len(self._gained) - len(self._lost)

    def _is_rolled(self, lines: list[Line], came: bool) -> bool:
        """A list of the latest loses its last entry for each new one, and takes one back for each that is gone."""
        side, causes = (self._new, self._lost) if came else (self._old, self._gained)
        depths, kept = {url.count("/") for url in causes}, self._targets[not came]
        entries = list(dict.fromkeys(url for _, url in side.links if url.count("/") in depths))
        last = set(entries[len(entries) - len(causes) :]) - kept
        named = {url for line in lines for _, url in line.links if url.count("/") in depths} - kept
        return bool(named) and named <= last and bool(lines[0].links)
