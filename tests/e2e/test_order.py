"""The strategies, in the shipped core on the simulator's clock."""

import random
from collections import defaultdict
from unittest.mock import patch

import pytest

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.states import State
from ringcrawl.node.engine.core import Core
from ringcrawl.node.plugins.order import flows
from ringcrawl.protocol.records import HOST_BITS, Fact, Page
from tests.support.command import run
from tests.support.ordered import Crawl, power_method
from tests.support.web import Web, page

TREE, FAN, DIAMOND, LOOP = (
    "1:234 2:56 3:7 4:89",
    "A:BCDEF E:H F:G H:I",
    "A:BCD B:E C:F D:GH E:IJ G:K H:K",
    "A:BC B:DE C:E E:B",
)


def graph(text):
    links = dict(part.split(":") for part in text.split())
    names = dict.fromkeys(filter(str.isalnum, text))
    return {f"http://h.test/{name}": [f"http://h.test/{to}" for to in links.get(name, "")] for name in names}


def crawl_of(text, **settings):
    links = graph(text)
    return Crawl(links, list(links)[:1], **settings)


def spelt(crawl):
    crawl.run(30)
    return "".join(url[-1] for url in crawl.order)


def tangle(pages=90, hosts=12):
    rng = random.Random(5)
    urls = [f"http://h{n % hosts}.test/{n}" for n in range(pages)]
    return {url: rng.sample(urls[:n] + urls[n + 1 :], rng.randint(2, 5)) for n, url in enumerate(urls)}


def entries(crawl):
    """Each page's entry on its owner."""
    found = {}
    for url in crawl.web.links:
        site = host_id_of(url, "host")
        owner = crawl.cores[0].membership.view.placement.owner(site >> HOST_BITS)
        if entry := crawl.machines[owner].core.store.get(site, url):
            found[url] = entry
    return found


def disturb(crawl, event):
    if event == "join":
        crawl.add_machine().start()
    elif event == "failover":
        crawl.machines.pop("n1").crash()
    elif event == "restart":
        for machine in crawl.running():
            machine.crash()
            machine.start()
    crawl.run(40)


@pytest.mark.parametrize("delay", [0, 1])
@pytest.mark.parametrize(
    ("links", "strategy", "order"),
    [
        (TREE, "bfs", "123456789"),
        (TREE, "dfs", "125637489"),
        (FAN, "bfs", "ABCDEFHGI"),
        (DIAMOND, "bfs", "ABCDEFGHIJK"),
        (DIAMOND, "dfs", "ABEIJCFDGKH"),
        (LOOP, "opic", "ABCED"),
        (LOOP, "pagerank", "ABDEC"),
    ],
)
def test_textbook_orders(links, strategy, order, delay):
    assert spelt(crawl_of(links, strategy=strategy, delay=delay)) == order


def test_textbook_cash():
    payments, put = defaultdict(dict, A={"seed": 1}), Core.put

    def watch(core, record, body=None):
        if isinstance(record, Page) and record.cash:
            payments[record.key[-1]].update(record.cash)
        put(core, record, body)

    with patch.object(Core, "put", watch):
        spelt(crawl_of(LOOP, strategy="opic"))
    received = {name: sum(amounts.values()) for name, amounts in payments.items()}
    assert received == {"A": 1, "B": 1.25, "C": 0.5, "D": 0.25, "E": 0.75}


def test_the_command_follows_the_strategy():
    with Web() as web:
        for url, links in graph(LOOP).items():
            web.site[url[-2:]] = page(*(link[-1] for link in links), title=url[-1])
        run("crawl", web.site.url("/A"), "--strategy", "opic", "--delay", 0)
        assert "".join(target[1] for target in web.site.targets if len(target) == 2) == "ABCED"


def test_big_site_goes_to_the_longest_queue():
    urls = [f"http://{host}.test/{n}" for host, size in {"a": 2, "b": 9, "c": 5}.items() for n in range(size)]
    crawl = Crawl({url: [] for url in urls}, urls, strategy="big-site", delay=0, connections=1)
    for url in crawl.until(len(urls)):
        hosts = [queued[7] for queued in urls]
        assert hosts.count(url[7]) == max(map(hosts.count, hosts))
        urls.remove(url)


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(
    ("before", "after", "order"),
    [
        ("bfs", "dfs", "ABCEFGD"),
        ("bfs", "opic", "ABCGDEF"),
        ("bfs", "pagerank", "ABCGEFD"),
        ("opic", "bfs", "ABCDEFG"),
    ],
)
def test_another_strategy_reorders_the_queue(before, after, order, restart):
    crawl = crawl_of("A:BCD B:EFG C:G", strategy=before, max_pages=3)
    assert spelt(crawl) == "ABC"
    crawl.set(strategy=after)
    if restart:
        crawl.cores[0].commit(crawl.now)
        disturb(crawl, "restart")
    crawl.set(max_pages=None)
    # Under OPIC each of A, B and C has cash 1 to give, so D, E and F tie.
    assert spelt(crawl) == order


@pytest.mark.parametrize("event", ["nothing", "restart", "join", "failover"])
def test_cash_crosses_nodes_and_counts_once(event):
    links = tangle()
    crawl = Crawl(links, list(links)[:1], nodes=3, strategy="opic", max_pages=40)
    crawl.loss, crawl.repeats = 0.05, 0.3
    crawl.until(20)
    disturb(crawl, event)
    # A shorter path has every page expanded again.
    crawl.cores[0].add_seeds((url, False) for url in crawl.order)
    crawl.run(10)
    pages, cash = {url: entry.record for url, entry in entries(crawl).items()}, defaultdict(float)
    for url, record in pages.items():
        for link in links[url] if record.result else ():
            cash[link] += record.result.cash_kept / len(links[url])
    queued = {url: sum(amount for _, amount in record.cash) for url, record in pages.items() if not record.result}
    assert len(queued) > 20
    assert queued == pytest.approx({url: cash[url] for url in queued})
    assert 0 < sum(queued.values()) <= 1


def test_cash_that_comes_during_a_request_is_passed_on():
    a, b, c, d = (f"http://{host}.test/" for host in "abcd")
    crawl = Crawl({a: [b], b: [c], c: [], d: []}, [a, b], strategy="opic", delay=0)
    waits = iter([0.05, 0.05, 0.1, 0.5])
    crawl.latency = lambda: next(waits, 0.05)
    crawl.run(5)
    assert entries(crawl)[c].record.result.cash_kept == 2


def known_ranks(links, fetched):
    return power_method({url: links[url] if url in fetched else [] for url in links})


def test_pagerank_after_every_page_picks_the_highest_in_the_known_graph():
    links = tangle(40, hosts=1)
    crawl = Crawl(links, list(links)[:1], strategy="pagerank", pagerank_every=1, delay=0)
    order = crawl.until(30)
    for n in range(1, len(order)):
        ranks = known_ranks(links, order[:n])
        assert ranks[order[n]] == pytest.approx(max(ranks[url] for url in links if url not in order[:n]), rel=1e-3)


@pytest.mark.parametrize("event", ["restart", "join", "failover"])
def test_a_ring_finds_the_pagerank_of_the_whole_graph(event):
    links = tangle()
    crawl = Crawl(links, list(links)[:1], nodes=3, strategy="pagerank", pagerank_every=5, max_pages=50)
    crawl.encoded = True
    crawl.run(30)
    disturb(crawl, event)
    found = entries(crawl)
    queued = {url: -entry.rank for url, entry in found.items() if entry.state == State.QUEUED}
    ranks = known_ranks(links, found.keys() - queued.keys())
    assert len(queued) > 20
    assert queued == pytest.approx({url: ranks[url] for url in queued}, rel=0.03)
    assert all(core.ending.ended for core in crawl.cores)


@pytest.mark.parametrize(
    "value", ["", "{}", '["v", [["u", -1, 0]]]', '["v", [["u", 1e99, 0]]]', '["w", [["u", 1, 0]]]']
)
def test_a_flow_that_is_malformed_or_of_another_view_is_ignored(value):
    assert flows.read(Fact("flow a", 1, 1, value), "v") == []


def test_a_flow_is_bounded_and_keeps_the_largest():
    for length in (10, 5000):
        fact = flows.write("a", 1, 1, "v", [("u" * length, float(n), 0.0) for n in range(3000)])
        assert fact.size < 250_000
        assert flows.read(fact, "v")[0][1] == 2999


def test_pagerank_beyond_its_memory_limit_goes_on_with_provisional_ranks():
    with patch("ringcrawl.node.plugins.order.pagerank.MAX_URLS", 2):
        crawl = crawl_of(LOOP, strategy="pagerank", pagerank_every=1)
        assert spelt(crawl) == "ABDEC"
        assert len(crawl.cores[0].rules.hooks.strategy._urls) == 3
