"""Refreshes. Each has a number, its lap, which a page's visits note once it has been revisited."""

from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from node.frontier.agreed import Agreed
from node.store.records import Store
from node.store.schema import connect
from protocol.records import Finding, Outcome, Page


def next_lap(paths: Iterable[Path]) -> int:
    """The lap of a refresh that was interrupted, or else a new one."""
    laps, ended = [(0, False)], set()
    for path in paths:
        with closing(connect(path, readonly=True)) as db:
            agreed = Agreed(store := Store(db), store.meta("key"))
            laps.append((agreed.lap, agreed.refreshing))
            ended.add(store.meta("lap ended"))
    lap, refreshing = max(laps)
    return lap if refreshing and lap not in ended else lap + 1


def findings(pages: Iterable[Page], lap: int) -> Counter[Finding]:
    """What a refresh found. A dead link that is no news is left out."""
    return Counter(
        Finding(page.visits.found)
        for page in pages
        if page.visits and page.result and page.visits.lap == lap
        if page.visits.found != Finding.SAME or page.result.outcome == Outcome.FETCHED
    )
