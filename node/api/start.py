"""`ringcrawl.crawl`. It imports little, so that a running loop is not held up by that either."""

import os
from collections.abc import Generator
from typing import TYPE_CHECKING, Any, Unpack

from ringcrawl.node.api.settings import Settings
from ringcrawl.node.api.stream import Check, Stream
from ringcrawl.node.common.errors import RingcrawlError

if TYPE_CHECKING:
    from ringcrawl.node.parse.page import Page


def crawl(
    *seeds: str,
    data: str | os.PathLike[str] | None = None,
    nodes: int = 1,
    script: str | os.PathLike[str] | None = None,
    **settings: Unpack[Settings],
) -> "Stream[Page]":
    """Crawl from these URLs, and yield each page once, soon after it is stored, to `for` or `async for`.

    The crawl is kept in `data`, and resumed from there; without it, a temporary folder is used. The nodes start with
    the loop, and stop when it is left. The loop raises RingcrawlError for a mistake, and if no seed gave a page.
    """
    if not isinstance(script, str | os.PathLike | None):
        raise RingcrawlError(
            f"script is the path of a Python file, which each node loads, not a {type(script).__name__}"
        )
    keywords: dict[str, Any] = {**settings, **({} if script is None else {"script": os.fspath(script)})}

    def produce(check: Check) -> "Generator[Page, None, None]":
        from ringcrawl.node.api.running import run

        yield from run([*seeds], data, nodes, keywords, check)

    return Stream(produce)
