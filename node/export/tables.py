"""The crawl as two tables, of pages and of links. Their columns depend on the options, and never on the data."""

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from typing import Any

from ringcrawl.node.client.pages import Found
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.export.columns import TEXTS, Columns, Kind, Row, Type, as_json
from ringcrawl.node.export.item_table import item_table
from ringcrawl.node.export.record import content, fields
from ringcrawl.node.export.rows import with_details
from ringcrawl.node.export.source import Export, Options
from ringcrawl.node.export.target import Target
from ringcrawl.node.parse.derive.added import added_field
from ringcrawl.node.parse.job import Content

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
    "requisites": TEXTS,
    "file_format": Type.TEXT,
    "file_bytes": Type.INTEGER,
    "file_width": Type.INTEGER,
    "file_height": Type.INTEGER,
    "file_pages": Type.INTEGER,
    "file_duration": Type.REAL,
    "file_download_speed": Type.REAL,
    "file_tags": Type.JSON,
    "post": Type.TEXT,
}
_DETAILS: Columns = {
    "main_text": Type.TEXT,
    "language": Type.TEXT,
    "description": Type.TEXT,
    "keywords": TEXTS,
    "published": Type.TIME,
    "json_ld": Type.JSON,
    "canonical": Type.TEXT,
    "duplicate_of": Type.TEXT,
    "markdown": Type.TEXT,
}
# Of an added field. Any other is text, in which a value that is no string is written as JSON.
_RETURNS: dict[object, Kind] = {
    int | None: Type.INTEGER,
    float | None: Type.REAL,
    bool | None: Type.BOOLEAN,
    list[str] | None: TEXTS,
}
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
    return columns | dict.fromkeys(options.selectors, TEXTS)


def check_columns(options: Options, known: Collection[str]) -> None:
    if unknown := [name for name in options.columns if name not in known]:
        raise RingcrawlError(
            f"there is no column {unknown[0]!r}; there are {', '.join(known)}, and --with and --field add more"
        )


def chosen_columns(options: Options) -> Columns:
    """Of the pages, or of the links. Items bring their own."""
    if options.itemised:
        return {}
    if options.links and (options.details or options.selectors):
        raise RingcrawlError("--with and --field add columns to the pages, and do not apply to --links")
    check_columns(options, columns := LINKS if options.links else page_columns(options))
    return {name: columns[name] for name in options.columns or columns}


def chosen_table(export: Export, target: Target) -> AbstractContextManager[tuple[Columns, Iterator[Row]]]:
    """For the formats that hold one table."""
    if export.options.itemised:
        return item_table(export, target)
    columns = chosen_columns(export.options)
    if export.options.links:
        links = (link for found in export.found() for link in _links(found, content(found)))
        return nullcontext((columns, ([link[name] for name in columns] for link in links)))
    return nullcontext((columns, (row for row, _ in both_rows(export))))


def both_rows(export: Export) -> Iterator[tuple[Row, Iterator[dict[str, Any]]]]:
    """Each page's row, with its links."""
    columns = chosen_columns(export.options)
    for found, more in with_details(export):
        values = page_values(found, more, read := content(found))
        yield [_typed(values.get(name), kind) for name, kind in columns.items()], _links(found, read)


def page_values(found: Found, more: dict[str, Any], read: Content) -> dict[str, Any]:
    """By the names of their columns."""
    values: dict[str, Any] = fields(found) | more
    values |= {f"file_{name}": value for name, value in (read.file or {}).items()}
    values |= {"title": read.title, "text": read.text, "link_count": len(read.links)}
    values["requisites"] = list(dict.fromkeys(link.url for link in read.requisites or ()))
    own: dict[str, Any] = more.get("fields", {})
    return values | own


def _links(found: Found, read: Content) -> Iterator[dict[str, Any]]:
    url, post = found.page.url, found.page.posted
    for link in read.links:
        yield {"source": url, "target": link.url, "text": link.text, "nofollow": link.nofollow, "post": post}


def _typed(value: Any, kind: Kind) -> Any:
    if value is None:
        return None
    if kind is Type.TEXT and not isinstance(value, str):
        return as_json(value)
    if kind is Type.INTEGER:  # a corrupt file may claim any number
        return int(value) if abs(value) < 2**63 else None
    return float(value) if kind is Type.REAL else value


def as_time(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC)
