"""Two nodes join one with a large frontier, and then one dies. After `queue`, this takes over its node."""

from collections.abc import Iterator

from benchmarks import distant, large
from benchmarks.changes import follow, resume
from benchmarks.rings import feed, quieten, scratch
from benchmarks.tables import Figures, say, table
from benchmarks.urls import by_site
from ringcrawl.node.client.local import LocalRing

_CONNECTIONS = 5  # few, so that crawling goes on throughout and leaves the CPU to the copying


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
    rows |= {"settled": "All copies came into place", "urls": "URLs at the end", "mb": "Peak MB of any process"}
    rows |= {"false_deaths": "Live nodes taken for dead", "unmoved_gap": "Longest pause for unmoved hosts, s"}
    runs = [
        run
        | {"urls": sum(run["counts"].get(state, 0) for state in ("QUEUED", "FETCHED")), "settled": str(run["settled"])}
        for run in figures["runs"].values()
    ]
    yield table(["", *figures["runs"]], [(label, *(run[key] for run in runs)) for key, label in rows.items()])
