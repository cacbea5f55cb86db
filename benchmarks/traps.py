"""What traps cost and what honest sites lose, with the shipped core and parser on a virtual clock.

python -m benchmarks.traps [--large] [NAME...]
"""

import sys

from benchmarks.tables import table
from tests.support import realsites
from tests.support.trap_crawl import Crawl
from tests.support.trapsites import HONEST, TRAPS, numbered

PATIENCE = 3000  # requests in one trap, after which its crawl counts as endless


def main(arguments: list[str]) -> None:
    rows = []
    honest = {"100,000 products": lambda: numbered(100_000)} if "--large" in arguments else HONEST | realsites.HONEST
    for name, make in honest.items():
        if not arguments or "--large" in arguments or name in arguments:
            crawl = Crawl([part := make()])
            ended = crawl.finish(len(part.pages) + 2 * PATIENCE)
            rows.append(_row(f"{name} ({len(part.pages):,} honest pages)", crawl, ended))
    for name, (_, make) in (TRAPS | realsites.TRAPS).items():
        if not arguments or name in arguments:
            crawl = Crawl([make(), numbered(200)])
            ended = crawl.finish(PATIENCE)
            rows.append(_row(name, crawl, ended))
    print(table(["Site", "Pages lost", "Other requests", "Traps named", "Crawl"], rows))


def _row(name: str, crawl: Crawl, ended: bool) -> tuple[object, ...]:
    return name, crawl.lost, crawl.wasted, ", ".join(sorted(crawl.named)) or "none", "ended" if ended else "endless"


if __name__ == "__main__":
    main(sys.argv[1:])
