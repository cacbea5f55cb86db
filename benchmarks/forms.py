"""How much of a database behind a search form a crawl finds: the shipped core and parser, on a virtual clock."""

import sys

from benchmarks.tables import table
from tests.support.databases import DESIGNS, Database, Design
from tests.support.form_crawl import SHARE, crawl

SIZE = 2000


def measure(design: Design, seed: int) -> tuple[object, ...]:
    needed = crawl(database := Database(design, SIZE, seed), SIZE)
    share = len(database.found) / SIZE
    return design.name, needed or "never", len(database.queries), database.result_pages, f"{share:.1%}"


def main() -> None:
    rows = [measure(design, int(sys.argv[1]) if sys.argv[1:] else 0) for design in DESIGNS]
    print(table(["Design", f"Queries to {SHARE:.0%}", "Queries in all", "Result pages", "Records fetched"], rows))


if __name__ == "__main__":
    main()
