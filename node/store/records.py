"""The records and bodies of one node. Writes gather in one transaction until `commit`."""

import sqlite3
from collections.abc import Callable, Container, Sequence
from typing import Any

import msgpack
from msgspec import Struct
from msgspec.structs import astuple, replace

from ringcrawl.node.common.states import State, is_exported
from ringcrawl.node.store.counters import Counters
from ringcrawl.protocol.records import Body, Fact, Page, Record, Result, body_digest, merge, pack_fields, record_digest

_COLUMNS = "id, host_id, key, state, rank, digest, body_digest, data"
_SELECT = f"SELECT {_COLUMNS} FROM records"
# Its place among a page's stored fields, which leave out the URL and the host.
_RESULT = Page.__struct_fields__.index("result") - 2
_UNEXPANDED = 2000  # entries kept in memory

Key = tuple[int, str]


class Entry(Struct, frozen=True, gc=False):
    id: int
    record: Record
    state: int
    rank: float
    digest: int
    body_digest: int  # 0 if the body is not here


def encode(record: Record) -> bytes:
    fields: Sequence[object]
    if isinstance(record, Fact):
        fields = record.serial, record.value
    else:
        fields = list(astuple(record)[2:])
        fields[_RESULT] = record.result and astuple(record.result)
    data: bytes = pack_fields(fields)
    return data


def _decode(row: tuple[Any, ...]) -> Entry:
    number, host_id, key, state, rank, digest, body_hash, data = row
    fields = msgpack.unpackb(data, use_list=False)
    if state == State.FACT:
        return Entry(number, Fact(key, host_id, *fields), state, rank, digest, body_hash)
    if fields[_RESULT]:
        fields = (*fields[:_RESULT], Result(*fields[_RESULT]), *fields[_RESULT + 1 :])
    url = key.partition("#")[0] if "#" in key else key
    return Entry(number, Page(url, host_id, *fields), state, rank, digest, body_hash)


def _result(record: Record) -> Result | None:
    return record.result if isinstance(record, Page) else None


class Store:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.counters = Counters(db)
        self.changes = 0
        # A new result is read again to expand it, to send it, and to record it as expanded.
        self._unexpanded: dict[Key, Entry] = {}

    def commit(self) -> None:
        self.counters.flush()
        self.db.commit()

    def meta(self, key: str) -> Any:
        row = self.db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
        return row and row[0]

    def set_meta(self, key: str, value: str | bytes | float) -> None:
        self.db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))

    # Writing

    def merge(self, record: Record, body: Body | None, place: Callable[[Page], tuple[int, float]]) -> Entry | None:
        """Merge a record, with the body of its result if that is at hand. Returns the entry if anything changed.

        `place` gives a page its state and rank.
        """
        old = self.get(record.host_id, record.key)
        new = merge(old.record, record) if old else record
        digest, body_hash = record_digest(new), old.body_digest if old else 0
        if isinstance(new, Page) and isinstance(record, Page):
            if old and isinstance(old.record, Page) and old.record.result != new.result:
                body_hash = 0
            if body is not None and not body_hash and new.result is not None and new.result == record.result:
                body_hash = body_digest(new)
        if old and (digest, body_hash) == (old.digest, old.body_digest):
            return None

        state, rank, unexpanded = (*place(new), new.unexpanded) if isinstance(new, Page) else _FACT
        data = encode(new)
        if old is None:
            values = new.host_id, new.key, state, rank, unexpanded, digest, body_hash, data
            number = self.db.execute("INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", values).lastrowid or 0
        else:
            number = old.id
            # SQLite rewrites the index on any column that is set, whether or not it changes.
            moved = () if (state, rank) == (old.state, old.rank) else (state, rank)
            self.db.execute(_UPDATE_MOVED if moved else _UPDATE, (*moved, unexpanded, digest, body_hash, data, number))
            self._forget(old)
        if body_hash != (old.body_digest if old else 0):
            self._replace_body(number, body if body_hash else None)
        if old is None or (state, body_hash, _result(new)) != (old.state, old.body_digest, _result(old.record)):
            self.note_arrival(number, state)
        entry = Entry(number, new, state, rank, digest, body_hash)
        self._count(entry, 1)
        if unexpanded:
            if len(self._unexpanded) >= _UNEXPANDED:
                self._unexpanded.clear()
            self._unexpanded[new.host_id, new.key] = entry
        self.changes += 1
        return entry

    def note_arrival(self, number: int, state: int) -> None:
        if is_exported(state):
            self.db.execute("INSERT OR REPLACE INTO arrivals (id) VALUES (?)", (number,))

    def _replace_body(self, number: int, body: Body | None) -> None:
        if body is None:
            self.db.execute("DELETE FROM bodies WHERE id = ?", (number,))
        else:
            self.db.execute(_PUT_BODY, (number, *astuple(body)))

    def _count(self, entry: Entry, sign: int) -> None:
        record = entry.record
        counted = isinstance(record, Page) and record.counted
        self.counters.count(record.host_id, sign, entry.state, counted, entry.digest, entry.body_digest)

    def _forget(self, entry: Entry) -> None:
        """Its row has been changed or deleted."""
        self._unexpanded.pop((entry.record.host_id, entry.record.key), None)
        self._count(entry, -1)

    def move(self, entry: Entry, state: int, rank: float) -> Entry:
        self.db.execute("UPDATE records SET state = ?, rank = ? WHERE id = ?", (state, rank, entry.id))
        if state != entry.state:
            self.note_arrival(entry.id, state)
        self._forget(entry)
        self._count(entry := replace(entry, state=state, rank=rank), 1)
        self.changes += 1
        return entry

    def delete(self, entry: Entry) -> None:
        self.db.execute("DELETE FROM records WHERE id = ?", (entry.id,))
        if is_exported(entry.state):
            self.db.execute("DELETE FROM arrivals WHERE id = ?", (entry.id,))
        if entry.body_digest:
            self._replace_body(entry.id, None)
        self._forget(entry)

    # Reading

    def get(self, host_id: int, key: str) -> Entry | None:
        if entry := self._unexpanded.get(both := (host_id, key)):
            return entry
        row = self.db.execute(_GET, both).fetchone()
        return _decode(row) if row else None

    def contains(self, host_id: int, key: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM records WHERE host_id = ? AND key = ?", (host_id, key)).fetchone())

    def page(self, host_id: int, url: str) -> Page | None:
        entry = self.get(host_id, url)
        return entry.record if entry and isinstance(entry.record, Page) else None

    def fact(self, host_id: int, key: str) -> Fact | None:
        entry = self.get(host_id, key)
        return entry.record if entry and isinstance(entry.record, Fact) else None

    def body(self, entry: Entry, *, earlier: bool = True) -> Body | None:
        """A body that is to be stored again or copied needs its earlier versions."""
        columns = _BODY if earlier else _BODY.removesuffix(", earlier")
        row = self.db.execute(f"SELECT {columns} FROM bodies WHERE id = ?", (entry.id,)).fetchone()
        return Body(row[0], row[1], bool(row[2]), *row[3:]) if row else None

    def outlinks(self, entry: Entry) -> bytes | None:
        row = self.db.execute("SELECT outlinks FROM bodies WHERE id = ?", (entry.id,)).fetchone()
        return row[0] if row else None

    def annotations(self, entry: Entry) -> dict[str, Any]:
        row = self.db.execute("SELECT annotations FROM bodies WHERE id = ?", (entry.id,)).fetchone()
        return msgpack.unpackb(row[0]) if row and row[0] else {}

    def content(self, entry: Entry) -> bytes | None:
        row = self.db.execute("SELECT content FROM bodies WHERE id = ?", (entry.id,)).fetchone()
        return row[0] if row else None

    def head(self, entry: Entry) -> bytes:
        row = self.db.execute("SELECT head FROM bodies WHERE id = ?", (entry.id,)).fetchone()
        return row[0] if row else b""

    def ranked(
        self, host_id: int, state: int, lowest: float, below: float, limit: int, skip: Container[str] = ()
    ) -> list[Entry]:
        """Like `first`, within a range of ranks, and less those whose keys are in `skip`."""
        query = f"{_SELECT} WHERE host_id = ? AND state = ? AND rank >= ? AND rank < ? ORDER BY rank, id LIMIT ?"
        return [
            _decode(row) for row in self.db.execute(query, (host_id, state, lowest, below, limit)) if row[2] not in skip
        ]

    def first(self, host_id: int, state: int, limit: int) -> list[Entry]:
        """A host's pages in one state: the lowest rank first, then in the order of discovery."""
        return [_decode(row) for row in self.db.execute(_FIRST, (host_id, state, limit))]

    def following(self, host_id: int, state: int, last: Entry, limit: int) -> list[Entry]:
        """What comes after `last` in the order of `first`."""
        where, rank = f"{_SELECT} WHERE host_id = ? AND state = ? AND rank", last.rank
        rows = self.db.execute(f"{where} = ? AND id > ? ORDER BY id LIMIT ?", (host_id, state, rank, last.id, limit))
        later = f"{where} > ? ORDER BY rank, id LIMIT ?", (host_id, state, rank, limit)
        return [_decode(row) for row in rows.fetchall() or self.db.execute(*later)]

    def tasks(self, host_id: int, state: int, limit: int) -> list[Entry]:
        query = f"{_SELECT} WHERE host_id = ? AND state = ? AND instr(key, '#') LIMIT ?"
        return [_decode(row) for row in self.db.execute(query, (host_id, state, limit))]

    def scan(self, after: Key, wanted: Callable[[int], bool], limit: int) -> tuple[list[Entry], Key | None]:
        """Those of the next `limit` records whose states are wanted, and where to go on, if there may be more."""
        query = f"{_SELECT} WHERE (host_id, key) > (?, ?) ORDER BY host_id, key LIMIT ?"
        rows = self.db.execute(query, (*after, limit)).fetchall()
        return [_decode(row) for row in rows if wanted(row[3])], rows[-1][1:3] if len(rows) == limit else None

    def arrivals(self, after: int, limit: int) -> list[tuple[int, Entry]]:
        """The records that arrived after a position, each with its own."""
        query = f"SELECT position, {_COLUMNS} FROM arrivals JOIN records USING (id) WHERE position > ?"
        rows = self.db.execute(f"{query} ORDER BY position LIMIT ?", (after, limit))
        return [(row[0], _decode(row[1:])) for row in rows]

    def between(self, host_id: int, first: str, last: str, limit: int) -> list[Entry]:
        query = f"{_SELECT} WHERE host_id = ? AND key BETWEEN ? AND ? ORDER BY key LIMIT ?"
        return [_decode(row) for row in self.db.execute(query, (host_id, first, last, limit))]

    def digests(self, host_id: int, first: str, last: str, bodies: bool, limit: int) -> list[tuple[str, int]]:
        """Like `between`, but only each key and the digest of its record or body."""
        column = "body_digest" if bodies else "digest"
        query = f"SELECT key, {column} FROM records WHERE host_id = ? AND key BETWEEN ? AND ? ORDER BY key LIMIT ?"
        return self.db.execute(query, (host_id, first, last, limit)).fetchall()

    def unexpanded(self) -> list[Key]:
        return self.db.execute("SELECT host_id, key FROM records INDEXED BY to_expand WHERE unexpanded").fetchall()


_FACT = State.FACT, 0, False
_UPDATE = "UPDATE records SET unexpanded = ?, digest = ?, body_digest = ?, data = ? WHERE id = ?"
_UPDATE_MOVED = _UPDATE.replace("SET", "SET state = ?, rank = ?,")
_GET = f"{_SELECT} WHERE host_id = ? AND key = ?"
_FIRST = f"{_SELECT} WHERE host_id = ? AND state = ? ORDER BY rank, id LIMIT ?"
_BODY = ", ".join(Body.__struct_fields__)
_PUT_BODY = f"INSERT OR REPLACE INTO bodies (id, {_BODY}) VALUES (?{', ?' * len(Body.__struct_fields__)})"
LAST_KEY = "\U0010ffff"
