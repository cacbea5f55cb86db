"""One pass that brings an index up to date: read the store, hear the others' links, weigh them, and put the pages."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ringcrawl.node.plugins.search import catalog as files
from ringcrawl.node.plugins.search import meaning
from ringcrawl.node.plugins.search.catalog import Catalog, Summary
from ringcrawl.node.plugins.search.index import Index
from ringcrawl.node.plugins.search.indexing import AskOutlines, Cursor, Outlines
from ringcrawl.node.plugins.search.links import weigh
from ringcrawl.node.plugins.search.outline import Outline
from ringcrawl.node.plugins.search.ring import Ring
from ringcrawl.node.plugins.search.scan import scan, stamp
from ringcrawl.node.plugins.search.workers import Job, Workers
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.records import Store
from ringcrawl.protocol.messages import Look
from ringcrawl.protocol.records import Page

_COMMIT = 24_000_000  # characters. Until a commit, tantivy may hold 10,000 pages of any size in its queue.
_FEW = 300  # pages, for which other processes are not worth starting
_REST = 10  # during a crawl, links are weighed for at most one part in this many of the time
_BUSY = 0.5  # seconds that a peer which is reading its store is waited for, once there is an index
_DIRTY = "SELECT rowid, site, url, version, shown, importance, anchors, content FROM pages WHERE dirty LIMIT 500"


class Feeder:
    """`check` is called often, and may raise to end the pass."""

    def __init__(self, name: str, store: Path, folder: Path, ring: Ring, check: Callable[[], None]) -> None:
        self._name, self._store, self._folder, self._ring, self._check = name, store, folder, ring, check
        self._doing, self._done, self._link_at = "starting", 0, 0.0
        self.listening = False  # so it must not be waited for

    @property
    def doing(self) -> str:
        return self._doing.format(self._done)

    def run(self) -> None:
        """The caller holds the folder's lock."""
        if model := self._ring.situation.model:
            self._begin("loading the model")
            meaning.load(model)  # before an index without it is given up
        with ExitStack() as stack:
            store = Store(stack.enter_context(closing(connect(self._store, readonly=True))))
            catalog = stack.enter_context(closing(self._open(store.forgotten.mark, model)))
            first, held = files.read_summary(self._folder) is None, stamp(store)
            self._begin("{:,} pages read")
            scan(store, catalog, self._step)
            catalog.set("scanned", held)
            catalog.db.commit()
            self._begin("{:,} pages' links heard from other nodes")
            self.listening = True
            try:
                cursors = self._hear(catalog, first)
            finally:
                self.listening = False
            if catalog.get("unlinked") and (first or self._ring.situation.ended or time.monotonic() >= self._link_at):
                self._begin("weighing links")
                self._link(catalog)
            if first or catalog.db.execute(_DIRTY).fetchone():
                total = catalog.db.execute("SELECT count(*) FROM pages WHERE dirty").fetchone()[0]
                self._begin(f"{{:,}} of {total:,} pages indexed")
                with closing(Workers(self._ring.situation.workers if total > _FEW else 0)) as workers:
                    self._put(store, catalog, workers, model)
            for key in store.damage.unmended:  # the node mends what it finds when it reads the page itself
                self._ring.ask(Look([key], content=True, bodies=True, earlier=True), [self._name])
            linked = None if catalog.get("unlinked") else cursors
            summary = Summary(files.FORMAT, catalog.get("opstamp"), held, catalog.log, linked, model)
            files.write_summary(self._folder, summary)
            self._begin("waiting for the other nodes")

    def _begin(self, doing: str) -> None:
        self._doing, self._done = doing, 0

    def _step(self, count: int) -> None:
        self._done += count
        self._check()

    def _open(self, forgotten: int, model: str) -> Catalog:
        if (self._folder / files.CATALOG).exists():
            catalog = Catalog(self._folder, forgotten)
            fits = (catalog.get("format"), catalog.get("forgotten")) == (files.FORMAT, forgotten)
            if fits and catalog.get("model") == model and files.opstamp(self._folder) >= catalog.get("opstamp", -1):
                return catalog
            catalog.close()
        files.wipe(self._folder)
        (catalog := Catalog(self._folder, forgotten)).set("model", model)
        return catalog

    def _hear(self, catalog: Catalog, first: bool) -> dict[str, Cursor]:
        """The first time, all others are waited for, so that no page has to be put twice."""
        cursors: dict[str, Cursor] = {name: (log, at) for name, (log, at) in catalog.get("cursors", {}).items()}
        names, deadline = sorted(self._ring.situation.members.keys() - {self._name}), time.monotonic() + _BUSY
        while names:
            for name in names[:]:
                request = AskOutlines(cursors.get(name, ("", 0)), catalog.get("forgotten"))
                while isinstance(reply := self._ring.ask(request, [name]).get(name), Outlines) and reply.end:
                    catalog.learn(reply.rows)
                    self._step(len(reply.rows))
                    cursors[name], request = reply.end, AskOutlines(reply.end, request.forgotten)
                    if not reply.more:
                        break
                if not (isinstance(reply, Outlines) and reply.busy and (first or time.monotonic() < deadline)):
                    names.remove(name)
            catalog.set("cursors", cursors)
            catalog.db.commit()
            self._check()
            time.sleep(0.05 if names else 0)
        return cursors

    def _link(self, catalog: Catalog) -> None:
        def outlines() -> Iterator[tuple[int, Outline]]:
            for row in catalog.outlines():
                self._check()
                yield row

        began = time.monotonic()
        held = (number for (number,) in catalog.db.execute("SELECT number FROM pages WHERE shown"))
        catalog.db.executemany(
            "UPDATE pages SET importance = :rank, anchors = :anchors, dirty = 1"
            " WHERE number = :number AND (importance != :rank OR anchors != :anchors)",
            ({"number": number, "rank": rank, "anchors": anchors} for number, rank, anchors in weigh(outlines, held)),
        )
        catalog.set("unlinked", False)
        catalog.db.commit()
        self._link_at = began + _REST * (time.monotonic() - began)

    def _put(self, store: Store, catalog: Catalog, workers: Workers, model: str) -> None:
        def jobs(rows: list[Any]) -> Iterator[Job]:
            for row, host_id, url, version, shown, importance, anchors, content in rows:
                with store.db:
                    store.db.execute("BEGIN")
                    entry = store.get(host_id, url) if shown else None
                    body = store.body(entry) if entry and entry.body_digest == version else None
                if entry and body and isinstance(entry.record, Page):
                    wanted = model if model and not index.pages.has_vectors(url, version) else ""
                    texts = anchors.split("\n") if anchors else []
                    yield Job(entry.record, replace(body, earlier=b""), content, texts, importance, version, wanted)
                elif not shown:
                    index.drop(url)
                else:  # it has changed since the scan, and the next must look at it whatever it has become
                    db.execute("UPDATE pages SET version = -1 WHERE rowid = ?", (row,))
                    db.execute("INSERT OR REPLACE INTO sites VALUES (?, -1)", (host_id,))
                change = "UPDATE pages SET dirty = 0" if version else "DELETE FROM pages"
                db.execute(f"{change} WHERE rowid = ?", (row,))
                self._step(1)

        db, unsaved = catalog.db, 0
        with closing(Index(self._folder / files.INDEX, True)) as index:
            if files.opstamp(self._folder) < catalog.get("opstamp", -1):
                raise ValueError("the index has lost pages")
            while True:
                for page in workers.map(jobs(rows := db.execute(_DIRTY).fetchall())):
                    index.put(page)
                    unsaved += sum(len(text) for _, text in page.texts)
                if unsaved >= _COMMIT or not rows:
                    index.commit()
                    catalog.set("opstamp", files.opstamp(self._folder))
                    db.commit()
                    unsaved = 0
                if not rows:
                    return
