"""What search keeps in a node's folder. This needs no extra."""

import shutil
from contextlib import suppress
from pathlib import Path

FOLDER = "search"
SPOOL = "queries.jsonl"  # searches that were made without the node, until it takes them in


def discard(folder: Path) -> None:
    """After pages have been forgotten. An index keeps the words of deleted pages, so it is built anew."""
    with suppress(FileNotFoundError):
        shutil.rmtree(folder / FOLDER)
    (folder / SPOOL).unlink(missing_ok=True)
