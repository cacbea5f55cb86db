"""Hands the frontier the revisits that are due, as fast as the budget allows.

A revisit is **offered** to its host, and stays so until its request has ended. The host takes its lanes in turn.
None of this is stored: it all follows from the ranks.
"""

import math
from collections.abc import Callable, Collection, Iterator
from functools import partial

from ringcrawl.node.frontier.host import Host, group_id
from ringcrawl.node.frontier.rules import Rules
from ringcrawl.node.plugins.recrawl.lanes import REVISITS, Lane, lanes_after
from ringcrawl.node.plugins.recrawl.plan import TIME_BITS, WATCHED, Plan, is_watched, lane_of
from ringcrawl.node.plugins.recrawl.revisit_queue import RevisitQueue
from ringcrawl.node.store.records import Entry, Store
from ringcrawl.protocol.records import HOST_BITS, Page
from ringcrawl.ring.heartbeat import Stage
from ringcrawl.ring.membership import Membership

_OFFERS = 100  # in one call
_LOADS = 2000
_BURST = 0.5  # seconds of the budget that may be saved up


class Watcher:
    def __init__(
        self, store: Store, rules: Rules, plan: Plan, membership: Membership, wake: Callable[[int], None]
    ) -> None:
        self._store, self._rules, self._plan, self._membership, self._wake = store, rules, plan, membership, wake
        self._queues = {lane: RevisitQueue(store, self._plan) for lane in REVISITS}
        self._offers: dict[tuple[int, Lane], dict[str, Entry]] = {}  # by host id and lane
        self._host_ids: dict[int, dict[int, None]] = {}  # those with offers, by host
        self._loading: Iterator[None] | None = None
        self._bodiless: set[int] = set()  # host ids that wait for their bodies to be copied here
        self._lane, self._spend_at = Lane.SLOW, -math.inf
        self._counted = self._plan.pages  # when the ranks were last made
        self._share = 1.0

    @property
    def quiet(self) -> bool:
        """Whether a refresh has nothing left to do on this node."""
        return not (self._plan.refresh_pass and (self._loading or self._offers or any(self._queues.values())))

    @property
    def next_at(self) -> float:
        """When `offer` next has something to do, on the plan's clock."""
        if self._loading:
            return -math.inf
        return max(self._spend_at, min(queue.next_at for queue in self._queues.values()))

    @property
    def pending(self) -> int:
        return sum(map(len, self._offers.values()))

    def load(self, ranges: list[tuple[int, int]], in_flight: Collection[str]) -> None:
        """Start again from the store, after a change of the view or of a setting."""
        self._queues = {lane: RevisitQueue(self._store, self._plan) for lane in REVISITS}
        self._spend_at = min(self._spend_at, self._plan.now + self._price)
        for entry in [entry for offers in self._offers.values() for entry in offers.values()]:
            if entry.record.key not in in_flight:
                self.release(entry.record.host_id, entry.record.key)
        self._loading = self._scan(ranges) if self._plan.on else None

    def _scan(self, ranges: list[tuple[int, int]]) -> Iterator[None]:
        for host_id, state in self._store.counters.with_states(ranges, WATCHED):
            band = 0
            while found := self._store.ranked(host_id, state, band + 1 << TIME_BITS, 2**62, 1):
                self.notice(found[0])
                band = int(found[0].rank) >> TIME_BITS
                yield
            yield

    def notice(self, entry: Entry) -> None:
        """A page has got a new rank."""
        host_id = entry.record.host_id
        if is_watched(entry.state) and (band := int(entry.rank) >> TIME_BITS) and self._owns(host_id):
            self._queues[lane_of(band)].notice(host_id, entry.state, int(entry.rank))

    def _owns(self, host_id: int) -> bool:
        return self._membership.owns(host_id >> HOST_BITS)

    def count(self, own: int, others: int) -> None:
        """The budget is divided among the nodes by their pages, and the mean revisit period follows from all."""
        plan = self._plan
        plan.pages, self._share = max(1, own + others), max(1, own) / max(1, own + others)
        if not 0.5 < plan.pages / self._counted < 2 and not self._rules.sweep.busy:
            self._counted = plan.pages
            self._store.set_meta("watched", plan.pages)
            self._rules.sweep.invalidate(WATCHED)

    @property
    def _price(self) -> float:
        """Seconds of this node's budget that a revisit takes."""
        return 1 / (self._plan.budget * self._share) if self._plan.budget else 0.0

    def offer(self) -> None:
        now = self._plan.now
        if self._loading and all(next(self._loading, True) is None for _ in range(_LOADS)):
            return
        self._loading = None
        while self._bodiless and self._membership.stage == Stage.SETTLED:
            self._unpark(self._bodiless.pop())
        for _ in range(_OFFERS):
            if now < self.next_at:
                return
            for lane in lanes_after(self._lane):
                if lane in REVISITS and (entry := self._queues[lane].best(partial(self._taken, lane))):
                    self._make_offer(lane, entry)
                    break

    def _taken(self, lane: Lane, host_id: int) -> Collection[str] | None:
        full = len(self._offers.get((host_id, lane), ())) >= self._rules.settings.host_concurrency
        if full or host_id in self._bodiless or not self._owns(host_id):
            return None
        return {key for each in REVISITS for key in self._offers.get((host_id, each), ())}

    def _make_offer(self, lane: Lane, entry: Entry) -> None:
        page = entry.record
        assert isinstance(page, Page) and page.result
        if page.result.has_body and not entry.body_digest and self._membership.stage < Stage.SETTLED:
            self._bodiless.add(page.host_id)  # There is nothing to compare with yet.
            return
        self._lane, self._spend_at = lane, max(self._spend_at, self._plan.now - _BURST) + self._price
        self._offers.setdefault((page.host_id, lane), {})[page.key] = entry
        self._host_ids.setdefault(group_id(page.host_id, self._rules.key), {})[page.host_id] = None
        self._wake(page.host_id)

    def has_offers(self, host: Host) -> bool:
        return host.id in self._host_ids

    def offered(self, host: Host, lane: Lane, current: Callable[[Entry], Entry]) -> Entry | None:
        """The host's next revisit in a lane. `current` brings a rank in line with settings that have just changed."""
        in_flight = {url for _, url, _ in host.in_flight}
        for host_id in list(self._host_ids.get(host.id, ())):
            for key, offer in list(self._offers.get((host_id, lane), {}).items()):
                if key in in_flight:
                    continue
                stored = self._store.get(host_id, key)
                if stored and ((entry := current(stored)).state, entry.rank) == (offer.state, offer.rank):
                    return entry
                self.release(host_id, key, spent=False)
        return None

    def release(self, host_id: int, key: str, *, spent: bool = True) -> None:
        """The offer is over, whatever came of it. One that led to no request gives its part of the budget back."""
        for lane in REVISITS:
            if self._offers.get((host_id, lane), {}).pop(key, None):
                self._spend_at -= 0.0 if spent else self._price
                if not self._offers[host_id, lane]:
                    del self._offers[host_id, lane]
        if (host_ids := self._host_ids.get(number := group_id(host_id, self._rules.key))) and host_id in host_ids:
            del host_ids[host_id]
            if any((host_id, lane) in self._offers for lane in REVISITS):
                host_ids[host_id] = None
            elif not host_ids:
                del self._host_ids[number]
        self._unpark(host_id)
        if entry := self._store.get(host_id, key):
            self.notice(entry)

    def _unpark(self, host_id: int) -> None:
        for queue in self._queues.values():
            queue.unpark(host_id)
