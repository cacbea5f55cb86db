"""Servers that answer any path, whose relative links therefore nest without end.

The sign is a run of pages, each deeper than the last, that all have the same relative links down. Real trees have
such runs too, but short ones, so a run is followed for as long as that is cheap.
"""

import re
from collections.abc import Collection, Iterator

from ringcrawl.node.common.outlinks import unpack_outlinks
from ringcrawl.node.common.urls import origin
from ringcrawl.node.store.records import Store
from ringcrawl.protocol.records import Page

_WIDEST = 100  # pages on one level of a run, beyond which it is no longer cheap
_LONGEST = 8  # levels
_WORD_LEVELS, _COUNTER_LEVELS = 2, 3  # levels that are followed however wide they are
_COUNTER = re.compile(r"[0-9a-fA-F]+|.")  # the folders of map tiles, dates and hashed stores
_REFERRERS = 24  # looked at for one page

Step = tuple[int, str]  # a relative link: so many folders up, then this path


def looping(store: Store, page: Page, links: Collection[str]) -> Collection[str]:
    """Those of the page's links that would take a run too far."""
    folder = _folder(page.url)
    # Where `docs` redirects to `docs/`, a link needs no slash to lead into a folder.
    slash = "/" if page.hops and page.url == page.referrer + "/" else ""
    own = f"/{_name(folder)}/"
    start = len(folder) - len(own) + 1
    root, level = origin(folder) + "/", folder.count("/")
    if not page.referrer or not any(own in url[start:] + slash for url in links if url.startswith(root)):
        return ()
    names = {
        url: _name(below)
        for url in links
        if url.startswith(root) and (below := _folder(url if "." in url[start:] else url + slash)).count("/") > level
    }
    steps: dict[str, Step] = {}
    offered, came_by = 0, {_name(folder)}
    for run, (above, outlinks) in enumerate(_ancestors(store, page), 2):
        if run == 2:
            # What the parent links to as well is a fixed menu.
            steps = {url: _step(folder, url) for url in names if url not in outlinks}
            offered = len(steps)
        steps = {url: step for url, step in steps.items() if _resolve(above, step) in outlinks}
        onward = {names[url] for url in steps}
        if 2 * len(steps) <= offered or not came_by <= onward:
            break
        free = _COUNTER_LEVELS if all(map(_COUNTER.fullmatch, onward)) else _WORD_LEVELS
        if run >= _LONGEST or (run > free and len(steps) ** run > _WIDEST):
            return steps
        came_by.add(_name(above))
    return ()


def _ancestors(store: Store, page: Page) -> Iterator[tuple[str, Collection[str]]]:
    """The folder and links of the pages that led here, each in a shallower folder than the last."""
    level = _folder(page.url).count("/")
    for _ in range(_REFERRERS):
        entry = store.get(page.host_id, page.referrer)
        if not (entry and isinstance(entry.record, Page) and entry.record.result):
            return
        page, folder = entry.record, _folder(entry.record.key)
        if folder.count("/") < level and not entry.record.result.redirect and (outlinks := store.outlinks(entry)):
            level = folder.count("/")
            yield folder, unpack_outlinks(outlinks)


def _step(folder: str, url: str) -> Step:
    up = 0
    while not url.startswith(folder):
        up, folder = up + 1, _folder(folder[:-1])
    return up, url.removeprefix(folder)


def _resolve(folder: str, step: Step) -> str:
    up, path = step
    return f"{folder.rsplit('/', min(up, folder.count('/') - 3) + 1)[0]}/{path}"


def _folder(url: str) -> str:
    return url[: url.partition("?")[0].rfind("/") + 1]


def _name(folder: str) -> str:
    return folder[:-1].rpartition("/")[2]
