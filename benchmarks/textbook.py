"""What each strategy collects on the graphs of benchmarks.ordering, a page at a time and without politeness."""

import argparse
import random
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import accumulate, islice

import numpy as np

from benchmarks.ordering import MARKS, SEEDS, Links, true_ranks, web
from benchmarks.tables import table
from ringcrawl.node.common.pagerank import BASE, DAMPING

EVERY = 25  # pages between computations of PageRank


def best_first(links: Links, seeds: list[str], known: dict[str, float] | None) -> Iterator[str]:
    """By values that are known beforehand, or else by OPIC's cash. Ties go in the order of discovery."""
    cash, numbers, done = dict.fromkeys(seeds, 1.0), {url: n for n, url in enumerate(seeds)}, set()
    values = cash if known is None else known
    queue = sorted((-values[url], numbers[url], url) for url in seeds)
    while queue:
        if (url := heappop(queue)[2]) not in done:
            done.add(url)
            yield url
            for link in links[url]:
                cash[link] = cash.get(link, 0.0) + cash[url] / len(links[url])
                heappush(queue, (-values[link], numbers.setdefault(link, len(numbers)), link))


def by_pagerank(links: Links, seeds: list[str]) -> Iterator[str]:
    urls, numbers = list(links), {url: n for n, url in enumerate(links)}
    base, done = np.zeros(len(urls)), np.zeros(len(urls), bool)
    base[[numbers[url] for url in seeds]] = BASE
    ranks, edges = base, np.zeros((3, 0), int)
    while True:
        sources, targets, degrees = edges
        for _ in range(8):
            ranks = base + DAMPING * np.bincount(targets, ranks[sources] / degrees, len(urls))
        queued = np.where(done, 0, ranks)
        if not (best := [n for n in np.argpartition(-queued, EVERY)[:EVERY] if queued[n]]):
            return
        yield from (urls[n] for n in best)
        found = [(n, numbers[link], len(links[urls[n]])) for n in best for link in links[urls[n]]]
        edges = np.hstack([edges, np.array(found, int).reshape(-1, 3).T])
        done[best], base[edges[1]] = True, BASE


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.textbook", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="of the graph")
    rng = random.Random(parser.parse_args().seed)
    links, homes = web(rng, 50_000, 500)
    ranks, seeds, ends = true_ranks(links), rng.sample(homes, SEEDS), [round(mark * len(links)) for mark in MARKS]
    orders = {
        "bfs": best_first(links, seeds, dict.fromkeys(links, 0.0)),
        "opic": best_first(links, seeds, None),
        "pagerank": by_pagerank(links, seeds),
        "oracle": best_first(links, seeds, ranks),
    }
    shares = {name: list(accumulate(ranks[url] for url in islice(order, ends[-1]))) for name, order in orders.items()}
    rows = [
        (name, *(f"{share[end - 1]:.1%} ({share[end - 1] / shares['bfs'][end - 1]:.3f} of bfs)" for end in ends))
        for name, share in shares.items()
    ]
    print(table(["Strategy", *(f"After {mark:.0%}" for mark in MARKS)], rows))


if __name__ == "__main__":
    main()
