"""How a host's requests are shared between revisits, announced pages and the deep crawl."""

import math

from ringcrawl.node.common.states import State
from ringcrawl.node.frontier.host import Lane
from ringcrawl.node.plugins.recrawl.plan import ANNOUNCED
from ringcrawl.node.store.records import Entry, Store

_ANY, _NEWS, _REST = (-math.inf, math.inf), (ANNOUNCED, ANNOUNCED + 1), (ANNOUNCED + 1, math.inf)
_SOURCES: dict[Lane | None, tuple[tuple[State, tuple[float, float]], ...]] = {
    None: ((State.QUEUED, _ANY), (State.SITEMAP, _ANY)),
    Lane.NEWS: ((State.QUEUED, _NEWS), (State.SITEMAP, _ANY), (State.QUEUED, _ANY)),
    Lane.DEEP: ((State.QUEUED, _REST), (State.QUEUED, _ANY), (State.SITEMAP, _ANY)),
}


def lanes_after(last: Lane) -> list[Lane]:
    return [Lane((last + step) % len(Lane)) for step in range(1, len(Lane) + 1)]


def first_queued(store: Store, host_id: int, lane: Lane | None, in_flight: set[str]) -> Entry | None:
    """`lane` is None unless the crawl is watching."""
    for state, (lowest, below) in _SOURCES[lane]:
        if entries := store.ranked(host_id, state, lowest, below, len(in_flight) + 1, in_flight):
            return entries[0]
    return None
