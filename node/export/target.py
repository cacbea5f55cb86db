"""Where an export goes. Nothing has its final name until it is whole, unless it is `live`."""

import fcntl
import io
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.export.manifest import publish


class _Unbuffered(io.BufferedWriter):
    """Unlike a raw file, it writes all that it is given."""

    def write(self, data: Any, /) -> int:
        written = super().write(data)
        self.flush()
        return written


class Target:
    """The name "-" is standard output."""

    def __init__(self, name: str, form: str = "", live: bool = False) -> None:
        self._form, self._live = form, live
        self.whole: Callable[[], bool] = lambda: True  # an incomplete export deletes nothing of an earlier one
        self.deleted = 0  # files of an earlier export
        self.name = "standard output" if name == "-" else name
        self.path = None if name == "-" else Path(name)

    @property
    def is_stream(self) -> bool:
        """Standard output, a pipe or a device."""
        return self.path is None or (self.path.exists() and not (self.path.is_file() or self.path.is_dir()))

    def check(self, *, folder: bool = False, seekable: bool = False) -> None:
        """Refuse at once what would fail at the end of a long crawl."""
        path = self.path
        if path is None or (seekable and self.is_stream):
            if folder or seekable:
                raise RingcrawlError(f"this format needs a {'folder' if folder else 'file'}; name one with -o")
        elif self.name.endswith("/") and not folder:
            raise RingcrawlError(f"{self.name} names a folder, but this format is one file; see --format")
        elif path.exists() and path.is_dir() != folder:
            raise RingcrawlError(f"cannot write {self.name}: it is {'no' if folder else 'a'} folder")
        elif not _writable(path):
            raise RingcrawlError(f"cannot write {self.name}: its folder is missing or cannot be written")

    @contextmanager
    def stream(self) -> Iterator[BinaryIO]:
        if self._live:
            with _Unbuffered(io.FileIO(self.path or os.dup(sys.stdout.fileno()), "w")) as live:
                yield live
        elif self.path is None:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif self.is_stream:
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
        draft = path.with_name(f".{path.name[:50]}.{os.getpid()}.part")
        try:
            yield draft
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    @contextmanager
    def folder(self, *, update: bool = False, gone: Iterable[str] = ()) -> Iterator[Path]:
        """A folder in which to make the files. They replace those of an earlier export, or `update` them.

        An update deletes only the files that `gone` names by the end.
        """
        assert self.path
        new = not self.path.exists()
        self.path.mkdir(exist_ok=True)
        draft = self.path / ".ringcrawl.part"
        with _alone_in(self.path):
            shutil.rmtree(draft, ignore_errors=True)  # of an export that was killed
            try:
                draft.mkdir()
                yield draft
                self.deleted = publish(draft, self.path, self._form, gone if update or not self.whole() else None)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
                if new:
                    with suppress(OSError):  # unless it is empty
                        self.path.rmdir()


def _writable(path: Path) -> bool:
    if path.exists() and not os.access(path, os.W_OK):
        return False
    parent = Path(os.path.realpath(path)).parent
    return (path.exists() and not path.is_file()) or (parent.is_dir() and os.access(parent, os.W_OK))


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RingcrawlError(f"another export is writing to {folder}") from None
        except OSError:
            pass  # NFS cannot lock a folder
        yield
    finally:
        os.close(descriptor)
