import sqlite3
from collections import Counter
from contextlib import closing
from random import Random

import pytest

from ringcrawl.node.client.local import LocalRing
from ringcrawl.node.client.stopped import Stopped
from ringcrawl.node.common.urls import hostname
from ringcrawl.node.config.seed_order import RUN, by_host
from ringcrawl.node.store.folder import STORE


def some_seeds(count, hosts, rng):
    """A host may come with either scheme and several ports."""
    return [
        (f"{rng.choice(['http', 'https'])}://127.0.1.{rng.randrange(hosts)}:{rng.choice([1, 2])}/{n}.html", n % 3 == 0)
        for n in range(count)
    ]


def grouped(seeds):
    runs, counts = {}, Counter()
    for seed in seeds:
        host = hostname(seed[0])
        runs.setdefault((host, counts[host] // RUN), []).append(seed)
        counts[host] += 1
    return [seed for run in runs.values() for seed in run]


@pytest.mark.parametrize(("count", "hosts"), [(0, 1), (1, 1), (50, 40), (2000, 40), (2000, 3)])
def test_hosts_keep_their_order_and_so_do_the_seeds_of_each(count, hosts):
    seeds = some_seeds(count, hosts, Random(count))
    seeds += seeds[:3]
    assert list(by_host(iter(seeds), 0)) == grouped(seeds)
    assert list(by_host(seeds, 30)) == seeds[:30] + grouped(seeds[30:])
    in_order = sorted(seeds, key=lambda seed: hostname(seed[0]))
    assert list(by_host(in_order, 30)) == in_order


def test_a_large_host_keeps_no_other_waiting_for_long():
    seeds = [(f"http://{'small' if n == 1 else 'large'}.test/{n}", False) for n in range(10 * RUN)]
    assert list(by_host(seeds, 0)).index(seeds[1]) == RUN


def test_nothing_is_sent_until_the_whole_list_is_read():
    seeds = iter(some_seeds(100, 5, Random(2)))
    assert next(by_host(seeds, 50))
    assert next(seeds, None) is None


@pytest.mark.parametrize(
    ("count", "max_pages", "unmoved"), [(5000, None, 5000), (5300, 10, 5000), (5300, 5100, 5100), (5001, 9000, 5001)]
)
@pytest.mark.parametrize("running", [True, False])
def test_a_long_list_arrives_whole_with_its_start_unmoved(tmp_path, count, max_pages, unmoved, running):
    seeds = some_seeds(count, 20, Random(1))
    with LocalRing(tmp_path / "data", max_pages=max_pages) as ring:
        ring.remote.configure({}, paused=True)
        if running:
            assert ring.remote.seed(iter(seeds)) == count
    if not running:
        with Stopped(tmp_path / "data") as stopped:
            assert stopped.seed(iter(seeds)) == count
    with closing(sqlite3.connect(tmp_path / "data" / "n1" / STORE)) as db:
        stored = [url for (url,) in db.execute("SELECT key FROM records WHERE key LIKE 'http%' ORDER BY id")]
    assert stored == [url for url, _ in seeds[:unmoved] + grouped(seeds[unmoved:])]
