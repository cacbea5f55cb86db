"""The crawl as two tables, of pages and of links. Their columns depend on the options, and never on the data."""

from collections.abc import Iterator
from datetime import UTC, datetime
from enum import Enum, auto
from typing import Any

import msgspec

from ringcrawl.node.client.pages import Found
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.export.record import content, fields
from ringcrawl.node.export.rows import with_details
from ringcrawl.node.export.source import Export, Options
from ringcrawl.node.parse.derive.added import added_field
from ringcrawl.node.parse.job import Content


class Type(Enum):
    TEXT = auto()
    INTEGER = auto()
    REAL = auto()
    BOOLEAN = auto()
    TIME = auto()  # ISO 8601 in a row
    LIST = auto()  # of text
    JSON = auto()


Columns = dict[str, Type]
Row = list[Any]

LINKS: Columns = {"source": Type.TEXT, "target": Type.TEXT, "text": Type.TEXT, "nofollow": Type.BOOLEAN}
_PAGES: Columns = {
    "url": Type.TEXT,
    "state": Type.TEXT,
    "depth": Type.INTEGER,
    "referrer": Type.TEXT,
    "status": Type.INTEGER,
    "content_type": Type.TEXT,
    "type": Type.TEXT,
    "fetched_at": Type.TIME,
    "redirect": Type.TEXT,
    "noindex": Type.BOOLEAN,
    "error": Type.TEXT,
    "score": Type.REAL,
    "title": Type.TEXT,
    "text": Type.TEXT,
    "link_count": Type.INTEGER,
    "requisites": Type.LIST,
    "file_format": Type.TEXT,
    "file_bytes": Type.INTEGER,
    "file_width": Type.INTEGER,
    "file_height": Type.INTEGER,
    "file_pages": Type.INTEGER,
    "file_duration": Type.REAL,
    "file_download_speed": Type.REAL,
    "file_tags": Type.JSON,
}
_DETAILS: Columns = {
    "main_text": Type.TEXT,
    "language": Type.TEXT,
    "description": Type.TEXT,
    "keywords": Type.LIST,
    "published": Type.TIME,
    "json_ld": Type.JSON,
    "canonical": Type.TEXT,
    "duplicate_of": Type.TEXT,
    "markdown": Type.TEXT,
}
# Of an added field. Any other is text, in which a value that is no string is written as JSON.
_RETURNS = {int | None: Type.INTEGER, float | None: Type.REAL, bool | None: Type.BOOLEAN, list[str] | None: Type.LIST}
# The names that some format gives to something else.
RESERVED = frozenset([*_PAGES, "links", "file", "fields", "markdown", "duplicates", "all"])


def page_columns(options: Options) -> Columns:
    columns = _PAGES | {name: kind for name, kind in _DETAILS.items() if name in options.details}
    added = [name for name in options.details if name not in _DETAILS]
    columns |= {name: _RETURNS.get(added_field(name).returns, Type.TEXT) for name in added}
    # SQLite, DuckDB and Spark all ignore the case of a column's name.
    taken = {name: name for name in columns}
    for name in options.selectors:
        if other := taken.get(name.casefold()):
            raise RingcrawlError(f"the field {name!r} clashes with the column {other!r}; give it another name")
        taken[name.casefold()] = name
    return columns | dict.fromkeys(options.selectors, Type.LIST)


def chosen_columns(options: Options) -> Columns:
    """For the formats that hold one table."""
    if options.links and (options.details or options.selectors):
        raise RingcrawlError("--with and --field add columns to the pages, and do not apply to --links")
    return LINKS if options.links else page_columns(options)


def chosen_rows(export: Export) -> Iterator[Row]:
    if export.options.links:
        return (row for found in export.found() for row in _link_rows(found, content(found)))
    return (row for row, _ in both_rows(export))


def both_rows(export: Export) -> Iterator[tuple[Row, Iterator[Row]]]:
    """Each page's row, with those of its links."""
    columns = page_columns(export.options)
    for found, more in with_details(export):
        read = content(found)
        values: dict[str, Any] = fields(found) | more
        values |= {f"file_{name}": value for name, value in (read.file or {}).items()}
        values |= {"title": read.title, "text": read.text, "link_count": len(read.links)}
        values["requisites"] = list(dict.fromkeys(link.url for link in read.requisites or ()))
        own = values.get("fields") or {}
        values |= {name: own.get(name) for name in export.options.selectors}
        yield [_typed(values.get(name), kind) for name, kind in columns.items()], _link_rows(found, read)


def _link_rows(found: Found, read: Content) -> Iterator[Row]:
    return ([found.page.key, link.url, link.text, link.nofollow] for link in read.links)


def _typed(value: Any, kind: Type) -> Any:
    if value is None:
        return None
    if kind is Type.JSON or (kind is Type.TEXT and not isinstance(value, str)):
        return as_json(value)
    if kind is Type.INTEGER:  # a corrupt file may claim any number
        return int(value) if abs(value) < 2**63 else None
    return float(value) if kind is Type.REAL else value


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def as_time(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC)
