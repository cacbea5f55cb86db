"""A large frontier. One node is filled once and looked at twice on the way; then two nodes join and one dies."""

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import changes, distant, meter
from benchmarks.rings import cpu, peak_mb, scratch, stored, until
from benchmarks.tables import Figures, say, table, targets
from benchmarks.urls import url
from node.local import LocalRing

_URLS = 10_000_000
_HOSTS = 100_000
_STEPS = 20  # the cost of a URL at some size is that of the step which ends there
_FIRST_LOOK = 2  # steps
_CONNECTIONS = 5  # few, so that crawling goes on throughout and leaves the CPU to the copying
_MB = 300
_GAP = 5  # seconds without a request to an unmoved host: half the time in which a silent node is taken for dead


def measure(scale: float, repeat: int) -> Figures:
    step, hosts = max(100, round(_URLS * scale / _STEPS)), max(20, round(_HOSTS * scale))
    figures: Figures = {"hosts": hosts, "steps": [], "sizes": [], "changes": {}}
    with (
        scratch() as folder,
        distant.serve(folder / "site") as log,
        LocalRing(folder / "data", connections=_CONNECTIONS) as ring,
    ):
        for done in range(1, _STEPS + 1):
            figures["steps"].append(fed := _feed(ring, range((done - 1) * step, done * step), hosts))
            say(f"Queued {fed['urls']:,}: {fed['cpu']:.0f} µs of CPU a URL, {fed['wall']:.0f} wall, {fed['mb']:.0f} MB")
            if done in (_FIRST_LOOK, _STEPS):
                figures["sizes"].append(fed | _read(ring, folder) | _restart(ring, log))
                say(f"At this size: {figures['sizes'][-1]}")
        for name, change in {
            "Two nodes join": lambda: (ring.add(), ring.add()),
            "One of three dies": lambda: ring.kill("n3"),
        }.items():
            say(name)
            figures["changes"][name] = changes.follow(ring, log, change)
            say(f"{name}: {figures['changes'][name]}")
    return figures


def _feed(ring: LocalRing, numbers: range, hosts: int) -> Figures:
    ring.remote.configure({}, paused=True)
    pid = ring.pids["n1"]
    began, used = time.monotonic(), cpu(pid)
    ring.remote.seed((url(number, hosts), False) for number in numbers)
    each = 1e6 / len(numbers)
    wall, used = (time.monotonic() - began) * each, (cpu(pid) - used) * each
    return {"urls": numbers.stop, "cpu": used, "wall": wall, "mb": peak_mb(ring), "disk": stored(ring, "n1")}


def _read(ring: LocalRing, folder: Path) -> Figures:
    where = ["--data", str(ring.data)]
    status = max(meter.run([*meter.RINGCRAWL, "status", *where], folder)["wall"] for _ in range(3))
    export = meter.run([*meter.RINGCRAWL, "export", "--all", *where], folder)
    with (folder / "stdout").open("rb") as file:
        lines = sum(b"/sitemap.xml" not in line for line in file)
    (folder / "stdout").unlink()
    return {"status": status, "export": export["wall"], "export_mb": export["mb"], "exported": lines}


def _restart(ring: LocalRing, log: distant.Log) -> Figures:
    """Kill the node while it crawls, and time its next request from the start of the new process."""
    began = time.monotonic()
    ring.remote.configure({}, paused=False)
    until(lambda: log.since(began), "a request after the pause")
    time.sleep(1)
    crawling_mb = peak_mb(ring)
    ring.kill("n1")
    time.sleep(0.5)
    began = time.monotonic()
    ring.restart("n1")
    until(lambda: log.since(began), "a request after the restart")
    return {"restart": log.since(began)[0][0] - began, "mb": max(crawling_mb, peak_mb(ring))}


def report(figures: Figures) -> Iterator[str]:
    sizes = [run | {"bytes": run["disk"] / run["urls"]} for run in figures["sizes"]]
    yield f"{figures['hosts']:,} hosts."
    rows = {"urls": "Queued URLs", "cpu": "CPU µs a URL", "wall": "Wall µs a URL", "bytes": "Bytes on disk a URL"}
    rows |= {"mb": "Peak MB of any process", "restart": "From a restart to a request, s", "status": "`status`, s"}
    rows |= {"export": "`export --all`, s", "export_mb": "Its peak MB", "exported": "Its records"}
    yield table(["One node", "Small", "Large"], [(label, *(run[key] for run in sizes)) for key, label in rows.items()])
    rows = {"seconds": "Until all copies are in place, s"}
    rows |= {"unmoved_rate": "Requests a second to unmoved hosts", "unanswered": "Commands without an answer"}
    runs = figures["changes"]
    yield table(["", *runs], [(label, *(run[key] for run in runs.values())) for key, label in rows.items()])
    yield targets([*_size_targets(*sizes), *(row for name in runs for row in _targets(name, runs[name], sizes[-1]))])


def _size_targets(small: Figures, large: Figures) -> Iterator[tuple[str, object, str, bool]]:
    yield "Peak MB of any process", large["mb"], f"under {_MB}", large["mb"] < _MB
    for key, label in {"cpu": "CPU a URL", "wall": "Wall time a URL", "export_mb": "Export's memory"}.items():
        ratio = large[key] / small[key]
        yield f"{label}, large against small", f"{ratio:.2f}×", "at most 1.3×", ratio <= 1.3
    yield "From a restart to a request, s", large["restart"], "at most 10", large["restart"] <= 10
    yield "`status`, s", large["status"], "at most 1", large["status"] <= 1
    yield "Records exported", large["exported"], f"{large['urls']:,}", large["exported"] == large["urls"]


def _targets(name: str, run: Figures, large: Figures) -> Iterator[tuple[str, object, str, bool]]:
    urls = sum(run["counts"].get(state, 0) for state in ("QUEUED", "FETCHED"))
    yield f"{name}: URLs once all is copied", urls, f"{large['urls']:,}", run["settled"] and urls == large["urls"]
    yield f"{name}: peak MB of any process", run["mb"], f"under {_MB}", run["mb"] < _MB
    yield f"{name}: false deaths", run["false_deaths"], "0", not run["false_deaths"]
    yield f"{name}: longest pause for unmoved hosts, s", run["unmoved_gap"], f"under {_GAP}", run["unmoved_gap"] < _GAP
