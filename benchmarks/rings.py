"""Readings from a local ring while it runs."""

import re
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.tables import Figures
from ringcrawl.node.client.local import LocalRing, cores
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.folder import STORE

_SAMPLE = 0.1  # seconds
_QUIET = 5  # percent of a core


@contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder. TMPDIR must be on a disk for the figures on storage to mean anything."""
    with tempfile.TemporaryDirectory(prefix="ringcrawl-benchmark-") as folder:
        yield Path(folder)


def size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def stored(ring: LocalRing, name: str) -> int:
    """The bytes of a node's store, with whatever is still in its write-ahead log counted once."""
    with closing(connect(ring.data / name / STORE, readonly=True)) as db:
        return db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]


def until(holds: Callable[[], object], what: str, seconds: float = 600, every: float = 0.5) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:g} s for {what}")
        time.sleep(every)


def tree(pid: int) -> list[psutil.Process]:
    return [process := psutil.Process(pid), *process.children(recursive=True)]


def own_cpu(pid: int) -> float:
    """Seconds in all threads of one process, from its CPU clock, which is finer than the ticks in /proc."""
    return time.clock_gettime(~pid << 3 | 2)


def cpu(pid: int) -> float:
    """Seconds in a node and its parsers, past and present."""
    total = 0.0
    for process in tree(pid):
        with suppress(psutil.NoSuchProcess, OSError):
            times = process.cpu_times()
            total += own_cpu(process.pid) + times.children_user + times.children_system
    return total


def peak_mb(ring: LocalRing) -> float:
    """The most resident memory that any of the running processes has had since it started."""
    peaks = [0]
    for process in (process for pid in ring.pids.values() for process in tree(pid)):
        with suppress(OSError):
            peaks += map(int, re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()))
    return max(peaks) * 1024e-6


def fetched(ring: LocalRing) -> int:
    return ring.status().counts.get("FETCHED", 0)


def feed(ring: LocalRing, urls: Iterable[str], at_a_time: int | None = None) -> Figures:
    """Seed a paused ring of one, with one list or several. Returns the µs a URL, in the node and its client."""
    ring.remote.configure({}, paused=True)
    pid, seeds = ring.pids["n1"], [(url, False) for url in urls]
    size = at_a_time or len(seeds)
    began, used = time.monotonic(), cpu(pid) + time.process_time()
    for start in range(0, len(seeds), size):
        ring.remote.seed(seeds[start : start + size])
    wall, used = time.monotonic() - began, cpu(pid) + time.process_time() - used
    return {"wall": 1e6 * wall / len(seeds), "cpu": 1e6 * used / len(seeds)}


def quieten(ring: LocalRing) -> None:
    """Pause a ring of one, and wait for whatever a start or a new setting has given it to do."""
    ring.remote.configure({}, paused=True)
    node = psutil.Process(ring.pids["n1"])
    until(lambda: node.cpu_percent(1) < _QUIET, "the node to fall idle", 3600, 0)


def window(ring: LocalRing, seconds: float) -> Figures:
    """Watch a crawl in its steady state."""
    nodes = [psutil.Process(pid) for pid in ring.pids.values()]

    def read() -> tuple[float, ...]:
        pages, machine = fetched(ring), psutil.cpu_times()
        used, loops = sum(cpu(node.pid) for node in nodes), sum(own_cpu(node.pid) for node in nodes)
        return pages, time.monotonic(), used, loops, machine.idle + machine.iowait

    before, files = read(), 0
    while time.monotonic() < before[1] + seconds:
        files = max(files, *(node.num_fds() for node in nodes))
        time.sleep(_SAMPLE)
    pages, wall, used, loops, idle = (new - old for new, old in zip(read(), before, strict=True))
    return {
        "rate": pages / wall,
        "per_cpu": pages / used,
        "cores": used / wall,
        "share": used / wall / cores(),
        "node_cores": loops / wall / len(nodes),
        "machine": 1 - idle / wall / (psutil.cpu_count() or cores()),
        "files": files,
        "mb": peak_mb(ring),
    }
