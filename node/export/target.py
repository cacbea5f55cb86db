"""Where an export goes. Nothing has its final name until it is whole."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from node.errors import RingcrawlError

MANIFEST = ".ringcrawl-files"


class Target:
    """The name "-" is standard output."""

    def __init__(self, name: str) -> None:
        self.name = "standard output" if name == "-" else name
        self.path = None if name == "-" else Path(name)

    def check(self, *, folder: bool = False, seekable: bool = False) -> None:
        """Refuse at once what would fail at the end of a long crawl."""
        path = self.path
        if path is None or (seekable and path.exists() and not (path.is_file() or path.is_dir())):
            if folder or seekable:
                raise RingcrawlError(f"this format needs a {'folder' if folder else 'file'}; name one with -o")
        elif path.exists() and path.is_dir() != folder:
            raise RingcrawlError(f"cannot write {self.name}: it is {'no' if folder else 'a'} folder")
        elif not os.access(path if path.exists() else path.parent, os.W_OK):
            raise RingcrawlError(f"cannot write {self.name}: its folder is missing or cannot be written")

    @contextmanager
    def stream(self) -> Iterator[BinaryIO]:
        if self.path is None:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif self.path.exists() and not self.path.is_file():
            with self.path.open("wb") as file:
                yield file
        else:
            with self.file() as draft, draft.open("wb", buffering=2**18) as file:
                yield file

    @contextmanager
    def file(self) -> Iterator[Path]:
        """The path at which to make the file."""
        assert self.path
        path = self.path.resolve()
        draft = path.with_name(f".{path.name[:60]}.{os.getpid()}.part")
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    @contextmanager
    def folder(self, *, update: bool = False) -> Iterator[Path]:
        """A folder in which to make the files. They replace those of an earlier export, or `update` them.

        A manifest tells which files those are, so that no other is deleted or overwritten.
        """
        assert self.path
        self.path.mkdir(exist_ok=True)
        draft = self.path / f".{os.getpid()}.part"
        draft.mkdir()
        try:
            yield draft
            _publish(draft, self.path, update)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _publish(draft: Path, folder: Path, update: bool) -> None:
    manifest = folder / MANIFEST
    earlier = set(manifest.read_text("utf-8").split("\n")[:-1]) if manifest.exists() else set()
    names = {path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file()}
    if taken := next((name for name in sorted(names - earlier) if os.path.lexists(folder / name)), None):
        raise RingcrawlError(f"{folder / taken} is not from an export, and would be overwritten; choose another folder")

    def note(listed: set[str]) -> None:
        (draft / MANIFEST).write_text("".join(f"{name}\n" for name in sorted(listed)), "utf-8")
        (draft / MANIFEST).replace(manifest)

    note(earlier | names)
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).replace(folder / name)
    if not update:
        for path in (folder / name for name in earlier - names):
            if path.resolve().is_relative_to(folder.resolve()):
                path.unlink(missing_ok=True)
        note(names)
