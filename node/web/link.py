"""One thread's way to the crawl. A local crawl may start or end at any time, and the link follows it."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypeVar

from ringcrawl.node.client.local import read_ring
from ringcrawl.node.client.remote import Remote
from ringcrawl.node.client.stopped import Stopped, store_paths
from ringcrawl.node.store.folder import in_use
from ringcrawl.node.web.plan import Target

T = TypeVar("T")
Crawl = Remote | Stopped
Stamp = tuple[tuple[str, int, int], ...]  # of the files of a crawl that is stopped


class _ChangedError(Exception):
    pass


class Link:
    def __init__(self, target: Target) -> None:
        self._target, self._folder = target, Path(target.data)
        self._crawl: Crawl | None = None
        self._opened: Target | Stamp | None = None
        self._exits = ExitStack()

    def _whereabouts(self) -> Target | Stamp:
        if not self._target.data:
            return self._target
        if in_use(self._folder) and (ring := read_ring(self._folder)):
            return Target(addresses=[peer.address for peer in ring.peers], secret=ring.cluster.secret)
        stamp = []
        for path in (f"{store}{suffix}" for store in store_paths(self._folder) for suffix in ("", "-wal")):
            with suppress(FileNotFoundError):
                if (stat := Path(path).stat()).st_size:  # a reader leaves an empty log
                    stamp.append((path, stat.st_mtime_ns, stat.st_size))
        return tuple(stamp)

    def _check(self) -> None:
        if self._whereabouts() != self._opened:
            raise _ChangedError

    def follow(self) -> None:
        """Let go of a crawl that is no longer what was opened."""
        if (now := self._whereabouts()) != self._opened:
            self._crawl, self._opened = None, now
            self._exits.close()

    def use(self, action: Callable[[Crawl], T]) -> T:
        while True:
            self.follow()
            if self._crawl is None:
                ring = self._opened
                if isinstance(ring, Target):
                    self._crawl = self._exits.enter_context(Remote(ring.addresses, ring.secret, check=self._check))
                else:
                    self._crawl = self._exits.enter_context(Stopped(self._folder))
            with suppress(_ChangedError):
                return action(self._crawl)
