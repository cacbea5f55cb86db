"""Asks the ring how it is at a pace of its own, so that any number of viewers cost the ring as much as one."""

import logging
import sqlite3
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import msgspec

from ringcrawl.node.client.locate import Connection, Location, Reader
from ringcrawl.node.client.remote import Remote
from ringcrawl.node.client.totals import rate, totals
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.states import WORK, name_of
from ringcrawl.protocol.messages import AskRing, Farewell, RingInfo, Status
from ringcrawl.protocol.survey import Survey, Surveyed

_WATCHED, _UNWATCHED = 1.0, 5.0  # seconds between two looks
_INTEREST = 90.0  # seconds after a request in which somebody is taken to be watching
_STALE = 12.0
_AWAIT = 10.0  # seconds after which the nodes are asked anew to tell of a stop
_STOPPING = 3.0  # seconds after a stop in which a node may still answer
_HISTORY = 900.0  # seconds
_SURVEYS = 5  # requests to each node in one look, while it is counting
_STOPPED = "the ring has been stopped. Start its nodes again, or serve their folders with `ringcrawl web --data`"
_LEFT = "the node that served this page has ended; the others may still be running"


class RatePoint(NamedTuple):
    at: float  # seconds since 1970
    rate: float
    queued: int


@dataclass(frozen=True)
class Snapshot:
    """The last that was heard of the crawl."""

    at: float = 0.0
    status: Status | None = None
    info: RingInfo | None = None
    live: bool = False  # from running nodes, and not from their folders
    surveys: dict[str, Surveyed] = field(default_factory=dict)
    history: tuple[RatePoint, ...] = ()
    error: str | None = None  # why it is not current
    stopped: bool = False  # a ring of peers was told to stop, and these are its last figures
    counted_at: float = 0.0  # the time that the oldest survey is of
    moved_at: float | None = None  # when the view was seen to change
    idle: float = 0.0  # seconds for which there has been work, but no new page

    @property
    def problem(self) -> str | None:
        if self.error or time.time() < self.at + _STALE:
            return self.error
        return "the ring has not answered" + (" lately" if self.at else " yet")


class Monitor:
    def __init__(self, location: Location, on_look: Callable[[], object]) -> None:
        self._location, self._connection, self._on_look = location, Connection(location), on_look
        self._lock = threading.Lock()  # for replacing the snapshot
        self._farewells: dict[str, Farewell] = {}
        self._stopped_at = float("-inf")
        self._progress = (0, time.monotonic())  # the pages fetched, and since when
        self._looked_from = 0.0  # when the last whole look began
        self.snapshot = Snapshot()
        self._history: deque[RatePoint] = deque()
        self._read: Reader | None = None  # the stopped crawl that the snapshot is of
        self._watched_until = 0.0
        self._wake = threading.Event()
        self.surveyed = False  # a look has ended since somebody began to watch

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()
        if self._location.ring:
            threading.Thread(target=self._await_stop, daemon=True).start()

    def watch(self) -> None:
        now = time.monotonic()
        idle, self._watched_until = now > self._watched_until, now + _INTEREST
        if idle:
            self.surveyed = False
            self._wake.set()

    def last_look(self, seconds: float) -> None:
        """The command that serves the page is ending. Bring the snapshot up to how it leaves the crawl."""
        if not self._location.ring:
            began = time.monotonic()
            self.watch()
            while self._looked_from < began and time.monotonic() < began + seconds:
                self._wake.set()
                time.sleep(0.02)
            if self._looked_from < began or self.snapshot.live:
                self._update(error="the command that served this page ended before its last figures could be read")
        elif (status := self.snapshot.status) and not self.snapshot.stopped:
            if len(status.nodes) == 1:
                self._note_stop(status)
            else:
                self._update(error=_LEFT)

    def _update(self, **changes: Any) -> None:
        with self._lock:
            self.snapshot = replace(self.snapshot, **changes)

    def _await_stop(self) -> None:
        """Peers that have stopped are as silent as peers that have died, so they are asked to say when they do."""

        def listen(crawl: Reader) -> None:
            assert isinstance(crawl, Remote)
            for farewell in crawl.await_stop(_AWAIT):
                self._farewells[farewell.name] = farewell
                self._note_stop(final_status(self._farewells))

        connection = Connection(self._location)
        while True:
            with suppress(RingcrawlError, OSError):
                connection.use(listen)
                continue
            time.sleep(_WATCHED)

    def _note_stop(self, status: Status) -> None:
        with self._lock:
            before, self._stopped_at = self.snapshot, time.monotonic()
            self.snapshot = replace(
                before, at=time.time(), status=_halted(status), live=False, stopped=True, error=_STOPPED
            )

    def _run(self) -> None:
        while True:
            self._wake.clear()
            began = time.monotonic()
            watched = began < self._watched_until
            self._on_look()
            try:
                self._connection.use(self._look)
                if watched:
                    self._connection.use(self._survey)
            except (RingcrawlError, sqlite3.Error, OSError) as error:
                self._update(error=_STOPPED if self.snapshot.stopped else str(error))
            except Exception as error:  # the page must not freeze on old figures
                logging.exception("the web page could not read the crawl")
                self._update(error=repr(error))
            self.surveyed, self._looked_from = watched, began
            self._wake.wait(_WATCHED if watched or self.snapshot.error else _UNWATCHED)

    def _look(self, crawl: Reader) -> None:
        before, now = self.snapshot, time.time()
        if isinstance(crawl, Remote):
            status, info = crawl.status(), crawl.ask(AskRing(), RingInfo, 2)
            crawl.addresses += [member.address for member in info.table if member.active]
            crawl.addresses = list(dict.fromkeys(crawl.addresses))
            self._history.append(RatePoint(round(now, 1), rate(status), totals(status)["queued"]))
            while self._history[0].at < now - _HISTORY:
                self._history.popleft()
        elif crawl is self._read and before.status and before.info:  # it reads every host's counters
            status, info = before.status, before.info
        else:
            status, info, self._read = crawl.status(), crawl.info(), crawl
        fetched, since = self._progress
        if (counts := totals(status))["fetched"] != fetched or status.paused or status.ended or not has_work(status):
            since = time.monotonic()
        self._progress = counts["fetched"], since if before.live else time.monotonic()
        changes: dict[str, Any] = {"history": tuple(self._history), "idle": time.monotonic() - self._progress[1]}
        if before.info and before.info.view != info.view:
            # Figures of another view would count the hosts that moved twice, or not at all.
            changes |= {"surveys": {}, "moved_at": now}
        with self._lock:
            if time.monotonic() > self._stopped_at + _STOPPING:
                changes |= {"live": isinstance(crawl, Remote), "stopped": False, "error": None}
                self._farewells = {}
                self.snapshot = replace(self.snapshot, at=time.time(), status=status, info=info, **changes)

    def _survey(self, crawl: Reader) -> None:
        info, live = self.snapshot.info, isinstance(crawl, Remote)
        if info is None or info.silent or self.snapshot.stopped:  # asking would wait for the silent
            return
        deadline = time.monotonic() + _WATCHED
        for _ in range(_SURVEYS if live else 1000):
            answers = crawl.surveys(Survey(info.view), 1)
            counted = {name: answer for name, answer in answers.items() if answer.census}
            if counted:
                age = max(answer.age for answer in counted.values())
                self._update(surveys=self.snapshot.surveys | counted, counted_at=time.time() - age)
            if time.monotonic() > deadline or not any(answer.counting for answer in answers.values()):
                return
            time.sleep(0.05 if live else 0)


def has_work(status: Status) -> bool:
    return any(status.counts.get(name_of(state)) for state in WORK)


def final_status(farewells: dict[str, Farewell]) -> Status:
    """Each node knows its own figures best. Until all have told theirs, the fullest guess at the whole stands."""
    status = max((each.status for each in farewells.values()), key=lambda status: totals(status)["fetched"])
    if any(node.state in ("up", "leaving") and node.name not in farewells for node in status.nodes):
        return status
    own = {name: node for name, each in farewells.items() for node in each.status.nodes if node.name == name}
    counts = sum((Counter(each.counts) for each in farewells.values()), Counter[str]())
    return msgspec.structs.replace(status, counts=dict(counts), nodes=[own.get(n.name, n) for n in status.nodes])


def _halted(status: Status) -> Status:
    nodes = [
        msgspec.structs.replace(node, state="stopped" if node.state == "up" else node.state, rate=0.0, active=0)
        for node in status.nodes
    ]
    return msgspec.structs.replace(status, nodes=nodes, waiting=[])
