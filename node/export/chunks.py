"""The corpus as chunks for retrieval, one JSON object a line."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec

from ringcrawl.node.export.chunk_updates import updates
from ringcrawl.node.export.corpus import why_left_out
from ringcrawl.node.export.details import compared
from ringcrawl.node.export.source import Export
from ringcrawl.node.export.target import Target
from ringcrawl.node.parse.derive.chunks import SIZE, Chunk


def write(export: Export, target: Target) -> int:
    options = replace(export.options, details=("markdown",), chunk_size=export.options.chunk_size or SIZE)
    export, count = replace(export, options=options), 0
    with target.stream() as file:
        for line in _all(export) if options.selection.since is None else updates(export):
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
