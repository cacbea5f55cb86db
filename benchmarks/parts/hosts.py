"""Many hosts at the default delay, against fewer with none: the scheduler must neither idle nor eat the CPU."""

import resource
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from benchmarks import nginx, sites
from benchmarks.namespace import address
from benchmarks.rings import scratch, until, window
from benchmarks.tables import Figures, median, say, table
from ringcrawl.node.client.local import LocalRing
from ringcrawl.node.config.settings import CrawlSettings

_HOSTS = 10_000
_FEW = 800  # fewer than a node keeps connections to
_PAGES = 2000  # on each host, more than any case fetches
_SECONDS = 15
_LOW_LIMIT = 1024


def measure(scale: float, repeat: int) -> Figures:
    hosts, seconds, delay = max(100, round(_HOSTS * scale)), max(1, _SECONDS * scale), CrawlSettings().delay
    _, limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    cases = {
        "many": (hosts, delay, limit, True),
        "low_limit": (hosts, delay, _LOW_LIMIT, True),
        "few": (min(_FEW, hosts), 0.0, limit, True),
        "few_reconnecting": (min(_FEW, hosts), 0.0, limit, False),
    }
    figures = {}
    with scratch() as folder:
        roots = {nginx.EVERY_ADDRESS: sites.uniform(folder / "site", "postgresql", _PAGES)}
        for name, (count, pause, files, keep_alive) in cases.items():
            with nginx.serve(folder / name, roots, keep_alive=keep_alive):
                runs = [_run_apart(count, pause, files, seconds) for _ in range(repeat)]
            figures[name] = median(runs) | {"keep_alive": "on" if keep_alive else "off"}
    return figures


def _run_apart(hosts: int, delay: float, limit: int, seconds: float) -> Figures:
    """A hard limit cannot be raised again, so it is lowered in a process of its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        figures = pool.submit(_run, hosts, delay, limit, seconds).result()
    say(f"{hosts:,} hosts, at most {limit:,} files: {figures['rate']:,.0f} pages a second")
    return figures


def _run(hosts: int, delay: float, limit: int, seconds: float) -> Figures:
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(limit, _LOW_LIMIT), limit))
    seeds = [nginx.seed(address(number)) for number in range(hosts)]
    with scratch() as data, LocalRing(data, seeds=seeds, delay=delay) as ring:
        until(lambda: _past_first_requests(ring, hosts), "each host's robots.txt and first page")
        figures, counts = window(ring, seconds), ring.status().counts
    if not counts.get("QUEUED"):
        raise RuntimeError(f"the pages of {hosts} hosts did not last for {seconds:g} s")
    failed = sum(counts.get(state, 0) for state in ("RETRY", "FAILED"))
    figures["node_us"] = figures["node_cores"] / figures["rate"] * 1e6
    return figures | {"hosts": hosts, "delay": delay, "limit": limit, "failed": failed}


def _past_first_requests(ring: LocalRing, hosts: int) -> bool:
    counts = ring.status().counts
    return counts.get("INTERNAL", 0) >= hosts and counts.get("FETCHED", 0) >= hosts


def report(figures: Figures) -> Iterator[str]:
    columns = {
        "hosts": "Hosts",
        "delay": "Delay",
        "keep_alive": "Keep-alive",
        "limit": "File limit",
        "files": "Open files",
    }
    columns |= {"rate": "Pages a second", "per_cpu": "Pages per CPU-second", "cores": "Cores used", "mb": "Peak MB"}
    columns |= {"node_us": "The node's own CPU, µs a page", "node_cores": "Its cores", "failed": "Failed fetches"}
    yield table(list(columns.values()), [[run[key] for key in columns] for run in figures.values()])
