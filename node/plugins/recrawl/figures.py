"""What nodes tell each other about their revisits, and what `status` makes of it."""

import math
from collections.abc import Mapping, Sequence

from ringcrawl.node.common.states import NAMED
from ringcrawl.node.plugins.recrawl.comparer import Comparer
from ringcrawl.node.plugins.recrawl.plan import Plan, is_watched
from ringcrawl.node.plugins.recrawl.watcher import Watcher

WATCHING = "watching"


def figures_of(watcher: Watcher, comparer: Comparer, plan: Plan) -> dict[str, int]:
    figures = {"revisits": comparer.revisits, "offered": watcher.pending}
    if (wait := watcher.next_at - plan.now) < math.inf:
        figures["next"] = math.ceil(min(max(wait, 0), 2**40))
    return figures


def watched_in(figures: Mapping[str, int]) -> int:
    return sum(count for name, count in figures.items() if name in NAMED and is_watched(NAMED[name]))


def describe(plan: Plan, nodes: Sequence[Mapping[str, int]]) -> str:
    """What a watching ring waits for."""
    made = sum(figures.get("revisits", 0) for figures in nodes)
    wait = min((figures["next"] for figures in nodes if "next" in figures), default=None)
    if any(figures.get("offered") for figures in nodes):
        what = "revisits are due, and wait for their hosts"
    elif wait is None:
        what = "there is no page to revisit yet"
    else:
        what = f"the next revisit is in {_span(wait)}"
    budget = f", within a budget of {plan.budget * 3600:,.10g} an hour" if plan.budget else ""
    return f"{WATCHING}, so the crawl does not end: {what} ({made:,} made{budget})"


def _span(seconds: int) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:,} {unit}"
    return f"{seconds} s"
