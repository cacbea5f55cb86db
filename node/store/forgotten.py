"""What the ring has been told to forget.

Each order is a fact that every node holds. It names the start of a URL, a pattern, or everything, and it begins an
**era**, numbered after all that its node knew of. A record carries the era in which it was made, and is void under any
later order that matches it, wherever and whenever it turns up. An order also **bars** its URLs: no new record is made
for them until a seed among them lifts that. A node's batches carry the orders that it knows ahead of all else, so
whoever has a record also knows the orders that it was made under.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from ringcrawl.node.common.patterns import Patterns, SlowPatternError
from ringcrawl.protocol.records import EVERYWHERE, Fact, Page, Record

FORGET = "forget "
ALL, START, MATCH = f"{FORGET}all", f"{FORGET}start ", f"{FORGET}match "
MAX_PATTERNS = 32  # each is tried on every URL, whereas any number of starts costs the same
_KEPT = ("set ", "login ", ALL)  # facts that outlast everything
_URL = re.compile(r'https?://[^\s"]+')
_CACHED = 10_000


def _era(order: Fact) -> int:
    """An order's serial is twice its era, plus 1 once it is lifted."""
    return order.serial >> 1


def _bars(order: Fact) -> bool:
    return not order.serial & 1


def _origin(url: str) -> str:
    return url[: url.find("/", 8)]


class Forgotten:
    def __init__(self, orders: Iterable[Fact] = ()) -> None:
        self.era = 0  # the latest
        self.log: list[Fact] = []  # the orders, as they were learnt
        self.orders: dict[str, Fact] = {}
        self.mark = 0  # the same on all nodes that have the same to delete
        self._all = 0  # the era in which everything was last forgotten
        self._lengths: dict[str, set[int]] = {}  # of the starts, by origin
        self._patterns: dict[str, Patterns] = {}  # by the order's key
        self._cache: dict[str, list[Fact]] = {}
        for order in sorted(orders, key=lambda order: (order.serial, order.key)):
            self.learn(order)

    def learn(self, order: Fact) -> bool:
        """Returns whether more is void than before, as it is not when an order is only lifted."""
        key, old = order.key, self.orders.get(order.key)
        if (old and old.serial >= order.serial) or self.covers(order):
            return False
        self.log.append(order)
        self.orders[key], self.era = order, max(self.era, _era(order))
        self.mark += (later := _era(order) - (_era(old) if old else 0))
        self._cache.clear()
        if key == ALL:
            self._all = _era(order)
            self.orders = {key: each for key, each in self.orders.items() if not self.covers(each)}
            self._patterns = {key: each for key, each in self._patterns.items() if key in self.orders}
            self.mark = (self._all << 32) + sum(map(_era, self.orders.values()))
        elif key.startswith(START):
            self._lengths.setdefault(_origin(key[len(START) :]), set()).add(len(key) - len(START))
        elif key.startswith(MATCH):
            self._patterns[key] = Patterns([key[len(MATCH) :]])
        return later > 0

    @property
    def patterns(self) -> set[str]:
        return set(self._patterns)

    def _matching(self, url: str) -> list[Fact]:
        if (found := self._cache.get(url)) is None:
            keys = {START + url[:length] for length in self._lengths.get(_origin(url), ())}
            for key, pattern in self._patterns.items():
                with suppress(SlowPatternError):
                    keys.update([key] if pattern.first(url) else ())
            if len(self._cache) >= _CACHED:
                self._cache.clear()
            found = self._cache[url] = [self.orders[key] for key in sorted(keys) if key in self.orders]
        return found

    def era_of(self, url: str) -> int:
        """That of the latest order which matches it."""
        return max([self._all, *map(_era, self._matching(url))]) if self.era else 0

    def covers(self, record: Record) -> bool:
        """Whether it is void. A fact goes with any URL that it names, unless it is an order or a part of the scope."""
        if record.era >= self.era:
            return False
        if isinstance(record, Page):
            return record.era < self.era_of(record.url)
        if record.key.startswith(_KEPT):
            return False
        plain = record.host_id == EVERYWHERE and not record.value
        named = () if plain else _URL.findall(f"{record.key} {record.value}")
        return record.era < max(map(self.era_of, named), default=self._all)

    def bars(self, url: str) -> bool:
        return bool(self.era) and any(map(_bars, self._matching(url)))

    def admit(self, record: Record) -> Record | None:
        """A record that this node has just made, in its era; or None if it is barred."""
        if not self.era:
            return record
        if isinstance(record, Fact):
            return record if record.key.startswith(_KEPT) else replace(record, era=self.era)
        if self.bars(record.url):
            return None
        return record if (era := self.era_of(record.url)) <= record.era else replace(record, era=era)

    def new_orders(self, starts: Iterable[str], pattern: str, everything: bool) -> list[Fact]:
        keys = [ALL] if everything else [*(START + url for url in starts), *[MATCH + pattern] * bool(pattern)]
        return [Fact(key, EVERYWHERE, 2 * (self.era + 1)) for key in keys]

    def lifts(self, seed: str, guessed: bool) -> Iterator[Fact]:
        """What must go before a seed that is given anew."""
        url = seed.partition("#")[0]
        for each in (url, url.replace("https:", "http:", 1))[: 1 + guessed] if self.era else ():
            yield from (replace(order, serial=order.serial + 1) for order in self._matching(each) if _bars(order))
