"""Five nodes crawl an endless web under random faults, one at a time: sudo python -m benchmarks.soak

Exits with 1 if a page is lost, memory grows, a host waits too long, or the ring does not become whole again.
"""

import argparse
import itertools
import json
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks import namespace, rings
from benchmarks.faults import FAULTS, LASTING, NAMES, PATIENCE, RESTARTS, Ring
from benchmarks.tables import measures, say, table
from ringcrawl.node.common.errors import RingcrawlError
from tests.support.web import Reply, Request, Web, page

HOSTS, DELAY = 30, 1.0  # with fewer hosts, one of the nodes owns none
TARGET = 6  # failure timeouts that a host may go without service
GROWTH = 1.15  # of the highest memory, from the run's second quarter to its last
WARM_UP = 80_000  # pages, fetched at full speed first. The bounded caches would otherwise fill for the whole run.
STEADY = NAMES[0]  # is never restarted, so that a leak has the whole run to show


class Chains:
    """Each host has a chain of pages, so it always has work. Every third page links to a leaf on another host.

    Only one link leads to each page, so a link that is lost leaves a page of `urls` unfetched.
    """

    def __init__(self, web: Web) -> None:
        self._web, self.growing = web, True
        self.seeds = [site.url("/chain/0") for site in web.sites]
        self.urls = set(self.seeds)
        self.hits = Counter[str]()
        self.served: dict[str, list[float]] = {site.host: [] for site in web.sites}  # when each had a new page taken
        self._links: dict[str, list[str]] = {}
        for site in web.sites:
            site["*"] = self._page

    def _page(self, request: Request) -> Reply:
        if (url := request.url) not in self.urls:
            return Reply(status=404)
        self.hits[url] += 1
        if url not in self._links:
            self.served[request.host].append(request.arrived)
            folder, _, step = url.rpartition("/")
            leaf = random.Random(url).choice(self._web.sites).url(f"/leaf/{request.host}/{step}")
            links = [f"{folder}/{int(step) + 1}", *[leaf][: int(step) % 3 == 0]]
            self._links[url] = links if self.growing and folder.endswith("/chain") else []
            self.urls.update(self._links[url])
        return Reply(page(*self._links[url], title=url, text=random.Random(url).randbytes(200).hex(" ", 4)))

    def longest_wait(self, start: float, end: float) -> float:
        """Seconds between two new pages of one host, among the waits that reach into this span."""
        waits = (pair for times in self.served.values() for pair in itertools.pairwise([*times, end]))
        return max(later - earlier for earlier, later in waits if later > start and earlier < end)


class Memory(threading.Thread):
    """Samples each node with its parser."""

    def __init__(self, ring: Ring) -> None:
        super().__init__(daemon=True)
        self._ring, self._began = ring, time.monotonic()
        self._samples: list[tuple[float, str, float]] = []
        self.done = threading.Event()

    def run(self) -> None:
        while not self.done.wait(2):
            for name, node in list(self._ring.nodes.items()):
                with suppress(psutil.Error):
                    used = sum(process.memory_info().rss for process in rings.tree(node.pid)) / 1e6
                    self._samples.append((time.monotonic() - self._began, name, used))

    def peaks(self, name: str, parts: int) -> list[float]:
        """The most MB in each of so many equal parts of the run."""
        found, length = [0.0] * parts, self._samples[-1][0] + 1
        for at, node, used in self._samples:
            if node == name:
                part = int(parts * at / length)
                found[part] = max(found[part], used)
        return found

    def growth(self) -> float:
        """The worse of the node that was never restarted, and of the largest node."""
        largest = [max(each) for each in zip(*(self.peaks(name, 4) for name in NAMES), strict=True)]
        return max(peaks[3] / peaks[1] for peaks in (self.peaks(STEADY, 4), largest))


class Episode(NamedTuple):
    fault: str
    wait: float  # the longest of any host, in failure timeouts
    recovery: float  # seconds from the fault's end until the ring was whole


def episodes(ring: Ring, chains: Chains, options: argparse.Namespace) -> Iterator[Episode]:
    """Every kind of fault comes once in each round, in a random order."""
    dice, end, timeout = random.Random(options.seed), time.monotonic() + 60 * options.minutes, options.timeout
    rounds = (dice.sample(options.faults, len(options.faults)) for _ in itertools.count())
    for kind in itertools.chain.from_iterable(rounds):
        if (began := time.monotonic()) > end:
            return
        fault = FAULTS[kind]
        name = dice.choice([name for name in NAMES if name != STEADY or fault not in RESTARTS])
        other = dice.choice([other for other in NAMES if other != name])
        seconds = timeout * (dice.uniform(TARGET + 1, TARGET + 4) if fault in LASTING else dice.uniform(0, TARGET + 2))
        say(f"{kind} for {seconds:.0f} s: {name}" + f" and {other}" * (fault is Ring.broken_link))
        fault(ring, name, other, seconds)
        ended = time.monotonic()
        ring.until_whole()
        recovery = time.monotonic() - ended
        time.sleep(timeout * dice.uniform(1, 3))
        episode = Episode(kind, chains.longest_wait(began, time.monotonic()) / timeout, recovery)
        say(f"  longest wait {episode.wait:.1f} timeouts; whole after {recovery:.0f} s; {len(chains.hits):,} pages")
        yield episode


def exported(ring: Ring) -> set[str]:
    """The URLs that the export has with their own content, once the crawl has ended."""
    subprocess.run(ring.command("wait", "-q", "--timeout", str(PATIENCE)), check=True)
    records = map(json.loads, subprocess.check_output(ring.command("export", "-q")).splitlines())
    return {record["url"] for record in records if record["title"] == record["url"] and not record["error"]}


def soak(ring: Ring, chains: Chains, options: argparse.Namespace) -> list[str]:
    """Prints the figures, and returns the targets that were missed."""
    ring.until_whole()
    ring.remote.seed((url, False) for url in chains.seeds)
    ring.remote.configure({"delay": 0})
    rings.until(lambda: len(chains.hits) >= options.warm_up, "the warm-up", 3600)
    ring.remote.configure({"delay": DELAY})
    rings.until(lambda: min(map(len, chains.served.values())) >= 3, "every host to be crawled")
    (memory := Memory(ring)).start()
    past, misses = list[Episode](), list[str]()
    try:
        for episode in episodes(ring, chains, options):
            past.append(episode)
    except (RuntimeError, RingcrawlError, TimeoutError, subprocess.SubprocessError) as error:
        misses.append(str(error))
    memory.done.set()
    memory.join()
    chains.growing = False
    kept = exported(ring)

    rows = []
    for kind in dict.fromkeys(episode.fault for episode in past):
        _, waits, recoveries = zip(*(episode for episode in past if episode.fault == kind), strict=True)
        rows.append((kind, len(waits), max(waits), max(recoveries)))
    print(table(["Fault", "Times", "Longest wait, in timeouts", "Whole again within, s"], rows), end="\n\n")
    tenths = [f"{10 * part}%" for part in range(1, 11)]
    print(table(["Peak MB", *tenths], ([name, *memory.peaks(name, 10)] for name in NAMES)), end="\n\n")
    lost, wait = chains.urls - kept, max((episode.wait for episode in past), default=0)
    figures = {
        "Pages in the web": len(chains.urls),
        "Never requested": len(chains.urls - chains.hits.keys()),
        "Served, but not exported": len(chains.hits.keys() - kept),
        "Fetched again": chains.hits.total() - len(chains.hits),
        "Longest wait of a host, in timeouts": wait,
        "Memory in the last quarter, over the second": memory.growth(),
    }
    print(measures(figures.items()))
    if lost:
        misses.append(f"{len(lost):,} pages were lost, such as {min(lost)}")
    if wait > TARGET:
        misses.append(f"a host waited for {wait:.1f} timeouts")
    if memory.growth() > GROWTH and options.warm_up >= WARM_UP:
        misses.append(f"memory grew {memory.growth():.2f} times")
    return misses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="after which no more faults begin")
    parser.add_argument("--warm-up", type=int, default=WARM_UP, help="pages; with fewer, memory is not judged")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--timeout", type=float, default=5, help="the ring's failure_timeout")
    parser.add_argument("--faults", nargs="+", choices=FAULTS, default=list(FAULTS))
    parser.add_argument("--logs", type=Path, help="a folder for the nodes' logs")
    options = parser.parse_args()
    namespace.enter(["unshare", "--mount", sys.executable, "-m", "benchmarks.soak", *sys.argv[1:]])
    (logs := options.logs or Path(tempfile.mkdtemp(prefix="ringcrawl-soak-"))).mkdir(parents=True, exist_ok=True)
    say(f"the nodes' logs are in {logs}")
    with (
        rings.scratch() as folder,
        Web([namespace.address(number) for number in range(HOSTS)]) as web,
        Ring(
            folder, logs, options.timeout, DELAY, disk_mb=160 + int(4 * options.minutes) + options.warm_up // 400
        ) as ring,
    ):
        misses = soak(ring, Chains(web), options)
    sys.exit(f"Missed: {'; '.join(misses)}" if misses else 0)


if __name__ == "__main__":
    main()
