"""A record as a row of the table `records`."""

from collections.abc import Sequence
from typing import Any

import msgpack
from msgspec import Struct
from msgspec.structs import astuple

from ringcrawl.node.common.states import State
from ringcrawl.node.store import checksums
from ringcrawl.protocol.records import Fact, Page, Record, Result, pack_fields

COLUMNS = "id, host_id, CAST(key AS BLOB), state, rank, digest, body_digest, CAST(data AS BLOB), unexpanded, checksum"
# Its place among a page's stored fields, which leave out the URL and the host.
_RESULT = Page.__struct_fields__.index("result") - 2

Row = tuple[Any, ...]


class Entry(Struct, frozen=True, gc=False):
    id: int
    record: Record
    state: int
    rank: float
    digest: int
    body_digest: int  # 0 if the body is not here


def encode(record: Record) -> bytes:
    fields: Sequence[object]
    if isinstance(record, Fact):
        fields = record.serial, record.value, record.era
    else:
        fields = list(astuple(record)[2:])
        fields[_RESULT] = record.result and astuple(record.result)
    data: bytes = pack_fields(fields)
    return data


def decode(row: Row) -> Entry:
    number, host_id, key, state, rank, digest, body_hash, data = row[:8]
    key = key.decode()
    fields = msgpack.unpackb(data, use_list=False)
    if state == State.FACT:
        return Entry(number, Fact(key, host_id, *fields), state, rank, digest, body_hash)
    if fields[_RESULT]:
        fields = (*fields[:_RESULT], Result(*fields[_RESULT]), *fields[_RESULT + 1 :])
    url = key.partition("#")[0] if "#" in key else key
    return Entry(number, Page(url, host_id, *fields), state, rank, digest, body_hash)


def is_sound(row: Row) -> bool:
    try:
        return bool(row[9] == checksums.of_row(row[1], row[2], row[3], row[8], *row[5:8]))
    except TypeError:
        return False
