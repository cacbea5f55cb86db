"""How well search answers the questions in `questions.tsv`, by words and by meaning.

    python -m benchmarks.questions [HANDBOOK]

Needs what `relevance` needs, and the extra `semantic`.
"""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean

import ringcrawl
from benchmarks.relevance import DOCS, serve
from benchmarks.tables import table
from tests.support.web import Web

SITES = ("python", "postgresql", "de-DE", "zh-CN", "fr-FR", "ru-RU", "ja-JP", "es-ES")
HOSTS = {site: f"127.77.0.{n + 1}" for n, site in enumerate(SITES)}


def places(search: Callable[[str], ringcrawl.Results]) -> Iterator[tuple[str, str, int]]:
    """Each question's kind, its text, and the place of its first answer; 0 if none is in the top ten."""
    for line in Path(__file__).with_suffix(".tsv").read_text().splitlines():
        if not line.startswith("#"):
            kind, site, query, answers = line.split("\t")
            ends = tuple(f"{mark}{answer}.html" for answer in answers.split() for mark in ("/", "/sect."))
            right = (f"//{HOSTS[site]}:" in hit.url and hit.url.endswith(ends) for hit in search(query).hits)
            yield kind, query, next((place for place, found in enumerate(right, 1) if found), 0)


def report(search: Callable[[str], ringcrawl.Results]) -> str:
    kinds = defaultdict(list)
    for kind, _, place in places(search):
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


def main() -> None:
    handbook = Path(sys.argv[1]) if sys.argv[1:] else DOCS / "debian-handbook/html"
    folders = [DOCS / "python3.11/html", DOCS / "postgresql-doc-15/html", *(handbook / site for site in SITES[2:])]
    with Web(hosts=list(HOSTS.values())) as web, tempfile.TemporaryDirectory() as data:
        seeds = [serve(site, folder) for site, folder in zip(web.sites, folders, strict=True)]
        for semantic in (False, True):
            with ringcrawl.LocalRing(data, seeds=seeds, delay=0, include=[r"\.html$"], semantic=semantic) as ring:
                ring.wait()
            with ringcrawl.open(data) as crawl:
                print(f"semantic = {semantic}\n{report(crawl.search)}")


if __name__ == "__main__":
    main()
