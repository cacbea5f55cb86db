"""How a host's requests are shared between revisits, announced pages and the deep crawl."""

import math

from node.frontier.host import Lane
from node.states import State
from node.store.records import Entry, Store
from node.watch.plan import ANNOUNCED

_ANY, _NEWS, _REST = (-math.inf, math.inf), (ANNOUNCED, ANNOUNCED + 1), (ANNOUNCED + 1, math.inf)
_SOURCES: dict[Lane | None, tuple[tuple[State, tuple[float, float]], ...]] = {
    None: ((State.QUEUED, _ANY), (State.GUIDE, _ANY)),
    Lane.NEWS: ((State.QUEUED, _NEWS), (State.GUIDE, _ANY), (State.QUEUED, _ANY)),
    Lane.DEEP: ((State.QUEUED, _REST), (State.QUEUED, _ANY), (State.GUIDE, _ANY)),
}


def lanes_after(last: Lane) -> list[Lane]:
    return [Lane((last + step) % len(Lane)) for step in range(1, len(Lane) + 1)]


def first_queued(store: Store, site: int, lane: Lane | None, flying: set[str]) -> Entry | None:
    """`lane` is None unless the crawl is watching."""
    for state, (lowest, below) in _SOURCES[lane]:
        if entries := store.ranked(site, state, lowest, below, len(flying) + 1, flying):
            return entries[0]
    return None
