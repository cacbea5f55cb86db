"""`history`, with a weight for each page."""

import math

from ringcrawl.node.common.facts import WEIGHT
from ringcrawl.node.plugins.recrawl.policies.history import History
from ringcrawl.node.store.records import Store
from ringcrawl.protocol.records import Page


def importance(store: Store, page: Page) -> float:
    """w: the value of the fact `weight URL` at the page's site, or else 1. A new fact reschedules its page."""
    fact = store.fact(page.host_id, f"{WEIGHT} {page.url}")
    try:
        return weight if fact and 0 < (weight := float(fact.value)) < math.inf else 1.0
    except ValueError:
        return 1.0


class Impact(History):
    def weight(self, page: Page) -> float:
        return importance(self.store, page)
