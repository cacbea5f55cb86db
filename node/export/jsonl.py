"""One JSON object a line."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import starmap

import msgspec

from ringcrawl.node.client.pages import Found
from ringcrawl.node.export.items import chosen_items
from ringcrawl.node.export.record import content, content_json, fields
from ringcrawl.node.export.rows import with_details
from ringcrawl.node.export.source import Export, Options
from ringcrawl.node.export.tables import check_columns, page_columns, page_values
from ringcrawl.node.export.target import Target


def line_of(found: Found, more: dict[str, object]) -> bytes:
    # The content is stored as JSON, so it is spliced in without being decoded.
    return b"".join((msgspec.json.encode(fields(found) | more)[:-1], b",", memoryview(content_json(found))[1:], b"\n"))


def _narrowed(export: Export) -> Iterator[dict[str, object]]:
    """The tables' columns can be chosen too."""
    for found, more in with_details(export):
        read = content(found)
        values = page_values(found, more, read)
        values |= {"links": read.links, "requisites": read.requisites or [], "file": read.file or None}
        values |= values.get("fields", {})
        yield {name: values.get(name) for name in export.options.columns}


def lines(export: Export) -> Iterator[bytes]:
    if not (export.options.itemised or export.options.columns):
        return starmap(line_of, with_details(export))
    objects = chosen_items(export) if export.options.itemised else _narrowed(export)
    return (msgspec.json.encode(each) + b"\n" for each in objects)


def check(options: Options, target: Target) -> None:
    if options.columns and not options.itemised:
        known = [*page_columns(replace(options, selectors={})), "links", "file", *options.selectors]
        check_columns(options, [*known, "fields"] if options.selectors else known)
    target.check()


def write(export: Export, target: Target) -> int:
    count = 0
    with target.stream() as file:
        for line in lines(export):
            file.write(line)
            count += 1
    return count
