"""One node's index: it answers from any thread, and catches up in a thread of its own when it is asked to."""

import fcntl
import logging
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.plugins.search import calls
from ringcrawl.node.plugins.search import catalog as files
from ringcrawl.node.plugins.search.feeder import Feeder
from ringcrawl.node.plugins.search.index import Index
from ringcrawl.node.plugins.search.indexing import AskOutlines, Outlines, Prepare, Readiness
from ringcrawl.node.plugins.search.messages import ShardRequest
from ringcrawl.node.plugins.search.ring import Ring
from ringcrawl.node.plugins.search.scan import stamp
from ringcrawl.node.runtime import disk
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.records import Store
from ringcrawl.protocol import messages as m

log = logging.getLogger("ringcrawl")

_PAUSE = 2.0  # seconds between passes during a crawl, at least
_RETRY = 5.0


class _ClosedError(Exception):
    pass


class Shard:
    def __init__(self, name: str, store: Path, folder: Path, ring: Ring) -> None:
        self._name, self._folder, self._ring = name, folder, ring
        self._feeder = Feeder(name, store, folder, ring, self._check)
        self._store = Store(connect(store, readonly=True, any_thread=True))
        self._lock, self._wanted, self._closed = threading.Lock(), threading.Event(), threading.Event()
        self._stamp = None, ""  # and the store's data_version before it
        self._reader: tuple[str, int, Index] | None = None
        self._began = float("-inf")  # the last whole pass
        self._damaged = self._suspected = self._queueing = False
        self._problem: str | None = None
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def halt(self) -> None:
        self._closed.set()
        self._wanted.set()

    def close(self) -> None:
        self.halt()
        self._thread.join()
        with self._lock:  # another index's thread may still be asking, and sqlite3 crashes if it is closed meanwhile
            self._store.db.close()

    def answer(self, request: object) -> calls.Reply | m.Refusal:
        """A refusal is transient if the fault is this index's, and not the query's."""
        try:
            if isinstance(request, Prepare):
                return self._prepare(request)
            if isinstance(request, AskOutlines):
                return self._outlines(request)
            assert isinstance(request, ShardRequest)
            # Each search begins with a `Prepare`, which has brought the reader up to date.
            if index := self._reader[2] if self._reader else self._index(self._summary()):
                return index.answer(request)
        except RingcrawlError as error:
            return m.Refusal(str(error))
        except BaseException as error:
            if not _is_fault(error):
                raise
            log.info("the search index failed: %a", error)
            # Only once, lest a query that fails for another reason have it rebuilt again and again.
            self._damaged, self._suspected = self._damaged or not self._suspected, True
            self._wanted.set()
            return m.Refusal(f"its index failed: {error!a:.200}", transient=True)
        return m.Refusal("its index is being built", transient=True)

    def _summary(self) -> files.Summary | None:
        summary = files.read_summary(self._folder)
        return summary if summary and summary.model == self._ring.situation.model else None

    def _held(self) -> str:
        with self._lock:
            (version,) = self._store.db.execute("PRAGMA data_version").fetchone()
            if version != self._stamp[0]:
                self._stamp = version, stamp(self._store)
            return self._stamp[1]

    def _index(self, summary: files.Summary | None) -> Index | None:
        if summary is None or self._damaged:
            return None
        with self._lock:
            log_name, opstamp, index = self._reader or ("", 0, None)
            try:
                if index is None or log_name != summary.log[0]:
                    index = Index(self._folder / files.INDEX, False, summary.model)
                elif opstamp != summary.opstamp:
                    index.reload()
            except BaseException as error:
                if not _is_fault(error):
                    raise
                self._damaged = True
                return None
            self._reader = summary.log[0], summary.opstamp, index
            return index

    def _prepare(self, request: Prepare) -> calls.Reply | m.Refusal:
        if self._problem:
            return m.Refusal(self._problem, transient=True)
        recent, summary = self._began >= time.monotonic() - request.age, self._summary()
        doing = "waiting for another search to build it" if self._queueing else self._feeder.doing
        if not (summary and self._index(summary)):
            self._wanted.set()
            return Readiness(doing=doing)
        pages = recent or summary.stamp == self._held()
        linked = summary.linked
        links = linked is not None and all(
            name == self._name or (name in linked and linked[name][0] == end[0] and linked[name][1] >= end[1])
            for name, end in request.logs.items()
        )
        links = links or (recent and not self._ring.situation.ended)
        if not (pages and links):
            self._wanted.set()
        return Readiness(summary.log, pages, links, doing)

    def _outlines(self, request: AskOutlines) -> calls.Reply | m.Refusal:
        if self._problem:
            return m.Refusal(self._problem, transient=True)
        # Two nodes must never wait for each other. So only the first reading of the store counts during a crawl, and
        # when this index's builder, here or in another search, may itself be waiting.
        exact = self._ring.situation.ended and not (self._feeder.listening or self._queueing)
        try:
            reply = files.outlines_after(
                self._folder, request.after, self._held() if exact else None, request.forgotten
            )
        except sqlite3.Error as error:
            self._damaged = self._damaged or not isinstance(error, sqlite3.OperationalError)
            reply = Outlines(busy=True)
        if reply.busy:
            self._wanted.set()
        return reply

    # The thread

    def _check(self) -> None:
        if self._closed.is_set():
            raise _ClosedError

    def _work(self) -> None:
        pause = _PAUSE
        with suppress(_ClosedError):
            while True:
                wanted = self._wanted.wait(pause)
                self._check()
                if wanted or self._problem or self._is_due():
                    began = time.monotonic()
                    self._try_pass()
                    pause = _RETRY if self._problem else max(_PAUSE, time.monotonic() - began)

    def _is_due(self) -> bool:
        if not self._ring.situation.index:
            return False
        summary = self._summary()
        return summary is None or summary.linked is None or summary.stamp != self._held()

    def _try_pass(self) -> None:
        for last in (False, True):
            try:
                with self._writing():
                    if self._damaged:
                        files.wipe(self._folder)
                        self._damaged = False
                    began = time.monotonic()
                    self._feeder.run()
                # Whoever still waits asks again.
                self._wanted.clear()
                self._began, self._problem = began, None
                return
            except BaseException as error:
                if not _is_fault(error):
                    raise
                log.info("cannot update the search index: %a", error)
                lasting = isinstance(error, OSError | sqlite3.OperationalError | RingcrawlError)
                if last or lasting or self._problem or disk.shortage(str(self._folder.parent)):
                    self._problem = f"it cannot build its index in {self._folder}: {error!s:.300}"
                    self._wanted.clear()
                    return
                self._damaged = True

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Another search of a stopped crawl may be building this index, or a node that has just started."""
        self._folder.mkdir(exist_ok=True)
        with (self._folder / "lock").open("a") as file:
            while True:
                with suppress(BlockingIOError):
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                self._queueing = True
                self._closed.wait(0.05)
                self._check()
            self._queueing = False
            yield


def _is_fault(error: BaseException) -> bool:
    """A panic in tantivy is no Exception."""
    return (isinstance(error, Exception) and not isinstance(error, _ClosedError)) or "Panic" in type(error).__name__
