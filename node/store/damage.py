"""The account of the copies that have failed their checksums, or that are missing."""

import sqlite3
from pathlib import Path

from ringcrawl.node.common.errors import RingcrawlError

Key = tuple[int, str]

GARBLED = "\n"  # follows a key that may itself be damaged, and precedes the checksum of the right one
LISTED = 10_000  # keys in one answer
_CORRUPT = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_RECORD = "SELECT 1 FROM records WHERE records.host_id = damaged.host_id AND records.key = damaged.key"


class DamagedStoreError(RingcrawlError):
    pass


def is_corruption(error: BaseException) -> bool:
    """Whether the file's own structure is damaged, and not just a value in it."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _CORRUPT or str(error).startswith("Could not decode")


def advice(error: BaseException, folder: Path | str = "FOLDER") -> str:
    """To follow the error's message."""
    if not is_corruption(error):
        return ""
    return (
        f". The store is damaged: with its node stopped, `ringcrawl verify --data {folder}` saves all that can be "
        "read, and the rest then comes from the other nodes' copies"
    )


class Damage:
    def __init__(self, db: sqlite3.Connection, writable: bool) -> None:
        self._db, self._writable = db, writable
        self.found = 0  # copies, since the store was opened
        self.unmended: set[Key] = set()  # found in a store that is only read, where they have to stay

    def note(self, key: Key) -> None:
        self.found += 1
        if not self._writable:
            self.unmended.add(key)
            return
        self.lack(key)
        # So that whoever reads the file can tell a mended store from the damaged one, whose digests were the same.
        self._db.execute("INSERT INTO meta VALUES ('damaged', 1) ON CONFLICT DO UPDATE SET value = value + 1")

    def lack(self, key: Key) -> None:
        self._db.execute("INSERT OR IGNORE INTO damaged VALUES (?, ?)", key)

    def lists(self, key: Key) -> bool:
        return bool(self._db.execute("SELECT 1 FROM damaged WHERE host_id = ? AND key = ?", key).fetchone())

    def clear(self, key: Key) -> None:
        self._db.execute("DELETE FROM damaged WHERE host_id = ? AND key = ?", key)

    def after(self, key: Key, limit: int) -> list[Key]:
        """The next that were noted. They may have been mended since."""
        query = "SELECT host_id, key FROM damaged WHERE (host_id, key) > (?, ?) ORDER BY host_id, key LIMIT ?"
        return self._db.execute(query, (*key, limit)).fetchall()

    def records(self) -> list[Key]:
        """Those of which even the record may be lost."""
        query = f"SELECT host_id, key FROM damaged WHERE NOT EXISTS ({_RECORD}) LIMIT {LISTED}"
        return [*self._db.execute(query), *sorted(self.unmended)[:LISTED]]
