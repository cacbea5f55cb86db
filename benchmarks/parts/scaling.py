"""The rate of rings of growing size, where latency and a limit on connections hold each node back."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import distant, nginx, sites
from benchmarks.namespace import address
from benchmarks.rings import fetched, scratch, until, window
from benchmarks.tables import Figures, median, say, table
from ringcrawl.node.client.local import LocalRing

_SIZES = (1, 2, 4, 8)
_CONNECTIONS = 4
_HOSTS = 128
_SECONDS = 15


def measure(scale: float, repeat: int) -> Figures:
    hosts, seconds = max(_CONNECTIONS, round(_HOSTS * min(scale, 1))), max(1, _SECONDS * scale)
    with scratch() as folder, distant.serve(sites.whole(folder / "site", "postgresql")):
        return {
            str(nodes): median([_run(folder / f"{nodes}-{run}", nodes, hosts, seconds) for run in range(repeat)])
            for nodes in _SIZES
        }


def _run(data: Path, nodes: int, hosts: int, seconds: float) -> Figures:
    seeds = [nginx.seed(address(number)) for number in range(hosts)]
    with LocalRing(data, nodes, seeds=seeds, delay=0, connections=_CONNECTIONS) as ring:
        until(lambda: fetched(ring) >= 3 * hosts, "the hosts' first pages")
        figures = window(ring, seconds)
    say(f"A ring of {nodes}: {figures['rate']:,.1f} pages a second")
    return figures | {"hosts": hosts, "connections": _CONNECTIONS}


def report(figures: Figures) -> Iterator[str]:
    one = figures["1"]
    yield (
        f"{one['hosts']:.0f} hosts that answer after {distant.LATENCY * 1000:.0f} ms, "
        f"{one['connections']:.0f} connections a node, two copies."
    )
    rows = []
    for nodes, run in figures.items():
        share = run["rate"] / (int(nodes) * one["rate"])
        rows.append((nodes, run["rate"], f"{share:.0%}", run["cores"], f"{run['machine']:.0%}"))
    yield table(["Nodes", "Pages a second", "Of linear", "Cores used", "Machine busy"], rows)
