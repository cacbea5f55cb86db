"""Servers that answer any path with the same page, whose relative links therefore nest without end."""

import re
from collections.abc import Collection

from node.parse.leads import unpack_leads
from node.store.records import Store
from protocol.records import Page

# Numbers and short names do recur at every level of real trees, as in map tiles and hashed folders.
_WORD = re.compile(r"(?:^|/)(?!\d+/)[^/]{3,}/")


def looping(store: Store, page: Page, links: Collection[str]) -> Collection[str]:
    """Those of the page's links that only repeat its parent's, one folder further down."""
    if page.hops or not (step := _step(page.referrer, page.key)):
        return ()
    folder = _folder(page.key)
    entry = store.get(page.site, page.referrer)
    if not (entry and isinstance(parent := entry.record, Page) and parent.result and page.result):
        return ()
    if parent.result.checksum == page.result.checksum:
        # `/docs` and `/docs/` are often one page.
        return () if folder == parent.key.partition("?")[0] + "/" else {u for u in links if u.startswith(folder)}
    # The copies may differ in a date or a token. Then the sign is a page that offers its last two steps again.
    steps = step, _step(parent.referrer, parent.key)
    if all(folder + each in links and _WORD.search(each) for each in steps) and (leads := store.leads(entry)):
        above = _folder(parent.key)
        return {folder + url.removeprefix(above) for url in unpack_leads(leads) if url.startswith(above)}
    return ()


def _step(source: str, url: str) -> str:
    """The relative link from the source to a URL in a folder below its own, or ""."""
    above = _folder(source)
    return url.removeprefix(above) if source and url.startswith(above) and _folder(url) != above else ""


def _folder(url: str) -> str:
    return url[: url.partition("?")[0].rfind("/") + 1]
