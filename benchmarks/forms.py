"""How much of a database behind a search form a crawl finds: the shipped core and parser, on a virtual clock."""

import sys

from benchmarks.databases import DESIGNS, Database, Design
from benchmarks.tables import table
from node.core import STEP, Core
from node.fetch.response import Response
from node.frontier.results import Answer
from node.parse.document import parse
from node.parse.job import Document
from node.settings import ClusterSettings, CrawlSettings
from node.store.records import Store
from node.store.schema import connect
from ring.view import Member, State

SIZE, SHARE, QUERIES = 2000, 0.9, 200


def crawl(database: Database, size: int) -> int | None:
    """Crawl to the end. Returns the queries that were made until the results had listed the share of the records."""
    me = Member("n1", 0, State.UP, "store", "n1", "", 1.0)
    core, now, needed = Core(Store(connect(None)), me, [me], ClusterSettings(), 0.0), 0.0, None
    core.propose(CrawlSettings(forms=True, delay=0))
    core.add_seeds([("http://archive.test/", False)])
    while not core.ending.ended:
        core.step(now := now + STEP)
        while job := core.take(now, now):
            response, parsed = Response(404), None
            if body := database.answer(job.url):
                document = Document(job.url, "text/html", "", [], None, body, 2**20, "ringcrawl", False)
                document.asks = core.rules.asks(job.page)
                response, parsed = Response(200, body=body), parse(document)
            core.finish(job, Answer(response, parsed, now, now), now)
            if needed is None and len(database.listed) >= SHARE * size:
                needed = len(database.queries)
    return needed


def measure(design: Design, seed: int) -> tuple[object, ...]:
    needed = crawl(database := Database(design, SIZE, seed), SIZE)
    share = len(database.found) / SIZE
    met = share >= SHARE and needed is not None and needed < QUERIES
    return design.name, needed or "never", len(database.queries), database.result_pages, f"{share:.1%}", met


def main() -> int:
    rows = [measure(design, int(sys.argv[1]) if sys.argv[1:] else 0) for design in DESIGNS]
    print(
        table(
            [
                "Design",
                f"Queries to {SHARE:.0%} (target: under {QUERIES})",
                "Queries in all",
                "Result pages",
                "Records fetched",
                "Met",
            ],
            rows,
        )
    )
    return 0 if all(row[-1] for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
