"""Finding out what one peer lacks, after the view has changed.

Digests are compared host by host. Where they differ, they are compared for runs
of keys, and the records of a run that differs are sent. Bodies are compared the
same way afterwards, but down to single pages, since they are costly to send.
"""

from collections import deque
from collections.abc import Callable, Iterator
from enum import IntEnum

from ringcrawl.node.store.records import LAST_KEY, Entry, Store
from ringcrawl.node.store.schema import BODY_DIGEST, DIGEST
from ringcrawl.protocol.messages import Span
from ringcrawl.protocol.records import EVERYWHERE

RUN = 256  # keys
_HOSTS = 1000  # read at a time

# What to send, if anything, and the work that it stands for. A record is worth 4.
Item = tuple[Span | Entry | None, int]


class Pass(IntEnum):
    """In this order. After a failure the new owner has its records already, so the first pass is short."""

    OWNED = 0  # the facts, and the records that the peer owns: all that it needs in order to fetch
    HELD = 1  # the other records that it holds
    BODIES = 2


def digest(store: Store, span: Span) -> int:
    """This store's digest of the span, to compare with the peer's."""
    if span.first is None or span.last is None:
        return store.counters.get(span.host_id, BODY_DIGEST if span.bodies else DIGEST)
    return sum(each for _, each in store.digests(span.host_id, span.first, span.last, span.bodies, 4 * RUN))


class Repair:
    """One pass over this node's store."""

    def __init__(self, store: Store, pass_of: Callable[[int], Pass | None], which: Pass, start: int) -> None:
        """`pass_of` gives the pass in which a host's records go to the peer, if it holds them."""
        self._store, self._pass_of, self._which, self.bodies = store, pass_of, which, which == Pass.BODIES
        # After the facts, nodes start at different hosts, so that two seldom send the same thing at once.
        walks = [self._walk(EVERYWHERE - 1, EVERYWHERE), self._walk(start, 2**63 - 1), self._walk(EVERYWHERE, start)]
        self._tasks: deque[Iterator[Item]] = deque(walks)

    @property
    def exhausted(self) -> bool:
        return not self._tasks

    def take(self) -> Item | None:
        while self._tasks:
            if item := next(self._tasks[0], None):
                return item
            self._tasks.popleft()
        return None

    def differs(self, span: Span) -> None:
        self._tasks.appendleft(self._narrow(span))

    def _walk(self, after: int, last: int) -> Iterator[Item]:
        while hosts := self._store.counters.after(after, BODY_DIGEST if self.bodies else DIGEST, _HOSTS):
            for after, total in hosts:
                if after > last:
                    return
                which = self._pass_of(after) if total else None
                due = which is not None and (self.bodies or which == self._which)
                yield (Span(after, self.bodies, total), 2) if due else (None, 1)

    def _narrow(self, span: Span) -> Iterator[Item]:
        store, host_id = self._store, span.host_id
        first, last = span.first or "", span.last or LAST_KEY
        if (first == last or not self.bodies) and len(entries := store.between(host_id, first, last, RUN + 1)) <= RUN:
            # These are read in one go but sent over time, so whoever sends a body reads its record again.
            yield from ((entry, 4) for entry in entries)
        elif len(run := store.digests(host_id, first, last, self.bodies, RUN + 1)) > RUN:
            while run:
                total = sum(each for _, each in run[:RUN])
                yield Span(host_id, self.bodies, total, run[0][0], run[:RUN][-1][0]) if total else None, RUN // 2
                run = store.digests(host_id, run[RUN][0], last, self.bodies, RUN + 1) if len(run) > RUN else []
        else:
            yield from ((Span(host_id, True, each, key, key), 2) for key, each in run if each)
