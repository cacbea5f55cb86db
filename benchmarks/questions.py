"""How well search answers the questions in `questions.tsv`, by words and by meaning.

    python -m benchmarks.questions [HANDBOOK]

Needs what `relevance` needs, and the extra `semantic`.
"""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from statistics import mean

import ringcrawl
from benchmarks.relevance import DOCS, serve
from benchmarks.tables import table
from tests.support.web import Web

SITES = ("python", "postgresql", "de-DE", "zh-CN", "fr-FR", "ru-RU", "ja-JP", "es-ES")
GUIDES = r"/(faq|howto|installing|library|reference|tutorial|using)/.*\.html$"
HOSTS = {site: f"127.77.0.{n + 1}" for n, site in enumerate(SITES)}


Search = Callable[[str], ringcrawl.Results]


def places(search: Search, sites: Collection[str] = SITES) -> Iterator[tuple[str, str, int]]:
    """Each question's kind, its text, and the place of its first answer; 0 if none is in the top ten."""
    for line in Path(__file__).with_suffix(".tsv").read_text().splitlines():
        if not line.startswith("#") and line.split("\t")[1] in sites:
            kind, site, query, answers = line.split("\t")
            ends = tuple(f"{mark}{answer}.html" for answer in answers.split() for mark in ("/", "/sect."))
            right = (f"//{HOSTS[site]}:" in hit.url and hit.url.endswith(ends) for hit in search(query).hits)
            yield kind, query, next((place for place, found in enumerate(right, 1) if found), 0)


def report(search: Search, sites: Collection[str]) -> str:
    kinds = defaultdict(list)
    for kind, _, place in places(search, sites):
        kinds[kind].append(place)
    rows = [
        (
            kind,
            len(own),
            sum(0 < place <= 5 for place in own),
            f"{mean(1 / place if place else 0 for place in own):.2f}",
        )
        for kind, own in kinds.items()
    ]
    return table(["Kind", "Questions", "Answered in the top five", "MRR@10"], rows)


def measure(folders: dict[str, Path], include: str, modes: list[bool]) -> None:
    with Web(hosts=[HOSTS[site] for site in folders]) as web, tempfile.TemporaryDirectory() as data:
        seeds = [serve(site, folder) for site, folder in zip(web.sites, folders.values(), strict=True)]
        for semantic in modes:
            with ringcrawl.LocalRing(data, 1, seeds=seeds, delay=0, include=[include], semantic=semantic) as ring:
                ring.wait()
            with ringcrawl.open(data) as crawl:
                pages = crawl.search("type:html").total
                print(f"{pages:,} pages, semantic = {semantic}\n{report(crawl.search, folders)}", flush=True)


def main() -> None:
    handbook = Path(sys.argv[1]) if sys.argv[1:] else DOCS / "debian-handbook/html"
    folders = [DOCS / "python3.11/html", DOCS / "postgresql-doc-15/html", *(handbook / site for site in SITES[2:])]
    measure(dict(zip(SITES, folders, strict=True)), r"\.html$", [False])
    measure({"python": folders[0]}, GUIDES, [False, True])


if __name__ == "__main__":
    main()
