"""The records and bodies of one node. Writes gather in one transaction until `commit`.

What is read from disk is checked. A copy that fails counts as missing, and is deleted unless the store is only read.
"""

import sqlite3
from collections.abc import Callable, Container
from functools import cache
from typing import Any

import msgpack
from msgspec.structs import astuple, replace

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.states import FIRST_REASON, State, is_exported
from ringcrawl.node.store import checksums
from ringcrawl.node.store.counters import Counters
from ringcrawl.node.store.damage import GARBLED, Damage
from ringcrawl.node.store.damage import Key as Key
from ringcrawl.node.store.forgotten import ALL, FORGET, Forgotten
from ringcrawl.node.store.rows import COLUMNS, Row, decode, encode, is_sound
from ringcrawl.node.store.rows import Entry as Entry
from ringcrawl.node.store.schema import FORMAT
from ringcrawl.protocol.records import (
    EVERYWHERE,
    Body,
    Fact,
    Page,
    Record,
    Result,
    body_digest,
    merge,
    record_digest,
)

_SELECT = f"SELECT {COLUMNS} FROM records"
_NEAR = 50_000  # keys on each side of a garbled one, among which the right one is sought
_AT_HAND = 2000  # entries kept in memory

PURGING = "purging"  # in `meta`: the key of an order whose records may still be here, `ALL` before any other
LAST_KEY = "\U0010ffff"
FIRST, LAST = (EVERYWHERE - 1, ""), (2**63 - 1, LAST_KEY)


def just_before(key: str) -> str:
    """Where a scan must begin so that this key comes first."""
    return key[:-1] + chr(ord(key[-1]) - 1) + LAST_KEY


def _result(record: Record) -> Result | None:
    return record.result if isinstance(record, Page) else None


class Store:
    def __init__(self, db: sqlite3.Connection, *, forgets: bool = True) -> None:
        self.db = db
        version, readonly = db.execute("SELECT * FROM pragma_user_version, pragma_query_only").fetchone()
        self._checked, self._writable = version == FORMAT, not readonly
        self.damage = Damage(db, self._writable)
        self.counters = Counters(db)
        self.changes = 0
        # Entries that will soon be read again: a page to record its result, and that to expand and send it.
        self._at_hand: dict[Key, Entry] = {}
        self._newest: tuple[int, Body | None] = 0, None  # the last body written, whose links are read next
        orders = self.between(EVERYWHERE, FORGET, FORGET + LAST_KEY, 2**31) if forgets else ()
        self.forgotten = Forgotten(entry.record for entry in orders if isinstance(entry.record, Fact))
        self.unpurged: list[str] = []  # the keys of new orders, for `Purge`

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
        if self.forgotten.covers(record):
            return None
        if (old := self._get(record.host_id, record.key)) and self.forgotten.covers(old.record):
            self.delete(old)
            old = None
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
        key, values = new.key, (unexpanded, digest, body_hash, encode(new))
        checksum = checksums.of_row(new.host_id, key.encode(), state, *values)
        if old is None:
            number = self.db.execute(_INSERT, (new.host_id, key, state, rank, *values, checksum)).lastrowid or 0
        else:
            number = old.id
            # SQLite rewrites the index on any column that is set, whether or not it changes.
            moved = () if (state, rank) == (old.state, old.rank) else (state, rank)
            self.db.execute(_UPDATE_MOVED if moved else _UPDATE, (*moved, *values, checksum, number))
            self._discount(old)
        if body_hash != (old.body_digest if old else 0):
            self._replace_body(number, body if body_hash else None)
        if old is None or (state, body_hash, _result(new)) != (old.state, old.body_digest, _result(old.record)):
            self.note_arrival(number, state)
        entry = Entry(number, new, state, rank, digest, body_hash)
        self._count(entry, 1)
        if unexpanded:
            self.keep_at_hand(entry)
        elif isinstance(new, Fact) and key.startswith(FORGET):
            self._learn(new)
        self.changes += 1
        return entry

    def keep_at_hand(self, entry: Entry) -> None:
        """It must be as it is stored."""
        if len(self._at_hand) >= _AT_HAND:
            self._at_hand.clear()
        self._at_hand[entry.record.host_id, entry.record.key] = entry

    def _learn(self, order: Fact) -> None:
        if self.forgotten.learn(order):
            self.unpurged.append(order.key)
            self.set_meta("forgotten", self.forgotten.mark)
            self.set_meta(PURGING, ALL if ALL in (order.key, self.meta(PURGING)) else FORGET)

    def note_arrival(self, number: int, state: int) -> None:
        if is_exported(state):
            self.db.execute("INSERT OR REPLACE INTO arrivals (id) VALUES (?)", (number,))

    def _replace_body(self, number: int, body: Body | None) -> None:
        self._newest = number, body
        if body is None:
            self.db.execute("DELETE FROM bodies WHERE id = ?", (number,))
            self.db.execute("DELETE FROM checksums WHERE id = ?", (number,))
        else:
            self.db.execute(_PUT_BODY, (number, *astuple(body)))
            self.db.execute("INSERT OR REPLACE INTO checksums VALUES (?, ?)", (number, checksums.of_body(body)))

    def _count(self, entry: Entry, sign: int) -> None:
        record = entry.record
        counted = isinstance(record, Page) and record.counted
        self.counters.count(record.host_id, sign, entry.state, counted, entry.digest, entry.body_digest)

    def _discount(self, entry: Entry) -> None:
        """Its row has been changed or deleted."""
        self._at_hand.pop((entry.record.host_id, entry.record.key), None)
        self._count(entry, -1)

    def move(self, entry: Entry, state: int, rank: float) -> Entry:
        self.db.execute(_MOVE, (state, rank, entry.id))
        if state != entry.state:
            self.note_arrival(entry.id, state)
        self._discount(entry)
        self._count(entry := replace(entry, state=state, rank=rank), 1)
        self.changes += 1
        return entry

    def delete(self, entry: Entry) -> None:
        self.db.execute("DELETE FROM records WHERE id = ?", (entry.id,))
        if is_exported(entry.state):
            self.db.execute("DELETE FROM arrivals WHERE id = ?", (entry.id,))
        if entry.body_digest:
            self._replace_body(entry.id, None)
        self._discount(entry)

    # Damage

    def _is_sound(self, row: Row) -> bool:
        if self._checked and not is_sound(row):
            self._drop_row(row)
            return False
        return True

    def _drop_row(self, row: Row) -> None:
        number, host_id, state, digest, body_hash = (row[n] if type(row[n]) is int else 0 for n in (0, 1, 3, 5, 6))
        name, expected = row[2] or b"", checksums.key_part(row[9] if type(row[9]) is int else 0)
        key = host_id, name.decode(errors="replace")
        if checksums.of_key(name) != expected:
            self.damage.note((host_id, f"{key[1]}{GARBLED}{expected}"))
        elif name.startswith((b"http://", b"https://")):  # its host id may be what is wrong
            self.damage.note((host_id_of(key[1], self.meta("key")), key[1]))
        else:
            self.damage.note(key)
        if self._writable:
            for table in ("records", "arrivals", "bodies", "checksums"):
                self.db.execute(f"DELETE FROM {table} WHERE id = ?", (number,))
            self._at_hand.clear()  # the row's key may be garbled
            self._newest = 0, None
            # What it was counted as can only be guessed.
            state = state if 0 <= state < State.PLUGIN or state >= FIRST_REASON else State.FETCHED
            counted = bool(body_hash) and state not in (State.INTERNAL, State.PROBED)
            self.counters.count(host_id, -1, state, counted, digest, body_hash)
            self.changes += 1

    def _drop_body(self, entry: Entry) -> None:
        record = entry.record
        self.damage.note((record.host_id, record.key))
        if self._writable:
            values = isinstance(record, Page) and record.unexpanded, entry.digest, 0, encode(record)
            checksum = checksums.of_row(record.host_id, record.key.encode(), entry.state, *values)
            self.db.execute(_UPDATE, (*values, checksum, entry.id))
            self._replace_body(entry.id, None)
            self._discount(entry)
            self._count(replace(entry, body_digest=0), 1)
            self.changes += 1

    # Reading

    def get(self, host_id: int, key: str) -> Entry | None:
        entry = self._get(host_id, key)
        return None if entry is None or self.forgotten.covers(entry.record) else entry

    def _get(self, host_id: int, key: str) -> Entry | None:
        if entry := self._at_hand.get(both := (host_id, key)):
            return entry
        row = self.db.execute(_GET, both).fetchone()
        return decode(row) if row and self._is_sound(row) else None

    def identify(self, host_id: int, key: str) -> Entry | None:
        """Like `get`, but it also takes a garbled key from the account of damage."""
        near, garbled, expected = key.rpartition(GARBLED)
        if not garbled:
            return self.get(host_id, key)
        for way in ("> ? ORDER BY key", "<= ? ORDER BY key DESC"):
            query = f"SELECT CAST(key AS BLOB) FROM records WHERE host_id = ? AND key {way} LIMIT {_NEAR}"
            for (other,) in self.db.execute(query, (host_id, near)).fetchall():
                if str(checksums.of_key(other)) == expected:
                    return self.get(host_id, other.decode(errors="replace"))
        return self.get(host_id, near)

    def contains(self, host_id: int, key: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM records WHERE host_id = ? AND key = ?", (host_id, key)).fetchone())

    def page(self, host_id: int, url: str) -> Page | None:
        entry = self.get(host_id, url)
        return entry.record if entry and isinstance(entry.record, Page) else None

    def fact(self, host_id: int, key: str) -> Fact | None:
        entry = self.get(host_id, key)
        return entry.record if entry and isinstance(entry.record, Fact) else None

    def numbered(self, number: int) -> Entry | None:
        return next(iter(self._entries(f"{_SELECT} WHERE id = ? LIMIT ?", number, limit=1)), None)

    def _rows(self, query: str, *values: object, limit: int) -> list[Row]:
        """Those that pass their checksums. The query's last parameter is its limit."""
        asked = limit
        while True:
            rows = self.db.execute(query, (*values, asked)).fetchall()
            sound = [row for row in rows if self._is_sound(row)]
            if len(sound) >= limit or len(rows) < asked:
                return sound[:limit]
            asked += len(rows) - len(sound)

    def _entries(self, query: str, *values: object, limit: int) -> list[Entry]:
        return [*map(decode, self._rows(query, *values, limit=limit))]

    # A part of a body is None or empty if the body is not here, or has turned out to be damaged.

    def _parts(self, entry: Entry, first: str, last: str = "") -> Row | None:
        start, query = _parts_query(first, last or first)
        row: Row | None = self.db.execute(query, (entry.id,)).fetchone()
        if row and (not self._checked or checksums.fit(row[0], start, row[1:])):
            return row[1:]
        if (row or entry.body_digest) and (now := self.numbered(entry.id)) and now.body_digest:
            self._drop_body(now)
        return None

    def body(self, entry: Entry, *, earlier: bool = True) -> Body | None:
        """A body that is to be stored again, copied or archived needs `earlier`, which brings `loaded` too."""
        row = self._parts(entry, "head", "loaded" if earlier else "annotations")
        return Body(row[0], row[1], row[2] == b"1", row[3].decode(), *row[4:]) if row else None

    def _part(self, entry: Entry, name: str) -> bytes | None:
        number, body = self._newest
        if body and number == entry.id:
            part: bytes = getattr(body, name)
            return part
        return row[0] if (row := self._parts(entry, name)) else None

    def outlinks(self, entry: Entry) -> bytes | None:
        return self._part(entry, "outlinks")

    def packed_annotations(self, entry: Entry) -> bytes | None:
        return self._part(entry, "annotations")

    def annotations(self, entry: Entry) -> dict[str, Any]:
        return msgpack.unpackb(packed) if (packed := self.packed_annotations(entry)) else {}

    def content(self, entry: Entry) -> bytes | None:
        return self._part(entry, "content")

    def head(self, entry: Entry) -> bytes:
        return self._part(entry, "head") or b""

    # These also give records that are forgotten and yet to be deleted.

    def ranked(
        self, host_id: int, state: int, lowest: float, below: float, limit: int, skip: Container[str] = ()
    ) -> list[Entry]:
        """Like `first`, within a range of ranks, and less those whose keys are in `skip`."""
        query = f"{_SELECT} WHERE host_id = ? AND state = ? AND rank >= ? AND rank < ? ORDER BY rank, id LIMIT ?"
        rows = self._rows(query, host_id, state, lowest, below, limit=limit)
        return [decode(row) for row in rows if row[2].decode() not in skip]

    def first(self, host_id: int, state: int, limit: int) -> list[Entry]:
        """A host's pages in one state: the lowest rank first, then in the order of discovery."""
        return self._entries(_FIRST, host_id, state, limit=limit)

    def following(self, host_id: int, state: int, last: Entry, limit: int) -> list[Entry]:
        """What comes after `last` in the order of `first`."""
        where, values = f"{_SELECT} WHERE host_id = ? AND state = ? AND rank", (host_id, state, last.rank)
        entries = self._entries(f"{where} = ? AND id > ? ORDER BY id LIMIT ?", *values, last.id, limit=limit)
        return entries or self._entries(f"{where} > ? ORDER BY rank, id LIMIT ?", *values, limit=limit)

    def tasks(self, host_id: int, state: int, limit: int) -> list[Entry]:
        query = f"{_SELECT} WHERE host_id = ? AND state = ? AND instr(key, '#') LIMIT ?"
        return self._entries(query, host_id, state, limit=limit)

    def scan(self, after: Key, wanted: Callable[[int], bool], limit: int) -> tuple[list[Entry], Key | None]:
        """Those of the next `limit` records whose states are wanted, and where to go on, if there may be more."""
        rows = self._rows(f"{_SELECT} WHERE (host_id, key) > (?, ?) ORDER BY host_id, key LIMIT ?", *after, limit=limit)
        resume = (rows[-1][1], rows[-1][2].decode()) if len(rows) == limit else None
        return [decode(row) for row in rows if wanted(row[3])], resume

    def after(self, key: Key, last: Key | None, limit: int) -> list[Entry]:
        """The next records, up to the `last`."""
        query = f"{_SELECT} WHERE (host_id, key) > (?, ?) AND (host_id, key) <= (?, ?) ORDER BY host_id, key LIMIT ?"
        return self._entries(query, *key, *(last or LAST), limit=limit)

    def arrivals(self, after: int, limit: int) -> list[tuple[int, Entry]]:
        """The records that arrived after a position, each with its own."""
        query = f"SELECT {COLUMNS}, position FROM arrivals JOIN records USING (id) WHERE position > ?"
        return [(row[-1], decode(row)) for row in self._rows(f"{query} ORDER BY position LIMIT ?", after, limit=limit)]

    def between(self, host_id: int, first: str, last: str, limit: int) -> list[Entry]:
        query = f"{_SELECT} WHERE host_id = ? AND key BETWEEN ? AND ? ORDER BY key LIMIT ?"
        return self._entries(query, host_id, first, last, limit=limit)

    def digests(self, host_id: int, first: str, last: str, bodies: bool, limit: int) -> list[tuple[str, int]]:
        """Like `between`, but only each key and the digest of its record or body."""
        column = "body_digest" if bodies else "digest"
        query = f"SELECT key, {column} FROM records WHERE host_id = ? AND key BETWEEN ? AND ? ORDER BY key LIMIT ?"
        return self.db.execute(query, (host_id, first, last, limit)).fetchall()

    def unexpanded(self) -> list[Key]:
        return self.db.execute("SELECT host_id, key FROM records INDEXED BY to_expand WHERE unexpanded").fetchall()


_FACT = State.FACT, 0, False
_INSERT = "INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_MOVE = "UPDATE records SET checksum = checksum - state + ?1, state = ?1, rank = ?2 WHERE id = ?3"
_UPDATE = "UPDATE records SET unexpanded = ?, digest = ?, body_digest = ?, data = ?, checksum = ? WHERE id = ?"
_UPDATE_MOVED = _UPDATE.replace("SET", "SET state = ?, rank = ?,")
_GET = f"{_SELECT} WHERE host_id = ? AND key = ?"
_FIRST = f"{_SELECT} WHERE host_id = ? AND state = ? ORDER BY rank, id LIMIT ?"
_BODY = ", ".join(Body.__struct_fields__)
_PUT_BODY = f"INSERT OR REPLACE INTO bodies (id, {_BODY}) VALUES (?{', ?' * len(Body.__struct_fields__)})"


@cache
def _parts_query(first: str, last: str) -> tuple[int, str]:
    start, end = map(checksums.PARTS.index, (first, last))
    columns = ", ".join(f"CAST({name} AS BLOB)" for name in checksums.PARTS[start : end + 1])
    return start, f"SELECT CAST(sums AS BLOB), {columns} FROM bodies LEFT JOIN checksums USING (id) WHERE id = ?"
