"""The order in which a long list of seeds goes to the ring."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain, islice

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.scratch import scratch
from ringcrawl.node.common.urls import hostname

START = 5000  # seeds that keep their places, since a page limit may leave no room for the rest
RUN = 100  # seeds of one host that are brought together; more would save little, and keep other hosts waiting

_BY_HOST = f"""
WITH runs AS (
    SELECT rowid AS line, *, (row_number() OVER (PARTITION BY host ORDER BY rowid) - 1) / {RUN} AS run FROM seeds
)
SELECT url, guessed FROM runs ORDER BY min(line) OVER (PARTITION BY host, run), line
"""


def in_order(seeds: Iterable[tuple[str, bool]], max_pages: Callable[[], int | None]) -> Iterator[tuple[str, bool]]:
    rest = iter(seeds)
    start = list(islice(rest, START + 1))
    return iter(start) if len(start) <= START else by_host(chain(start, rest), max(START, max_pages() or 0))


def by_host(seeds: Iterable[tuple[str, bool]], unmoved: int) -> Iterator[tuple[str, bool]]:
    """After the first `unmoved`, each host's seeds move up to the first of their run. Memory stays flat.

    A store's indexes go by host, so a commit of one host's seeds writes few database pages.
    The sort is over before the first seed is yielded: in a gap, the crawl could end or spend its page limit.
    """
    # A hash takes less room than a name, and a collision only joins two runs.
    rows = ((n if n < unmoved else hash(hostname(url)), url, guessed) for n, (url, guessed) in enumerate(seeds))
    try:
        with closing(scratch("CREATE TABLE seeds (host, url, guessed)")) as db:
            db.executemany("INSERT INTO seeds VALUES (?, ?, ?)", rows)
            for url, guessed in db.execute(_BY_HOST):
                yield url, bool(guessed)
    except sqlite3.Error as error:
        raise RingcrawlError(f"cannot sort the seeds: {error}; set TMPDIR to a folder with more room") from None
