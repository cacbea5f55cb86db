"""Finds what has changed in a store, by its digests, and notes it in the catalog."""

from collections.abc import Callable, Iterator
from hashlib import blake2b

import msgspec

from node.frontier.order.graph import BASE
from node.search import outline
from node.search.catalog import READERS, Catalog
from node.states import State
from node.store.records import LAST_KEY, Entry, Store
from protocol.records import Note, Page

_KEYS = 2000  # read in one transaction
_SUMS = "SELECT count(*), sum(body_digest >> 31), sum(body_digest & 2147483647) FROM sites WHERE body_digest"
_NOTE = """INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, '', ?) ON CONFLICT DO UPDATE SET version = excluded.version,
dirty = dirty OR shown OR excluded.shown, shown = excluded.shown, content = excluded.content"""


def stamp(store: Store) -> str:
    """Changes whenever a body comes, goes or is replaced."""
    return blake2b(repr(store.db.execute(_SUMS).fetchone()).encode(), digest_size=12).hexdigest()


def scan(store: Store, catalog: Catalog, step: Callable[[int], None]) -> None:
    """`step` is told of pages that were read, and may raise."""
    known = dict(catalog.db.execute("SELECT site, digest FROM sites"))
    digests = dict(store.db.execute("SELECT site, body_digest FROM sites WHERE body_digest"))
    unsaved = 0
    for site in sorted(known.keys() | digests.keys()):
        if known.get(site) == digests.get(site):
            continue
        # Should the pass be cut short, the site must not pass for what it was before.
        catalog.db.execute("INSERT OR REPLACE INTO sites VALUES (?, -1)", (site,))
        for urls in _changed(store, catalog, site):
            for url in urls:
                _note(store, catalog, site, url)
                step(1)
            _read_files(store, catalog, site, urls)
            if urls:
                catalog.set("unlinked", True)
            if (unsaved := unsaved + len(urls)) >= _KEYS:
                catalog.db.commit()
                unsaved = 0
        if site in digests:
            catalog.db.execute("UPDATE sites SET digest = ? WHERE site = ?", (digests[site], site))
        else:
            catalog.db.execute("DELETE FROM sites WHERE site = ?", (site,))
    catalog.db.commit()


def _changed(store: Store, catalog: Catalog, site: int) -> Iterator[list[str]]:
    first, last = "", ""
    while last != LAST_KEY:
        rows = store.versions(site, first, LAST_KEY, True, _KEYS)
        last, held = rows[-1][0] if len(rows) == _KEYS else LAST_KEY, {url: mark for url, mark in rows if mark}
        query = "SELECT url, version FROM pages WHERE site = ? AND url BETWEEN ? AND ? AND version"
        noted = dict(catalog.db.execute(query, (site, first, last)))
        yield sorted(url for url in held.keys() | noted.keys() if held.get(url) != noted.get(url))
        first = last + "\0"


def _note(store: Store, catalog: Catalog, site: int, url: str) -> None:
    from node.search import reading

    with store.db:
        store.db.execute("BEGIN")
        entry = store.get(site, url)
        packed = store.content(entry) if entry else None
        page = entry.record if entry and isinstance(entry.record, Page) else None
        leads = store.leads(entry) if entry and page and page.result and page.result.kind == "xml" else None
    shown, number = False, outline.number(url)
    # A page that has moved to another node stays in the graph.
    if entry and page and page.result and (entry.body_version or not page.result.has_body):
        content = reading.read_content(packed) if reading.is_page(page, entry.state, leads) else None
        shown = content is not None and not page.result.noindex
        _log(catalog, number, outline.rank(page.result), reading.outline_of(page, content))
    version = entry.body_version if entry else 0
    catalog.db.execute(_NOTE, (number, site, url, version, shown, shown or not version, BASE, None))
    if shown and entry and page and page.result and page.result.notes & Note.UNREAD and READERS:
        catalog.db.execute("UPDATE pages SET content = x'' WHERE site = ? AND url = ?", (site, url))


def _log(catalog: Catalog, number: int, rank: bytes, found: outline.Outline) -> None:
    catalog.learn([(number, rank, outline.encode(found))])
    catalog.db.execute("INSERT OR REPLACE INTO log (number) VALUES (?)", (number,))


def _read_files(store: Store, catalog: Catalog, site: int, urls: list[str]) -> None:
    """Those that the node had no extra for. They are read in parser processes, which hold them to their limits."""
    query = "SELECT url FROM pages WHERE site = ? AND url BETWEEN ? AND ? AND content = x''"
    if not (urls and (unread := catalog.db.execute(query, (site, urls[0], urls[-1])).fetchall())):
        return
    from node.export.pages import Found
    from node.export.unread import read_again
    from node.frontier.rules import Rules
    from node.search import reading

    def found(entry: Entry) -> Found:
        assert isinstance(entry.record, Page)
        return Found(entry.record, State.UNREAD, store.content(entry), store.body(entry))

    settings = msgspec.structs.asdict(Rules(store, store.meta("key")).settings)
    entries = filter(None, (store.get(site, url) for (url,) in unread))
    for read in read_again(map(found, entries), settings):
        page = read.page
        catalog.db.execute("UPDATE pages SET content = ? WHERE site = ? AND url = ?", (read.content, site, page.key))
        if page.result:
            links = reading.outline_of(page, reading.read_content(read.content))
            _log(catalog, outline.number(page.key), outline.rank(page.result), links)
