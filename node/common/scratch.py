"""Room on disk for what would not fit in memory."""

import sqlite3


def scratch(schema: str) -> sqlite3.Connection:
    """A database whose file has no name, so nothing is left behind however the process ends."""
    db = sqlite3.connect("")
    db.executescript(f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -16384; {schema}")
    return db
