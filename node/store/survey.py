"""Figures on the hosts that a node owns.

This runs in the node's event loop, so counting goes in small steps, and only while somebody asks.
"""

import heapq
import sys
import time
from collections import Counter
from collections.abc import Callable, Generator
from typing import Generic, NamedTuple, TypeVar

from ringcrawl.node.common.states import FETCHED, PAGES, State
from ringcrawl.node.store.answers import CODED, ERRORS, code_of, name_of_host, result_in
from ringcrawl.node.store.failures import Failures
from ringcrawl.node.store.records import Store
from ringcrawl.node.store.schema import COUNTERS
from ringcrawl.protocol.survey import TOP, Census, HostFigures, Survey, Surveyed, Timeline, activity

_SLICE = 0.015  # seconds of counting for one request
_REST = 3.0  # seconds between two counts, at least,
_REST_FACTOR = 30  # and as a multiple of what the last one took
_STEP = 250  # rows
_SAMPLE = 200_000  # records that a timeline looks at
PERIODS = 120

_SUMS = ", ".join(
    "+".join(COUNTERS[state] for state in group) for group in (PAGES, FETCHED, (State.QUEUED, State.ASIDE), ERRORS)
)
_HOSTS = (
    f"SELECT host_id, digest, {_SUMS}, {', '.join(COUNTERS[state] for state in CODED)}"
    f" FROM hosts WHERE host_id > ? ORDER BY host_id LIMIT {_STEP}"
)
_RECORDS = "SELECT rank, id, data FROM records WHERE host_id = ? AND state = ? AND rank"

T = TypeVar("T")
Steps = Generator[None, None, T]
Owns = Callable[[int], bool]
Codes = tuple[tuple[str, int], ...]  # smaller than a Counter, and no work for the garbage collector


class _Host(NamedTuple):
    host_id: int
    fetched: int
    queued: int
    errors: int
    rate: float
    severity: float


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
        self._fetched: dict[int, int] = {}
        self._counted_at, self._counted_changes, self._view = 0.0, 0, ""

    def answer(self, request: Survey, owns: Owns) -> Surveyed:
        if request.view != self._view:  # it owns other hosts now
            self._view, self._census, self._timeline = request.view, _Count(), _Count()
        now, cache_key = time.monotonic(), self._store.changes
        census, timeline = self._census, self._timeline
        # A rate has to fall to zero even if nothing changes.
        moving = census.last and any(host.rate for host in census.last.busiest)
        census.advance(lambda: self._count_hosts(owns), now if moving else cache_key, now + _SLICE * 2 / 3)
        timeline.advance(lambda: self._count_times(owns), cache_key, now + _SLICE)
        age = 0.0 if self._counted_changes == cache_key else max(0.0, now - self._counted_at)
        return Surveyed(census.last, timeline.last, bool(census.steps or timeline.steps), age)

    def _count_hosts(self, owns: Owns) -> Steps[Census]:
        now, host_id, codes = time.monotonic(), -1, Counter[str]()
        changes, failures, counted = self._store.changes, Failures(self._store), dict[int, int]()
        busiest, failing = list[_Host](), list[_Host]()
        yield from failures.read()
        self._store.counters.flush()
        while hosts := self._store.db.execute(_HOSTS, (host_id,)).fetchall():
            rows = []
            for host_id, digest, pages, fetched, queued, errors, *coded in hosts:
                if not ((fetched or queued or any(coded)) and owns(host_id)):
                    continue
                codes["2xx"] += pages
                if any(coded):
                    codes.update(dict((yield from self._host_codes(host_id, digest, coded))))
                counted[host_id] = fetched
                rate = max(0, fetched - self._fetched.get(host_id, fetched)) / (now - self._counted_at)
                severity = errors and failures.severity(host_id, fetched, errors, coded[CODED.index(State.DEAD)])
                rows.append(_Host(host_id, fetched, queued, errors, round(rate, 2), round(severity, 2)))
            busiest += [row for row in rows if row.fetched or row.queued]
            busiest = heapq.nlargest(TOP, busiest, lambda row: activity(row.rate, row.fetched, row.queued))
            failing += [row for row in rows if row.errors]
            failing = heapq.nlargest(TOP, failing, lambda row: (row.severity, row.errors))
            yield
        self._fetched, self._counted_at, self._counted_changes = counted, now, changes
        tops = ([self._figures(row, failures) for row in top] for top in (busiest, failing))
        return Census(len(counted), dict(+codes), *tops)

    def _host_codes(self, host_id: int, digest: int, counts: list[int]) -> Steps[Codes]:
        cache_key = hash((digest, *counts))
        if (known := self._codes.get(host_id)) and known[0] == cache_key:
            return known[1]
        codes, ask = Counter[str](), self._store.db.execute
        states = [state for state, count in zip(CODED, counts, strict=True) if count and state != State.PLUGIN]
        for state in (*states, *self._store.counters.reasons(host_id)):
            rank, number = float("-inf"), 0
            while rows := (
                ask(f"{_RECORDS} = ? AND id > ? ORDER BY id LIMIT {_STEP}", (host_id, state, rank, number)).fetchall()
                or ask(f"{_RECORDS} > ? ORDER BY rank, id LIMIT {_STEP}", (host_id, state, rank)).fetchall()
            ):
                rank, number, _ = rows[-1]
                codes.update(filter(None, (code_of(state, result_in(row[2])) for row in rows)))
                yield
        self._codes[host_id] = cache_key, tuple((sys.intern(code), count) for code, count in codes.items())
        return self._codes[host_id][1]

    def _figures(self, row: _Host, failures: Failures) -> HostFigures:
        name, cause = name_of_host(self._store, row.host_id), failures.cause(row.host_id) if row.errors else ""
        return HostFigures(name, row.fetched, row.queued, row.errors, row.rate, cause[:1000], row.severity)

    def _count_times(self, owns: Owns) -> Steps[Timeline]:
        db, counts, width = self._store.db, Counter[int](), 1
        last = db.execute("SELECT max(id) FROM records").fetchone()[0] or 0
        stride = last // _SAMPLE + 1
        query = f"SELECT host_id, state, data FROM records WHERE id IN ({', '.join('?' * _STEP)})"
        for start in range(1, last + 1, stride * _STEP):
            for host_id, state, data in db.execute(query, range(start, start + stride * _STEP, stride)).fetchall():
                if state in FETCHED and (result := result_in(data)) and result.fetched_at and owns(host_id):
                    counts[result.fetched_at // (1000 * width)] += stride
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
