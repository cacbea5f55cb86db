"""Depth-first: the deepest page goes next."""

import math

from ringcrawl.node.hooks import Strategy
from ringcrawl.protocol.records import DEPTH_BITS, Page


class DepthFirst(Strategy):
    best = -math.inf

    def rank(self, page: Page) -> float:
        # What only a sitemap leads to has no depth, and comes last.
        return (page.reach << DEPTH_BITS) - page.depth
