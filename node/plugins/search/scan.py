"""Finds what has changed in a store, by its digests, and notes it in the catalog."""

from collections.abc import Callable, Iterator
from hashlib import blake2b

import msgspec

from ringcrawl.node.common.pagerank import BASE
from ringcrawl.node.common.states import State
from ringcrawl.node.plugins.search import outline
from ringcrawl.node.plugins.search.catalog import READERS, Catalog
from ringcrawl.node.store.records import LAST_KEY, Entry, Store
from ringcrawl.protocol.records import Flag, Page

_KEYS = 2000  # read in one transaction
_SUMS = "SELECT count(*), sum(body_digest >> 31), sum(body_digest & 2147483647) FROM hosts WHERE body_digest"
_NOTE = """INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, '', ?) ON CONFLICT DO UPDATE SET version = excluded.version,
dirty = dirty OR shown OR excluded.shown, shown = excluded.shown, content = excluded.content"""


def stamp(store: Store) -> str:
    """Changes whenever a body comes, goes or is replaced."""
    figures = store.db.execute(_SUMS).fetchone(), store.meta("damaged"), store.meta("forgotten")
    return blake2b(repr(figures).encode(), digest_size=12).hexdigest()


def scan(store: Store, catalog: Catalog, step: Callable[[int], None]) -> None:
    """`step` is told of pages that were read, and may raise."""
    known = dict(catalog.db.execute("SELECT site, digest FROM sites"))
    digests = dict(store.db.execute("SELECT host_id, body_digest FROM hosts WHERE body_digest"))
    unsaved = 0
    for host_id in sorted(known.keys() | digests.keys()):
        if known.get(host_id) == digests.get(host_id):
            continue
        # Should the pass be cut short, the host must not look unchanged.
        catalog.db.execute("INSERT OR REPLACE INTO sites VALUES (?, -1)", (host_id,))
        damaged = store.damage.found
        for urls in _changed(store, catalog, host_id):
            for url in urls:
                _note(store, catalog, host_id, url)
                step(1)
            _read_files(store, catalog, host_id, urls)
            if urls:
                catalog.set("unlinked", True)
            if (unsaved := unsaved + len(urls)) >= _KEYS:
                catalog.db.commit()
                unsaved = 0
        if store.damage.found != damaged:
            continue  # it is read again when it has been mended
        if host_id in digests:
            catalog.db.execute("UPDATE sites SET digest = ? WHERE site = ?", (digests[host_id], host_id))
        else:
            catalog.db.execute("DELETE FROM sites WHERE site = ?", (host_id,))
    catalog.db.commit()


def _changed(store: Store, catalog: Catalog, host_id: int) -> Iterator[list[str]]:
    first, last = "", ""
    while last != LAST_KEY:
        rows = store.digests(host_id, first, LAST_KEY, True, _KEYS)
        last, held = rows[-1][0] if len(rows) == _KEYS else LAST_KEY, {url: digest for url, digest in rows if digest}
        query = "SELECT url, version FROM pages WHERE site = ? AND url BETWEEN ? AND ? AND version"
        noted = dict(catalog.db.execute(query, (host_id, first, last)))
        yield sorted(url for url in held.keys() | noted.keys() if held.get(url) != noted.get(url))
        first = last + "\0"


def _note(store: Store, catalog: Catalog, host_id: int, url: str) -> None:
    from ringcrawl.node.plugins.search import reading

    with store.db:
        store.db.execute("BEGIN")
        entry = store.get(host_id, url)
        packed = store.content(entry) if entry else None
        page = entry.record if entry and isinstance(entry.record, Page) else None
        outlinks = store.outlinks(entry) if entry and page and page.result and page.result.kind == "xml" else None
    shown, number = False, outline.number(url)
    # A page that has moved to another node stays in the graph.
    if entry and page and page.result and (packed is not None or not page.result.has_body):
        content = reading.read_content(packed) if reading.is_page(page, entry.state, outlinks) else None
        shown = content is not None and not page.result.noindex
        _log(catalog, number, outline.rank(page.result), reading.outline_of(page, content))
    version = -1 if (host_id, url) in store.damage.unmended else entry.body_digest if entry else 0
    catalog.db.execute(_NOTE, (number, host_id, url, version, shown, shown or not version, BASE, None))
    if shown and entry and page and page.result and page.result.flags & Flag.UNREAD and READERS:
        catalog.db.execute("UPDATE pages SET content = x'' WHERE site = ? AND url = ?", (host_id, url))


def _log(catalog: Catalog, number: int, rank: bytes, found: outline.Outline) -> None:
    catalog.learn([(number, rank, outline.encode(found))])
    catalog.db.execute("INSERT OR REPLACE INTO log (number) VALUES (?)", (number,))


def _read_files(store: Store, catalog: Catalog, host_id: int, urls: list[str]) -> None:
    """Those that the node had no extra for. They are read in parser processes, which hold them to their limits."""
    query = "SELECT url FROM pages WHERE site = ? AND url BETWEEN ? AND ? AND content = x''"
    if not (urls and (unread := catalog.db.execute(query, (host_id, urls[0], urls[-1])).fetchall())):
        return
    from ringcrawl.node.client.pages import Found
    from ringcrawl.node.export.unread import read_again
    from ringcrawl.node.frontier.rules import Rules
    from ringcrawl.node.plugins.search import reading

    def found(entry: Entry) -> Found:
        assert isinstance(entry.record, Page)
        return Found(entry.record, State.UNREAD, store.content(entry), store.body(entry))

    settings = msgspec.structs.asdict(Rules(store, store.meta("key")).settings)
    entries = filter(None, (store.get(host_id, url) for (url,) in unread))
    for read in read_again(map(found, entries), settings):
        page = read.page
        catalog.db.execute("UPDATE pages SET content = ? WHERE site = ? AND url = ?", (read.content, host_id, page.key))
        if page.result:
            links = reading.outline_of(page, reading.read_content(read.content))
            _log(catalog, outline.number(page.key), outline.rank(page.result), links)
