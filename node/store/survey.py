"""Figures on the hosts that a node owns.

This runs in the node's event loop, so counting goes in small steps, and only while somebody asks.
"""

import heapq
import sys
import time
from collections import Counter
from collections.abc import Callable, Generator
from typing import Generic, TypeVar

import msgspec

from ringcrawl.node.common.states import FETCHED, PAGES, State, is_exported
from ringcrawl.node.common.urls import hostname
from ringcrawl.node.store.records import Store
from ringcrawl.node.store.schema import COUNTERS
from ringcrawl.protocol.records import Page
from ringcrawl.protocol.survey import TOP, Census, HostFigures, Survey, Surveyed, Timeline, activity

_SLICE = 0.015  # seconds of counting for one request
_REST = 3.0  # seconds between two counts, at least,
_REST_FACTOR = 30  # and as a multiple of what the last one took
_STEP = 250  # rows
_SAMPLE = 200_000  # records that a timeline looks at
PERIODS = 120

_ERRORS = (State.FAILED, State.RETRY, State.DEAD)
# The counters do not tell the status of these, so their records are read.
_CODED = (*_ERRORS, State.REDIRECT, State.PROBED, State.TYPE, State.PLUGIN)
_SUMS = ", ".join(
    "+".join(COUNTERS[state] for state in group) for group in (PAGES, FETCHED, (State.QUEUED, State.ASIDE), _ERRORS)
)
_HOSTS = (
    f"SELECT host_id, digest, {_SUMS}, {', '.join(COUNTERS[state] for state in _CODED)}"
    f" FROM hosts WHERE host_id > ? ORDER BY host_id LIMIT {_STEP}"
)
_RECORDS = "SELECT rank, id, data FROM records WHERE host_id = ? AND state = ? AND rank"

T = TypeVar("T")
Steps = Generator[None, None, T]
Owns = Callable[[int], bool]
Codes = tuple[tuple[str, int], ...]  # smaller than a Counter, and no work for the garbage collector


class _Answer(msgspec.Struct, array_like=True, gc=False):
    """The first fields of a stored `Result`."""

    outcome: int
    final: bool
    serial: int
    fetched_at: int
    node: str
    status: int


_BEFORE = Page.__struct_fields__[2 : Page.__struct_fields__.index("result")]
_Stored = msgspec.defstruct("_Stored", [*_BEFORE, ("result", _Answer | None)], array_like=True, gc=False)
_decode = msgspec.msgpack.Decoder(_Stored).decode


def _answer(data: bytes) -> _Answer | None:
    try:
        answer: _Answer | None = _decode(data).result  # type: ignore[attr-defined]
    except (msgspec.DecodeError, TypeError, UnicodeDecodeError):  # a damaged row must not end the node
        return None
    return answer


class _Count(Generic[T]):
    """A count that is taken up where it was left, and repeated when it is out of date."""

    def __init__(self) -> None:
        self.last: T | None = None
        self.steps: Steps[T] | None = None
        self._cache_key: object = None
        self._cost = self._due = 0.0

    def advance(self, begin: Callable[[], Steps[T]], cache_key: object, deadline: float) -> None:
        began = time.monotonic()
        if self.steps is None:
            if cache_key == self._cache_key or began < self._due:
                return
            self.steps, self._cache_key, self._cost = begin(), cache_key, 0.0
        try:
            while time.monotonic() < deadline:
                next(self.steps)
        except StopIteration as end:
            self.last, self.steps = end.value, None
        now = time.monotonic()
        self._cost += now - began
        self._due = now + max(_REST, _REST_FACTOR * self._cost)


class _Surveyor:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._census, self._timeline = _Count[Census](), _Count[Timeline]()
        self._codes: dict[int, tuple[int, Codes]] = {}  # by host id, with a hash of the counters that they go with
        self._tried: dict[int, int] = {}
        self._counted_at, self._view = 0.0, ""

    def answer(self, request: Survey, owns: Owns) -> Surveyed:
        if request.view != self._view:  # it owns other hosts now
            self._view, self._census, self._timeline = request.view, _Count(), _Count()
        now, cache_key = time.monotonic(), self._store.changes
        census, timeline = self._census, self._timeline
        # A rate has to fall to zero even if nothing changes.
        moving = census.last and any(host.rate for host in census.last.busiest)
        census.advance(lambda: self._count_hosts(owns), now if moving else cache_key, now + _SLICE * 2 / 3)
        timeline.advance(lambda: self._count_times(owns), cache_key, now + _SLICE)
        return Surveyed(census.last, timeline.last, bool(census.steps or timeline.steps))

    def _count_hosts(self, owns: Owns) -> Steps[Census]:
        now, host_id, codes = time.monotonic(), -1, Counter[str]()
        tried: dict[int, int] = {}
        busiest: list[tuple[int, int, int, int, float]] = []
        failing = busiest[:]
        self._store.counters.flush()
        while hosts := self._store.db.execute(_HOSTS, (host_id,)).fetchall():
            rows = []
            for host_id, digest, pages, fetched, queued, errors, *coded in hosts:
                if not ((fetched or queued or any(coded)) and owns(host_id)):
                    continue
                codes["2xx"] += pages
                if any(coded):
                    codes.update(dict((yield from self._host_codes(host_id, digest, coded))))
                tried[host_id] = total = fetched + errors
                rate = max(0, total - self._tried.get(host_id, total)) / (now - self._counted_at)
                rows.append((host_id, fetched, queued, errors, rate))
            busiest = heapq.nlargest(TOP, busiest + rows, lambda row: activity(row[4], row[1], row[2]))
            failing = heapq.nlargest(TOP, failing + [row for row in rows if row[3]], lambda row: row[3])
            yield
        self._tried, self._counted_at = tried, now
        return Census(len(tried), dict(+codes), *([self._host(*row) for row in top] for top in (busiest, failing)))

    def _host_codes(self, host_id: int, digest: int, counts: list[int]) -> Steps[Codes]:
        cache_key = hash((digest, *counts))
        if (known := self._codes.get(host_id)) and known[0] == cache_key:
            return known[1]
        codes, ask = Counter[str](), self._store.db.execute
        states = [state for state, count in zip(_CODED, counts, strict=True) if count and state != State.PLUGIN]
        for state in (*states, *self._store.counters.reasons(host_id)):
            rank, number = float("-inf"), 0
            while rows := (
                ask(f"{_RECORDS} = ? AND id > ? ORDER BY id LIMIT {_STEP}", (host_id, state, rank, number)).fetchall()
                or ask(f"{_RECORDS} > ? ORDER BY rank, id LIMIT {_STEP}", (host_id, state, rank)).fetchall()
            ):
                rank, number, _ = rows[-1]
                for answer in filter(None, (_answer(row[2]) for row in rows)):
                    if answer.status or state in _ERRORS:
                        codes["2xx" if 200 <= answer.status < 300 else str(answer.status or "none")] += 1
                yield
        self._codes[host_id] = cache_key, tuple((sys.intern(code), count) for code, count in codes.items())
        return self._codes[host_id][1]

    def _host(self, host_id: int, fetched: int, queued: int, errors: int, rate: float) -> HostFigures:
        names = [hostname(entry.record.key) for entry in self._store.between(host_id, "http:", "https;", 1)]
        failed = (entry.record for state in _ERRORS for entry in self._store.first(host_id, state, 1))
        error = next((page.result.error for page in failed if isinstance(page, Page) and page.result), "")
        return HostFigures("".join(names), fetched, queued, errors, round(rate, 2), error[:200])

    def _count_times(self, owns: Owns) -> Steps[Timeline]:
        db, counts, width = self._store.db, Counter[int](), 1
        last = db.execute("SELECT max(id) FROM records").fetchone()[0] or 0
        stride = last // _SAMPLE + 1
        query = f"SELECT host_id, state, data FROM records WHERE id IN ({', '.join('?' * _STEP)})"
        for start in range(1, last + 1, stride * _STEP):
            for host_id, state, data in db.execute(query, range(start, start + stride * _STEP, stride)).fetchall():
                if is_exported(state) and (answer := _answer(data)) and answer.fetched_at and owns(host_id):
                    counts[answer.fetched_at // (1000 * width)] += stride
            width, counts = narrowed(width, counts)
            yield
        return Timeline(width, dict(counts), stride > 1)


def narrowed(width: int, counts: Counter[int]) -> tuple[int, Counter[int]]:
    """The same counts in fewer than `PERIODS` periods."""
    while counts and max(counts) - min(counts) >= PERIODS:
        width, before, counts = 2 * width, counts, Counter()
        for period, count in before.items():
            counts[period // 2] += count
    return width, counts


def survey(store: Store, request: Survey, owns: Owns) -> Surveyed:
    # It is kept on its store, so that it goes when the store does.
    surveyor: _Surveyor = vars(store).setdefault("surveyor", _Surveyor(store))
    return surveyor.answer(request, owns)
