"""Moves an export's files into their folder. A manifest lists them, so that no other is deleted or overwritten."""

import filecmp
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.scratch import scratch

MANIFEST = ".ringcrawl-files"  # each line has a format, a tab and a file's name

_SCHEMA = "CREATE TABLE files (name TEXT PRIMARY KEY, form TEXT, old INT, new INT, gone INT DEFAULT 0) WITHOUT ROWID"


def publish(draft: Path, folder: Path, form: str, gone: Iterable[str] | None) -> int:
    """Of the format's earlier files, those that are `gone` are deleted; all that were not made again, if it is None.

    A file that would stay the same is not touched. Returns how many were deleted.
    """
    with closing(scratch(_SCHEMA)) as db:
        db.executemany("INSERT OR IGNORE INTO files (form, name, old, new) VALUES (?, ?, 1, 0)", _listed(folder))
        db.executemany(
            "INSERT INTO files (form, name, old, new) VALUES (?, ?, 0, 1) ON CONFLICT DO UPDATE SET new = 1",
            ((form, name) for name in _files(draft)),
        )
        # An export of nothing is most likely a mistyped filter.
        if gone is None and db.execute("SELECT 1 FROM files WHERE new").fetchone():
            db.execute("UPDATE files SET gone = NOT new WHERE form = ?", (form,))
        db.executemany("UPDATE files SET gone = NOT new WHERE name = ?", ((name,) for name in gone or ()))
        for (name,) in db.execute("SELECT name FROM files WHERE NOT old"):
            if os.path.lexists(folder / name):
                raise RingcrawlError(
                    f"{folder / name} is not from an export, and would be overwritten; choose another folder"
                )
        # First, so that the next export knows the files even if this one is stopped halfway.
        _note(db, draft, folder)
        for (name,) in db.execute("SELECT name FROM files WHERE new"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if not ((folder / name).is_file() and filecmp.cmp(draft / name, folder / name, shallow=False)):
                (draft / name).replace(folder / name)
        deleted = sum(_delete(folder, name) for (name,) in db.execute("SELECT name FROM files WHERE gone"))
        if db.execute("DELETE FROM files WHERE gone").rowcount:
            _note(db, draft, folder)
    return deleted


def _files(folder: Path, prefix: str = "") -> Iterator[str]:
    with os.scandir(folder) as entries:
        for entry in entries:
            yield from _files(Path(entry), f"{prefix}{entry.name}/") if entry.is_dir() else [prefix + entry.name]


def _listed(folder: Path) -> Iterator[tuple[str, str]]:
    with suppress(FileNotFoundError), (folder / MANIFEST).open(encoding="utf-8-sig", errors="replace") as file:
        yield from (line.rstrip("\n").partition("\t")[::2] for line in file if "\t" in line)


def _note(db: sqlite3.Connection, draft: Path, folder: Path) -> None:
    with (draft / MANIFEST).open("w", encoding="utf-8") as file:
        file.writelines(f"{form}\t{name}\n" for form, name in db.execute("SELECT form, name FROM files"))
    (draft / MANIFEST).replace(folder / MANIFEST)


def _delete(folder: Path, name: str) -> bool:
    path = folder / name
    if not (path.is_file() and path.resolve().is_relative_to(folder.resolve())):
        return False
    path.unlink()
    with suppress(OSError):  # up to the first folder that is not empty
        for parent in Path(name).parents[:-1]:
            (folder / parent).rmdir()
    return True
