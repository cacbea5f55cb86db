"""Sends each record to those who should hold it, until they acknowledge it.

Nothing here is kept on disk. A node that restarts is in a new view, and a new
view compares everything, so whatever was still to be sent is found again.
"""

from collections import OrderedDict
from collections.abc import Callable
from functools import partial

from ringcrawl.node.store import checksums
from ringcrawl.node.store.records import LAST_KEY, Key, Store
from ringcrawl.node.store.schema import DIGEST
from ringcrawl.node.sync.repair import Pass, digest
from ringcrawl.node.sync.stream import Stream
from ringcrawl.protocol.messages import Ack, Batch
from ringcrawl.protocol.records import EVERYWHERE, HOST_BITS, Body, Page, Record
from ringcrawl.ring.placement import position
from ringcrawl.ring.view import View

# Fetching waits beyond these, which bounds memory, and the pages fetched again after a failure.
MAX_UNCOPIED = 256
MAX_UNACKNOWLEDGED = 50_000
_TIDY = 2000  # records deleted in one step


class Outbox:
    def __init__(self, store: Store, name: str, view: View) -> None:
        self._store, self._name = store, name
        self.sequence = 0  # the number of the latest change; see `reached`
        self.tidied = 0  # records deleted by `tidy`
        # Each change that is not yet acknowledged, oldest first: its sequence number, the record, and the holders left.
        self._waiting: OrderedDict[Key, tuple[int, Record, set[str]]] = OrderedDict()
        self._uncopied: set[Key] = set()
        self.streams: dict[str, Stream] = {}
        self.enter(view)

    def enter(self, view: View) -> None:
        """Acknowledgements count for one view only, or two nodes could each delete the last copy."""
        self.view, mending = view, self.mending
        start = position(self._name) << HOST_BITS
        self.streams = {
            peer: Stream(self._store, self._name, view.id, partial(self._pass_of, peer), start)
            for peer in view.active
            if peer != self._name
        }
        if mending:
            self.ask_again()
        self._untidy: int | None = EVERYWHERE
        for key, (_, record, _) in list(self._waiting.items()):
            entry = None if self.holds(self._name, key[0]) else self._store.get(*key)
            self.add(entry.record if entry else record)

    def holders(self, host_id: int) -> tuple[str, ...]:
        return self.view.active if host_id == EVERYWHERE else self.view.placement.holders(host_id >> HOST_BITS)

    def holds(self, name: str, host_id: int) -> bool:
        return name in self.holders(host_id)

    def _pass_of(self, peer: str, host_id: int) -> Pass | None:
        holders = self.holders(host_id)
        return Pass.OWNED if host_id == EVERYWHERE or peer == holders[0] else Pass.HELD if peer in holders else None

    def add(self, record: Record) -> None:
        """This node has changed a record."""
        key = record.host_id, record.key
        peers = {peer for peer in self.holders(record.host_id) if peer in self.streams} if self.streams else None
        if not peers:
            self._forget(key)
            return
        self.sequence += 1
        earlier = self._waiting.get(key)
        self._waiting[key] = (earlier[0] if earlier else self.sequence, record, peers)
        if isinstance(record, Page) and record.fresh:
            self._uncopied.add(key)
        for peer in peers:
            self.streams[peer].queue[key] = record

    def _forget(self, key: Key) -> None:
        self._waiting.pop(key, None)
        self._uncopied.discard(key)

    def ask_again(self) -> None:
        """This node has lost a copy, so every peer is to repeat its repair."""
        for stream in self.streams.values():
            stream.asks += 1

    @property
    def mending(self) -> bool:
        return any(stream.mending for stream in self.streams.values())

    def accept(self, batch: Batch, merge: Callable[[Record, Body | None], object]) -> Ack:
        """A body that has come damaged is left out, and asked for again."""
        for index, record in enumerate(batch.records):
            if (body := batch.bodies.get(index)) and checksums.of_body(body) != batch.checksums.get(index):
                self._store.damage.note((record.host_id, record.key))
                body = None
            merge(record, body)
        if stream := self.streams.get(batch.sender):
            stream.hear(batch)
        differing = [index for index, span in enumerate(batch.spans) if digest(self._store, span) != span.digest]
        return Ack(self._name, batch.view, batch.number, differing)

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

    def reached(self, sequence: int, through: Pass = Pass.HELD) -> bool:
        """The holders have every change up to this number, and repair is done `through` that pass."""
        return not (self._waiting and next(iter(self._waiting.values()))[0] <= sequence) and not self.behind(through)

    def behind(self, which: Pass) -> int:
        """With how many peers a pass of repair is not done."""
        return sum(stream.passes <= which for stream in self.streams.values())

    @property
    def backlog(self) -> int:
        return len(self._waiting)

    @property
    def full(self) -> bool:
        return len(self._uncopied) >= MAX_UNCOPIED or len(self._waiting) >= MAX_UNACKNOWLEDGED

    @property
    def oldest(self) -> int:
        """The sequence number of the oldest change that is not acknowledged, or 0."""
        return next(iter(self._waiting.values()))[0] if self._waiting else 0

    def slowest(self) -> list[str]:
        """The peers that the oldest change waits for."""
        return sorted(next(iter(self._waiting.values()))[2]) if self._waiting else []

    def tidy(self) -> bool:
        """Delete some of what this node no longer holds, once the holders have it. Returns True while there is more."""
        if self._untidy is None or self.behind(Pass.BODIES):
            return False
        left, host_ids = _TIDY, self._store.counters.after(self._untidy, DIGEST, _TIDY)
        for host_id, total in host_ids:
            if total and not self.holds(self._name, host_id):
                entries = self._store.between(host_id, "", LAST_KEY, left)
                for entry in entries:
                    if (host_id, entry.record.key) not in self._waiting:
                        self._store.delete(entry)
                        self.tidied += 1
                left -= len(entries)
                if not left:
                    return True
            self._untidy = host_id
        if len(host_ids) < _TIDY:
            self._untidy = None
        return self._untidy is not None
