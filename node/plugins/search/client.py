"""Searching a crawl from outside its nodes, whether it is running or stopped."""

import time
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from ringcrawl.node.client.locate import Connection, Reader
from ringcrawl.node.client.remote import Remote
from ringcrawl.node.client.stopped import Stopped
from ringcrawl.node.common import extras
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.export.why import as_written
from ringcrawl.node.plugins.search import calls, querylog, several
from ringcrawl.node.plugins.search.messages import Results, Search
from ringcrawl.protocol import messages as m

if TYPE_CHECKING:
    from ringcrawl.node.plugins.search.offline import Offline


def search(crawl: Reader, request: Search) -> Results:
    """While the index is being built, the results say so in `building`."""
    try:
        request = msgspec.convert(msgspec.to_builtins(request), Search)  # a constructor checks no limits
    except msgspec.ValidationError as error:
        raise RingcrawlError(f"cannot search: {error}") from None
    if isinstance(crawl, Remote):
        try:
            results: Results = m.decode_as(crawl.call(calls.call(request)), Results)
        except m.MalformedError as error:
            raise RingcrawlError(f"cannot read the search's results: {error}") from None
    else:
        results = crawl.keep(_open_indexes).search(request)
        if querylog.is_on(crawl.rules) and (logged := querylog.loggable(request, results)):
            querylog.spool(crawl.folders[min(crawl.folders)], crawl.rules, logged, time.time())
    return replace(results, hits=[replace(hit, url=as_written(hit.url), key=hit.url) for hit in results.hits])


def search_several(crawls: Mapping[str, Connection], request: Search) -> Results:
    """By their names, which the hits then carry. One that cannot be searched makes the results partial."""

    def ask(connection: Connection, request: Search) -> Results:
        return connection.use(lambda crawl: search(crawl, request))

    if len(crawls) == 1:
        return ask(next(iter(crawls.values())), request)
    return several.merged({name: partial(ask, connection) for name, connection in crawls.items()}, request)


def search_when_built(crawl: Reader, request: Search) -> Results:
    while (results := search(crawl, request)).building:
        pass  # each search waits a while
    return results


def _open_indexes(crawl: Stopped) -> "closing[Offline]":
    """They are built in the background, for as long as the crawl is open."""
    extras.require("search", "searching")
    from ringcrawl.node.plugins.search.offline import Offline

    return closing(Offline(crawl))
