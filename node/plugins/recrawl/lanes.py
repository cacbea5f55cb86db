"""How a host's requests are shared between revisits, announced pages and the deep crawl."""

import math
from enum import IntEnum
from functools import cache

from ringcrawl.node.common.states import State
from ringcrawl.node.frontier.revisits import QUEUE, Turn


class Lane(IntEnum):
    """While pages are revisited, a host's requests go to these in turn, so that none can starve another."""

    HUBS = 0  # revisits of hubs: feeds, sitemaps and lists that announce other pages
    NEWS = 1  # the queue, beginning with what hubs have announced, and sitemaps
    CALLED = 2  # revisits of pages that a sitemap says have changed, and second tries
    SLOW = 3  # the other revisits
    DEEP = 4  # the queue in the strategy's order


REVISITS = (Lane.HUBS, Lane.CALLED, Lane.SLOW)
ANNOUNCED = -(2**50)  # the rank of a queued page that a hub has just named

_ALL, _SITEMAPS = QUEUE.sources
_SOURCES = {
    Lane.NEWS: ((State.QUEUED, ANNOUNCED, ANNOUNCED + 1), _SITEMAPS, _ALL),
    Lane.DEEP: ((State.QUEUED, ANNOUNCED + 1, math.inf), _ALL, _SITEMAPS),
}


def lanes_after(last: int) -> list[Lane]:
    return [Lane((last + step) % len(Lane)) for step in range(1, len(Lane) + 1)]


@cache
def turns_after(last: int, watching: bool) -> list[Turn]:
    """In a refresh nothing is announced, so the queue has its usual order in both of its lanes."""
    sources = _SOURCES if watching else dict.fromkeys(_SOURCES, QUEUE.sources)
    return [Turn(lane, sources.get(lane, ())) for lane in lanes_after(last)]
