"""Where a crawl is, and a connection to it. The commands, the web page and `ringcrawl.open` all come through here."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

from msgspec import Struct

from ringcrawl.node.client.local import RingFile, read_ring
from ringcrawl.node.client.remote import Remote
from ringcrawl.node.client.stopped import ON_DISK, Stopped, store_paths
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config import contacts, files
from ringcrawl.node.config.settings import Config
from ringcrawl.node.store.folder import in_use

T = TypeVar("T")
Reader = Remote | Stopped
Stamp = tuple[tuple[str, int, int], ...]  # the names, times and sizes of a stopped crawl's files


class Location(Struct, frozen=True):
    """A ring of peers, or else the folder of a local crawl."""

    data: str = ""
    ring: RingFile | None = None
    peer: str | None = None  # the address of a member that the ring's file need not list

    @classmethod
    def of_ring(cls, config: Config, peer: str | None = None) -> Self:
        return cls(ring=RingFile(config.cluster, config.peers), peer=peer)

    @classmethod
    def of_file(cls, path: Path) -> Self:
        files.require_ring(config := files.load(path), path)
        return cls.of_ring(config)


class _ChangedError(Exception):
    pass


class Connection:
    """For one thread. A local crawl may start or end at any time, and the connection follows it.

    With `from_disk`, a local crawl is read from its folder even while it runs, as it was at one moment.
    `waiting` is called now and then while a node's answer is awaited, and may raise. `patient` is as in `Remote`.
    """

    def __init__(
        self,
        location: Location,
        *,
        from_disk: bool = False,
        patient: bool = False,
        waiting: Callable[[], None] = lambda: None,
    ) -> None:
        self._waiting, self.patient = waiting, patient
        self._location, self._folder, self._from_disk = location, Path(location.data), from_disk
        self._reader: Reader | None = None
        self._opened: RingFile | Stamp | None = None
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._reader = None
        self._exits.close()

    def _whereabouts(self) -> RingFile | Stamp:
        if self._location.ring:
            return self._location.ring
        if not self._from_disk and in_use(self._folder) and (ring := read_ring(self._folder)):
            return ring
        stamp = []
        for path in (f"{store}{suffix}" for store in store_paths(self._folder) for suffix in ("", "-wal")):
            with suppress(FileNotFoundError):
                if (stat := Path(path).stat()).st_size:  # a reader leaves an empty write-ahead log
                    stamp.append((path, stat.st_mtime_ns, stat.st_size))
        return tuple(stamp)

    def _check(self) -> None:
        self._waiting()
        if self._whereabouts() != self._opened:
            raise _ChangedError

    def follow(self) -> None:
        """Let go of a crawl that is no longer what was opened."""
        if (now := self._whereabouts()) != self._opened:
            self._opened = now
            self.close()

    def _open(self) -> Reader:
        if not isinstance(ring := self._opened, RingFile):
            return Stopped(self._folder)
        addresses = [peer.address for peer in ring.peers]
        if not self._location.ring:
            return Remote(addresses, ring.cluster.secret, check=self._check, local=True, patient=self.patient)
        config = Config(cluster=ring.cluster, peers=ring.peers)
        addresses = [*filter(None, [self._location.peer]), *addresses, *contacts.recall(config)]
        return Remote(
            list(dict.fromkeys(addresses)), ring.cluster.secret, partial(contacts.remember, config), self._waiting
        )

    def use(self, action: Callable[[Reader], T]) -> T:
        """If a local crawl ends or changes its members meanwhile, the action is repeated."""
        while True:
            self.follow()
            if self._reader is None:
                self._reader = self._open()
                self._exits.push(self._reader)
            with suppress(_ChangedError):
                return action(self._reader)


def require_reachable(reader: Reader) -> None:
    """Refuse the folder of a running `ringcrawl node`, whose ring only its file can reach."""
    if isinstance(reader, Stopped) and reader.running() and not read_ring(reader.folder):
        raise RingcrawlError(ON_DISK)
