"""Counts and digests for each host, kept in step with the records, so that nothing needs to scan them."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress

from ringcrawl.node.common.states import FIRST_REASON, State, name_of
from ringcrawl.node.store.schema import BODY_DIGEST, COUNTED, COUNTERS, DIGEST, MASK
from ringcrawl.protocol.records import EVERYWHERE, HOST_BITS

_ADD = (
    f"INSERT INTO hosts VALUES (?{', ?' * len(COUNTERS)}) ON CONFLICT DO UPDATE SET "
    + ", ".join(f"{column} = {column} + excluded.{column}" for column in COUNTERS[:DIGEST])
    + "".join(f", {column} = ({column} + excluded.{column}) & {MASK}" for column in COUNTERS[DIGEST:])
)
_SUMS = (
    f"SELECT {', '.join(f'total({column})' for column in COUNTERS[:DIGEST])} FROM hosts WHERE host_id BETWEEN ? AND ?"
)

_ADD_REASON = "INSERT INTO reasons VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET n = n + excluded.n"
_REASON_SUMS = "SELECT state, sum(n) FROM reasons WHERE host_id BETWEEN ? AND ? GROUP BY 1"

Ranges = Iterable[tuple[int, int]]


def _host_ids(ranges: Ranges) -> Iterator[tuple[int, int]]:
    return ((start << HOST_BITS, (end << HOST_BITS) - 1) for start, end in ranges)


def named(counts: Counter[int]) -> dict[str, int]:
    """By the states' names, and without those that count nothing."""
    found = Counter[str]()
    for state, count in counts.items():
        found[name_of(state)] += count
    return dict(+found)


class Counters:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._pending: dict[int, tuple[list[int], list[int]]] = {}
        self._owns: Callable[[int], bool] = lambda position: False
        self._others = [0] * DIGEST
        self.owned = [0] * DIGEST  # the sums over the hosts that this node owns
        self._pending_reasons: Counter[tuple[int, int]] = Counter()  # by host and state
        self._owned_reasons: Counter[int] = Counter()

    def count(self, host_id: int, sign: int, state: int, counted: bool, digest: int, body_digest: int) -> None:
        """Add one record to its host's counters, or take it out with a `sign` of -1."""
        counter, totals = self._pending.get(host_id) or self._begin(host_id)
        if state >= FIRST_REASON:
            self._pending_reasons[host_id, state] += sign
            self._owned_reasons[state] += sign * (totals is self.owned)
            state = State.PLUGIN
        counter[state] += sign
        totals[state] += sign
        counter[DIGEST] += sign * digest
        counter[BODY_DIGEST] += sign * body_digest
        if counted:
            counter[COUNTED] += sign
            totals[COUNTED] += sign

    def _begin(self, host_id: int) -> tuple[list[int], list[int]]:
        owned = host_id != EVERYWHERE and self._owns(host_id >> HOST_BITS)
        entry = self._pending[host_id] = ([0] * len(COUNTERS), self.owned if owned else self._others)
        return entry

    def flush(self) -> None:
        if self._pending:
            pending, self._pending = self._pending, {}
            rows = (
                (host_id, *t[:DIGEST], t[DIGEST] & MASK, t[BODY_DIGEST] & MASK) for host_id, (t, _) in pending.items()
            )
            self._db.executemany(_ADD, rows)
            self._db.executemany(_ADD_REASON, ((*key, n) for key, n in self._pending_reasons.items()))
            self._pending_reasons.clear()

    def own(self, ranges: Ranges, owns: Callable[[int], bool]) -> None:
        self.flush()
        self._owns, self.owned = owns, [0] * DIGEST
        self._owned_reasons.clear()
        for bounds in _host_ids(ranges):
            sums = self._db.execute(_SUMS, bounds).fetchone()
            self.owned = [total + int(more) for total, more in zip(self.owned, sums, strict=True)]
            if sums[State.PLUGIN]:
                self._owned_reasons.update(dict(self._db.execute(_REASON_SUMS, bounds)))

    def figures(self) -> dict[str, int]:
        """The URLs in each state, by its name, over the hosts that this node owns."""
        return named(Counter(dict(enumerate(self.owned[: State.PLUGIN]))) + self._owned_reasons)

    def reasons(self, host_id: int) -> dict[int, int]:
        self.flush()
        return dict(self._db.execute("SELECT state, n FROM reasons WHERE host_id = ? AND n", (host_id,)))

    def _spelt_out(self, host_id: int, state: int) -> Iterable[int]:
        return self.reasons(host_id) if state == State.PLUGIN else (state,)

    def get(self, host_id: int, column: int) -> int:
        row = self._db.execute(f"SELECT {COUNTERS[column]} FROM hosts WHERE host_id = ?", (host_id,)).fetchone()
        pending = self._pending.get(host_id)
        return int((row[0] if row else 0) + (pending[0][column] if pending else 0)) & MASK

    def after(self, host_id: int, column: int, limit: int) -> list[tuple[int, int]]:
        """The next host ids in order, each with one of its counters."""
        self.flush()
        query = f"SELECT host_id, {COUNTERS[column]} FROM hosts WHERE host_id > ? ORDER BY host_id LIMIT ?"
        return self._db.execute(query, (host_id, limit)).fetchall()

    def with_work(self, ranges: Ranges) -> Iterator[tuple[int, int]]:
        """Each host that has something to fetch, and how much of that goes ahead of its queue."""
        self.flush()
        query = "SELECT host_id, n_retry + n_aside AS n FROM hosts WHERE host_id BETWEEN ? AND ?"
        query += " AND n + n_queued + n_sitemap"
        for bounds in _host_ids(ranges):
            yield from self._db.execute(query, bounds).fetchall()

    def with_states(self, ranges: Ranges, states: Sequence[State]) -> Iterator[tuple[int, int]]:
        """Each pair of a host and one of these states that has pages. The store may change during the iteration."""
        columns = ", ".join(COUNTERS[state] for state in states)
        query = f"SELECT host_id, {columns} FROM hosts WHERE host_id > ? AND host_id <= ? ORDER BY host_id LIMIT 1000"
        self.flush()
        for first, last in _host_ids(ranges):
            host_id = first - 1
            while rows := self._db.execute(query, (host_id, last)).fetchall():
                for host_id, *counts in rows:
                    for state in compress(states, counts):
                        yield from ((host_id, each) for each in self._spelt_out(host_id, state))

    def counts(self) -> Iterator[tuple[int, ...]]:
        """Every host id in order, followed by its count for each state."""
        return self._db.execute(f"SELECT host_id, {', '.join(COUNTERS[: len(State)])} FROM hosts ORDER BY host_id")

    def row(self, host_id: int) -> tuple[int, ...]:
        """One host's row of `counts`."""
        query = f"SELECT host_id, {', '.join(COUNTERS[: len(State)])} FROM hosts WHERE host_id = ?"
        return self._db.execute(query, (host_id,)).fetchone() or (host_id, *[0] * len(State))

    # Records whose state may no longer follow from the settings

    def mark_stale(self, states: Iterable[State], host_id: int | None = None) -> None:
        self.flush()
        which, values = ("", ()) if host_id is None else ("AND host_id = ?", (host_id,))
        for state in states:
            query = f"INSERT OR IGNORE INTO stale SELECT host_id, {state:d} FROM hosts WHERE {COUNTERS[state]} {which}"
            if state == State.PLUGIN:
                query = f"INSERT OR IGNORE INTO stale SELECT host_id, state FROM reasons WHERE n {which}"
            self._db.execute(query, values)

    def next_stale(self) -> tuple[int, int] | None:
        row: tuple[int, int] | None = self._db.execute("SELECT host_id, state FROM stale LIMIT 1").fetchone()
        return row

    def clear_stale(self, host_id: int, state: int) -> None:
        self._db.execute("DELETE FROM stale WHERE host_id = ? AND state = ?", (host_id, state))
