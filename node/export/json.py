"""One JSON array, with a line for each of its objects."""

from ringcrawl.node.export.jsonl import check, lines
from ringcrawl.node.export.source import Export
from ringcrawl.node.export.target import Target

__all__ = ["check", "write"]


def write(export: Export, target: Target) -> int:
    count = 0
    with target.stream() as file:
        for count, line in enumerate(lines(export), 1):
            file.write((b",\n" if count > 1 else b"[\n") + line[:-1])
        file.write(b"\n]\n" if count else b"[]\n")
    return count
