"""Anchor text and importance, from the outlines of the whole ring.

The same outlines give the same figures on every node, however the ring is divided. Links and anchors go to a temporary
file, so memory holds only a few numbers for each page.
"""

import math
import sqlite3
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

import numpy as np

from ringcrawl.node.common.pagerank import BASE, DAMPING
from ringcrawl.node.frontier.loops import MAX_HOPS
from ringcrawl.node.plugins.search.outline import Outline

OWN_ANCHORS, OTHER_ANCHORS = 12, 24  # different texts that a page gets from its own host, and from all others
_TOLERANCE = 0.001
_STEPS = 8  # of importance, for each doubling. A smaller move is not worth indexing a page again.
_LINKS, _RECENT = 2**18, 20_000  # in one row of the file; and anchors that are known without asking it
_TABLES = """
CREATE TABLE links (data BLOB);
CREATE TABLE anchors (place INTEGER, own INTEGER, text TEXT, PRIMARY KEY (place, own, text)) WITHOUT ROWID;
"""

Outlines = Callable[[], Iterable[tuple[int, Outline]]]


def weigh(outlines: Outlines, held: Iterable[int]) -> Iterator[tuple[int, float, str]]:
    """Each held page's number, its importance, and its anchors as lines. `outlines` gives them by rising number."""
    with closing(sqlite3.connect("")) as db:
        db.executescript(_TABLES)
        graph = _Graph(db, outlines, held)
        graph.link(outlines)
        for place, rank in enumerate(graph.ranks()):
            if graph.held[place]:
                texts = db.execute("SELECT text FROM anchors WHERE place = ? ORDER BY own, text", (place,))
                importance = 2 ** (round(math.log2(rank) * _STEPS) / _STEPS)
                yield graph.numbers[place], importance, "\n".join(text for (text,) in texts)


class _Graph:
    """A page's place is its position among the live ones."""

    def __init__(self, db: sqlite3.Connection, outlines: Outlines, held: Iterable[int]) -> None:
        self._db, self.numbers, self._host_ids = db, array("q"), array("q")
        self._redirects: dict[int, int] = {}
        for page, outline in outlines():
            if outline.redirect is not None:
                self._redirects[page] = outline.redirect
            elif outline.live:
                self.numbers.append(page)
                self._host_ids.append(outline.host_id)
        self._degrees, self.held = np.ones(len(self.numbers)), bytearray(len(self.numbers))
        for page in held:
            if page not in self._redirects and (place := self._place(page)) is not None:
                self.held[place] = True

    def _place(self, page: int) -> int | None:
        if page in self._redirects:
            for _ in range(MAX_HOPS):
                page = self._redirects.get(page, page)
        place = bisect_left(self.numbers, page)
        return place if place < len(self.numbers) and self.numbers[place] == page else None

    def link(self, outlines: Outlines) -> None:
        pairs, recent, size = array("I"), set[tuple[int, bool, str]](), len(self.numbers)
        room = bytearray([OTHER_ANCHORS]) * size, bytearray([OWN_ANCHORS]) * size
        for page, outline in outlines():
            if not outline.links or (source := self._place(page)) is None:
                continue
            targets = set[int]()
            for link, texts in outline.links:
                if (target := self._place(link)) is None or target == source:
                    continue
                targets.add(target)
                own = self._host_ids[target] == outline.host_id
                for text in texts if self.held[target] else ():
                    if room[own][target] and (anchor := (target, own, text)) not in recent:
                        recent.add(anchor)
                        added = self._db.execute("INSERT OR IGNORE INTO anchors VALUES (?, ?, ?)", anchor)
                        room[own][target] -= added.rowcount
            self._degrees[source] = len(targets) or 1
            for target in sorted(targets):
                pairs.extend((source, target))
            if len(recent) > _RECENT:
                recent.clear()
            if len(pairs) > 2 * _LINKS:
                self._db.execute("INSERT INTO links VALUES (?)", (pairs.tobytes(),))
                del pairs[:]
        self._db.execute("INSERT INTO links VALUES (?)", (pairs.tobytes(),))

    def ranks(self) -> Iterable[float]:
        """PageRank, as in `common/pagerank.py`."""
        ranks = np.full(len(self.numbers), BASE)
        while True:
            shares, before, ranks = DAMPING * ranks / self._degrees, ranks, np.full(len(ranks), BASE)
            for (data,) in self._db.execute("SELECT data FROM links"):
                sources, targets = np.frombuffer(data, np.uint32).reshape(-1, 2).T
                np.add.at(ranks, targets, shares[sources])
            if np.allclose(ranks, before, _TOLERANCE):
                return map(float, ranks)
