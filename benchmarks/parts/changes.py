"""Two nodes join one with a large frontier, and then one dies. After `queue`, this takes over its node."""

from collections.abc import Iterator

from benchmarks import distant, large
from benchmarks.changes import follow, resume
from benchmarks.large import MB
from benchmarks.rings import feed, quieten, scratch
from benchmarks.tables import Figures, say, table, targets
from benchmarks.urls import by_site
from ringcrawl.node.client.local import LocalRing

_CONNECTIONS = 5  # few, so that crawling goes on throughout and leaves the CPU to the copying
_GAP = 5  # seconds without a request to an unmoved host: half the time in which a silent node is taken for dead


def measure(scale: float, repeat: int) -> Figures:
    steps, hosts, filled, runs = large.steps(scale), large.hosts(scale), large.data().exists(), {}
    with (
        scratch() as folder,
        distant.serve(folder / "site") as log,
        LocalRing(large.data(), connections=_CONNECTIONS) as ring,
    ):
        for numbers in [] if filled else steps:
            feed(ring, by_site(numbers, hosts))
            say(f"Queued {numbers.stop:,}")
        quieten(ring)
        resume(ring, log)
        for name, change in {
            "Two nodes join": lambda: (ring.add(), ring.add()),
            "One of three dies": lambda: ring.kill("n3"),
        }.items():
            say(name)
            runs[name] = follow(ring, log, change)
            say(f"{name}: {runs[name]}")
    return {"urls": steps[-1].stop, "hosts": hosts, "runs": runs}


def report(figures: Figures) -> Iterator[str]:
    yield f"{figures['urls']:,} URLs on {figures['hosts']:,} hosts."
    rows = {"seconds": "Until all copies are in place, s", "pages": "Fetched pages, whose bodies are copied too"}
    rows |= {"unmoved_rate": "Requests a second to unmoved hosts", "unanswered": "Commands without an answer"}
    runs = figures["runs"]
    yield table(["", *runs], [(label, *(run[key] for run in runs.values())) for key, label in rows.items()])
    yield targets(row for name, run in runs.items() for row in _targets(name, run, figures["urls"]))


def _targets(name: str, run: Figures, seeded: int) -> Iterator[tuple[str, object, str, bool]]:
    urls = sum(run["counts"].get(state, 0) for state in ("QUEUED", "FETCHED"))
    yield f"{name}: URLs once all is copied", urls, f"{seeded:,}", run["settled"] and urls == seeded
    yield f"{name}: peak MB of any process", run["mb"], f"under {MB}", run["mb"] < MB
    yield f"{name}: false deaths", run["false_deaths"], "0", not run["false_deaths"]
    yield f"{name}: longest pause for unmoved hosts, s", run["unmoved_gap"], f"under {_GAP}", run["unmoved_gap"] < _GAP
