"""A node's data folder: the store, and a lock that one process holds."""

import fcntl
import stat
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

from ringcrawl.node.common.errors import RingcrawlError

STORE = "store.sqlite"
LOCK = "lock"


def lock(folder: Path) -> IO[str]:
    """Take the folder until the returned file is closed, or the process ends in any way."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        file = (folder / LOCK).open("a+")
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
        with (folder / LOCK).open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (FileNotFoundError, NotADirectoryError):
        return False
    except BlockingIOError:
        return True
    return False


def make_private(folder: Path) -> None:
    """Close it to other users, since it holds pages that were fetched with a login."""
    try:
        if (mode := stat.S_IMODE(folder.stat().st_mode)) & 0o077:
            folder.chmod(mode & ~0o077)
    except OSError as error:
        raise RingcrawlError(
            f"{folder} is to hold pages from behind a login, but cannot be closed to other users: {error.strerror}. "
            "Choose a folder of your own with --data"
        ) from None
