"""A node's data folder: the store, and a lock that one process holds."""

import fcntl
import os
from pathlib import Path
from typing import IO

from node.errors import RingcrawlError

STORE = "store.sqlite"
_LOCK = "lock"


def lock(folder: Path) -> IO[str]:
    """Take the folder until the returned file is closed, or the process ends in any way."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        file = (folder / _LOCK).open("a+")
    except OSError as error:
        raise RingcrawlError(f"cannot use {folder} as a data folder: {error.strerror}") from None
    try:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        file.close()
        raise RingcrawlError(f"the data folder {folder} is in use by another ringcrawl process") from None
    return file


def in_use(folder: Path) -> bool:
    """Whether another process holds the folder. Asking does not get in the way of one that is about to."""
    try:
        with (folder / _LOCK).open() as file:
            os.lockf(file.fileno(), os.F_TEST, 0)
    except FileNotFoundError:
        return False
    except (BlockingIOError, PermissionError):
        return True
    return False
