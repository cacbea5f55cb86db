"""The pages of a crawl as they are stored.

Each store lists its pages in the order of their arrival, copies and handed-over ones too. So it is enough to remember
a position for each store, and what has been delivered. When the crawl has ended, one pass over its records gives
whatever was held back or out of reach, and the whole is then as complete as an export.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial

import msgpack
from msgspec.structs import replace

from ringcrawl.node.client.locate import Connection, Reader
from ringcrawl.node.client.pages import Found, Keep, Pages, Source, lacks_content, look_for
from ringcrawl.node.client.stopped import Stopped
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.scratch import scratch
from ringcrawl.node.common.states import PAGES, State, is_exported
from ringcrawl.node.store.versions import stored_at
from ringcrawl.protocol.messages import Read, RingInfo, Row, Rows, Scan, Tail

_ARRIVALS = 1000  # asked of a node at a time
_CONTENTS = 50  # pages whose content is asked for at a time
_SOON, _LATE = 0.1, 0.5  # seconds between polls, while pages come and when none do

Identity = Callable[[Found], object]


def edition(found: Found) -> object:
    """A page comes again when a revisit finds it changed, gone or back, or when it is read after a failure."""
    return found.page.result.changed_at if found.page.result else 0, found.state in PAGES


class Follower(Pages):
    """Its `all` goes on until the crawl ends, or a local one is stopped. It gives no page that is yet to be retried.

    A key comes again only with a later result for which `identity` gives another value. That function sees the record
    without its content, and returns what msgpack can hold. `idle` is called before each wait for more, and may raise.
    A page that is `provisional`, given whether the crawl is refreshing, waits for the end of a crawl that has one.
    """

    def __init__(
        self,
        connection: Connection,
        *,
        identity: Identity = edition,
        provisional: Callable[[Found, bool], bool] = lambda *_: False,
        idle: Callable[[], object] = lambda: None,
    ) -> None:
        self._connection, self._identity, self._provisional, self._idle = connection, identity, provisional, idle
        connection.patient = True
        self._began = 1000 * time.time()
        self.ended = False  # the crawl had ended when `all` did, and was not just stopped
        super().__init__(_Wherever(connection))

    def _all(self, request: Scan, keep: Keep) -> Iterator[Found]:
        with closing(_Delivered(self._identity)) as delivered:
            for batch in self._live(request, delivered):
                if kept := [*filter(keep, batch)]:
                    yield from (*kept[:-1], kept[-1]._replace(last=True))
            self._failed, self._lost = set(), None
            self._survey()
            for found in self._read(replace(request, brief=True, since=0)):
                if _is_wanted(found, request) and delivered.lacks(found):
                    delivered.add(found)
                    yield from filter(keep, [self._filled(found, request)])

    def _live(self, request: Scan, delivered: "_Delivered") -> Iterator[list[Found]]:
        positions: dict[str, int] = {}  # by the store's id, which is new for a node that lost its disk
        pause = _SOON
        while True:
            self.info = info = self._crawl.info()
            stores, behind = {member.name: member.store for member in info.table}, False
            for name, source in self._crawl.sources(info).items():
                after = positions.get(store := stores.get(name, name), 0)
                with suppress(_UnansweredError):  # the other holders have the same pages
                    answer = _ask(source, Tail(after, _ARRIVALS))
                    yield from self._deliver(source, answer.rows, request, delivered)
                    positions[store] = answer.position
                    behind |= answer.position >= after + _ARRIVALS
                    pause = _SOON if answer.position > after else pause
            if not behind:
                self._idle()
                if self._connection.use(partial(self._wait, pause)):
                    return
                pause = min(_LATE, 1.5 * pause)

    def _deliver(
        self, source: Source, rows: list[Row], request: Scan, delivered: "_Delivered"
    ) -> Iterator[list[Found]]:
        def due(row: Row) -> bool:
            found = _found(row)
            # A copy without its body arrives again when it gets one.
            whole = row.has_body or not lacks_content(found)
            settled = is_exported(row.state) and not (
                self._waits_for_the_end(found) or self._forgotten.covers(row.page)
            )
            return whole and settled and _is_wanted(found, request) and delivered.lacks(found)

        waiting = [*map(_found, filter(due, rows))]
        while waiting:
            answer, waiting = _ask(source, look_for(waiting[:_CONTENTS], request)), waiting[_CONTENTS:]
            found = [*map(_found, filter(due, answer.rows))]
            waiting[:0] = filter(lacks_content, found)  # the answer had no room for them
            batch = [each for each in found if not lacks_content(each)]
            for each in batch:
                delivered.add(each)
            yield batch

    def _waits_for_the_end(self, found: Found) -> bool:
        """So that it comes once, and as the crawl leaves it."""
        if self.info.settings["watch"]:
            return False
        if self.info.refreshing and _stored_at(found) < self._began:
            return True
        return _may_yet_be_fetched(found) or self._provisional(found, self.info.refreshing)

    def _wait(self, seconds: float, crawl: Reader) -> bool:
        """Returns True, and at once, if nothing more will come."""
        self.ended = crawl.status(seconds).ended
        if isinstance(crawl, Stopped) and not self.ended:
            if not crawl.running():
                return True
            time.sleep(seconds)
        return self.ended


def _found(row: Row) -> Found:
    return Found(row.page, row.state, row.content, row.body, row.annotations)


def _is_wanted(found: Found, request: Scan) -> bool:
    return found.state != State.RETRY and _stored_at(found) >= request.since


def _stored_at(found: Found) -> int:
    return stored_at(found.page.result) if found.page.result else 0


def _may_yet_be_fetched(found: Found) -> bool:
    """A rule may give way, as to another link or a cookie."""
    result = found.page.result
    return result is None or found.state in (State.PROBED, State.STALE) or bool(result.bounced)


class _Delivered:
    """On disk, so that memory does not grow with the crawl."""

    def __init__(self, identity: Identity) -> None:
        self._identity = identity
        self._db = scratch("CREATE TABLE pages (key TEXT PRIMARY KEY, identity BLOB, rank BLOB) WITHOUT ROWID")
        self.close = self._db.close

    def lacks(self, found: Found) -> bool:
        row = self._db.execute("SELECT identity, rank FROM pages WHERE key = ?", (found.page.key,)).fetchone()
        return not row or (row[0] != msgpack.packb(self._identity(found)) and _rank(found) > msgpack.unpackb(row[1]))

    def add(self, found: Found) -> None:
        row = found.page.key, msgpack.packb(self._identity(found)), msgpack.packb(_rank(found))
        self._db.execute("INSERT OR REPLACE INTO pages VALUES (?, ?, ?)", row)


def _rank(found: Found) -> list[object]:
    """Tells a later result from a copy that lags. The rank's last part only breaks ties, and is long."""
    return [*found.page.result.rank[:-1]] if found.page.result else []


class _UnansweredError(Exception):
    pass


def _ask(source: Source, request: Read) -> Rows:
    try:
        return source(request)
    except RingcrawlError:
        raise _UnansweredError from None


class _Wherever:
    """A crawl's stores, through its nodes while they run and on disk once they have stopped."""

    def __init__(self, connection: Connection) -> None:
        self._use = connection.use

    def info(self) -> RingInfo:
        return self._use(lambda crawl: crawl.info())

    def sources(self, info: RingInfo) -> dict[str, Source]:
        def ask(name: str, request: Read, crawl: Reader) -> Rows:
            if source := crawl.sources(info).get(name):
                return source(request)
            raise RingcrawlError(f"node {name} is gone")

        def source(name: str) -> Source:
            return lambda request: self._use(partial(ask, name, request))

        return {name: source(name) for name in self._use(lambda crawl: crawl.sources(info))}
