"""Refreshes. Each has a number, its lap, which a page's visits note once it has been revisited."""

from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from ringcrawl.node.frontier.shared_settings import SharedSettings
from ringcrawl.node.store.records import Store
from ringcrawl.node.store.schema import connect
from ringcrawl.protocol.records import Finding, Outcome, Page


def next_refresh_pass(paths: Iterable[Path]) -> int:
    """The lap of a refresh that was interrupted, or else a new one."""
    refresh_passes, ended = [(0, False)], set()
    for path in paths:
        with closing(connect(path, readonly=True)) as db:
            agreed = SharedSettings(store := Store(db), store.meta("key"))
            refresh_passes.append((agreed.refresh_pass, agreed.refreshing))
            ended.add(store.meta("lap ended"))
    refresh_pass, refreshing = max(refresh_passes)
    return refresh_pass if refreshing and refresh_pass not in ended else refresh_pass + 1


def findings(pages: Iterable[Page], refresh_pass: int) -> Counter[Finding]:
    """What a refresh found. A dead link that is no news is left out."""
    return Counter(
        Finding(page.visits.found)
        for page in pages
        if page.visits and page.result and page.visits.refresh_pass == refresh_pass
        if page.visits.found != Finding.SAME or page.result.outcome == Outcome.FETCHED
    )
