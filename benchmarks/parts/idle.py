"""What a ring of three costs once its crawl has ended."""

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import nginx, sites
from benchmarks.namespace import address
from benchmarks.rings import cpu, peak_mb, scratch
from benchmarks.tables import Figures, measures, median
from ringcrawl.node.client.local import LocalRing

_HOSTS = 12
_SECONDS = 30
_SETTLING = 2  # seconds


def measure(scale: float, repeat: int) -> Figures:
    with scratch() as folder:
        site = sites.excerpt(folder / "site", "postgresql", sites.deal("postgresql", 10)[0])
        with nginx.serve(folder / "nginx", {address(number): site for number in range(_HOSTS)}) as server:
            return median([_run(folder / str(run), server.seeds, max(2, _SECONDS * scale)) for run in range(repeat)])


def _run(data: Path, seeds: list[str], seconds: float) -> Figures:
    with LocalRing(data, 3, seeds=seeds, delay=0) as ring:
        ring.wait(120)
        time.sleep(_SETTLING)
        before = {pid: cpu(pid) for pid in ring.pids.values()}
        time.sleep(seconds)
        return {"share": max(cpu(pid) - used for pid, used in before.items()) / seconds, "mb": peak_mb(ring)}


def report(figures: Figures) -> Iterator[str]:
    yield measures([("The busiest of three idle nodes", f"{figures['share']:.2%} of a core")])
