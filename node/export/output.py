"""Where an export goes, and in which format."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from node.errors import RingcrawlError
from node.export import jsonl
from node.export.pages import Found

FORMATS: dict[str, Callable[[Iterable[Found], BinaryIO], int]] = {"jsonl": jsonl.write}
_EXTENSIONS = {"": "jsonl", ".jsonl": "jsonl", ".ndjson": "jsonl", ".jl": "jsonl"}


class Output:
    """Refuses at once what would fail at the end of a long crawl. The name "-" is standard output."""

    def __init__(self, name: str, form: str | None) -> None:
        self.name = "standard output" if name == "-" else name
        self._path = path = None if name == "-" else Path(name)
        if path and (path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK)):
            cause = "it is a folder" if path.is_dir() else "its folder is missing or cannot be written"
            raise RingcrawlError(f"cannot write {name}: {cause}")
        form = form or _EXTENSIONS.get(path.suffix.lower() if path else "")
        if form is None:
            raise RingcrawlError(f"cannot tell a format from the name {name}; end it in .jsonl, or pass --format jsonl")
        self._write = FORMATS[form]

    def write(self, pages: Iterable[Found]) -> int:
        try:
            with self._open() as file:
                return self._write(pages, file)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise RingcrawlError(f"cannot write {self.name}: {error.strerror}") from None

    @contextmanager
    def _open(self) -> Iterator[BinaryIO]:
        """A file gets its name only when it is whole."""
        if self._path is None:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif self._path.exists() and not self._path.is_file():
            with self._path.open("wb") as file:
                yield file
        else:
            path = self._path.resolve()
            draft = path.with_name(f".{path.name[:100]}.{os.getpid()}.part")
            try:
                with draft.open("wb", buffering=2**18) as file:
                    yield file
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
