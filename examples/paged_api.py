"""Follows the cursor of a JSON API that takes POST, and prints each order as it arrives.

    python paged_api.py https://shop.example/

The file is both the program and the crawl's script.
"""

import sys
from collections.abc import Iterator

import ringcrawl


def parse(page: ringcrawl.Page) -> Iterator[object]:
    if not page.post:
        yield page.follow("/api", "POST", json={"after": 0})
        return
    answer = page.json()
    yield from ({"order": order} for order in answer["orders"])
    if answer["next"] is not None:
        yield page.follow("/api", "POST", json={"after": answer["next"]})


if __name__ == "__main__":
    for page in ringcrawl.crawl(sys.argv[1], scope="page", script=__file__, delay=0.1):
        for item in page.items:
            print(item)
