"""Finds the links that act in the pages that were stored before a login came, since only a crawl with one looks.

Until then, a queued link of that kind would be sent the login. Each holder does this for itself, and fetches nothing
meanwhile. It serves a store of format 2 as well, which never noted such links.
"""

from collections.abc import Awaitable, Callable, Iterator

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.outlinks import ACTION_BITS, unpack_outlinks
from ringcrawl.node.engine.core import Core
from ringcrawl.node.parse.job import Document, Parsed
from ringcrawl.node.store.records import LAST_KEY, Entry
from ringcrawl.node.store.response import StoredResponse
from ringcrawl.protocol.records import Linked, Page

_DONE = "logins read"  # the key in `meta` of the origins whose pages have been read


def pending(core: Core) -> set[str]:
    return core.rules.scope.logins - set((core.store.meta(_DONE) or "").split())


async def find_acting_links(core: Core, parse: Callable[[Document], Awaitable[Parsed]]) -> None:
    rules, linked, logins = core.rules, dict[str, int](), " ".join(sorted(core.rules.scope.logins))
    for entry in _stored(core, pending(core)):
        page = entry.record
        if isinstance(page, Page) and page.result and page.result.kind == "html" and (body := core.store.body(entry)):
            content_type, encoding, data = StoredResponse(body, page.result.content_type).shown()
            size, agent = rules.settings.max_size, rules.settings.agent
            document = Document(page.url, content_type, encoding, [], None, data, size, agent, False, actions=True)
            parsed = await parse(document)
            for url, kind in unpack_outlinks(parsed.outlinks).items() if parsed.outlinks else ():
                linked[url] = linked.get(url, 0) | (kind & ACTION_BITS or Linked.PLAINLY)
    for url, ways in linked.items():
        # Every link that was stored before passed for a plain one, and only a confirmation outweighs that.
        if Page.routeless(url, 0, linked=ways).marked_as_acting and rules.scope.has_login(url):
            core.put(Page.routeless(url, host_id_of(url, rules.key), linked=ways | Linked.WITH_CONFIRMATION))
    core.store.set_meta(_DONE, logins)


def _stored(core: Core, origins: set[str]) -> Iterator[Entry]:
    for origin in sorted(origins):
        host_id, first = host_id_of(f"{origin}/", core.rules.key), f"{origin}/"
        while entries := core.store.between(host_id, first, f"{origin}/{LAST_KEY}", 1000):
            yield from entries
            first = entries[-1].record.key + " "
