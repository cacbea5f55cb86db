"""Asks the ring how it is at a pace of its own, so that any number of viewers cost the ring as much as one."""

import logging
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ringcrawl.node.client.locate import Connection, Reader
from ringcrawl.node.client.remote import Remote
from ringcrawl.node.client.totals import rate, totals
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.protocol.messages import AskRing, RingInfo, Status
from ringcrawl.protocol.survey import Survey, Surveyed

_WATCHED, _UNWATCHED = 1.0, 5.0  # seconds between two looks
_INTEREST = 90.0  # seconds after a request in which somebody is taken to be watching
_STALE = 20.0
_HISTORY = 900.0  # seconds
_SURVEYS = 5  # requests to each node in one look, while it is counting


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

    @property
    def problem(self) -> str | None:
        if self.error or time.time() < self.at + _STALE:
            return self.error
        return "the ring has not answered" + (" lately" if self.at else " yet")


class Monitor:
    def __init__(self, connection: Connection, on_look: Callable[[], object]) -> None:
        self._connection, self._on_look = connection, on_look
        self.snapshot = Snapshot()
        self._history: deque[RatePoint] = deque()
        self._read: Reader | None = None  # the stopped crawl that the snapshot is of
        self._watched_until = 0.0
        self._wake = threading.Event()
        self.surveyed = False  # a look has ended since somebody began to watch

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def watch(self) -> None:
        now = time.monotonic()
        idle, self._watched_until = now > self._watched_until, now + _INTEREST
        if idle:
            self.surveyed = False
            self._wake.set()

    def _run(self) -> None:
        while True:
            self._wake.clear()
            watched = time.monotonic() < self._watched_until
            self._on_look()
            try:
                self._connection.use(self._look)
                if watched:
                    self._connection.use(self._survey)
            except (RingcrawlError, sqlite3.Error, OSError) as error:
                self.snapshot = replace(self.snapshot, error=str(error))
            except Exception as error:  # the page must not freeze on old figures
                logging.exception("the web page could not read the crawl")
                self.snapshot = replace(self.snapshot, error=repr(error))
            self.surveyed = watched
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
        # Figures of another view would count the hosts that moved twice, or not at all.
        surveys = before.surveys if before.info and before.info.view == info.view else {}
        self.snapshot = Snapshot(time.time(), status, info, isinstance(crawl, Remote), surveys, tuple(self._history))

    def _survey(self, crawl: Reader) -> None:
        info, live = self.snapshot.info, isinstance(crawl, Remote)
        if info is None or info.silent:  # asking would wait for the silent
            return
        deadline = time.monotonic() + _WATCHED
        for _ in range(_SURVEYS if live else 1000):
            answers = crawl.surveys(Survey(info.view), 1)
            counted = {name: answer for name, answer in answers.items() if answer.census}
            self.snapshot = replace(self.snapshot, surveys=self.snapshot.surveys | counted)
            if time.monotonic() > deadline or not any(answer.counting for answer in answers.values()):
                return
            time.sleep(0.05 if live else 0)
