"""The pages and their links, or else the items, in one SQLite file."""

import sqlite3
from contextlib import closing
from typing import Any

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.export.columns import Columns, Kind, Type, as_json, free_name
from ringcrawl.node.export.item_table import item_table
from ringcrawl.node.export.source import Export, Options
from ringcrawl.node.export.tables import LINKS, both_rows, chosen_columns
from ringcrawl.node.export.target import Target
from ringcrawl.node.store.folder import STORE

# A column without a type leaves each value its own.
_TYPES = {Type.INTEGER: "INTEGER", Type.REAL: "REAL", Type.BOOLEAN: "BOOLEAN", Type.JSON: ""}
_LINKS = LINKS | {"post": Type.TEXT}  # with `source`, it names the page
_INDEXES = {  # with the columns of `pages` that each needs
    "INDEX pages_url ON pages (url)": {"url"},
    "UNIQUE INDEX pages_got ON pages (url) WHERE post IS NULL": {"url", "post"},
    "INDEX pages_status ON pages (status)": {"status"},
    "INDEX links_source ON links (source)": set(),
    "INDEX links_target ON links (target)": set(),
}


def check(options: Options, target: Target) -> None:
    chosen_columns(options)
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
    with target.file() as draft, closing(sqlite3.connect(draft)) as db:
        db.execute("PRAGMA journal_mode = OFF")
        count = _add_items(db, export, target) if export.options.itemised else _add_pages(db, export)
        db.commit()
    return count


def _add_pages(db: sqlite3.Connection, export: Export) -> int:
    columns, count = chosen_columns(export.options), 0
    add_page, add_link = _create(db, "pages", columns), _create(db, "links", _LINKS)
    for row, links in both_rows(export):
        db.execute(add_page, [*map(_value, row, columns.values())])
        db.executemany(add_link, ([*link.values()] for link in links))
        count += 1
    for index, needed in _INDEXES.items():
        if needed <= columns.keys():
            db.execute(f"CREATE {index}")
    return count


def _add_items(db: sqlite3.Connection, export: Export, target: Target) -> int:
    with item_table(export, target) as (columns, rows):
        taken: set[str] = set()
        names = {key: free_name(key.replace("\0", "") or "_", taken) for key in columns}
        if renamed := [f"{key!r} is {name!r}" for key, name in names.items() if key != name]:
            export.say(f"SQLite cannot tell some keys apart, or take them as names, so {', '.join(renamed)}.")
        add = _create(db, "items", {names[key]: kind for key, kind in columns.items()})
        return db.executemany(add, ([*map(_value, row, columns.values())] for row in rows)).rowcount


def _value(value: Any, kind: Kind) -> Any:
    if isinstance(value, bool):
        return value if kind is Type.BOOLEAN else as_json(value)  # among numbers, it would pass for one
    fits = not isinstance(value, list | dict) and not (isinstance(value, int) and not -(2**63) <= value < 2**63)
    return value if fits else as_json(value)


def _create(db: sqlite3.Connection, table: str, columns: Columns) -> str:
    """Returns the statement that adds a row."""
    types = (_TYPES.get(kind, "TEXT") if isinstance(kind, Type) else "TEXT" for kind in columns.values())
    declared = map('"{}" {}'.format, (name.replace('"', '""') for name in columns), types)
    db.execute(f"CREATE TABLE {table} ({', '.join(declared)})")
    return f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})"
