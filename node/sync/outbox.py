"""Sends each record to those who should hold it, until they acknowledge it.

Nothing here is kept on disk. A node that restarts is in a new view, and a new
view compares everything, so whatever was still to be sent is found again.
"""

from collections import OrderedDict
from functools import partial

from node.store.records import LAST_KEY, Key, Store
from node.store.schema import DIGEST
from node.sync.repair import Pass
from node.sync.stream import Stream
from protocol.messages import Ack, Batch
from protocol.records import EVERYWHERE, SITE_BITS, Page, Record
from ring.placement import position
from ring.view import View

# Fetching waits beyond these, which bounds memory, and the pages fetched again after a failure.
MAX_UNCOPIED = 256
MAX_UNACKNOWLEDGED = 50_000
_TIDY = 2000  # records deleted in one step


class Outbox:
    def __init__(self, store: Store, name: str, view: View) -> None:
        self._store, self._name = store, name
        self._clock = 0
        self.tidied = 0  # records deleted by `tidy`
        # Each change that a holder has yet to acknowledge, oldest first: when, what, and who.
        self._waiting: OrderedDict[Key, tuple[int, Record, set[str]]] = OrderedDict()
        self._uncopied: set[Key] = set()
        self.enter(view)

    def enter(self, view: View) -> None:
        """Acknowledgements count for one view only, or two nodes could each delete the last copy."""
        self.view = view
        start = position(self._name) << SITE_BITS
        self.streams = {
            peer: Stream(self._store, self._name, view.id, partial(self._turn, peer), start)
            for peer in view.active
            if peer != self._name
        }
        self._untidy: int | None = EVERYWHERE
        for key, (_, record, _) in list(self._waiting.items()):
            entry = None if self.holds(self._name, key[0]) else self._store.get(*key)
            self.add(entry.record if entry else record)

    def holders(self, site: int) -> tuple[str, ...]:
        return self.view.active if site == EVERYWHERE else self.view.placement.holders(site >> SITE_BITS)

    def holds(self, name: str, site: int) -> bool:
        return name in self.holders(site)

    def _turn(self, peer: str, site: int) -> Pass | None:
        holders = self.holders(site)
        return Pass.OWNED if site == EVERYWHERE or peer == holders[0] else Pass.HELD if peer in holders else None

    def add(self, record: Record) -> None:
        """This node has changed a record."""
        key = record.site, record.key
        peers = {peer for peer in self.holders(record.site) if peer in self.streams} if self.streams else None
        if not peers:
            self._forget(key)
            return
        self._clock += 1
        earlier = self._waiting.get(key)
        self._waiting[key] = (earlier[0] if earlier else self._clock, record, peers)
        if isinstance(record, Page) and record.fresh:
            self._uncopied.add(key)
        for peer in peers:
            self.streams[peer].queue[key] = record

    def _forget(self, key: Key) -> None:
        self._waiting.pop(key, None)
        self._uncopied.discard(key)

    def acknowledge(self, ack: Ack, may_delete: bool) -> None:
        stream = self.streams.get(ack.sender)
        for key in stream.acknowledge(ack) if stream else ():
            peers = self._waiting[key][2]
            peers.discard(ack.sender)
            if peers:
                continue
            self._forget(key)
            if not self.holds(self._name, key[0]) and (entry := self._store.get(*key)):
                if not may_delete or (isinstance(entry.record, Page) and entry.record.result):
                    self._untidy = EVERYWHERE
                else:
                    self._store.delete(entry)

    def batches(self, ready: list[str], now: float, passes: int) -> list[tuple[str, Batch]]:
        """What to send to those peers that are known to be in this view."""
        made = ((peer, self.streams[peer].next_batch(now, passes)) for peer in ready)
        return [(peer, batch) for peer, batch in made if batch]

    def mark(self) -> int:
        return self._clock

    def reached(self, mark: int, through: Pass = Pass.HELD) -> bool:
        """The holders have every change made before `mark` was taken, and what those passes of repair cover."""
        return not (self._waiting and next(iter(self._waiting.values()))[0] <= mark) and not self.behind(through)

    def behind(self, which: Pass) -> int:
        """With how many peers a pass of repair is not done."""
        return sum(stream.passes <= which for stream in self.streams.values())

    @property
    def backlog(self) -> int:
        return len(self._waiting)

    @property
    def full(self) -> bool:
        return len(self._uncopied) >= MAX_UNCOPIED or len(self._waiting) >= MAX_UNACKNOWLEDGED

    def slowest(self) -> list[str]:
        """The peers that the oldest change waits for."""
        return sorted(next(iter(self._waiting.values()))[2]) if self._waiting else []

    def tidy(self) -> bool:
        """Delete some of what this node no longer holds, once the holders have it. Returns True while there is more."""
        if self._untidy is None or self.behind(Pass.BODIES):
            return False
        left, sites = _TIDY, self._store.tallies.after(self._untidy, DIGEST, _TIDY)
        for site, digest in sites:
            if digest and not self.holds(self._name, site):
                entries = self._store.between(site, "", LAST_KEY, left)
                for entry in entries:
                    if (site, entry.record.key) not in self._waiting:
                        self._store.delete(entry)
                        self.tidied += 1
                left -= len(entries)
                if not left:
                    return True
            self._untidy = site
        if len(sites) < _TIDY:
            self._untidy = None
        return self._untidy is not None
