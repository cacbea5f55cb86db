"""Changes wait in a state file until their receiver has taken them. Each page's arrive in order, at least once."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.plugins.recrawl.receivers import DeliveryError, Receiver

TRIES = 3  # in a row, before a change is passed over and a run without --follow gives up
_FIRST_PAUSE, _LONGEST_PAUSE, _LONGEST_ASKED = 1.0, 60.0, 3600.0  # seconds
_APPLICATION = 0x72696E67
_PATTERN = "changes-*.sqlite"
_TABLE = """
CREATE TABLE IF NOT EXISTS waiting (id INTEGER PRIMARY KEY AUTOINCREMENT, receiver TEXT, url TEXT, message BLOB)
"""


def state_path(folder: Path, *purpose: object) -> Path:
    """A file for each purpose. The hash is slow, so that the name is no help in guessing a password."""
    digest = hashlib.scrypt(json.dumps(purpose).encode(), salt=b"ringcrawl changes", n=2**14, r=8, p=1, dklen=8)
    return folder / _PATTERN.replace("*", digest.hex())


def open_state(path: Path) -> sqlite3.Connection:
    """It stays locked until it is closed, so runs that overlap send nothing twice."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch(0o600)
        db = sqlite3.connect(path, timeout=0)
        db.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA secure_delete = ON; BEGIN EXCLUSIVE; COMMIT")
        is_ours = db.execute("PRAGMA application_id").fetchone() == (_APPLICATION,)
        if not is_ours and db.execute("SELECT 1 FROM sqlite_schema").fetchone():
            raise sqlite3.DatabaseError("it is another kind of database")
        db.executescript(f"PRAGMA application_id = {_APPLICATION}; {_TABLE}")
    except (OSError, sqlite3.Error) as error:
        if "locked" in str(error):
            raise RingcrawlError(f"another `ringcrawl changes` is delivering these changes, and holds {path}") from None
        raise RingcrawlError(f"cannot keep the state in {path}: {error}; name another file with --state") from None
    return db


def stranded(path: Path) -> Iterator[tuple[Path, int]]:
    """The idle state files beside this one in which changes wait, as they do after a webhook's URL was mended."""
    for other in sorted(set(path.parent.glob(_PATTERN)) - {path}):
        with suppress(sqlite3.Error), closing(sqlite3.connect(other, timeout=0)) as db:
            if waiting := db.execute("SELECT count(*) FROM waiting").fetchone()[0]:
                yield other, waiting


class Delivery:
    """The changes for one receiver."""

    def __init__(self, db: sqlite3.Connection, receiver: Receiver, say: Callable[[str], None]) -> None:
        self._db, self._receiver, self._say = db, receiver, say
        self.name = receiver.name
        self._failures = 0  # rounds in a row that delivered nothing
        self._next_at = 0.0
        self._said = ""

    def add(self, url: str, message: str) -> None:
        """It is committed together with the note that the change was found."""
        self._db.execute("INSERT INTO waiting VALUES (NULL, ?, ?, ?)", (self.name, url, message.encode()))

    @property
    def waiting(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM waiting WHERE receiver = ?", (self.name,)).fetchone()[0])

    def finish(self) -> None:
        """Send what can be sent without a long wait."""
        while self.waiting and self._failures < TRIES and (pause := self._next_at - time.monotonic()) <= _LONGEST_PAUSE:
            time.sleep(max(0, pause))
            self._round()

    def attempt(self) -> None:
        if time.monotonic() >= self._next_at:
            self._round()

    def _round(self) -> None:
        held, wait, sent = set[str](), None, False
        for number, url, message in self._rows():
            if url in held:
                continue
            try:
                self._receiver.send(message)
            except DeliveryError as error:
                held.add(url)
                self._report(url, error)
                # One change that the receiver will never take must not keep the others from it.
                if (wait := error.wait) is not None or self._failures < TRIES - 1:
                    break
            else:
                sent = True
                with self._db:
                    self._db.execute("DELETE FROM waiting WHERE id = ?", (number,))
        self._failures = 0 if not held else 1 if sent else self._failures + 1
        if held:
            pause = min(_FIRST_PAUSE * 2 ** min(self._failures - 1, 10), _LONGEST_PAUSE)
            self._next_at = time.monotonic() + max(pause, min(wait or 0, _LONGEST_ASKED))
        elif self._said:
            self._said = ""
            self._say(f"ringcrawl: {self.name} has now taken all changes")

    def _rows(self) -> Iterator[tuple[int, str, bytes]]:
        query, row = "SELECT id, url, message FROM waiting WHERE id > ? AND receiver = ? ORDER BY id LIMIT 1", (0,)
        while found := self._db.execute(query, (row[0], self.name)).fetchone():
            yield found
            row = found

    def _report(self, url: str, error: DeliveryError) -> None:
        if str(error) != self._said:
            self._said = str(error)
            self._say(f"ringcrawl: {self.name} did not take the change of {url}: {error}; it will be tried again")
