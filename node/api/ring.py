"""Running a crawl from Python."""

import json
import os
from collections.abc import Collection, Iterator, Sequence
from typing import Any, Literal, TypeVar

import msgspec

from ringcrawl.node.api.settings import Login
from ringcrawl.node.client import local
from ringcrawl.node.client.pages import Pages
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config.logins import build
from ringcrawl.node.config.settings import LoginSettings, NetworkSettings
from ringcrawl.node.export import jsonl
from ringcrawl.node.plugins.search.client import search_when_built
from ringcrawl.node.plugins.search.messages import Results, Search

T = TypeVar("T")


class LocalRing(local.LocalRing):
    """Runs `nodes` processes, named n1, n2 and so on, with their data in `data`. A crawl that is there is resumed.

    The other keywords are the settings of [crawl], [refresh] and [network], and `cluster` holds those of [cluster].
    With `refresh`, each page is revisited once. A run that lacks a login, CA or proxy of the last one is refused,
    unless `without` names that: "login", "ca" or "proxy".
    """

    def __init__(
        self,
        data: str | os.PathLike[str],
        nodes: int = 1,
        *,
        cluster: dict[str, Any] | None = None,
        refresh: bool = False,
        logins: Sequence[Login] = (),
        ca: str | os.PathLike[str] = "",
        proxy: str = "",
        no_proxy: Sequence[str] = (),
        proxy_resolves: Sequence[str] = (),
        without: Collection[str] = (),
        request_log: str | os.PathLike[str] = "",
        **crawl: Any,
    ) -> None:
        network = {"ca": ca, "proxy": proxy, "no_proxy": no_proxy, "proxy_resolves": proxy_resolves}
        access = build(
            _checked(f"{self._CALLED}'s logins", logins, list[LoginSettings]),
            _checked(f"{self._CALLED}'s network", network, NetworkSettings),
        )
        super().__init__(
            data,
            nodes,
            cluster=cluster,
            access=access,
            refresh=refresh,
            without=without,
            request_log=request_log,
            **crawl,
        )

    def records(self, *, everything: bool = False) -> Iterator[dict[str, Any]]:
        """What `export` writes. After the last one, raises RingcrawlError if any are known to be missing."""
        pages = Pages(self.remote)
        for found in pages.all(everything):
            yield json.loads(jsonl.line_of(found, {}))
        pages.require_whole()

    def search(
        self,
        query: str = "",
        *,
        limit: int = 10,
        offset: int = 0,
        sort: Literal["relevance", "date"] = "relevance",
        like: str = "",
        exact: bool = False,
    ) -> Results:
        """Waits for the index, if that has yet to be built."""
        return search_when_built(self.remote, Search(query, limit, offset, sort, like, exact=exact))


def _checked(name: str, given: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(msgspec.to_builtins(given, enc_hook=os.fspath), kind)
    except (msgspec.ValidationError, TypeError) as error:
        raise RingcrawlError(f"{name}: {error}") from None
