"""Queries over 100,000 pages on three nodes, and what their index costs."""

import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

from benchmarks.corpus import LINKS, Corpus
from benchmarks.rings import cpu, peak_mb, scratch, size
from benchmarks.tables import Figures, measures, say, table
from ringcrawl import LocalRing
from ringcrawl.node.plugins.search import client
from ringcrawl.node.plugins.search.files import FOLDER
from ringcrawl.node.plugins.search.messages import Search

_PAGES, _QUERIES, _WARMING = 100_000, 1000, 30


def _kinds(corpus: Corpus) -> dict[str, tuple[int, Callable[[], Search]]]:
    """Each kind of query, with its share in percent."""
    rng = corpus.rng

    def some(count: int) -> str:
        telling = sorted(set(rng.choice(corpus.samples)) - set(corpus.vocabulary[:100]))
        return " ".join(rng.sample(telling, min(count, len(telling))))

    def run(count: int) -> str:
        start = rng.randrange(len(words := rng.choice(corpus.samples)) - count)
        return " ".join(words[start : start + count])

    return {
        "One word": (20, lambda: Search(corpus.telling(1)[0])),
        "Two or three words of a page": (30, lambda: Search(some(rng.randint(2, 3)))),
        "A title": (15, lambda: Search(rng.choice(corpus.titles))),
        "Five words in a row, common ones too": (8, lambda: Search(run(5))),
        "A phrase": (8, lambda: Search(f'"{run(rng.randint(2, 3))}"')),
        "OR and NOT": (4, lambda: Search("({} OR {}) -{}".format(*corpus.telling(3)))),
        "site:": (5, lambda: Search(f"{corpus.telling(1)[0]} site:{rng.choice(corpus.hosts)}")),
        "Fuzzy": (2, lambda: Search(f"{some(1)}~")),
        "By date": (3, lambda: Search(corpus.telling(1)[0], sort="date")),
        "The second page": (3, lambda: Search(corpus.telling(1)[0], offset=10)),
        "More like this": (2, lambda: Search("", like=rng.choice(corpus.urls))),
    }


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def _one_page(folder: Path) -> Iterator[str]:
    """A crawl ends only if it has a seed."""
    with HTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def measure(scale: float, repeat: int) -> Figures:
    corpus = Corpus(max(100, round(_PAGES * scale)))
    with scratch() as folder, _one_page(folder) as seed:
        ring = LocalRing(folder / "data", 3, seeds=[seed], scope="page", delay=0)
        with ring:
            ring.wait(60)
        corpus.fill(ring.data)
        stores = size(ring.data)
        say(f"Stored {len(corpus.urls):,} pages")
        with ring:
            ring.wait(600)
            began, used = time.monotonic(), sum(map(cpu, ring.pids.values()))
            indexed = ring.search("type:html").total
            build = {"seconds": time.monotonic() - began, "cpu": sum(map(cpu, ring.pids.values())) - used}
            say(f"Indexed in {build['seconds']:,.0f} s")
            kinds, times, answered = _kinds(corpus), dict[str, list[float]](), 0
            count = repeat * max(100, round(_QUERIES * min(1, scale)))
            names = corpus.rng.choices(list(kinds), [share for share, _ in kinds.values()], k=_WARMING + count)
            for number, name in enumerate(names):
                request, began = kinds[name][1](), time.perf_counter()
                results = client.search(ring.remote, request)
                if number >= _WARMING:
                    times.setdefault(name, []).append(1000 * (time.perf_counter() - began))
                    answered += bool(results.hits)
                if results.partial or results.building:
                    raise RuntimeError(f"{request}: {results.partial or results.building}")
            disk = sum(size(ring.data / name / FOLDER) for name in ring.pids)
            build |= {"mb": peak_mb(ring), "disk": disk / 1e6, "stores": stores / 1e6}
    every = {"All": [each for own in times.values() for each in own]} | {k: times[k] for k in kinds if k in times}
    return {
        "pages": len(corpus.urls),
        "words": corpus.length / len(corpus.urls),
        "indexed": indexed,
        "answered": answered / count,
        "build": build,
        "times": {k: [len(t), statistics.median(t), sorted(t)[int(0.95 * len(t))], max(t)] for k, t in every.items()},
    }


def report(figures: Figures) -> Iterator[str]:
    build, times, pages = figures["build"], figures["times"], figures["pages"]
    yield (
        f"{pages:,} pages of {figures['words']:.0f} words on average and {LINKS} links, each on two of three nodes. "
        f"{figures['answered']:.0%} of the queries have results."
    )
    yield table(["Query", "Asked", "Median, ms", "95th percentile", "Longest"], [(k, *t) for k, t in times.items()])
    labels = {"seconds": "Building, s", "cpu": "CPU-seconds", "mb": "Peak MB of any process"}
    labels |= {"disk": "Indexes, MB", "stores": "Stores, MB"}
    yield table(list(labels.values()), [[build[key] for key in labels]])
    yield measures([("Pages that match type:html", figures["indexed"])])
