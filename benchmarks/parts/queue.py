"""A large frontier. One node is filled once and looked at twice on the way, with default settings."""

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import distant, large, meter
from benchmarks.changes import resume
from benchmarks.rings import feed, fetched, peak_mb, scratch, stored, until, window
from benchmarks.tables import Figures, say, table
from benchmarks.urls import by_site, url
from ringcrawl.node.client.local import LocalRing

_FIRST_LOOK = 2  # steps
_SHORT = 5000  # URLs
_SECONDS = 30  # of crawling before a restart
_COSTS = {
    "cpu": "CPU µs a URL",
    "wall": "Wall µs a URL",
    "scattered_cpu": f"CPU µs a URL in lists of {_SHORT:,}",
    "scattered_wall": f"Wall µs a URL in lists of {_SHORT:,}",
    "fetch": "CPU µs a fetched page, in the node's own process",
}


def measure(scale: float, repeat: int) -> Figures:
    steps, hosts = large.steps(scale), large.hosts(scale)
    figures: Figures = {"hosts": hosts, "steps": [], "sizes": []}
    with scratch() as folder, distant.serve(folder / "site") as log, LocalRing(large.data()) as ring:
        for done, numbers in enumerate(steps, 1):
            # The cost of a URL at some size is that of the step which ends there. The others take the cheapest order.
            reported = done in (_FIRST_LOOK, len(steps))
            cost = _costs(ring, numbers, hosts) if reported else feed(ring, by_site(numbers, hosts))
            figures["steps"].append(fed := {"urls": numbers.stop, "mb": peak_mb(ring), "disk": stored(ring, "n1")})
            say(f"Queued {numbers.stop:,}: {cost['wall']:.0f} µs a URL, {fed['mb']:.0f} MB")
            if reported:
                figures["sizes"].append(
                    fed | cost | _read(ring, folder) | _restart(ring, log, max(1, _SECONDS * scale))
                )
                say(f"At this size: {figures['sizes'][-1]}")
    return figures


def _costs(ring: LocalRing, numbers: range, hosts: int) -> Figures:
    """Of one list in random order, and then of lists so short that their URLs hardly share a host."""
    urls, split = [url(number, hosts) for number in numbers], len(numbers) * 4 // 5
    whole = feed(ring, urls[:split])
    return whole | {f"scattered_{key}": cost for key, cost in feed(ring, urls[split:], _SHORT).items()}


def _read(ring: LocalRing, folder: Path) -> Figures:
    where = ["--data", str(ring.data)]
    status = max(meter.run([*meter.RINGCRAWL, "status", *where], folder)["wall"] for _ in range(3))
    export = meter.run([*meter.RINGCRAWL, "export", "--all", *where], folder)
    with (folder / "stdout").open("rb") as file:
        lines = sum(b"/sitemap.xml" not in line for line in file)
    (folder / "stdout").unlink()
    return {"status": status, "export": export["wall"], "export_mb": export["mb"], "exported": lines}


def _restart(ring: LocalRing, log: distant.Log, seconds: float) -> Figures:
    """Kill the node while it crawls, and time its next request from the start of the new process."""
    before = fetched(ring)
    resume(ring, log)
    until(lambda: fetched(ring) > before, "a page, which comes after every host's robots.txt")
    crawling = window(ring, seconds)
    ring.kill("n1")
    time.sleep(0.5)
    began = time.monotonic()
    ring.restart("n1")
    until(lambda: log.since(began), "a request after the restart")
    figures = {"restart": log.since(began)[0][0] - began, "fetch": 1e6 * crawling["node_cores"] / crawling["rate"]}
    return figures | {"mb": max(crawling["mb"], peak_mb(ring))}


def report(figures: Figures) -> Iterator[str]:
    sizes = [run | {"bytes": run["disk"] / run["urls"]} for run in figures["sizes"]]
    yield f"{figures['hosts']:,} hosts."
    rows = {"urls": "Queued URLs", **_COSTS, "bytes": "Bytes on disk a URL"}
    rows |= {"mb": "Peak MB of any process", "restart": "From a restart to a request, s", "status": "`status`, s"}
    rows |= {"export": "`export --all`, s", "export_mb": "Its peak MB", "exported": "Its records"}
    small, big = sizes
    lines = [(label, small[key], big[key], f"{big[key] / small[key]:.2f}×") for key, label in rows.items()]
    yield table(["One node", "Small", "Large", "Ratio"], lines)
