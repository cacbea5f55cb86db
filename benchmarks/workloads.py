"""The sites that all crawlers are compared on."""

from pathlib import Path
from typing import NamedTuple

from benchmarks import sites
from benchmarks.namespace import address

_COPIES = 3  # of each documentation set
_HOSTS = 200
_PAGES = 25  # on each of those


class Workload(NamedTuple):
    roots: dict[str, Path]  # by host
    scheme: str
    per_host: int  # requests at a time


def deep(folder: Path, scale: float, *sets: str) -> Workload:
    roots: list[Path] = []
    for docs in sets:
        if not (root := folder / docs).exists():
            if (share := _COPIES * scale) >= 1:
                sites.whole(root, docs)
            else:
                sites.excerpt(root, docs, sites.pages(docs)[:: round(1 / share)])
        roots += [root] * max(1, round(_COPIES * scale))
    return Workload({address(number): root for number, root in enumerate(roots)}, "http", 4)


def broad(folder: Path, scale: float) -> Workload:
    """The same pages as on the deep sites, dealt out over many small ones."""
    hosts = max(2, round(_HOSTS * scale))
    groups = [(docs, names) for docs in sites.DOCS for names in sites.deal(docs, _PAGES)]
    picks = [number * len(groups) // hosts for number in range(hosts)]
    roots = {pick: sites.excerpt(folder / f"small-{pick}", *groups[pick]) for pick in set(picks)}
    return Workload({address(number): roots[pick] for number, pick in enumerate(picks)}, "https", 1)


def heavy(folder: Path, scale: float) -> Workload:
    """Pages of the open web's weight, about 150 KB that are mostly scripts and markup."""
    root = sites.heavy(folder / "heavy", "postgresql", 2 * _PAGES)
    return Workload({address(number): root for number in range(max(2, round(_HOSTS * scale / 5)))}, "https", 1)
