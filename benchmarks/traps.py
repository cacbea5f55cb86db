"""What traps cost and what honest sites lose, with the shipped core and parser on a virtual clock.

python -m benchmarks.traps [--large] [NAME...]
"""

import sys

from benchmarks.tables import targets
from tests.support import realsites
from tests.support.trap_crawl import Crawl
from tests.support.trapsites import HONEST, TRAPS, numbered

MOST = 1500  # requests in one trap


def main(arguments: list[str]) -> int:
    rows = []
    honest = {"100,000 products": lambda: numbered(100_000)} if "--large" in arguments else HONEST | realsites.HONEST
    for name, make in honest.items():
        if not arguments or "--large" in arguments or name in arguments:
            crawl = Crawl([part := make()])
            ended = crawl.finish(len(part.pages) + 4 * MOST)
            result = f"{crawl.lost} of {len(part.pages):,} lost, {crawl.wasted} other requests"
            rows.append((name, result, "0 lost", ended and not crawl.lost and "soft404" not in crawl.named))
    for name, (kind, make) in (TRAPS | realsites.TRAPS).items():
        if not arguments or name in arguments:
            crawl = Crawl([make(), numbered(200)])
            ended = crawl.finish(2 * MOST)
            result = (
                f"{crawl.wasted:,} requests, {crawl.lost} lost, named {', '.join(sorted(crawl.named)) or 'nothing'}"
            )
            met = ended and crawl.wasted <= MOST and not crawl.lost and kind in crawl.named
            rows.append((name, result, f"at most {MOST:,}, 0 lost, {kind}", met))
    print(targets(rows))
    return 0 if all(row[3] for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
