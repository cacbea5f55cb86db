"""The batches for one peer in one view. Only one is unacknowledged at a time, and it is sent until it is."""

from collections.abc import Callable

from ringcrawl.node.store import checksums
from ringcrawl.node.store.records import Entry, Key, Store
from ringcrawl.node.sync.repair import Pass, Repair
from ringcrawl.protocol.messages import Ack, Batch, Span
from ringcrawl.protocol.records import Page, Record

BATCH_RECORDS = 4000
BATCH_BYTES = 4 * 2**20
_LARGE = 8 * BATCH_BYTES  # a message has no room for the largest body beside more than this
_REPAIR_WORK = 4 * BATCH_RECORDS
RESEND = 1.0  # seconds, doubling
RESEND_CAP = 8.0
SLOWEST = 500_000  # bytes a second that a link is given time for


class Stream:
    def __init__(self, store: Store, sender: str, view: str, pass_of: Callable[[int], Pass | None], start: int) -> None:
        self._store, self._pass_of, self._start = store, pass_of, start
        self._header = sender, view
        self.queue: dict[Key, Record] = {}  # this node's own changes, which go before any repair
        self.passes = 0  # how many passes of repair are done
        self._repair: Repair | None = None
        self._batch: Batch | None = None
        self._number = 0
        self._keys: list[Key] = []
        self._size = 0
        self._crowded = False  # the last batch left no room for repair
        self._patience = self.resend_at = 0.0
        self._told = 0  # how many of the orders to forget have been sent
        # A node that has lost a copy asks for all passes of repair again; see `Batch.asks`.
        self.asks = self._answers = self._peer_asks = self._peer_answers = 0
        self._sent = 0, 0  # `asks` and `_answers`, as the peer knows them
        self._again: list[Pass] = []  # the passes left, the next one last,
        self._again_for = 0  # and the request that they answer

    @property
    def idle(self) -> bool:
        return self._batch is None

    @property
    def repairing(self) -> bool:
        return self._repair is not None or self._sent != (self.asks, self._answers)

    @property
    def mending(self) -> bool:
        """The peer has yet to send what this node has lost."""
        return self._peer_answers < self.asks

    def hear(self, batch: Batch) -> None:
        self._peer_asks, self._peer_answers = max(self._peer_asks, batch.asks), max(self._peer_answers, batch.answers)

    def next_batch(self, now: float, allowed: int) -> Batch | None:
        """What to send now. `allowed` is how many passes of repair may be begun."""
        if self._batch is None:
            self._advance(allowed)
            self._batch, self._patience = self._fill(), RESEND
            self._advance(allowed)
            if self._batch is None:
                return None
        elif now < self.resend_at:
            return None
        self.resend_at = now + self._patience + self._size / SLOWEST
        self._patience = min(2 * self._patience, RESEND_CAP)
        return self._batch

    def acknowledge(self, ack: Ack) -> list[Key]:
        """Returns the keys whose latest change the peer now has."""
        batch = self._batch
        if batch is None or (ack.view, ack.number) != (batch.view, batch.number):
            return []
        self._batch = None
        for index in reversed(ack.differing):
            if self._repair and index < len(batch.spans):
                self._repair.differs(batch.spans[index])
        return [key for key in self._keys if key not in self.queue]

    def _advance(self, allowed: int) -> None:
        if self._repair and self._repair.exhausted and self._batch is None:
            self._repair = None
            if not self._again:
                self.passes += 1
            elif self._again.pop() == Pass.BODIES:
                self._answers = self._again_for
        if self._repair or not allowed:
            return
        if not self._again and self.passes >= allowed and self._answers < self._peer_asks:
            self._again, self._again_for = [*reversed(Pass)], self._peer_asks
        if self._again or self.passes < allowed:
            which = self._again[-1] if self._again else Pass(self.passes)
            self._repair = Repair(self._store, self._pass_of, which, self._start)

    def _fill(self) -> Batch | None:
        if not (self.queue or self.repairing):
            return None
        self._number += 1
        news, self._sent = self._sent != (self.asks, self._answers), (self.asks, self._answers)
        batch = Batch(*self._header, self._number, [], {}, [], {}, *self._sent)
        self._keys, self._size = [], 0
        if not self._tell_orders(batch):
            return batch
        # Repair keeps a share of each batch, or follows a large one, so that a busy crawl cannot starve it.
        queue = {} if self._repair and self._crowded else self.queue
        share = 2 if self._repair else 1
        for key, record in queue.items():
            if len(self._keys) * share >= BATCH_RECORDS or self._size * share >= BATCH_BYTES:
                break
            self._keys.append(key)
            self._add(batch, record, with_body=False)
        for key in self._keys:
            del self.queue[key]
        work, self._crowded = 0, self._size > _LARGE
        while self._repair and work < _REPAIR_WORK and (self._size < BATCH_BYTES or not (work or self._crowded)):
            if (taken := self._repair.take()) is None:
                break
            item, cost = taken
            work += cost
            if isinstance(item, Span):
                batch.spans.append(item)
            elif isinstance(item, Entry):
                self._add(batch, item.record, with_body=self._repair.bodies)
        return batch if batch.records or batch.spans or news else None

    def _tell_orders(self, batch: Batch) -> bool:
        """The orders to forget go ahead of every record that was made under them. Returns whether all have gone."""
        log = self._store.forgotten.log
        for order in log[self._told : self._told + BATCH_RECORDS // 2]:
            self._add(batch, order, with_body=False)
        self._told += len(batch.records)
        return self._told == len(log)

    def _add(self, batch: Batch, record: Record, with_body: bool) -> None:
        if (with_body or needs_body(record)) and (entry := self._store.get(record.host_id, record.key)):
            record = entry.record
            if entry.body_digest and (body := self._store.body(entry)):
                batch.bodies[len(batch.records)] = body
                batch.checksums[len(batch.records)] = checksums.of_body(body)
                self._size += body.size
        self._size += record.size
        batch.records.append(record)


def needs_body(record: Record) -> bool:
    """A result first travels with its body, or the loss of one node could leave a fetched page without it."""
    return isinstance(record, Page) and record.fresh
