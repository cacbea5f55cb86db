"""Anchor text and importance, from the outlines of the whole ring. No I/O.

The same outlines give the same figures on every node, however the ring is divided.
"""

import math
from collections.abc import Callable, Container, Iterable, Iterator

from ringcrawl.node.common.pagerank import Graph
from ringcrawl.node.frontier.loops import MAX_HOPS
from ringcrawl.node.plugins.search.outline import Outline

OWN_ANCHORS, OTHER_ANCHORS = 12, 24  # different texts that a page gets from its own host, and from all others
_TOLERANCE = 0.005
_STEPS = 8  # of importance, for each doubling. A smaller move is not worth indexing a page again.


def weigh(
    outlines: Callable[[], Iterable[tuple[int, Outline]]], held: Container[int]
) -> Iterator[tuple[int, float, str]]:
    """Each held page's number, its importance, and its anchors as lines. `outlines` is called twice."""
    graph, places, host_ids, redirects = Graph(), dict[int, int](), dict[int, int](), dict[int, int]()
    for page, outline in outlines():
        if outline.redirect is not None:
            redirects[page] = outline.redirect
        elif outline.live:
            places[page] = graph.add()
            if page in held:
                host_ids[places[page]] = outline.host_id
    outlinks = {page: places[end] for page in redirects if (end := _end(page, redirects)) in places}
    places |= outlinks
    own, other = dict[int, str](), dict[int, str]()
    for page, outline in outlines():
        if not outline.links or (source := places.get(page)) is None:
            continue
        targets: dict[int, None] = {}
        for link, texts in outline.links:
            if (target := places.get(link, source)) == source:
                continue
            targets[target] = None
            if (host_id := host_ids.get(target)) is not None:
                kept, most = (own, OWN_ANCHORS) if host_id == outline.host_id else (other, OTHER_ANCHORS)
                for text in texts:
                    lines = kept.get(target, "\n")
                    if f"\n{text}\n" not in lines and lines.count("\n") <= most:
                        kept[target] = f"{lines}{text}\n"
        graph.link(source, targets)
        graph.changed.clear()
    for _ in graph.settle(_TOLERANCE):
        graph.changed.clear()
    for page, place in places.items():
        if place in host_ids and page not in outlinks:
            importance = 2 ** (round(math.log2(graph.ranks[place]) * _STEPS) / _STEPS)
            yield page, importance, (other.get(place, "\n")[1:] + own.get(place, "\n")[1:])[:-1]


def _end(page: int, redirects: dict[int, int]) -> int:
    for _ in range(MAX_HOPS):
        page = redirects.get(page, page)
    return page
