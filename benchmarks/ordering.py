"""The share of a web-like graph's PageRank that each strategy collects, on a virtual clock."""

import argparse
import random
import statistics
import time
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from benchmarks.tables import measures, say, table
from ringcrawl.node.common.pagerank import Graph
from tests.support.ordered import Crawl

STRATEGIES = ("bfs", "opic", "pagerank")
MARKS = (0.1, 0.2)
BUSY = "8 connections"  # more hosts are ready than a node can serve, so the order has a choice to make
CASES = [(1, BUSY), (3, BUSY), (1, "defaults"), (1, "max_pages"), (3, "max_pages")]
WIDE = (1, "24 connections")  # as fast as three nodes, which tells the cost of speed from that of the ring
SEEDS = 10
PICTURE = Path(__file__).parent / "ordering.png"

Links = dict[str, list[str]]


class Run(NamedTuple):
    shares: list[float]  # after each page
    cpu: float  # milliseconds a page, in all nodes
    seconds: float  # on the virtual clock


Runs = dict[tuple[int, str, str], Run]  # by nodes, settings and strategy


def web(rng: random.Random, pages: int, hosts: int) -> tuple[Links, list[str]]:
    """The links, and the home pages. Hosts have Zipf sizes, and in-degrees follow a power law with exponent 2.1."""
    weights = [(n + 1) ** -0.8 for n in range(hosts)]
    ends = [round(pages * end / sum(weights)) for end in accumulate(weights)]
    spans = enumerate(zip([0, *ends], ends, strict=False))
    sites = [[f"http://h{host}.test/{n}" for n in range(start, end)] for host, (start, end) in spans]
    pulls = [sorted((rng.paretovariate(1.1) for _ in site), reverse=True) for site in sites]
    links: Links = {url: [] for site in sites for url in site}
    urls, anywhere = list(links), list(accumulate(pull for site in pulls for pull in site))
    for site, pull in zip(sites, pulls, strict=True):
        nearby = list(accumulate(pull))
        for n, url in enumerate(site):
            inside = sum(rng.random() < 0.85 for _ in range(round(rng.lognormvariate(2.1, 0.7))))
            chosen = set(rng.choices(site, cum_weights=nearby, k=inside)) - {url}
            links[url] += sorted(chosen)
            # Every page can be reached from its home page, and every home page from the first.
            if parent := site[rng.randrange(n)] if n else site is not sites[0] and rng.choice(urls[: urls.index(url)]):
                links[parent].append(url)
    for url, found in links.items():
        found = list(dict.fromkeys(found))
        found += rng.choices(urls, cum_weights=anywhere, k=int(0.26 * len(found) + rng.random()))
        links[url] = [link for link in dict.fromkeys(rng.sample(found, len(found))) if link != url]
    return links, [site[0] for site in sites]


def true_ranks(links: Links) -> dict[str, float]:
    graph = Graph()
    numbers = {url: graph.add() for url in links}
    for url, found in links.items():
        graph.link(numbers[url], map(numbers.__getitem__, found))
    sum(graph.settle(1e-5))
    total = sum(graph.ranks)
    return {url: graph.ranks[number] / total for url, number in numbers.items()}


class Timed(Crawl):
    def latency(self) -> float:
        return self.rng.lognormvariate(-1.2, 0.5)  # the median is 0.3 s


def measure(seed: int, scale: float, cases: list[tuple[int, str]]) -> Runs:
    rng = random.Random(seed)
    links, homes = web(rng, round(50_000 * scale), round(500 * scale))
    ranks, seeds, pages = true_ranks(links), rng.sample(homes, SEEDS), round(MARKS[-1] * len(links))
    inside = [url.split("/")[2] == link.split("/")[2] for url in links for link in links[url]]
    say(f"Graph {seed}: {len(links):,} pages, {len(inside):,} links, {statistics.mean(inside):.1%} within a host")
    runs = {(0, "", "best"): Run(list(accumulate(sorted(ranks.values(), reverse=True)[:pages])), 0, 0)}
    settings = {BUSY: {"connections": 8}, WIDE[1]: {"connections": 24}}
    settings |= {"defaults": {}, "max_pages": {"max_pages": pages}}
    for nodes, case in cases:
        for strategy in STRATEGIES:
            began = time.process_time()
            crawl = Timed(links, seeds, nodes, seed=seed, strategy=strategy, **settings[case])
            shares = list(accumulate(ranks[url] for url in crawl.until(pages, step=2)))
            run = Run(shares, 1000 * (time.process_time() - began) / len(crawl.order), crawl.now)
            runs[nodes, case, strategy] = run
            say(f"Ring of {nodes}, {case}, {strategy}: {[round(at(run, m), 4) for m in MARKS]}, {run.cpu:.2f} ms")
    return runs


def at(run: Run, mark: float) -> float:
    return run.shares[round(len(run.shares) * mark / MARKS[-1]) - 1]


def draw(runs: Runs, rings: list[tuple[int, str]]) -> None:
    figure = Figure(figsize=(2.8 * len(rings), 3.2), layout="constrained")
    for axes, ring in zip(figure.subplots(1, len(rings), sharey=True, squeeze=False)[0], rings, strict=True):
        lines = [(name, runs[*ring, name], "-") for name in STRATEGIES] + [("best pages", runs[0, "", "best"], "k:")]
        for name, run, style in lines:
            step = 100 * MARKS[-1] / len(run.shares)
            axes.plot([step * n for n in range(len(run.shares))], [100 * s for s in run.shares], style, label=name)
        axes.set(title=f"{ring[0]} node{'s' * (ring[0] > 1)}, {ring[1]}", xlabel="% of pages fetched")
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("% of PageRank collected")
    figure.axes[0].legend(frameon=False)
    figure.savefig(PICTURE, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ordering", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="of the graph; at 1 and full scale, the plot is drawn")
    parser.add_argument("--scale", type=float, default=1.0, metavar="X", help="multiplies the sizes (default: 1)")
    parser.add_argument("--quick", action="store_true", help="only the cases with 8 connections, and no plot")
    options = parser.parse_args()
    if not 0.02 <= options.scale <= 10:
        parser.error("--scale must be from 0.02 to 10")
    runs = measure(options.seed, options.scale, CASES[:2] if options.quick else [*CASES, WIDE])
    head = ["Nodes", "Settings", "Strategy", *(f"After {m:.0%}" for m in MARKS), "CPU, ms a page", "Virtual seconds"]
    rows = [(*key, *(f"{at(run, m):.1%}" for m in MARKS), run.cpu, run.seconds) for key, run in runs.items() if key[0]]
    ratios = []
    for nodes in (1, 3):
        for name in STRATEGIES[1:]:
            for mark in MARKS:
                ratio = at(runs[nodes, BUSY, name], mark) / at(runs[nodes, BUSY, "bfs"], mark)
                what = f"{name} over bfs after {mark:.0%}, ring of {nodes}"
                ratios.append((what, f"{ratio:.3f}"))
    print(f"{table(head, rows)}\n\n{measures(ratios)}")
    if (options.seed, options.scale) == (1, 1) and not options.quick:
        draw(runs, CASES)


if __name__ == "__main__":
    main()
