"""The queued page with the highest PageRank in the known graph goes next.

Each owner keeps the links of its own pages in memory, and reads them from the store again in each view. Rank reaches
other owners in facts. Until the next computation, a page passes on the rank that it had when it was fetched, as
cash. The graph notes how much of that it covers, so that no link counts twice.
"""

import math
from array import array
from collections.abc import Iterable, Mapping, Sequence

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.pagerank import BASE, DAMPING, Graph
from ringcrawl.node.common.registry import own
from ringcrawl.node.common.states import State
from ringcrawl.node.hooks import Context, Strategy
from ringcrawl.node.plugins.order import OrderSettings, flows, link_graph
from ringcrawl.node.store.records import LAST_KEY, Entry, Key
from ringcrawl.protocol.records import Fact, Page, Record

# For each node. Pages beyond these pass on only the rank that they had when they were fetched.
MAX_URLS, MAX_LINKS = 2_000_000, 50_000_000
_SMALL = 1000  # pages; beyond them the interval grows, which keeps the total cost linear
_ECHOES = 4  # in a new view, peers' facts alone may set off so many computations for each peer


class PageRank(Strategy):
    best = -math.inf
    pays = choosy = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._started = False  # a tick has begun to load the graph
        self._view: object = None
        self._task: link_graph.Task = iter(())
        self._clear()

    def _clear(self) -> None:
        self._graph = Graph()
        self._numbers: dict[str, int] = {}
        # By number:
        self._urls: list[str] = []
        self._host_ids = array("q")
        self._covered = array("d")  # the cash that came by links which the graph has
        self._shown = array("d")  # the rank that the queue, or the owner, was last given
        self._paid: dict[int, float] = {}  # what a fetched page gave to each link
        self._foreign: dict[int, list[int]] = {}  # by host id: the pages that other nodes own
        self._inflows: dict[Key, list[tuple[int, float, float]]] = {}
        self._unread: set[Key] = set()  # facts to read
        self._unsent: set[int] = set()  # host ids whose facts are out of date
        self._fetched = self._ring_fetched = self._echoes = 0
        self._lacks_bodies = self._due = False

    def rank(self, page: Page) -> float:
        cash = math.fsum(amount for _, amount in page.cash)
        if (number := self._numbers.get(page.url)) is None:
            rank = BASE + cash
        else:
            rank = self._graph.ranks[number] + max(0.0, cash - self._covered[number])
        # Rounding errors must not break ties.
        return -round(rank, 9)

    def cash_kept(self, page: Page) -> float:
        return DAMPING * max(BASE, -self.rank(self.store.page(page.host_id, page.key) or page))

    def payments(self, page: Page, entry: Entry, urls: Sequence[str]) -> Mapping[str, float]:
        self._link(page, urls)
        return dict.fromkeys(urls, _payment(page, urls))

    def discover(self, page: Page, entry: Entry) -> Iterable[Record]:
        self._fetched += 1
        self._due |= self._fetched == self._interval
        return ()

    def follow_up(self) -> bool:
        """A fast host would otherwise be asked for several pages before the next step."""
        due, self._due = self._due, False
        if due and self._started and self.context.membership.agreed:
            self.tick()
        return False

    def on_fact(self, fact: Fact) -> None:
        context = self.context
        if (
            self._started
            and fact.key.startswith(flows.PREFIX)
            and link_graph.owner(context, fact.host_id) == context.membership.name
        ):
            self._unread.add((fact.host_id, fact.key))

    def tick(self) -> bool:
        context = self.context
        membership = context.membership
        if self._view is not membership.view:
            self._clear()
            self._started, self._view, self._task = True, membership.view, self._load(context)
        if link_graph.advance(self._task):
            return True
        # A node that has little to fetch still has rank to pass on.
        lately = abs(_fetched_by_peers(context) - self._ring_fetched) // len(membership.view.active)
        if self._lacks_bodies and link_graph.has_bodies(context):
            self._task = self._load(context)
        elif max(self._fetched, lately) >= self._interval:
            self._task = self._compute(context)
        elif self._unread and self._echoes:
            self._task, self._echoes = self._compute(context), self._echoes - 1
        elif self._unread:
            self._task = self._listen(context)
        else:
            return False
        link_graph.advance(self._task)
        return True

    @property
    def _interval(self) -> int:
        return max(own(self.rules.settings, OrderSettings).pagerank_every, (len(self._graph.links) - _SMALL) // 10)

    @property
    def _tolerance(self) -> float:
        return min(0.01, 1e-6 * len(self._urls))

    # The graph

    def _number(self, url: str, context: Context) -> int:
        if (number := self._numbers.get(url)) is None:
            number = self._numbers[url] = self._graph.add()
            host_id = host_id_of(url, context.rules.key)
            self._urls.append(url)
            self._host_ids.append(host_id)
            self._covered.append(0.0)
            self._shown.append(0.0)
            if link_graph.owner(context, host_id) != context.membership.name:
                self._foreign.setdefault(host_id, []).append(number)
        return number

    def _link(self, page: Page, urls: Sequence[str]) -> None:
        graph, context = self._graph, self.context
        if not (self._started and urls) or len(self._urls) >= MAX_URLS or graph.size >= MAX_LINKS:
            return
        source, payment = self._number(page.url, context), _payment(page, urls)
        for target in graph.links.get(source, ()):
            self._covered[target] -= self._paid[source]
        graph.link(source, [self._number(url, context) for url in urls if link_graph.is_link(url)])
        self._paid[source] = payment
        for target in graph.links[source]:
            self._covered[target] += payment

    # Tasks

    def _load(self, context: Context) -> link_graph.Task:
        self._lacks_bodies, self._echoes = not link_graph.has_bodies(context), _ECHOES * len(context.membership.peers)
        for host_id in link_graph.host_ids(self.store):
            yield link_graph.RECORD
            if link_graph.owner(context, host_id) != context.membership.name:
                continue
            facts = self.store.between(host_id, flows.PREFIX, flows.PREFIX + LAST_KEY, 10_000)
            self._unread.update((host_id, entry.record.key) for entry in facts)
            for page, entry in link_graph.fetched(self.store, host_id):
                self._link(page, urls := link_graph.links(self.store, page, entry))
                yield link_graph.RECORD + 3 * len(urls)
        yield from self._compute(context)

    def _compute(self, context: Context) -> link_graph.Task:
        self._fetched, self._ring_fetched = 0, _fetched_by_peers(context)
        yield from self._take_in(context)
        for links in self._graph.settle(self._tolerance):
            yield 1 + links // 4
        yield from self._show(context)
        yield from self._tell(context)

    def _listen(self, context: Context) -> link_graph.Task:
        yield from self._take_in(context)
        yield from self._show(context)

    def _take_in(self, context: Context) -> link_graph.Task:
        news, self._unread = sorted(self._unread), set()
        for key in news:
            fact, old = self.store.fact(*key), self._inflows.get(key, [])
            new = self._inflows[key] = [
                (self._number(url, context), rank, covered)
                for url, rank, covered in (flows.read(fact, context.membership.view.id) if fact else ())
                if url in self._numbers or (len(self._urls) < MAX_URLS and link_graph.is_link(url))
            ]
            for sign, inflow in ((-1, old), (1, new)):
                for number, rank, covered in inflow:
                    self._graph.give(number, sign * rank)
                    self._covered[number] += sign * covered
            yield link_graph.RECORD + 3 * len(new)

    def _show(self, context: Context) -> link_graph.Task:
        """Reorder the queue."""
        graph, tolerance = self._graph, self._tolerance
        changed, graph.changed = graph.changed, set()
        for number in changed:
            yield 1
            rank, host_id = graph.ranks[number], self._host_ids[number]
            if number in graph.links or abs(rank - self._shown[number]) <= tolerance * rank:
                continue
            self._shown[number] = rank
            if host_id in self._foreign:
                self._unsent.add(host_id)
                continue
            if (entry := self.store.get(host_id, self._urls[number])) and entry.state == State.QUEUED:
                context.rerank(entry)
            yield link_graph.RECORD

    def _tell(self, context: Context) -> link_graph.Task:
        if not self._unsent:
            return
        ranks, name, view = self._graph.ranks, context.membership.name, context.membership.view
        count = (self.store.meta("flows") or 0) + 1
        self.store.set_meta("flows", count)
        untold, self._unsent = sorted(self._unsent), set()
        for host_id in untold:
            flow = [
                (self._urls[n], max(0.0, ranks[n] - BASE), max(0.0, self._covered[n])) for n in self._foreign[host_id]
            ]
            # A node that has lost its disk counts from 1 again, but in a later view.
            context.put(flows.write(name, host_id, view.epoch << 32 | count, view.id, flow))
            yield 2 * link_graph.RECORD + 2 * len(flow)


def _payment(page: Page, urls: Sequence[str]) -> float:
    return page.result.cash_kept / len(urls) if page.result else 0.0


def _fetched_by_peers(context: Context) -> int:
    return sum(heartbeat.report.figures.get("fetched", 0) for heartbeat in context.membership.current().values())
