"""From a plain page's answer to the built page's. The browser is driven from a thread, so the node never waits."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

import msgpack
import msgspec
from msgspec.structs import replace

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.outlinks import LinkKind, pack_outlinks, unpack_outlinks
from ringcrawl.node.common.urls import hostname, registered_domain
from ringcrawl.node.engine.core import Core
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.parse.answer import Answer
from ringcrawl.node.parse.job import Document, Link, Parsed, pack_content, unpack_content
from ringcrawl.node.plugins.render import RENDERED, RenderError, chromium
from ringcrawl.node.plugins.render.loaded import MOST_BYTES
from ringcrawl.node.plugins.render.order import Built, Order, Wanted
from ringcrawl.node.plugins.render.requests import Memory, Requests
from ringcrawl.node.runtime.hooks import Get
from ringcrawl.protocol.codes import ErrorCode
from ringcrawl.protocol.records import Flag

if TYPE_CHECKING:
    from ringcrawl.node.plugins.render.browser import Browser

T = TypeVar("T")


class Renderer:
    def __init__(self, core: Core, parse: Callable[[Document], Awaitable[Parsed]]) -> None:
        self._core, self._parse, self._memory = core, parse, Memory(core)
        self._browser: Browser | None = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="browser", daemon=True)
        self._thread.start()

    async def render(self, answer: Answer, document: Document, get: Get) -> Answer:
        rules, plain, home = self._core.rules, answer.parsed, asyncio.get_running_loop()
        assert plain is not None
        if answer.response.code or plain.error:
            return answer._replace(parsed=_noted(plain, None))
        if self._memory.generation != rules.generation:
            self._memory = Memory(self._core)
        requests, max_size = Requests(self._core, self._memory, get), rules.downloads.size("html")

        async def fetch(wanted: Wanted) -> Response:
            return await _run_in(home, requests.fetch(wanted))

        settings, domain = rules.settings, registered_domain(hostname(document.url))
        logins = [origin for origin in rules.scope.logins if registered_domain(hostname(f"{origin}/")) == domain]
        order = Order(document.url, answer.response, settings.user_agent, settings.timeout, max_size, fetch, logins)
        try:
            built = await _run_in(self._loop, self._build(order))
        except RingcrawlError as error:
            # Without the flag `SHELL`, the page is tried again as after any transient failure.
            flags = plain.flags & ~Flag.SHELL
            return answer._replace(parsed=replace(plain, error=str(error), code=ErrorCode.UNFINISHED, flags=flags))
        except RenderError as error:
            answer = answer._replace(parsed=_noted(plain, f"rendering failed: {error}"))
        else:
            answer = await self._read(answer, plain, document, built, requests)
        if requests.withdrawn:
            return Answer(Response(code=ErrorCode.WITHDRAWN, error="called off"), None, answer.at, answer.wall)
        return answer

    async def _build(self, order: Order) -> Built:
        if self._browser is None:
            chromium()
            from ringcrawl.node.plugins.render.browser import Browser  # imports Playwright

            self._browser = Browser()
        return await self._browser.build(order)

    async def _read(
        self, answer: Answer, plain: Parsed, document: Document, built: Built, requests: Requests
    ) -> Answer:
        kind, size = "text/html; charset=utf-8", len(built.html)
        parsed = await self._parse(
            replace(document, content_type=kind, content_encoding="", body=built.html, max_size=size, length=size)
        )
        if parsed.error:
            return answer._replace(parsed=_noted(plain, f"rendering failed: {parsed.error}"))
        limited = requests.limited
        if document.requisites and (loads := requests.loads):
            # A link check reports on records, so it needs one of each URL that failed.
            probe = self._core.rules.settings.probe
            kept = {url for url, status in loads.statuses.items() if status < 400 or not probe}
            parsed = replace(parsed, loaded=loads.packed())
            parsed = await asyncio.to_thread(_with_requisites, parsed, plain, built, kept)
            limited = limited or (f"its scripts loaded more than {MOST_BYTES >> 20} MiB" if loads.full else "")
        # Most pages do without some script or other. It is worth telling only if the page stayed empty.
        lack = built.unfinished or limited or (built.missed if parsed.flags & Flag.SHELL else "")
        parsed = replace(parsed, checksum=plain.checksum, kind=plain.kind)
        error = f"rendering is incomplete: {lack}" if lack else None
        return answer._replace(parsed=_noted(parsed, error), dom=built.html)

    async def close(self) -> None:
        await _run_in(self._loop, self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _close(self) -> None:
        if self._browser:
            await self._browser.close()
        for task in (tasks := asyncio.all_tasks() - {asyncio.current_task()}):
            task.cancel()
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*tasks, return_exceptions=True), 1)


async def _run_in(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> T:
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop))


def _noted(parsed: Parsed, error: str | None) -> Parsed:
    parsed = replace(parsed, flags=parsed.flags & ~Flag.SHELL, slots=tuple(sorted({*parsed.slots, (RENDERED, 1)})))
    return replace(parsed, error=error, code=ErrorCode.UNFINISHED) if error else parsed


def _with_requisites(parsed: Parsed, plain: Parsed, built: Built, kept: set[str]) -> Parsed:
    """A replay starts from the page as it was received, and asks for all that the browser did. Some of it is `kept`."""
    content, before = (unpack_content(each.content) for each in (parsed, plain))
    outlinks = unpack_outlinks(parsed.outlinks)
    # A linked page that is loaded ahead stays a page, under the crawl's scope and limits.
    links = {url: Link(url, "", False) for url, is_page in built.asked.items() if not (is_page and url in outlinks)}
    named = {link.url: link for link in (*(before.requisites or ()), *(content.requisites or ()))}
    links = {url: link for url, link in links.items() if url not in kept} | named
    content.requisites = list(links.values()) or msgspec.UNSET
    outlinks |= dict.fromkeys(links, LinkKind.REQUISITE.value)
    if built.served:  # a link check believes the browser, since a second request lacks the script's headers
        annotations = msgpack.unpackb(parsed.annotations) if parsed.annotations else {}
        parsed = replace(parsed, annotations=msgpack.packb(annotations | {"served": built.served}))
    return replace(parsed, content=pack_content(content), outlinks=pack_outlinks(outlinks))
