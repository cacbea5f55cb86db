"""Whether a Bloom filter in front of the exact check for seen URLs pays, when the index outgrows SQLite's cache."""

import itertools
import os
import random
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path

from rbloom import Bloom

from benchmarks import urls
from benchmarks.rings import feed, quieten, scratch
from benchmarks.tables import Figures, measures, median, say, table
from ringcrawl.node.client.local import LocalRing
from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.states import State
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.folder import STORE
from ringcrawl.node.store.records import Entry, Store
from ringcrawl.protocol.records import Page

_URLS = 5_000_000
_HOSTS = 50_000
_TRIAL = 20_000  # URLs
_BATCH = 2000  # URLs in a transaction
_ROUNDS = 4  # even, so that each store goes first as often as the other
_FALSE_HITS = 0.01
_CACHES = ("warm", "cold")


class FilteredStore(Store):
    """Skips the lookup for a URL that the filter has never seen. Only `merge` may call `get`."""

    def __init__(self, db: sqlite3.Connection, seen: Bloom) -> None:
        super().__init__(db)
        self._seen = seen

    def get(self, site: int, key: str) -> Entry | None:
        if key in self._seen:
            return super().get(site, key)
        self._seen.add(key)
        return None


def measure(scale: float, repeat: int) -> Figures:
    count, hosts, trial = (max(100, round(full * scale)) for full in (_URLS, _HOSTS, _TRIAL))
    unused, picks, runs = itertools.count(count), random.Random(0), dict[str, list[Figures]]()
    with scratch() as folder, LocalRing(folder) as ring:
        # The node gets its scope first, so that its timed seeds add nothing but themselves.
        feed(ring, map(urls.folder, range(hosts)))
        quieten(ring)
        ring.kill("n1")
        figures = _fill(path := folder / "n1" / STORE, count, hosts)
        seen, rebuilt = _rebuild(path, count + 4 * _ROUNDS * repeat * trial)
        stores: dict[str, Callable[[sqlite3.Connection], Store]] = {
            "plain": Store,
            "filter": lambda db: FilteredStore(db, seen),
        }
        cases = [
            (cache, kind, name)
            for cache, turn in itertools.product(_CACHES, range(_ROUNDS * repeat))
            for kind, name in list(itertools.product(("new", "seen"), stores))[:: -1 if turn % 2 else 1]
        ]
        for cache, kind, name in cases:
            numbers = itertools.islice(unused, trial) if kind == "new" else picks.sample(range(count), trial)
            pages = list(_pages(numbers, hosts))
            (_read_in if cache == "warm" else _evict)(path)
            with closing(connect(path)) as db:
                store = stores[name](db)
                if cache == "warm":
                    _merge(store, _pages(picks.sample(range(count), trial), hosts))
                runs.setdefault(case := f"{cache} {kind} {name}", []).append(run := _time(store, pages))
            say(f"{case}: {run['wall']:.1f} µs a URL")
        ring.restart("n1")
        for cache in _CACHES * _ROUNDS * repeat:
            seeds = [urls.url(number, hosts) for number in itertools.islice(unused, trial)]
            quieten(ring)
            (_read_in if cache == "warm" else _evict)(path)
            runs.setdefault(case := f"{cache} new node", []).append(run := feed(ring, seeds))
            say(f"{case}: {run['wall']:.1f} µs a URL")
    return figures | rebuilt | {"cases": {case: median(each) for case, each in runs.items()}}


def _pages(numbers: Iterable[int], hosts: int) -> Iterator[Page]:
    for number in numbers:
        yield Page(key := urls.url(number, hosts), host_id_of(key, "host"), 1, referrer=key)


def _merge(store: Store, pages: Iterable[Page], batch: int = _BATCH) -> None:
    for done, page in enumerate(pages, 1):
        store.merge(page, None, lambda page: (State.QUEUED, page.depth))
        if done % batch == 0:
            store.commit()
    store.commit()


def _time(store: Store, pages: list[Page]) -> Figures:
    wall, cpu = time.perf_counter(), time.process_time()
    _merge(store, pages)
    each = 1e6 / len(pages)
    return {"wall": (time.perf_counter() - wall) * each, "cpu": (time.process_time() - cpu) * each}


def _fill(path: Path, count: int, hosts: int) -> Figures:
    """This is not timed, so it takes a large cache and no journal."""
    with closing(connect(path)) as db:
        (cache,) = db.execute("PRAGMA cache_size").fetchone()
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -1000000")
        store, step = Store(db), -(-count // 10)
        for first in range(0, count, step):
            _merge(store, _pages(range(first, last := min(count, first + step)), hosts), step)
            say(f"Stored {last:,} of {count:,} URLs")
        (index,) = db.execute("SELECT sum(pgsize) FROM dbstat WHERE name = 'by_key'").fetchone()
    return {"urls": count, "index_mb": index / 1e6, "cache_mb": -cache * 1024e-6}


def _rebuild(path: Path, capacity: int) -> tuple[Bloom, Figures]:
    began, seen = time.perf_counter(), Bloom(capacity, _FALSE_HITS)
    with closing(connect(path)) as db:
        seen.update(key for (key,) in db.execute("SELECT key FROM records"))
    return seen, {"rebuild": time.perf_counter() - began, "filter_mb": seen.size_in_bits / 8e6}


def _read_in(path: Path) -> None:
    with path.open("rb") as file:
        while file.read(2**20):
            pass


def _evict(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def report(figures: Figures) -> Iterator[str]:
    yield (
        f"{figures['urls']:,} URLs, an index of {figures['index_mb']:,.0f} MB and a cache of "
        f"{figures['cache_mb']:.0f} MB. The filter takes {figures['filter_mb']:.1f} MB, and {figures['rebuild']:.1f} s "
        "to rebuild at a restart with the file in memory. Times are µs a URL, commits included."
    )
    rows, savings = [], []
    for cache, kind in itertools.product(_CACHES, ("new", "seen")):
        plain, filtered = (figures["cases"][f"{cache} {kind} {name}"] for name in ("plain", "filter"))
        saving = 1 - filtered["wall"] / plain["wall"]
        rows.append((cache, kind, plain["wall"], filtered["wall"], plain["cpu"], filtered["cpu"], f"{saving:.0%}"))
        if kind == "new":
            whole = figures["cases"][f"{cache} new node"]["wall"]
            share = (plain["wall"] - filtered["wall"]) / whole
            label = f"Cache {cache}: the filter's saving on a new URL's whole cost in a node"
            savings.append((label, f"{share:.0%} of {whole:.0f} µs"))
    yield table(["Page cache", "URLs", "Wall", "Wall, filter", "CPU", "CPU, filter", "Wall time saved"], rows)
    yield measures(savings)
