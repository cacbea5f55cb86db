"""A node's data folder: the store, and a lock that one process holds."""

import fcntl
import time
from contextlib import suppress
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
    # `in_use` holds the lock for an instant, so a refusal has to last.
    for _ in range(10):
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return file
        time.sleep(0.02)
    file.close()
    raise RingcrawlError(f"the data folder {folder} is in use by another ringcrawl process")


def in_use(folder: Path) -> bool:
    try:
        with (folder / _LOCK).open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (FileNotFoundError, NotADirectoryError):
        return False
    except BlockingIOError:
        return True
    return False
