"""One page in the browser: answering its requests, waiting for it to settle, and reading it.

Requests are caught with the DevTools protocol. Playwright's own routes miss the hops of a redirect, and waive CORS.
"""

import asyncio
import json
import secrets
import time
from base64 import b64encode
from contextlib import suppress
from importlib.resources import files
from typing import Any

from playwright import async_api as playwright
from w3lib.encoding import html_to_unicode

from ringcrawl.node.common.compression import inflate
from ringcrawl.node.common.urls import normalise, origin
from ringcrawl.node.fetch.client import Credentials
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.frontier.results import encoding_of, failure_of
from ringcrawl.node.plugins.render import RenderError
from ringcrawl.node.plugins.render.order import Built, Order, Wanted
from ringcrawl.node.plugins.render.scrolling import Scrolling
from ringcrawl.protocol.records import MAX_URL

_TIMERS, _WATCH, _SCROLL = (files(__package__).joinpath(f"{n}.js").read_text() for n in ("timers", "watch", "scroll"))
_WORLD = "ringcrawl"  # shares the page's DOM, but none of its variables
_POLL = 0.1  # seconds
_QUIET = 0.4  # without a request, a change or a short timer, after which a page has settled
_RESTLESS = 4.0  # without an open request, after which a page that keeps changing is taken as it is
_STANDING = 5.0  # after which requests that were open before any scrolling, such as long polls, no longer delay it
_READING = 2.0  # of the timeout, kept for reading a page that is still loading
_MOST_ASKED = 5000
_DATA = ("XHR", "Fetch")
_VITAL = ("Script", *_DATA)
_FETCHED = (*_VITAL, "Stylesheet", "Other")  # a worker's script is "Other"
_SHOWN = (*_FETCHED, "Image", "Media", "Font", "TextTrack")
_PLAIN = ("accept", "origin", "referer")
_OURS = ("accept-encoding", "cookie", "user-agent", "sec-", "if-", "range")
_DROPPED = ("content-encoding", "content-length", "transfer-encoding", "content-disposition", "refresh")

Headers = list[tuple[str, str]]


class Tab:
    _session: playwright.CDPSession

    def __init__(self, order: Order) -> None:
        self._order = order
        self._frame, self._served = "", False
        self._tasks: set[asyncio.Task[None]] = set()
        self._open: list[str] = []
        self._active_at = 0.0
        self._asked: dict[str, None] = {}
        self._pages: set[str] = set()  # those that answered with HTML or a redirect
        self._served_data: dict[str, None] = {}
        self._opened: dict[str, None] = {}  # in other windows
        self._missed = ""
        self._marker = secrets.token_hex(16)

    async def build(self, context: playwright.BrowserContext, seconds: float) -> Built:
        deadline = time.monotonic() + seconds - min(_READING, seconds / 4)
        # The browser never has a login. It has this cookie in its place, and so shows where it would send one.
        for url in self._order.logins:
            await context.add_cookies(
                [{"name": self._marker, "value": "1", "url": url, "httpOnly": True, "sameSite": "Lax"}]
            )
        page = await context.new_page()
        self._session = await context.new_cdp_session(page)
        work = asyncio.create_task(self._build(deadline))
        # A command to a page that has died is never answered.
        page.on("crash", lambda _: self._abandon(work))
        page.on("close", lambda _: self._abandon(work))
        context.on("page", self._close_popup)
        try:
            await asyncio.wait([work])
            if work.cancelled():
                raise RenderError("the page crashed or closed its tab")
            return work.result()
        finally:
            self._session.remove_listener("Fetch.requestPaused", self._paused)
            for task in (work, *self._tasks):
                task.cancel()

    @staticmethod
    def _abandon(work: asyncio.Task[Built]) -> None:
        work.cancel()

    @staticmethod
    async def _close_popup(page: playwright.Page) -> None:
        with suppress(Exception):
            await page.close()

    async def _build(self, deadline: float) -> Built:
        send, order = self._session.send, self._order
        self._session.on("Fetch.requestPaused", self._paused)
        self._session.on("Page.windowOpen", lambda event: _note(self._opened, event["url"]))
        await asyncio.gather(
            send("Page.enable"),
            send("Fetch.enable"),
            send("Page.addScriptToEvaluateOnNewDocument", {"source": _TIMERS}),
            send("Page.addScriptToEvaluateOnNewDocument", {"source": _WATCH + _SCROLL, "worldName": _WORLD}),
        )
        if error := (await send("Page.navigate", {"url": order.url})).get("errorText"):
            raise RenderError(f"the browser refused the page: {error}")
        made = await send("Page.createIsolatedWorld", {"frameId": self._frame, "worldName": _WORLD})
        world = made["executionContextId"]
        unfinished = await self._settle(world, deadline)
        arguments = json.dumps([order.url, list(self._opened), order.max_size])
        html = await self._evaluate(f"read(...{arguments})", world)
        data = html.encode(errors="replace")
        if len(data) > order.max_size:
            raise RenderError(f"the built page is larger than max_size ({order.max_size:,} bytes)")
        asked = {url: url in self._pages for url in self._asked}
        return Built(data, asked, list(self._served_data), self._missed, unfinished)

    async def _evaluate(self, expression: str, world: int | None = None) -> Any:
        where = {"contextId": world, "awaitPromise": True, "returnByValue": True} if world else {}
        try:
            answer = await self._session.send("Runtime.evaluate", {"expression": expression, **where})
        except playwright.Error:
            raise RenderError("the page left its tab") from None
        if "exceptionDetails" in answer:
            raise RenderError("the browser could not read the page")
        return answer["result"].get("value")

    async def _settle(self, world: int, deadline: float) -> str:
        """Waits and scrolls until the page is at rest. Returns why it may be incomplete."""

        async def step() -> Any:
            listening = await self._evaluate("globalThis.__ringcrawlListening?.() === true")
            return await self._evaluate(f"scrollOn({json.dumps(listening)})", world)

        scrolling = Scrolling(step, self._order.max_size)
        changes, restless, then = -1, 0.0, time.monotonic()
        began, standing = then, set[str]()
        while True:
            await asyncio.sleep(0 if scrolling.hurries and standing.issuperset(self._open) else _POLL)
            latest, waiting = await asyncio.gather(
                self._evaluate("changes()", world), self._evaluate("globalThis.__ringcrawlWaiting?.() === true")
            )
            now, parsing = time.monotonic(), latest < 0
            if not scrolling.begun and now - began >= _STANDING:
                began, standing = now, set(self._open)
            busy = parsing or not standing.issuperset(self._open)
            if not (calm := not (busy or waiting or latest != changes)):
                self._active_at = now
            if not busy:
                restless += 0 if self._open and scrolling.begun else min(now - then, 2 * _POLL)
                was_moving = scrolling.moving
                if await scrolling.advance(calm, restless):
                    restless = 0.0
                if was_moving or scrolling.moving:  # the page gets time to answer the last move
                    self._active_at = max(self._active_at, time.monotonic() - _QUIET + _POLL)
                    restless = min(restless, _RESTLESS - 1)
                elif not self._open and (now - self._active_at >= _QUIET or restless >= _RESTLESS):
                    return scrolling.lack
            if now >= deadline:
                if parsing:
                    raise TimeoutError
                return f"timeout, waiting for {self._open[0][:200]}" if self._open else scrolling.cut_short()
            changes, then = latest, now

    def _paused(self, event: dict[str, Any]) -> None:
        task = asyncio.create_task(self._answer(event))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _answer(self, event: dict[str, Any]) -> None:
        which = {"requestId": event["requestId"]}
        with suppress(Exception):  # the page may be gone
            if reply := await self._reply(event):
                status, headers, body = reply
                fields = [{"name": name, "value": value} for name, value in headers if name not in _DROPPED]
                head = {"responseCode": status, "responsePhrase": "-", "responseHeaders": fields}
                with suppress(playwright.Error):  # it may refuse a header
                    await self._session.send("Fetch.fulfillRequest", which | head | {"body": b64encode(body).decode()})
                    return
            # Any other reason would put an error page in the place of a page that navigates.
            await self._session.send("Fetch.failRequest", which | {"errorReason": "Aborted"})

    async def _reply(self, event: dict[str, Any]) -> tuple[int, Headers, bytes] | None:
        kind, request = event["resourceType"], event["request"]
        if kind == "Document" and not self._served:
            self._frame, self._served = event["frameId"], True
            return self._document()
        if not (url := normalise(request["url"])) or len(url) > MAX_URL:
            return None
        sent = {name.lower(): value for name, value in request["headers"].items()}
        if request["method"] == "OPTIONS" and "access-control-request-method" in sent:
            return 204, _consent(sent), b""
        if kind not in _SHOWN or url.endswith("/favicon.ico") or sent.get("accept") == "text/event-stream":
            return None
        if request["method"] != "GET":
            self._missed = self._missed or f"{url[:200]}: only GET is sent, not {request['method'][:20]}"
            return None
        _note(self._asked, url)
        if kind not in _FETCHED:
            return None
        self._open.append(url)
        try:
            cached = kind in ("Script", "Stylesheet")
            wanted = Wanted(url, cached, kind in _DATA, self._passed_on(url, sent), self._login(url, sent))
            response = await self._order.fetch(wanted)
        finally:
            self._open.remove(url)
            self._active_at = time.monotonic()
        if response.location or "html" in (response.header("content-type") or "").lower():
            self._pages.add(url)
        if kind in _DATA and not response.error and 0 < (response.status or 0) < 400:
            _note(self._served_data, url)
        if kind in _VITAL and (response.error or (response.status or 0) >= 400):
            self._missed = self._missed or f"{url[:200]}: {response.error or failure_of(response).message}"
        return None if response.error or not response.status else (response.status, _headers(response), response.body)

    def _login(self, url: str, sent: dict[str, str]) -> Credentials:
        """No browser would add a login's headers to a request that another origin's page makes."""
        if self._marker not in sent.get("cookie", ""):
            return "none"
        return "all" if origin(url) == origin(self._order.url) else "cookies"

    def _passed_on(self, url: str, sent: dict[str, str]) -> dict[str, str]:
        """Another origin was asked no preflight, so it gets none of the headers that would need one."""
        own = origin(url) == origin(self._order.url)
        return {
            name: value
            for name, value in sent.items()
            if (name in _PLAIN or (own and not name.startswith(_OURS))) and value.isascii() and value.isprintable()
        }

    def _document(self) -> tuple[int, Headers, bytes]:
        response = self._order.response
        body = inflate(response.body, encoding_of(response), self._order.max_size)[0]
        declared = response.header("content-type") or ""
        kind = declared if "html" in declared.lower() else "text/html"
        # Chromium takes unlabelled UTF-8 for a legacy encoding.
        if html_to_unicode(declared, body, url=self._order.url)[0] == "utf-8":
            kind = f"{kind.partition(';')[0]}; charset=utf-8"
        headers = [header for header in _headers(response) if header[0] != "content-type"]
        return 200, [*headers, ("content-type", kind)], body


def _note(urls: dict[str, None], url: str) -> None:
    if len(urls) < _MOST_ASKED and len(url) <= MAX_URL:
        urls[url] = None


def _headers(response: Response) -> Headers:
    location = response.location or ""
    return [(name, location if name == "location" else value) for name, value in response.headers]


def _consent(sent: dict[str, str]) -> Headers:
    """Answers a CORS preflight, which is no GET. The response that follows must still allow the page to read it."""
    return [
        ("access-control-allow-origin", sent.get("origin", "*")),
        ("access-control-allow-credentials", "true"),
        ("access-control-allow-headers", sent.get("access-control-request-headers", "")),
    ]
