import sqlite3
from contextlib import closing
from random import Random

import pytest

from node.local import LocalRing
from node.seed_order import by_host
from node.store.folder import STORE
from node.urls import hostname


def some_seeds(count, hosts, rng):
    """A host may come with either scheme and several ports."""
    return [
        (f"{rng.choice(['http', 'https'])}://127.0.1.{rng.randrange(hosts)}:{rng.choice([1, 2])}/{n}.html", n % 3 == 0)
        for n in range(count)
    ]


def grouped(seeds):
    groups = {}
    for seed in seeds:
        groups.setdefault(hostname(seed[0]), []).append(seed)
    return [seed for group in groups.values() for seed in group]


@pytest.mark.parametrize("count", [0, 1, 50, 2000])
def test_hosts_keep_their_order_and_so_do_the_seeds_of_each(count):
    seeds = some_seeds(count, 40, Random(count))
    seeds += seeds[:3]
    assert list(by_host(iter(seeds))) == grouped(seeds)
    assert list(by_host(grouped(seeds))) == grouped(seeds)


@pytest.mark.parametrize(
    ("count", "max_pages", "unmoved"), [(5000, None, 5000), (5300, 10, 5000), (5300, 5100, 5100), (5001, 9000, 5001)]
)
def test_a_long_list_arrives_whole_with_its_start_unmoved(tmp_path, count, max_pages, unmoved):
    seeds = some_seeds(count, 20, Random(1))
    with LocalRing(tmp_path / "data", max_pages=max_pages) as ring:
        ring.remote.configure({}, paused=True)
        assert ring.remote.seed(iter(seeds)) == count
    with closing(sqlite3.connect(tmp_path / "data" / "n1" / STORE)) as db:
        stored = [url for (url,) in db.execute("SELECT key FROM records WHERE key LIKE 'http%' ORDER BY id")]
    assert stored == [url for url, _ in seeds[:unmoved] + grouped(seeds[unmoved:])]
