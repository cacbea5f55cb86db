"""In the node: keeps the query log, has it run again, and publishes the weights for the policy `impact`."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import asdict, replace

from ringcrawl.node.common import extras
from ringcrawl.node.common.facts import WEIGHT
from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.config.settings import CrawlSettings
from ringcrawl.node.engine.core import Core
from ringcrawl.node.plugins.search.indexing import Ranking, Replay, Replayed
from ringcrawl.node.plugins.search.messages import Results, Search
from ringcrawl.node.plugins.search.moves import movers
from ringcrawl.node.plugins.search.querylog import DAY, Asked, QueryLog, era, faded, is_on, loggable
from ringcrawl.protocol.records import EVERYWHERE, Amount, Fact

log = logging.getLogger("ringcrawl")

# The highest weight, so that no page takes the whole budget; and how many pages have one, since a fact lists them.
HEAVIEST, PAGES = 16.0, 1000
_HALF_LIFE = 14 * DAY
_STEP = 1.1  # a weight is published again when it has moved by this factor
_FLUSH = 5.0  # seconds between writes to the log: a crawl needs a quiet moment to end
_UNWRITTEN = 1000  # queries
_ROUND, _REST = 32, 4  # queries that are run at a time, and the pause after them as a multiple of their time

Credits = dict[str, tuple[Amount, Amount, Amount]]  # by URL: its credit, as of when, and its published weight
Ask = Callable[[Replay, Callable[[object], None]], None]


def is_wanted(settings: CrawlSettings) -> bool:
    values = asdict(settings)
    return bool(values["watch"] and values["policy"] == "impact" and values["query_log"])


class Weigher:
    """`ask` puts a request to the search process."""

    def __init__(self, core: Core, folder: str, ask: Ask, wall: Callable[[], float] = time.time) -> None:
        self._core, self._folder, self._ask, self._wall = core, folder, ask, wall
        self.log = QueryLog(core.store, core.rules, core.put)
        self.problem: str | None = None
        self._checked = False
        self._unwritten: Counter[Search] = Counter()
        self._switch = self._read_switch()
        self._flush_at = self._replay_at = -math.inf
        self._replayed: dict[int, float] = {}  # when each slot was last tried

    def _read_switch(self) -> tuple[int, bool, int]:
        return era(self._core.rules), is_on(self._core.rules), self._core.store.forgotten.mark

    def note(self, request: Search, results: Results) -> None:
        self.follow()
        search = loggable(request, results)
        if search and (search in self._unwritten or len(self._unwritten) < _UNWRITTEN):
            self._unwritten[search] += 1

    def follow(self) -> None:
        """What cannot wait for `tend`: the log was switched, pages were forgotten, or the node is stopping."""
        core = self._core
        if self._switch != (switch := self._read_switch()):
            self._switch = switch
            self._unwritten.clear()
            self.flush()
        elif core.stopping and self._unwritten:
            self.flush()

    def tend(self) -> None:
        core, membership = self._core, self._core.membership
        self.follow()
        if time.monotonic() >= self._flush_at and not core.outbox.full:
            self.flush()
        if not is_wanted(core.rules.settings):
            self.problem, self._checked = None, False
            return
        if not self._checked:
            self._checked = True
            try:
                extras.require("search", f"{membership.name} weighs no pages, since the policy `impact`")
            except extras.MissingExtraError as error:
                self.problem = str(error)
                log.warning("%s", error)
        if (lacks := self._lacks(membership.name)) % 2 != bool(self.problem):
            core.put(Fact(f"searchless {membership.name}", EVERYWHERE, lacks + 1))
        if time.monotonic() >= self._replay_at and membership.trusted and not core.outbox.full:
            able = [name for name in (membership.name, *membership.current()) if not self._lacks(name) % 2]
            if membership.name == min(able, default=None):
                self._replay()

    def _lacks(self, name: str) -> int:
        """Odd while that node lacks the extra."""
        return fact.serial if (fact := self._core.store.fact(EVERYWHERE, f"searchless {name}")) else 0

    def flush(self) -> None:
        core, now = self._core, self._wall()
        self._flush_at, changes = time.monotonic() + _FLUSH, core.store.changes
        for name in self.log.outdated(now):
            if name == "credits":
                self._publish(dict.fromkeys(self.log.read(name, Credits) or {}, 1.0), now)
            self.log.write(name, None, now)
        fresh = [*self.log.take_spool(Path(self._folder))] if self._folder else []
        fresh += (Asked(search, count, now) for search, count in self._unwritten.items())
        self._unwritten.clear()
        for asked in fresh if is_on(core.rules) else ():
            self.log.add(asked, now)
        if core.store.changes != changes:
            core.poke()

    def _last(self, slot: int, search: Search) -> Ranking | None:
        ranking = self.log.read(f"results {slot}", Ranking)
        return ranking if ranking and ranking.search == search else None

    def _replay(self) -> None:
        logged, began, queries = self.log.queries(), time.monotonic(), dict[int, tuple[Search, list[str]]]()
        for slot in sorted(logged, key=lambda slot: (self._replayed.get(slot, -math.inf), -logged[slot].count))[
            :_ROUND
        ]:
            last = self._last(slot, search := logged[slot].search)
            queries[slot], self._replayed[slot] = (search, [url for url, _, _ in last.places] if last else []), began
        self._replay_at, answered = math.inf, partial(self._answered, began, self._switch)
        if queries:
            self._ask(Replay(queries, self._core.cluster.key), answered)
        else:
            self.weigh({})
            self._replay_at = began + min(_FLUSH, self._core.rules.values["min_interval"])

    def _answered(self, began: float, switch: tuple[int, bool, int], reply: object) -> None:
        core, now = self._core, time.monotonic()
        self._replay_at = now + max(core.rules.values["min_interval"], _REST * (now - began))
        self.follow()
        if isinstance(reply, Replayed) and switch == self._switch and not core.stopping:
            self.weigh(reply.rankings)

    def weigh(self, rankings: dict[int, Ranking]) -> None:
        now, logged, earned = self._wall(), self.log.queries(), dict[str, float]()
        for slot, ranking in rankings.items():
            if (asked := logged.get(slot)) and asked.search == ranking.search:
                last = self._last(slot, asked.search)
                for url in movers(last, ranking) if last else ():
                    earned[url] = earned.get(url, 0.0) + 2 * math.log2(1 + asked.count_at(now))
                self.log.write(f"results {slot}", replace(ranking, changes={}), now)
                self._core.poke()
        old = self.log.read("credits", Credits) or {}
        credit = {url: faded(amount, now - at, _HALF_LIFE) for url, (amount, at, _) in old.items()}
        credit |= {url: min(HEAVIEST - 1, credit.get(url, 0.0) + amount) for url, amount in earned.items()}
        kept, weights = Credits(), dict[str, float]()
        for place, url in enumerate(sorted(credit, key=credit.__getitem__, reverse=True)):
            weight, published = 1 + credit[url], old[url][2] if url in old else 1.0
            if place < PAGES and weight >= _STEP:
                if not published / _STEP < weight < published * _STEP:
                    weights[url] = published = round(weight, 2)
                kept[url] = credit[url], now, published
            elif url in old:
                weights[url] = 1.0
        if weights or earned:
            self._publish(weights, now)
            self.log.write("credits", kept, now)
            self._core.poke()

    def _publish(self, weights: dict[str, float], now: float) -> None:
        """This node may not hold a page's host, so a weight takes its serial from the credits."""
        serial = self.log.serial("credits", now)
        for url, weight in weights.items():
            self._core.put(Fact(f"{WEIGHT} {url}", host_id_of(url, self._core.cluster.key), serial, repr(weight)))
