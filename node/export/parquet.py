"""One table as a Parquet file, or as a folder of parts."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ringcrawl.node.export.columns import Columns, Kind, ListOf, Row, Type, as_json
from ringcrawl.node.export.source import Export, Options
from ringcrawl.node.export.tables import as_time, chosen_columns, chosen_table
from ringcrawl.node.export.target import Target

GROUP_BYTES = 24 * 2**20  # of a row group, while it is Python objects
_CELL_BYTES = 50
_TYPES = {
    Type.TEXT: pa.string(),
    Type.INTEGER: pa.int64(),
    Type.REAL: pa.float64(),
    Type.BOOLEAN: pa.bool_(),
    Type.TIME: pa.timestamp("ms", "UTC"),
    Type.JSON: pa.string(),
}


def check(options: Options, target: Target) -> None:
    chosen_columns(options)
    target.check(folder=bool(options.part_rows), seekable=True)


def write(export: Export, target: Target) -> int:
    with chosen_table(export, target) as (columns, rows):
        return _write(target, columns, rows, export.options.part_rows)


def _write(target: Target, columns: Columns, rows: Iterator[Row], most: int | None) -> int:
    if not most:
        with target.file() as draft:
            return write_file(draft, columns, rows)
    with target.folder() as draft:
        # Even without rows there is a first part, for the schema.
        count = write_file(draft / "part-00000.parquet", columns, itertools.islice(rows, most))
        for number, first in enumerate(rows, 1):
            part = itertools.chain([first], itertools.islice(rows, most - 1))
            count += write_file(draft / f"part-{number:05}.parquet", columns, part)
    return count


def write_file(path: Path, columns: Columns, rows: Iterable[Row]) -> int:
    schema, count = pa.schema((name, _type(kind)) for name, kind in columns.items()), 0
    with path.open("wb") as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for group in _groups(rows):
            arrays = [
                pa.array([_value(value, kind) for value in values], _type(kind))
                for values, kind in zip(zip(*group, strict=True), columns.values(), strict=True)
            ]
            writer.write_table(pa.table(arrays, schema=schema))
            count += len(group)
            del group[:], arrays
    return count


def _type(kind: Kind) -> pa.DataType:
    if isinstance(kind, dict):
        return pa.struct([(name, _type(each)) for name, each in kind.items()])
    return pa.list_(_type(kind.member)) if isinstance(kind, ListOf) else _TYPES[kind]


def _value(value: Any, kind: Kind) -> Any:
    if value is None:
        return None
    if isinstance(kind, dict):
        return {name: _value(each, kind[name]) for name, each in value.items()}
    if isinstance(kind, ListOf):
        return [_value(each, kind.member) for each in value]
    return as_json(value) if kind is Type.JSON else as_time(value) if kind is Type.TIME else value


def _groups(rows: Iterable[Row]) -> Iterator[list[Row]]:
    group, size = [], 0
    for row in rows:
        group.append(row)
        if (size := size + _size(row)) >= GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def _size(values: Row) -> int:
    size = _CELL_BYTES * len(values)
    for value in values:
        if isinstance(value, str):
            size += len(value) if value.isascii() else 3 * len(value)
        elif isinstance(value, list):
            size += _size(value)
        elif isinstance(value, dict):
            size += _size([*value, *value.values()])
    return size
