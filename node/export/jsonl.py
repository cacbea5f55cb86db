"""One JSON object a line."""

import msgspec

from node.export.pages import Found
from node.export.record import content_json, fields
from node.export.source import Export
from node.export.target import Target


def line(found: Found, more: dict[str, object]) -> bytes:
    # The content is stored as JSON, so it is spliced in without being decoded.
    return b"".join((msgspec.json.encode(fields(found) | more)[:-1], b",", memoryview(content_json(found))[1:], b"\n"))


def write(export: Export, target: Target) -> int:
    count = 0
    with target.stream() as file:
        for found, more in export.records():
            file.write(line(found, more))
            count += 1
    return count
