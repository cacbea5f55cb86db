"""Going through a node's part of the link graph in the store, a slice at a time."""

from collections.abc import Iterator

from ringcrawl.node.common.outlinks import FOLLOWED, unpack_outlinks
from ringcrawl.node.common.states import PAGES, State
from ringcrawl.node.hooks import Context
from ringcrawl.node.store.records import Entry, Store
from ringcrawl.node.store.schema import DIGEST
from ringcrawl.protocol.records import EVERYWHERE, HOST_BITS, MAX_URL, Page, Reach
from ringcrawl.ring.heartbeat import Stage

# Work that yields the cost of each of its steps, in about microseconds. A clock would make the order unrepeatable.
Task = Iterator[int]
RECORD = 30  # the cost of reading and changing one
_SLICE = 30_000
_BATCH = 200


def advance(task: Task) -> bool:
    """Do a slice. Returns True if there may be more."""
    spent = 0
    return any((spent := spent + cost) >= _SLICE for cost in task)


def has_bodies(context: Context) -> bool:
    """A node that gains hosts gets their records first, and the bodies, which hold the links, later."""
    return context.membership.lowest_stage() >= Stage.COPIED


def owner(context: Context, host_id: int) -> str:
    return context.membership.view.placement.owner(host_id >> HOST_BITS)


def host_ids(store: Store) -> Iterator[int]:
    host_id = EVERYWHERE
    while batch := store.counters.after(host_id, DIGEST, _BATCH):
        for host_id, _ in batch:
            yield host_id


def fetched(store: Store, host_id: int) -> Iterator[tuple[Page, Entry]]:
    for state in (*sorted(PAGES), State.REDIRECT):
        entries = store.first(host_id, state, _BATCH)
        while entries:
            yield from ((entry.record, entry) for entry in entries if isinstance(entry.record, Page))
            entries = store.following(host_id, state, entries[-1], _BATCH)


def links(store: Store, page: Page, entry: Entry) -> list[str]:
    """The URLs that a fetched page pays cash to: its links, or its redirect's target."""
    if page.task or page.reach > Reach.LISTED:
        return []
    if page.result and (url := page.result.redirect):
        return [url] if is_link(url) else []
    outlinks = unpack_outlinks(packed) if (packed := store.outlinks(entry)) else {}
    return [url for url, link_kind in outlinks.items() if link_kind in FOLLOWED and url != page.url]


def is_link(url: str) -> bool:
    return url.startswith(("http://", "https://")) and len(url) <= MAX_URL
