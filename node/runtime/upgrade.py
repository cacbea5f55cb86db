"""What a migration leaves to the node, since it takes a parser.

Format 2 did not note which links' markup says that they act. Until the pages that a login got are read again, a queued
link of that kind would be sent the login. Each holder does this for itself, before it fetches anything.
"""

from collections.abc import Awaitable, Callable, Iterator

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.outlinks import ACTION_BITS, unpack_outlinks
from ringcrawl.node.engine.core import Core
from ringcrawl.node.parse.job import Document, Parsed
from ringcrawl.node.store.records import LAST_KEY, Entry
from ringcrawl.node.store.response import StoredResponse
from ringcrawl.node.store.schema import LINKS_UNREAD
from ringcrawl.protocol.records import Linked, Page


def is_due(core: Core) -> bool:
    return bool(core.store.meta(LINKS_UNREAD) and core.rules.scope.logins)


async def find_acting_links(core: Core, parse: Callable[[Document], Awaitable[Parsed]]) -> None:
    rules, linked = core.rules, dict[str, int]()
    for entry in _behind_logins(core):
        page = entry.record
        if isinstance(page, Page) and page.result and page.result.kind == "html" and (body := core.store.body(entry)):
            content_type, encoding, data = StoredResponse(body, page.result.content_type).shown()
            size, agent = rules.settings.max_size, rules.settings.agent
            parsed = await parse(Document(page.url, content_type, encoding, [], None, data, size, agent, False))
            for url, kind in unpack_outlinks(parsed.outlinks).items() if parsed.outlinks else ():
                linked[url] = linked.get(url, 0) | (kind & ACTION_BITS or Linked.PLAINLY)
    for url, ways in linked.items():
        if ways & ACTION_BITS and rules.scope.has_login(url):
            core.put(Page.routeless(url, host_id_of(url, rules.key), linked=ways))
    core.store.set_meta(LINKS_UNREAD, False)


def _behind_logins(core: Core) -> Iterator[Entry]:
    for origin in sorted(core.rules.scope.logins):
        host_id, first = host_id_of(f"{origin}/", core.rules.key), f"{origin}/"
        while entries := core.store.between(host_id, first, f"{origin}/{LAST_KEY}", 1000):
            yield from entries
            first = entries[-1].record.key + " "
