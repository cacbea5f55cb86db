"""Calls the script's `login` with an httpx client whose requests go the node's own way, through the address guard."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field

from ringcrawl.node.common import urls
from ringcrawl.node.config.access import GivenCookie, Login
from ringcrawl.node.fetch.library import httpx
from ringcrawl.node.plugins.script.walls import has_password_field

Exchange = Callable[[httpx.Request], Awaitable[httpx.Response]]
_LONGEST = 300  # seconds for a whole login
_OWN = ("accept-encoding", "connection", "content-length", "content-type", "cookie", "host")  # each request's own


@dataclass
class Credentials:
    """What `login` has left in its client."""

    headers: dict[str, str] = field(default_factory=dict, repr=False)
    cookies: httpx.Cookies = field(default_factory=httpx.Cookies, repr=False)
    forms: set[str] = field(default_factory=set)  # the URLs that asked for a password, without their queries

    def at(self, origin: str) -> Login:
        """With the cookies that a browser would send there."""
        host, secure = urls.hostname(f"{origin}/"), origin.startswith("https:")
        names = (host, f"{host}.local", "")  # the jar's spellings of a name without dots, and of any host
        cookies = [
            GivenCookie(each.name, each.value or "", each.path or "/", each.expires or 0)
            for each in self.cookies.jar
            if each.domain in names or (each.domain_specified and f".{host}".endswith("." + each.domain.lstrip(".")))
            if secure or not each.secure
        ]
        return Login(origin, self.headers, cookies)


class _Bridge(httpx.BaseTransport):
    """From the login's thread into the node's event loop."""

    def __init__(self, exchange: Exchange, forms: set[str]) -> None:
        self._exchange, self._forms, self._loop = exchange, forms, asyncio.get_running_loop()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        request.read()
        response = asyncio.run_coroutine_threadsafe(self._send(request), self._loop).result()
        if has_password_field(response.content):
            self._forms.add(str(request.url).partition("?")[0])
        return response

    async def _send(self, request: httpx.Request) -> httpx.Response:
        return await self._exchange(request)


async def log_in(login: Callable[[httpx.Client], object], exchange: Exchange, user_agent: str) -> Credentials:
    """Raises whatever `login` does."""
    left, done = Credentials(), Future[Credentials]()
    client = httpx.Client(
        transport=_Bridge(exchange, left.forms),
        headers={"User-Agent": user_agent},
        follow_redirects=True,
        trust_env=False,
    )

    def run() -> None:
        done.set_running_or_notify_cancel()
        try:
            usual = dict(client.headers)
            login(client)
            request = httpx.Request("GET", "http://localhost/", headers=client.headers)
            with suppress(StopIteration):
                request = next(client.auth.auth_flow(request)) if client.auth else request
            left.headers = {k: v for k, v in request.headers.items() if v != usual.get(k) and k not in _OWN}
            left.cookies = client.cookies
            for pair in filter(None, map(str.strip, client.headers.get("cookie", "").split(";"))):
                left.cookies.set(*pair.partition("=")[::2])
            done.set_result(left)
        except BaseException as error:
            done.set_exception(error if isinstance(error, Exception) else RuntimeError(repr(error)))

    threading.Thread(target=run, daemon=True).start()  # so one that hangs cannot keep the node from exiting
    try:
        return await asyncio.wait_for(asyncio.wrap_future(done), _LONGEST)
    except TimeoutError:
        raise (done.exception() if done.done() else None) or TimeoutError(f"it took over {_LONGEST} s") from None
