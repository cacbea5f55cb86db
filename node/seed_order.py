"""The order in which a long list of seeds goes to the ring."""

from collections.abc import Iterable, Iterator
from contextlib import closing

from node.scratch import scratch
from node.urls import hostname

_BY_HOST = "SELECT url, guessed FROM seeds ORDER BY min(rowid) OVER (PARTITION BY host), rowid"


def by_host(seeds: Iterable[tuple[str, bool]]) -> Iterator[tuple[str, bool]]:
    """Each host's seeds together and in their order, at the place of its first one. Memory stays flat.

    A store's indexes go by host, so seeds that share a host and a commit share the pages that it writes.
    """
    with closing(scratch("CREATE TABLE seeds (host, url, guessed)")) as db:
        db.executemany("INSERT INTO seeds VALUES (?, ?, ?)", ((hostname(url), url, guessed) for url, guessed in seeds))
        for url, guessed in db.execute(_BY_HOST):
            yield url, bool(guessed)
