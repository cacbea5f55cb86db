"""Counts and digests for each site, kept in step with the records, so that nothing needs to scan them."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence

from node.states import State
from node.store.schema import BODY_DIGEST, CHARGED, DIGEST, MASK, TALLY
from protocol.records import EVERYWHERE, SITE_BITS

_ADD = (
    f"INSERT INTO sites VALUES (?{', ?' * len(TALLY)}) ON CONFLICT DO UPDATE SET "
    + ", ".join(f"{column} = {column} + excluded.{column}" for column in TALLY[:DIGEST])
    + "".join(f", {column} = ({column} + excluded.{column}) & {MASK}" for column in TALLY[DIGEST:])
)
_SUMS = f"SELECT {', '.join(f'total({column})' for column in TALLY[:DIGEST])} FROM sites WHERE site BETWEEN ? AND ?"

Ranges = Iterable[tuple[int, int]]


def _sites(ranges: Ranges) -> Iterator[tuple[int, int]]:
    return ((start << SITE_BITS, (end << SITE_BITS) - 1) for start, end in ranges)


class Tallies:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._pending: dict[int, tuple[list[int], list[int]]] = {}
        self._owns: Callable[[int], bool] = lambda position: False
        self._others = [0] * DIGEST
        self.owned = [0] * DIGEST  # the sums over the sites that this node owns

    def count(self, site: int, sign: int, state: int, charged: bool, version: int, body_version: int) -> None:
        """Add one record to its site's tally, or take it out with a `sign` of -1."""
        tally, totals = self._pending.get(site) or self._begin(site)
        tally[state] += sign
        totals[state] += sign
        tally[DIGEST] += sign * version
        tally[BODY_DIGEST] += sign * body_version
        if charged:
            tally[CHARGED] += sign
            totals[CHARGED] += sign

    def _begin(self, site: int) -> tuple[list[int], list[int]]:
        owned = site != EVERYWHERE and self._owns(site >> SITE_BITS)
        entry = self._pending[site] = ([0] * len(TALLY), self.owned if owned else self._others)
        return entry

    def flush(self) -> None:
        if self._pending:
            pending, self._pending = self._pending, {}
            rows = ((site, *t[:DIGEST], t[DIGEST] & MASK, t[BODY_DIGEST] & MASK) for site, (t, _) in pending.items())
            self._db.executemany(_ADD, rows)

    def own(self, ranges: Ranges, owns: Callable[[int], bool]) -> None:
        self.flush()
        self._owns, self.owned = owns, [0] * DIGEST
        for bounds in _sites(ranges):
            sums = self._db.execute(_SUMS, bounds).fetchone()
            self.owned = [total + int(more) for total, more in zip(self.owned, sums, strict=True)]

    def get(self, site: int, slot: int) -> int:
        row = self._db.execute(f"SELECT {TALLY[slot]} FROM sites WHERE site = ?", (site,)).fetchone()
        pending = self._pending.get(site)
        return int((row[0] if row else 0) + (pending[0][slot] if pending else 0)) & MASK

    def after(self, site: int, slot: int, limit: int) -> list[tuple[int, int]]:
        """The next sites in order, each with one figure of its tally."""
        self.flush()
        query = f"SELECT site, {TALLY[slot]} FROM sites WHERE site > ? ORDER BY site LIMIT ?"
        return self._db.execute(query, (site, limit)).fetchall()

    def with_work(self, ranges: Ranges) -> Iterator[tuple[int, int]]:
        """Each site that has something to fetch, and how much of that goes ahead of its queue."""
        self.flush()
        query = "SELECT site, n_retry + n_aside AS n FROM sites WHERE site BETWEEN ? AND ? AND n + n_queued + n_guide"
        for bounds in _sites(ranges):
            yield from self._db.execute(query, bounds).fetchall()

    def with_states(self, ranges: Ranges, states: Sequence[State]) -> Iterator[tuple[int, State]]:
        """Each site with each of these states that it has pages in. The store may change between two of them."""
        columns = ", ".join(TALLY[state] for state in states)
        query = f"SELECT site, {columns} FROM sites WHERE site > ? AND site <= ? ORDER BY site LIMIT 1000"
        self.flush()
        for first, last in _sites(ranges):
            site = first - 1
            while rows := self._db.execute(query, (site, last)).fetchall():
                for site, *counts in rows:
                    yield from ((site, state) for state, count in zip(states, counts, strict=True) if count)

    def counts(self) -> Iterator[tuple[int, ...]]:
        """Every site in order, followed by its count for each state."""
        return self._db.execute(f"SELECT site, {', '.join(TALLY[: len(State)])} FROM sites ORDER BY site")

    # Records whose state may no longer follow from the settings

    def mark_stale(self, states: Iterable[State], site: int | None = None) -> None:
        self.flush()
        which, values = ("", ()) if site is None else ("AND site = ?", (site,))
        for state in states:
            query = f"INSERT OR IGNORE INTO stale SELECT site, {state:d} FROM sites WHERE {TALLY[state]} {which}"
            self._db.execute(query, values)

    def next_stale(self) -> tuple[int, int] | None:
        row: tuple[int, int] | None = self._db.execute("SELECT site, state FROM stale LIMIT 1").fetchone()
        return row

    def clear_stale(self, site: int, state: int) -> None:
        self._db.execute("DELETE FROM stale WHERE site = ? AND state = ?", (site, state))
