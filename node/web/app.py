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
from ringcrawl.node.web import figures, metrics, questions
from ringcrawl.node.web.guard import CHALLENGE, VIEWS, Guard, error, has_token
from ringcrawl.node.web.monitor import Monitor, Snapshot
from ringcrawl.node.web.neighbours import is_other_user
from ringcrawl.node.web.plan import TOKEN_VARIABLE, ServerPlan
from ringcrawl.protocol.messages import RingInfo, Status

_STATIC = Path(__file__).with_name("static")
_FIRST_LOOK = 3.0  # seconds that a request waits for figures that nobody has wanted lately
_WAITING = 64  # questions
_QUERY = 32_768  # bytes; the longest URL fits, escaped

Question = Callable[[questions.Parameters, RingInfo, Reader], dict[str, Any]]
Endpoint = Callable[[Request], Awaitable[Response]]


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


class _Site:
    def __init__(self, plan: ServerPlan) -> None:
        self._token, self._connection = plan.token, Connection(plan.location)
        self._thread = ThreadPoolExecutor(1)  # the connection's
        self._asked: dict[tuple[Question, str], asyncio.Future[dict[str, Any]]] = {}
        self._monitor = Monitor(Connection(plan.location), lambda: self._thread.submit(self._connection.follow))
        self._monitor.start()
        kinds = "".join(f"<option>{kind}</option>" for kind in KINDS if kind not in ("style", "script", "font"))
        self._shell = (_STATIC.parent / "index.html").read_text("utf-8").replace("{kinds}", kinds)

    async def shell(self, request: Request) -> Response:
        # A link on another site may open a search, but only the viewer may run it, since searches are logged.
        arrival = request.headers.get("sec-fetch-site", "")
        text = self._shell.replace("{arrival}", "own" if arrival in ("none", "same-origin") else "foreign")
        return HTMLResponse(text) if has_token(request.headers, self._token) else HTMLResponse(text, 401, CHALLENGE)

    async def _until(self, holds: Callable[[], object]) -> Snapshot:
        deadline = time.monotonic() + _FIRST_LOOK
        while not (holds() or self._monitor.snapshot.error) and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        return self._monitor.snapshot

    async def _watched(self) -> Snapshot:
        self._monitor.watch()
        return await self._until(lambda: self._monitor.surveyed)

    def telling(self, tell: Callable[[Snapshot, Status, RingInfo], object]) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            snapshot = await self._watched()
            if not (snapshot.status and snapshot.info):
                return error(snapshot.problem or "", 503)
            return _json(tell(snapshot, snapshot.status, snapshot.info))

        return endpoint

    def asking(self, question: Question) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            # The crawl may hold private pages, which its folder's permissions keep from other users.
            ends = request.scope["client"], request.scope["server"]
            if not self._token and await asyncio.to_thread(is_other_user, *ends):
                return error(f"the crawl is another user's; to share it, serve the page with {TOKEN_VARIABLE} set", 403)
            if len(request.scope["query_string"]) > _QUERY:
                return error(f"the query has more than {_QUERY:,} bytes", 414)
            snapshot = await self._until(lambda: self._monitor.snapshot.at)
            if snapshot.problem or not snapshot.info:
                return error(snapshot.problem or "", 503)
            # Viewers who ask the same thing at once share one answer.
            if (key := (question, request.url.query)) not in self._asked:
                if len(self._asked) >= _WAITING:
                    return error("too many questions are waiting; ask again in a moment", 429)
                action = partial(question, request.query_params, snapshot.info)
                self._asked[key] = asyncio.wrap_future(self._thread.submit(self._connection.use, action))
                self._asked[key].add_done_callback(lambda _: self._asked.pop(key))
            try:
                return _json(await asyncio.shield(self._asked[key]))
            except (SilenceError, sqlite3.Error, OSError) as failure:
                return error(str(failure), 503)
            except RingcrawlError as failure:
                return error(str(failure), 404 if isinstance(failure, questions.UnknownError) else 400)

        return endpoint

    async def metrics(self, request: Request) -> Response:
        return Response("".join(metrics.lines(await self._watched())), media_type=metrics.TYPE)

    async def health(self, request: Request) -> Response:
        problem = (await self._until(lambda: self._monitor.snapshot.at)).problem
        return _json({"ok": not problem, "problem": problem}, 503 if problem else 200)


def _refuse(request: Request, failure: Exception) -> Response:
    assert isinstance(failure, HTTPException)
    return error(failure.detail.lower(), failure.status_code)


def application(plan: ServerPlan) -> ASGIApp:
    site = _Site(plan)
    routes = [
        *(Route(path, site.shell) for path in VIEWS),
        Route("/api/status", site.telling(figures.status)),
        Route("/api/ring", site.telling(lambda snapshot, status, info: figures.ring(info))),
        Route("/api/hosts", site.telling(lambda snapshot, status, info: figures.hosts(snapshot, info))),
        Route("/api/history", site.telling(lambda snapshot, status, info: figures.history(snapshot))),
        Route("/api/search", site.asking(questions.search)),
        Route("/api/why", site.asking(questions.why)),
        Route("/api/page", site.asking(questions.page)),
        Route("/metrics", site.metrics),
        Route("/healthz", site.health),
        Mount("/static", StaticFiles(directory=_STATIC)),
    ]
    return Guard(Starlette(routes=routes, exception_handlers={HTTPException: _refuse}), plan)
