"""The requests that pages make in the browser. They go through the node's own client, under the crawl's rules."""

import asyncio
import time
from collections import OrderedDict
from typing import Generic, TypeVar

from msgspec.structs import replace

from ringcrawl.node.common.compression import inflate
from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.urls import origin
from ringcrawl.node.engine.core import Core
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.fetch.robots import MAX_SIZE, Robots
from ringcrawl.node.frontier.results import encoding_of, failure_of, is_page, redirect_of
from ringcrawl.node.frontier.robots_cache import DAY, MAX_HOPS, RobotsCache
from ringcrawl.node.plugins.render.loaded import Loads
from ringcrawl.node.plugins.render.order import Wanted
from ringcrawl.node.runtime.hooks import Get
from ringcrawl.protocol.codes import ErrorCode

MOST_REQUESTS = 500  # for one page
_AT_ONCE = 6  # open requests of one page, which is what browsers allow for one host
_SIZES = 5  # times max_size, for all that one page is given
_CACHE_BYTES = 32 * 2**20
_ROBOTS_BYTES = 1_500_000
_ENTRY_BYTES = 500
_FRESH = 600.0  # seconds
_UNREADABLE = 30.0  # seconds before a robots.txt that could not be read is tried again

T = TypeVar("T")


class _Cache(Generic[T]):
    def __init__(self, room: int) -> None:
        self._room = room
        self._entries: OrderedDict[str, tuple[T, float, int]] = OrderedDict()

    def get(self, key: str) -> T | None:
        if (entry := self._entries.get(key)) is None or entry[1] < time.monotonic():
            return None
        self._entries.move_to_end(key)
        return entry[0]

    def put(self, key: str, value: T, seconds: float, size: int) -> None:
        if old := self._entries.pop(key, None):
            self._room += old[2]
        size += len(key) + _ENTRY_BYTES
        self._entries[key] = value, time.monotonic() + seconds, size
        self._room -= size
        while self._room < 0:
            self._room += self._entries.popitem(last=False)[1][2]


class Memory:
    """What all pages share, for as long as the settings stay the same."""

    def __init__(self, core: Core) -> None:
        self.generation = core.rules.generation
        self.stored = RobotsCache(core.store, core.rules, core.membership.name, lambda *_: None)  # only read from
        self.robots = _Cache[Robots | str](_ROBOTS_BYTES)  # or why they are unknown
        self.responses = _Cache[Response](_CACHE_BYTES)
        self.seen: set[bytes] = set()  # see `Loads`


class Requests:
    """The requests of one page."""

    def __init__(self, core: Core, memory: Memory, get: Get) -> None:
        self._rules, self._memory, self._get = core.rules, memory, get
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._seeking: dict[str, asyncio.Lock] = {}
        self._count, self._room = 0, _SIZES * core.rules.settings.max_size
        self.withdrawn = False  # the node may no longer fetch for this page
        self.limited = ""  # the limit that the page ran into
        self.loads = Loads(memory.seen) if core.rules.settings.requisites else None

    async def fetch(self, wanted: Wanted) -> Response:
        """One hop, with the body decoded. Any refusal is in `error`."""
        if objection := self._rules.objection(wanted.url):
            return Response(error=objection)
        self._count += 1
        if self._count > MOST_REQUESTS:
            return self._limit(f"the page made more than {MOST_REQUESTS} requests")
        async with self._slots:
            if self._room <= 0:
                return self._limit(f"the page loaded more than {_SIZES} times max_size")
            # What was fetched with a login must not reach a page that may not have it.
            credentials = wanted.credentials if self._rules.scope.has_login(wanted.url) else ""
            key = f"{credentials} {wanted.headers.get('origin')} {wanted.url}" if wanted.cached else ""
            response = self._memory.responses.get(key) or await self._fetch(wanted, key)
            self._room -= len(response.body)
            return response

    def _limit(self, reason: str) -> Response:
        self.limited = reason
        return Response(error=reason)

    async def _fetch(self, wanted: Wanted, key: str) -> Response:
        robots = await self._robots(url := wanted.url)
        if isinstance(robots, str):
            return Response(error=robots)
        if rule := robots.rule(url):
            return Response(error=f"forbidden by robots.txt ({rule[:200]})")
        limit = self._rules.settings.max_size
        response = await self._get(url, limit, wanted.headers, wanted.credentials)
        if wanted.data and self.loads:
            self.loads.keep(wanted, response)
        response = await self._decoded(response, limit)
        forbidden = "no-store" in "".join(response.all("cache-control")).lower()
        if key and not (forbidden or response.error) and (response.status or 0) < 400:
            headers = [header for header in response.headers if header[0] != "set-cookie"]
            size = len(response.body) + 2 * len(response.head)
            self._memory.responses.put(key, replace(response, headers=headers), _FRESH, size)
        return response

    async def _decoded(self, response: Response, limit: int) -> Response:
        self.withdrawn |= response.code is ErrorCode.WITHDRAWN
        body, error = await asyncio.to_thread(inflate, response.body, encoding_of(response), limit)
        return replace(response, body=body, error=response.error or error)

    async def _robots(self, url: str) -> Robots | str:
        base, memory = origin(url), self._memory
        async with self._seeking.setdefault(base, asyncio.Lock()):
            return (
                memory.robots.get(base)
                or memory.stored.robots(host_id_of(url, self._rules.key), base, time.monotonic(), time.time())
                or await self._seek(base)
            )

    async def _seek(self, base: str) -> Robots | str:
        url = f"{base}/robots.txt"
        for _ in range(MAX_HOPS + 1):
            response = await self._decoded(await self._get(url, MAX_SIZE, {}, "all"), MAX_SIZE)
            if not (url := redirect_of(response, url)).startswith(("http://", "https://")):
                break
        status = response.status or 0
        cut_off = is_page(response) and response.code not in (None, ErrorCode.TOO_LARGE)
        if 0 < status < 500 and status != 429 and not cut_off:
            text = response.body if status < 300 else b""
            robots = Robots(text, self._rules.settings.agent)
            self._memory.robots.put(base, robots, DAY, len(text))
            return robots
        # RFC 9309: while robots.txt is unreachable, everything is forbidden.
        reason = failure_of(response).message
        reason = reason if response.code is ErrorCode.ADDRESS else f"robots.txt could not be read: {reason}"
        if not self.withdrawn:
            self._memory.robots.put(base, reason, _UNREADABLE, 0)
        return reason
