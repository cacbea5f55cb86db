"""Going through a node's part of the link graph in the store, a slice at a time."""

from collections.abc import Iterator

from node.frontier.errands import is_errand
from node.frontier.order.base import Surroundings
from node.parse.leads import FOLLOWED, unpack_leads
from node.states import PAGES, State
from node.store.records import Entry, Store
from node.store.schema import DIGEST
from protocol.records import EVERYWHERE, MAX_URL, SITE_BITS, UNFOLLOWED, Page
from ring.beat import Stage

# Work that yields the cost of each of its steps, in about microseconds. A clock would make the order unrepeatable.
Task = Iterator[int]
RECORD = 30  # the cost of reading and changing one
_SLICE = 30_000
_BATCH = 200


def advance(task: Task) -> bool:
    """Do a slice. Returns True if there may be more."""
    spent = 0
    return any((spent := spent + cost) >= _SLICE for cost in task)


def has_bodies(around: Surroundings) -> bool:
    """A node that gains hosts gets their records first, and the bodies, which hold the links, later."""
    return around.membership.lowest_stage() >= Stage.COPIED


def owner(around: Surroundings, site: int) -> str:
    return around.membership.view.placement.owner(site >> SITE_BITS)


def sites(store: Store) -> Iterator[int]:
    site = EVERYWHERE
    while batch := store.tallies.after(site, DIGEST, _BATCH):
        for site, _ in batch:
            yield site


def fetched(store: Store, site: int) -> Iterator[tuple[Page, Entry]]:
    for state in (*sorted(PAGES), State.REDIRECT):
        entries = store.first(site, state, _BATCH)
        while entries:
            yield from ((entry.record, entry) for entry in entries if isinstance(entry.record, Page))
            entries = store.following(site, state, entries[-1], _BATCH)


def links(store: Store, page: Page, entry: Entry) -> list[str]:
    """What the expander asks gifts for."""
    if is_errand(page.key) or page.depth >= UNFOLLOWED:
        return []
    if page.result and (url := page.result.redirect):
        return [url] if is_link(url) else []
    leads = unpack_leads(packed) if (packed := store.leads(entry)) else {}
    return [url for url, lead in leads.items() if lead in FOLLOWED and url != page.key]


def is_link(url: str) -> bool:
    return url.startswith(("http://", "https://")) and len(url) <= MAX_URL
