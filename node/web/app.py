"""The routes."""

import asyncio
import sqlite3
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from ringcrawl.node.client.locate import Connection, Reader
from ringcrawl.node.client.remote import SilenceError
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.kinds import KINDS
from ringcrawl.node.web import browse, figures, metrics, questions
from ringcrawl.node.web.guard import CHALLENGE, VIEWS, Guard, error, has_token
from ringcrawl.node.web.monitor import Monitor, Snapshot
from ringcrawl.node.web.neighbours import is_other_user
from ringcrawl.node.web.plan import LAST_LOOK, TOKEN_VARIABLE, ServerPlan
from ringcrawl.protocol.messages import RingInfo, Status

_STATIC = Path(__file__).with_name("static")
_FIRST_LOOK = 3.0  # seconds that a request waits for figures that nobody has wanted lately
_WAITING = 64  # questions
_END_HOLD = 25.0  # seconds, which proxies allow
_QUERY = 32_768  # bytes; the longest URL fits, escaped

Answer = dict[str, Any]
Question = Callable[[questions.Parameters, RingInfo, Reader], Answer]
Endpoint = Callable[[Request], Awaitable[Response]]


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


async def _until(
    monitor: Monitor, holds: Callable[[Monitor], object] = lambda monitor: monitor.snapshot.at
) -> Snapshot:
    deadline = time.monotonic() + _FIRST_LOOK
    while not (holds(monitor) or monitor.snapshot.error) and time.monotonic() < deadline:
        await asyncio.sleep(0.02)
    return monitor.snapshot


class Site:
    def __init__(self, plan: ServerPlan) -> None:
        self._token, self._thread = plan.token, ThreadPoolExecutor(1)  # the connections'
        self._connections = {name: Connection(location) for name, location in plan.crawls.items()}
        self._monitors = {
            name: Monitor(location, partial(self._thread.submit, self._connections[name].follow))
            for name, location in plan.crawls.items()
        }
        for monitor in self._monitors.values():
            monitor.start()
        self._asked: dict[tuple[str, str], asyncio.Future[Answer]] = {}
        self._awaiting_end, self._closed = 0, False
        kinds = "".join(f"<option>{kind}</option>" for kind in KINDS)
        self._shell = (_STATIC.parent / "index.html").read_text("utf-8").replace("{kinds}", kinds)

    async def shell(self, request: Request) -> Response:
        # A link on another site may open a search, but only the viewer may run it, since searches are logged.
        arrival = request.headers.get("sec-fetch-site", "")
        text = self._shell.replace("{arrival}", "own" if arrival in ("none", "same-origin") else "foreign")
        return HTMLResponse(text) if has_token(request.headers, self._token) else HTMLResponse(text, 401, CHALLENGE)

    def _crawl(self, request: Request) -> str:
        """The name of the crawl that the request is about: by default, the first."""
        names = list(self._monitors)
        if (name := request.query_params.get("crawl") or names[0]) not in names and len(names) > 1:
            raise HTTPException(404, "no crawl of that name is served here")
        return name if name in names else names[0]

    async def _watched(self, request: Request) -> Snapshot:
        monitor = self._monitors[self._crawl(request)]
        monitor.watch()
        return await _until(monitor, lambda monitor: monitor.surveyed)

    def telling(self, tell: Callable[[Snapshot, Status, RingInfo], object]) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            snapshot = await self._watched(request)
            if not (snapshot.status and snapshot.info):
                return error(snapshot.problem or "", 503)
            return _json(tell(snapshot, snapshot.status, snapshot.info))

        return endpoint

    def status(self, snapshot: Snapshot, status: Status, info: RingInfo) -> Answer:
        return figures.status(snapshot, status, info) | {"crawls": list(self._monitors)}

    def asking(self, question: Question) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            await self._admit(request)
            snapshot = await _until(self._monitors[name := self._crawl(request)])
            if snapshot.problem or not snapshot.info:
                return error(snapshot.problem or "", 503)
            action = partial(question, request.query_params, snapshot.info)
            return await self._answer(request, partial(self._connections[name].use, action))

        return endpoint

    async def search(self, request: Request) -> Response:
        """Of all the crawls."""
        await self._admit(request)
        problems = {name: (await _until(monitor)).problem for name, monitor in self._monitors.items()}
        unread = [f"{name}: {problem}" if name else problem for name, problem in problems.items() if problem]
        if not (readable := {name: each for name, each in self._connections.items() if not problems[name]}):
            return error("; ".join(unread), 503)
        return await self._answer(request, partial(questions.search, request.query_params, readable, unread))

    async def _admit(self, request: Request) -> None:
        # The crawl may hold private pages, which its folder's permissions keep from other users.
        ends = request.scope["client"], request.scope["server"]
        if not self._token and await asyncio.to_thread(is_other_user, *ends):
            raise HTTPException(
                403, f"the crawl is another user's; to share it, serve the page with {TOKEN_VARIABLE} set"
            )
        if len(request.scope["query_string"]) > _QUERY:
            raise HTTPException(414, f"the query has more than {_QUERY:,} bytes")

    async def _answer(self, request: Request, action: Callable[[], Answer]) -> Response:
        # Viewers who ask the same thing at once share one answer.
        if (key := (request.url.path, request.url.query)) not in self._asked:
            if len(self._asked) >= _WAITING:
                return error("too many questions are waiting; ask again in a moment", 429)
            self._asked[key] = asyncio.wrap_future(self._thread.submit(action))
            self._asked[key].add_done_callback(lambda _: self._asked.pop(key))
        try:
            return _json(await asyncio.shield(self._asked[key]))
        except (SilenceError, sqlite3.Error, OSError) as failure:
            return error(str(failure), 503)
        except RingcrawlError as failure:
            return error(str(failure), 404 if isinstance(failure, questions.UnknownError) else 400)

    async def end(self, request: Request) -> Response:
        """The last figures if the server is about to end, or after a while null."""
        deadline = time.monotonic() + _END_HOLD
        self._awaiting_end += 1
        try:
            while not self._closed and time.monotonic() < deadline and not await request.is_disconnected():
                await asyncio.sleep(0.1)
        finally:
            self._awaiting_end -= 1
        last = self._monitors[self._crawl(request)].snapshot
        return _json(
            figures.everything(last, last.status, last.info) if self._closed and last.status and last.info else None
        )

    def close(self) -> None:
        """Called from another thread. It takes no time unless a viewer is waiting for the last figures."""
        if self._awaiting_end:
            for monitor in self._monitors.values():
                monitor.last_look(LAST_LOOK)
            self._closed = True
            time.sleep(0.5)  # for the answers to go out

    async def metrics(self, request: Request) -> Response:
        return Response("".join(metrics.lines(await self._watched(request))), media_type=metrics.TYPE)

    async def health(self, request: Request) -> Response:
        problem = (await _until(self._monitors[self._crawl(request)])).problem
        return _json({"ok": not problem, "problem": problem}, 503 if problem else 200)


def _refuse(request: Request, failure: Exception) -> Response:
    assert isinstance(failure, HTTPException)
    return error(failure.detail.lower() if failure.detail.istitle() else failure.detail, failure.status_code)


def application(site: Site, plan: ServerPlan) -> ASGIApp:
    routes = [
        *(Route(path, site.shell) for path in VIEWS),
        Route("/api/status", site.telling(site.status)),
        Route("/api/ring", site.telling(lambda snapshot, status, info: figures.ring(snapshot, info))),
        Route("/api/hosts", site.telling(lambda snapshot, status, info: figures.hosts(snapshot, info))),
        Route("/api/history", site.telling(lambda snapshot, status, info: figures.history(snapshot))),
        Route("/api/end", site.end),
        Route("/api/browse", site.asking(browse.listing)),
        Route("/api/search", site.search),
        Route("/api/why", site.asking(questions.why)),
        Route("/api/page", site.asking(questions.page)),
        Route("/metrics", site.metrics),
        Route("/healthz", site.health),
        Mount("/static", StaticFiles(directory=_STATIC)),
    ]
    return Guard(Starlette(routes=routes, exception_handlers={HTTPException: _refuse}), plan)
