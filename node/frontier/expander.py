"""Turns results into records for the URLs that they lead to.

The owner expands every page whose route is better than the one at which it was
last expanded, and records that only when the links are acknowledged. So neither
a failover nor a shorter path that is found late needs the page fetched again.
"""

from collections import OrderedDict, deque
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from ringcrawl.node.common.patterns import SlowPatternError
from ringcrawl.node.frontier.discovery import Discovery
from ringcrawl.node.frontier.rules import Rules
from ringcrawl.node.store.records import Key, Store
from ringcrawl.node.sync.outbox import Outbox
from ringcrawl.protocol.records import HOST_BITS, Page, Record

_WORK = 2000  # records in one call
_SLOW = 10  # records that a pattern which runs out of time counts as
_DONE = 10_000  # pages kept in memory until their links are acknowledged; any more are found again in the store


class Expander:
    def __init__(self, store: Store, outbox: Outbox, name: str, rules: Rules, put: Callable[[Record], None]) -> None:
        self._store, self._outbox, self._name, self._put = store, outbox, name, put
        self._rules, self._discovery = rules, Discovery(store, rules)
        self._damaged = 0  # the damage that had been found when the page at hand was begun
        self._due: OrderedDict[Key, None] = OrderedDict()
        self._doing: tuple[Page, Iterator[Record]] | None = None
        self._done: deque[tuple[int, Page]] = deque()  # each with the outbox's sequence number to wait for
        self._overflowed = False
        self.bodiless: set[Key] = set()  # pages to expand when their bodies arrive

    @property
    def busy(self) -> bool:
        return bool(self._due or self._doing)

    @property
    def quiet(self) -> bool:
        return not (self.busy or self._done)

    @property
    def may_record(self) -> bool:
        return bool(self._done) and self._outbox.reached(self._done[0][0])

    def _owns(self, host_id: int) -> bool:
        return self._outbox.view.placement.owner(host_id >> HOST_BITS) == self._name

    def reload(self) -> None:
        handled = {(page.host_id, page.key, page.era, page.expanded, page.result) for _, page in self._done}
        self.bodiless.clear()
        self._overflowed = False
        self._due = OrderedDict.fromkeys(
            (host_id, url)
            for host_id, url in self._store.unexpanded()
            if self._owns(host_id)
            and (page := self._store.page(host_id, url))
            and (host_id, url, page.era, page.route, page.result) not in handled
        )

    def start_afresh(self) -> None:
        """URLs have been forgotten or let in again, so a link that was seen before may count once more."""
        self._discovery = Discovery(self._store, self._rules)
        if self._doing:
            self._due[self._doing[0].host_id, self._doing[0].key], self._doing = None, None

    def notice(self, page: Page) -> None:
        if page.unexpanded and self._owns(page.host_id):
            self._due[page.host_id, page.key] = None

    def expand(self) -> None:
        work = 0
        while work < _WORK and (self._due or self._doing):
            if self._doing is None:
                self._begin(self._due.popitem(last=False)[0])
                work += 1
                continue
            page, records = self._doing
            for record in records:
                slow = SlowPatternError.raised
                self._put(record)
                if (work := work + 1 + _SLOW * (SlowPatternError.raised - slow)) >= _WORK:
                    return
            if self._damaged != self._store.damage.found:
                self.notice(page)  # its own body may be what was damaged, so that links were missed
            elif len(self._done) < _DONE:
                self._done.append((self._outbox.sequence, replace(page, expanded=page.route)))
            else:
                self._overflowed = True
            self._doing = None

    def _begin(self, key: Key) -> None:
        self.bodiless.discard(key)
        entry = self._store.get(*key)
        if entry and isinstance(page := entry.record, Page) and page.result and page.unexpanded:
            if page.result.has_body and not entry.body_digest:
                self.bodiless.add(key)
            else:
                self._doing, self._damaged = (page, self._discovery.records(page, entry)), self._store.damage.found

    def record(self) -> None:
        """Record as expanded the pages whose result and links have reached their holders."""
        for _ in range(_WORK):
            if not self.may_record:
                break
            if not self._store.forgotten.covers(page := self._done.popleft()[1]):
                self._put(page)
        if self._overflowed and not self._done:
            self.reload()
