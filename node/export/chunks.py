"""The corpus as chunks for retrieval, one JSON object a line."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec

from ringcrawl.node.export.chunk_updates import Keep, updates
from ringcrawl.node.export.corpus import unfit, why_left_out
from ringcrawl.node.export.details import compared, derived_records
from ringcrawl.node.export.selection import Selection
from ringcrawl.node.export.source import Export
from ringcrawl.node.export.target import Target
from ringcrawl.node.parse.derive.chunks import SIZE, Chunk
from ringcrawl.node.store.versions import stored_at


def write(export: Export, target: Target) -> int:
    options = replace(export.options, details=("markdown",), chunk_size=export.options.chunk_size or SIZE)
    export, count = replace(export, options=options), 0
    lines = _followed if options.follow else _all if options.selection.since is None else updates
    with target.stream() as file:
        for line in lines(export):
            file.write(msgspec.json.encode(line) + b"\n")
            count += isinstance(line, Chunk)
    return count


def _all(export: Export) -> Iterator[Chunk]:
    with compared(export) as (records, duplicates):
        for record in records:
            if reason := why_left_out(record, duplicates):
                export.left_out[reason] += 1
            else:
                yield from record.chunks(export.options)


def _followed(export: Export) -> Iterator[Chunk | Keep]:
    """Each page as it comes, so duplicates too. One that changes and fails the filters now is still to be deleted."""
    selection = export.options.selection
    arrivals = replace(export, options=replace(export.options, selection=Selection())).found(bodies=True)
    arrivals = (found if selection.takes(found) else found._replace(body=None) for found in arrivals)
    for record in derived_records(export, arrivals):
        url, result, chunks = record.found.page.key, record.found.page.result, []
        if selection.takes(record.found):
            if reason := unfit(record):
                export.left_out[reason] += 1
            else:
                yield from (chunks := record.chunks(export.options))
        if result and result.first_at and selection.matches(url) and stored_at(result) >= (selection.since or 0):
            yield Keep(url, [chunk.id for chunk in chunks])
