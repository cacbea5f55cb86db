"""The memory of every process while a crawl streams to a loop, and the time that a crawl of one page takes."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

import psutil

import ringcrawl
from benchmarks import meter, nginx, sites
from benchmarks.namespace import address
from benchmarks.rings import scratch, tree
from benchmarks.tables import Figures, measures, median

_PAGES = 100_000
_HOSTS = 100
_MARKS = 5


def measure(scale: float, repeat: int) -> Figures:
    size = max(10, round(_PAGES * scale / _HOSTS))
    with scratch() as folder:
        site = sites.uniform(folder / "site", "postgresql", size)
        with nginx.serve(folder / "nginx", {address(number): site for number in range(_HOSTS)}) as server:
            figures: Figures = {}
            for loop in ("keeps up", "waits for the end"):
                meter.run([sys.executable, "-m", __name__, loop, str(size * _HOSTS), *server.seeds], folder)
                figures[loop] = json.loads((folder / "stdout").read_text())
            seed = server.seeds[0]
            script = f"import ringcrawl; list(ringcrawl.crawl({seed!r}, scope='page', delay=0))"
            flags = ["--scope", "page", "--delay", "0", "--fresh", "--data", str(folder / "one")]
            for name, command in (
                ("crawl()", [sys.executable, "-c", script]),
                ("the command", [*meter.RINGCRAWL, "crawl", seed, *flags]),
            ):
                figures[name] = median([meter.run(command, folder) for _ in range(max(5, repeat))])["wall"]
    return figures


def _memory() -> dict[str, float]:
    """The resident MB of the largest process of each kind."""
    found: dict[str, float] = {}
    for process in tree(os.getpid()):
        with suppress(psutil.Error):
            line = " ".join(process.cmdline())
            kind = "node" if "runtime.child" in line else "parser" if "parse.worker" in line else "loop"
            found[kind] = max(found.get(kind, 0), process.memory_info().rss / 1e6)
    return found


def _stream(loop: str, total: int, seeds: list[str]) -> Figures:
    marks, count = {}, 0
    with scratch() as data:
        # The sites are alike, and each links beyond its last page.
        for page in ringcrawl.crawl(*seeds, data=data, delay=0, max_pages=total, avoid_traps=False):
            if not count and loop != "keeps up":
                with ringcrawl.open(data) as crawl:
                    while not crawl.status().ended:
                        time.sleep(1)
            count += bool(page.body)
            if page.body and count % (total // _MARKS) == 0:
                marks[f"{count:,}"] = _memory()
    return marks


def report(figures: Figures) -> Iterator[str]:
    rows = [(f"One page, from {name}", f"{figures[name]:.2f} s") for name in ("crawl()", "the command")]
    for loop in ("keeps up", "waits for the end"):
        for count, memory in figures[loop].items():
            told = ", ".join(f"{kind} {mb:.0f} MB" for kind, mb in memory.items())
            rows.append((f"A loop that {loop}, after {count} pages", told))
    yield measures(rows)


if __name__ == "__main__":
    print(json.dumps(_stream(sys.argv[1], int(sys.argv[2]), sys.argv[3:])))
