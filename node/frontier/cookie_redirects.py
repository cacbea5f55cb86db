"""Cookie redirects: a site sends visitors to a page that sets a cookie, and stops once they have it."""

from collections.abc import Iterator

from ringcrawl.node.common.states import State
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.frontier.host import Host
from ringcrawl.node.frontier.loops import MAX_HOPS
from ringcrawl.node.store.records import Store
from ringcrawl.protocol.records import Page

_TRIES = 2  # further requests for one page
_SEARCHES = 5  # times that all of a host's redirects are searched, while the host is in memory
_BATCH = 1000


def pages_to_retry(store: Store, host: Host, setter: Page, response: Response) -> list[Page]:
    """The pages that redirected to `setter`, and may answer differently now that it has set a cookie and redirected.

    A cookie that only changes its value says little, since many sites do that with every answer. It counts
    only if the redirect leads back to where it came from.
    """
    if not (setter.result and setter.result.redirect and (response.new_cookies or response.sent_cookies)):
        return []
    back = store.page(setter.host_id, setter.result.redirect)
    pages = {back.url: back} if back and _leads_to(store, back, setter.url) else {}
    if (response.first_cookies or (pages and response.new_cookies)) and host.cookie_searches < _SEARCHES:
        host.cookie_searches += 1
        others = (page for page in _redirects(store, setter.host_id) if page.url != setter.url)
        pages |= {page.url: page for page in others if _leads_to(store, page, setter.url)}
    return [page for page in pages.values() if page.result and page.result.serial < _TRIES]


def _redirects(store: Store, host_id: int) -> Iterator[Page]:
    entries = store.first(host_id, State.REDIRECT, _BATCH)
    while entries:
        yield from (entry.record for entry in entries if isinstance(entry.record, Page))
        entries = store.following(host_id, State.REDIRECT, entries[-1], _BATCH)


def _leads_to(store: Store, page: Page | None, url: str) -> bool:
    for _ in range(MAX_HOPS):
        if not (page and page.result and page.result.redirect):
            break
        if page.result.redirect == url:
            return True
        page = store.page(page.host_id, page.result.redirect)
    return False
