"""Items as a table. Its columns are known only after the last item, so the items wait on disk."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from ringcrawl.node.export.columns import Columns, Inference, Row, Type, free_name
from ringcrawl.node.export.items import chosen_items, known_keys
from ringcrawl.node.export.source import Export
from ringcrawl.node.export.target import Target

MOST_COLUMNS = 1000  # PostgreSQL takes 1,600, and SQLite 2,000


@contextmanager
def item_table(export: Export, target: Target) -> Iterator[tuple[Columns, Iterator[Row]]]:
    keys = {name: Inference() for name in known_keys(export.options)}
    rest: str | None = None
    # Beside the file, since the system's temporary folder may be in memory.
    folder = target.path.resolve().parent if target.path and not target.is_stream else None
    with tempfile.TemporaryFile(dir=folder) as spool:
        for item in chosen_items(export):
            spool.write(msgspec.json.encode(item) + b"\n")
            for key, value in item.items():
                if key not in keys:
                    if len(keys) >= MOST_COLUMNS:
                        rest = rest or free_name("other_keys", {name.casefold() for name in keys})
                        continue
                    keys[key] = Inference()
                keys[key].add(value)
        columns = {key: inference.kind for key, inference in keys.items()}
        if rest:
            export.say(f"The items have over {MOST_COLUMNS:,} keys. The later ones are in the column {rest}, as JSON.")
            columns[rest] = Type.JSON

        def row(line: bytes) -> Row:
            item = msgspec.json.decode(line)
            values = [item.pop(key, None) for key in keys]
            return [*values, item or None] if rest else values or [item]

        spool.seek(0)
        yield columns or {"item": Type.JSON}, map(row, spool)  # no format has a table without columns
