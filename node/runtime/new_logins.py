"""Finds the links that act in the pages that were stored before a login came, since only a crawl with one looks.

Until then, a queued link of that kind would be sent the login. Each holder does this for itself, and fetches nothing
meanwhile. It serves a store of format 2 as well, which never noted such links.
"""

import asyncio
from collections.abc import Awaitable, Callable

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.outlinks import ACTION_BITS, unpack_outlinks
from ringcrawl.node.common.states import State
from ringcrawl.node.common.urls import origin
from ringcrawl.node.engine.core import Core
from ringcrawl.node.parse.job import Document, Parsed
from ringcrawl.node.runtime.stored import stored_document
from ringcrawl.node.store.records import Entry, Key
from ringcrawl.protocol.records import Flag, Linked, Page, Reach

_BATCH = 200  # records between two turns of the event loop
_DONE = "logins read"  # the key in `meta` of the origins whose pages have been read


def pending(core: Core) -> set[str]:
    return core.rules.scope.logins - set((core.store.meta(_DONE) or "").split())


async def find_acting_links(core: Core, parse: Callable[[Document], Awaitable[Parsed]]) -> None:
    rules, store, origins = core.rules, core.store, pending(core)
    after: Key | None = (-1, "")
    while after:
        entries, after = store.scan(after, lambda state: state != State.FACT, _BATCH)
        for entry in entries:
            if document := _unchecked(core, entry, origins):
                parsed = await parse(document)
                for url, kind in unpack_outlinks(parsed.outlinks).items() if parsed.outlinks else ():
                    if origin(url) in origins:
                        linked = kind & ACTION_BITS or Linked.PLAINLY
                        core.put(Page.routeless(url, host_id_of(url, rules.key), linked=linked))
        await asyncio.sleep(0)
    store.set_meta(_DONE, " ".join([store.meta(_DONE) or "", *origins]))


def _unchecked(core: Core, entry: Entry, origins: set[str]) -> Document | None:
    """A stored page that links to one of the origins, and was read without a look at its links' markup."""
    page, settings = entry.record, core.rules.settings
    if not (isinstance(page, Page) and (result := page.result) and result.kind == "html"):
        return None
    if result.flags & Flag.ACTIONS or page.reach > Reach.LISTED or not (outlinks := core.store.outlinks(entry)):
        return None
    if origins.isdisjoint(map(origin, unpack_outlinks(outlinks))) or not (body := core.store.body(entry)):
        return None
    return stored_document(page, body, agent=settings.agent, actions=True)
