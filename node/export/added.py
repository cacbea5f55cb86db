"""The formats that other packages add, in the entry point group `ringcrawl.formats`.

Each is a function `write(records, file)`. It gets the records as dicts, as JSONL has them, and a binary file.
"""

import sqlite3
from collections.abc import Iterator
from typing import Any

import msgspec

from ringcrawl.node.common import registry
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.export.jsonl import check, lines
from ringcrawl.node.export.source import Export
from ringcrawl.node.export.target import Target


class AddedFormat:
    """Stands in for the module of a built-in format."""

    check = staticmethod(check)

    def __init__(self, name: str, path: str) -> None:
        self._name, self._write = name, registry.load(path)
        if not callable(self._write):
            raise RingcrawlError(f"the format {name} is no function: {path}; mend or uninstall its package")

    def write(self, export: Export, target: Target) -> int:
        count = 0

        def records() -> Iterator[dict[str, Any]]:
            nonlocal count
            for line in lines(export):
                count += 1
                yield msgspec.json.decode(line)

        with target.stream() as file:
            try:
                self._write(records(), file)
            except (RingcrawlError, OSError, sqlite3.OperationalError):
                raise
            except Exception as error:
                raise RingcrawlError(f"the format {self._name} failed: {error!a:.200}") from None
        return count
