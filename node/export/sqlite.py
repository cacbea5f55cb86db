"""Both tables in one SQLite file."""

import sqlite3
from contextlib import closing

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.export.source import Export, Options
from ringcrawl.node.export.tables import LINKS, Columns, Type, as_json, both_rows, page_columns
from ringcrawl.node.export.target import Target
from ringcrawl.node.store.folder import STORE

_TYPES = {Type.INTEGER: "INTEGER", Type.REAL: "REAL", Type.BOOLEAN: "BOOLEAN"}
_INDEXES = """
CREATE UNIQUE INDEX pages_url ON pages (url);
CREATE INDEX pages_status ON pages (status);
CREATE INDEX links_source ON links (source);
CREATE INDEX links_target ON links (target);
"""


def check(options: Options, target: Target) -> None:
    page_columns(options)
    target.check(seekable=True)
    assert target.path
    path = target.path.resolve()
    if path.name == STORE and path.exists():
        raise RingcrawlError(f"cannot write {target.name}: that is the name of a node's own store")
    # SQLite would apply the old file's journal to the new one.
    for journal in (path.with_name(path.name + ending) for ending in ("-wal", "-journal")):
        if journal.exists():
            raise RingcrawlError(f"cannot write {target.name}: close the program that uses it, or delete {journal}")


def write(export: Export, target: Target) -> int:
    count = 0
    with target.file() as draft, closing(sqlite3.connect(draft)) as db:
        db.execute("PRAGMA journal_mode = OFF")
        add_page, add_link = _create(db, "pages", page_columns(export.options)), _create(db, "links", LINKS)
        for row, links in both_rows(export):
            db.execute(add_page, [as_json(value) if isinstance(value, list) else value for value in row])
            db.executemany(add_link, links)
            count += 1
        db.commit()
        db.executescript(_INDEXES)
    return count


def _create(db: sqlite3.Connection, table: str, columns: Columns) -> str:
    """Returns the statement that adds a row."""
    declared = ('"{}" {}'.format(name.replace('"', '""'), _TYPES.get(kind, "TEXT")) for name, kind in columns.items())
    db.execute(f"CREATE TABLE {table} ({', '.join(declared)})")
    return f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})"
