"""One JSON object a line."""

import msgspec

from ringcrawl.node.client.pages import Found
from ringcrawl.node.export.record import content_json, fields
from ringcrawl.node.export.rows import with_details
from ringcrawl.node.export.source import Export
from ringcrawl.node.export.target import Target


def line(found: Found, more: dict[str, object]) -> bytes:
    # The content is stored as JSON, so it is spliced in without being decoded.
    return b"".join((msgspec.json.encode(fields(found) | more)[:-1], b",", memoryview(content_json(found))[1:], b"\n"))


def write(export: Export, target: Target) -> int:
    count = 0
    with target.stream() as file:
        for found, more in with_details(export):
            file.write(line(found, more))
            count += 1
    return count
