"""The store's file format."""

import os
import sqlite3
from pathlib import Path

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.states import State

FORMAT = 3
_RELEASED = 2  # the first format that a release wrote
APPLICATION = int.from_bytes(b"ring")

# A site's tally: a count for each state, then these. The digests are sums of versions, modulo 2^62.
COUNTED, DIGEST, BODY_DIGEST = range(len(State), len(State) + 3)
COUNTERS = [*(f"n_{state.name.lower()}" for state in State), "counted", "digest", "body_digest"]
MASK = 2**62 - 1

HOSTS = f"CREATE TABLE hosts (host_id INTEGER PRIMARY KEY, {', '.join(f'{c} INTEGER NOT NULL' for c in COUNTERS)})"
# The URLs that each host has for each of the plug-ins' reasons. `hosts` has their sum.
REASONS = """CREATE TABLE reasons (
    host_id INTEGER, state INTEGER, n INTEGER NOT NULL, PRIMARY KEY (host_id, state)
) WITHOUT ROWID"""
_TABLES = f"""
BEGIN;
CREATE TABLE meta (key TEXT PRIMARY KEY, value BLOB) WITHOUT ROWID;
CREATE TABLE records (
    id INTEGER PRIMARY KEY,         -- the order of discovery
    host_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    state INTEGER NOT NULL,
    rank NUMERIC NOT NULL,          -- the lowest of a host_id and state goes first
    unexpanded INTEGER NOT NULL,
    digest INTEGER NOT NULL,
    body_digest INTEGER NOT NULL,  -- 0 without a body
    data BLOB NOT NULL              -- the record's other fields, in msgpack
);
CREATE UNIQUE INDEX by_key ON records (host_id, key);
CREATE INDEX by_state ON records (host_id, state, rank);
CREATE INDEX to_expand ON records (host_id) WHERE unexpanded;
CREATE TABLE bodies (
    id INTEGER PRIMARY KEY,         -- its record's
    packed INTEGER, encoding TEXT, outlinks BLOB, content BLOB, head BLOB, data BLOB,
    request BLOB, dom BLOB, annotations BLOB, earlier BLOB
);
{HOSTS};
{REASONS};
CREATE TABLE stale (host_id INTEGER, state INTEGER, PRIMARY KEY (host_id, state)) WITHOUT ROWID;
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


def uri(path: Path, *, readonly: bool) -> str:
    # In a read-only folder SQLite cannot make the files that go with a write-ahead log.
    frozen = readonly and not (os.access(path.parent, os.W_OK) or Path(f"{path}-wal").exists())
    return f"{path.absolute().as_uri()}?mode={'ro' if readonly else 'rwc'}{'&immutable=1' * frozen}"


def connect(path: Path | None, *, readonly: bool = False, any_thread: bool = False) -> sqlite3.Connection:
    """Open a store, or one in memory, and create it if it is new.

    One of an earlier format is migrated, unless `readonly`. So whoever writes must hold its folder's lock.
    """
    name = ":memory:" if path is None else uri(path, readonly=readonly)
    # A log that was copied without its index, to where none can be made, is indexed in memory.
    bare = readonly and path and not os.access(path.parent, os.W_OK) and not Path(f"{path}-shm").exists()
    try:
        db = sqlite3.connect(
            f"{name}&vfs=unix-none" if bare else name, uri=True, cached_statements=256, check_same_thread=not any_thread
        )
        if bare:
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
        application, version, tables = db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and application != APPLICATION:
            raise RingcrawlError(f"{path} is not a ringcrawl store")
        if version > FORMAT:
            raise RingcrawlError(
                f"{path} has format {version}, from a newer ringcrawl; this one reads format {FORMAT}, so upgrade it"
            )
        if tables and version < _RELEASED:
            raise RingcrawlError(f"{path} has format {version}, which no release of ringcrawl wrote; crawl again")
        if readonly:
            if tables and version < FORMAT:
                _view(db)
            return db if tables else connect(None)
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -32768;"
            "PRAGMA wal_autocheckpoint = 8000; PRAGMA journal_size_limit = 67108864;"
        )
        if not tables:
            db.executescript(_TABLES)
        elif path and version < FORMAT:
            _migrate(db, path)
    except sqlite3.Error as error:
        raise RingcrawlError(f"cannot open {path}: {error}") from None
    return db


def _view(db: sqlite3.Connection) -> None:
    from ringcrawl.node.store import format2  # it imports this module

    format2.view(db)


def _migrate(db: sqlite3.Connection, path: Path) -> None:
    from ringcrawl.node.store import format2

    try:
        format2.migrate(db, path)
    except (sqlite3.Error, OSError) as error:
        db.close()  # which gives back the room that the attempt took
        raise RingcrawlError(
            f"cannot migrate {path} to store format {FORMAT}: {error}. It is unchanged, and can still be exported"
        ) from None
