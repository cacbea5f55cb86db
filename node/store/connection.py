"""Opening a store's file, in whichever format it is."""

import logging
import os
import shutil
import sqlite3
from pathlib import Path

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.store import format2
from ringcrawl.node.store.damage import advice
from ringcrawl.node.store.schema import APPLICATION, FORMAT, RELEASED, TABLES

_SHRINKABLE = "PRAGMA auto_vacuum = INCREMENTAL"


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
        if tables and version < RELEASED:
            raise RingcrawlError(f"{path} has format {version}, which no release of ringcrawl wrote; crawl again")
        if readonly:
            if tables and version < FORMAT:
                format2.view(db)
            db.execute("PRAGMA query_only = ON")
            return db if tables else connect(None, any_thread=any_thread)
        # Deleted bytes are overwritten, and their room can be given back bit by bit.
        db.executescript(f"PRAGMA secure_delete = ON; {'' if tables else _SHRINKABLE}")
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -32768;"
            "PRAGMA fullfsync = ON;"  # on macOS, a plain fsync leaves the data in the drive's cache
            "PRAGMA wal_autocheckpoint = 8000; PRAGMA journal_size_limit = 67108864;"
        )
        if not tables:
            db.executescript(TABLES)
        elif path and version < FORMAT:
            _migrate(db, path)
        if path and not db.execute("PRAGMA auto_vacuum").fetchone()[0]:
            _rewrite(db, path)
    except sqlite3.Error as error:
        raise RingcrawlError(f"cannot open {path}: {error}{advice(error, path.parent if path else '')}") from None
    return db


def _rewrite(db: sqlite3.Connection, path: Path) -> None:
    """Only a file that was written with this setting can shrink. Without the room, it is tried at the next start."""
    log, needed = logging.getLogger("ringcrawl"), 2.2 * path.stat().st_size
    if shutil.disk_usage(path.parent).free < needed:
        log.warning("%s cannot give disk space back until it is opened with %.0f MiB free", path, needed / 2**20)
        return
    # The draft goes beside the store, since the folder for temporary files may be small.
    folder = str(path.absolute().parent).replace("'", "''")
    try:
        db.executescript(f"PRAGMA temp_store_directory = '{folder}'; {_SHRINKABLE}; VACUUM")
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    except (sqlite3.OperationalError, UnicodeError) as error:
        log.warning("%s cannot give disk space back until a later start: %s", path, error)
    finally:
        db.execute("PRAGMA temp_store_directory = ''")


def _migrate(db: sqlite3.Connection, path: Path) -> None:
    try:
        format2.migrate(db, path)
    except (sqlite3.Error, OSError) as error:
        db.close()  # which gives back the room that the attempt took
        raise RingcrawlError(
            f"cannot migrate {path} to store format {FORMAT}: {error}. It is unchanged, and can still be exported"
        ) from None
