"""Test sites on loopback, served from a thread that logs every request.

    with Web(hosts=2) as web:
        a, b = web.sites
        a["/"] = page("/next", b.url("/"), title="Home")
        a["/next"] = redirect("/")
        b["*"] = lambda request: Reply(request.target, status=404, wait=0.1)
        ...
        assert a.targets == ["/robots.txt", "/", "/next"]

A route is a `Reply`, a `Raw`, a str (an HTML page), bytes (the whole response, then a close), or a
function from the `Request` to one of those. "*" answers for every target without a route.
"""

import asyncio
import errno
import itertools
import random
import ssl
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from http.client import responses


@dataclass
class Request:
    host: str
    target: str
    url: str
    # Lower-case names; values decoded as Latin-1.
    headers: dict
    # Which of its site's connections carried it, from 1.
    connection: int
    # By time.monotonic(). `answered` is taken just before the last piece of the answer is written.
    arrived: float
    answered: float | None = None
    method: str = "GET"
    body: bytes = b""


@dataclass
class Reply:
    """A well-formed response, sent after `wait` seconds. `headers` is a dict or a list of pairs."""

    body: str | bytes = b""
    status: int = 200
    type: str | None = "text/html; charset=utf-8"
    headers: dict | list = field(default_factory=dict)
    wait: float = 0.0

    def __bytes__(self):
        body = _encoded(self.body)
        headers = [("Content-Type", self.type)] if self.type else []
        headers += [("Content-Length", len(body))]
        headers += self.headers.items() if isinstance(self.headers, dict) else self.headers
        lines = [_encoded(f"HTTP/1.1 {self.status} {responses.get(self.status, 'Unknown')}")]
        lines += [_encoded(name) + b": " + _encoded(value) for name, value in headers]
        return b"\r\n".join(lines) + b"\r\n\r\n" + body


@dataclass
class Raw:
    """Bytes, or an iterable of them (endless if need be), sent after `wait` seconds and `pause` seconds apart.

    `then` is "close", "drop" (close without TLS's close_notify) or "keep" (await the next request).
    """

    pieces: object = b""
    pause: float = 0.0
    wait: float = 0.0
    then: str = "close"


def page(*links, title="Page", text="", head=""):
    """An HTML page. A link is an href, or a pair of href and anchor text."""
    pairs = [(link, "link") if isinstance(link, str) else link for link in links]
    anchors = "\n".join(f'<a href="{href}">{words}</a>' for href, words in pairs)
    body = f"<body><p>{text}</p>\n{anchors}</body>"
    return f"<!doctype html>\n<html><head><title>{title}</title>{head}</head>\n{body}</html>"


def plain(body, status=200):
    return Reply(body, status, "text/plain")


def redirect(location, status=302, headers=None):
    return Reply(status=status, headers={"Location": location, **(headers or {})})


def in_turn(*routes):
    """Answers with each route once, and with the last one from then on."""
    remaining = list(routes)
    return lambda _: remaining.pop(0) if len(remaining) > 1 else remaining[0]


def endless(piece=b"more ", pause=0.0):
    """A page whose body never ends."""
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"
    return lambda _: Raw(itertools.chain([head], itertools.repeat(piece)), pause)


def silence():
    """Takes the request and never answers."""
    return Raw(then="keep")


class Site:
    """One host: its routes, and what it has seen."""

    def __init__(self, web, host):
        self.web = web
        self.host = host
        self.routes = {}
        self.log = []
        # Connections: accepted in all, open now, and the most that were open at once.
        self.connections = self.open = self.most_open = 0

    def __setitem__(self, target, route):
        self.routes[target] = route

    def url(self, target="/"):
        return f"{self.web.scheme}://{self.host}:{self.web.port}{target}"

    @property
    def targets(self):
        return [request.target for request in self.log]

    @property
    def gaps(self):
        """Seconds from each answer to the next request; negative where that came before the answer."""
        return [b.arrived - (a.answered or float("inf")) for a, b in itertools.pairwise(self.log)]


class Web:
    """Sites on one free port. `hosts` is a number of 127.x.y.z addresses to pick, or a list of addresses.

    With `ca`, a trustme.CA, they speak HTTPS with a certificate for `names` (by default, their addresses).
    """

    def __init__(self, hosts=1, ca=None, names=None):
        if isinstance(hosts, int):
            block = random.SystemRandom().randrange(1, 255)
            hosts = [f"127.{block}.{n // 254}.{n % 254 + 1}" for n in range(hosts)]
        self.sites = [Site(self, host) for host in hosts]
        self.site = self.sites[0]
        self.scheme = "https" if ca else "http"
        self.port = None
        self.log = []
        self._tls = None
        if ca:
            self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            ca.issue_cert(*(names or hosts)).configure_cert(self._tls)
        self._writers = set()

    def hits(self):
        """How often each URL was requested."""
        return Counter(request.url for request in list(self.log))

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._servers = self._run(self._listen())
        return self

    def __exit__(self, *_):
        self._run(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _listen(self):
        """The system picks a port on the first host; start over if another host has it in use."""
        while True:
            servers, self.port = [], 0
            try:
                for site in self.sites:
                    serve = partial(self._serve, site)
                    servers.append(await asyncio.start_server(serve, site.host, self.port, ssl=self._tls, limit=2**20))
                    self.port = servers[0].sockets[0].getsockname()[1]
                return servers
            except OSError as error:
                for server in servers:
                    server.close()
                if error.errno != errno.EADDRINUSE:
                    raise

    async def _stop(self):
        for server in self._servers:
            server.close()
        for writer in self._writers:
            writer.transport.abort()
        while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _serve(self, site, reader, writer):
        site.connections += 1
        site.open += 1
        site.most_open = max(site.most_open, site.open)
        self._writers.add(writer)
        number, then = site.connections, "keep"
        try:
            while then == "keep":
                request = _request(site, await reader.readuntil(b"\r\n\r\n"), number)
                request.body = await reader.readexactly(int(request.headers.get("content-length", 0)))
                site.log.append(request)
                self.log.append(request)
                then = await _answer(site, request, writer)
        except (OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            then = "drop"
        finally:
            site.open -= 1
            self._writers.discard(writer)
            if then == "drop":
                writer.transport.abort()
            else:
                writer.close()


def _request(site, head, connection):
    line, *fields = head.decode("latin-1").removesuffix("\r\n\r\n").split("\r\n")
    method, _, target = line.removesuffix(" HTTP/1.1").partition(" ")
    headers = {name.lower(): value for name, value in (text.split(": ", 1) for text in fields)}
    return Request(site.host, target, site.url(target), headers, connection, time.monotonic(), method=method)


async def _answer(site, request, writer):
    route = site.routes.get(request.target, site.routes.get("*", Reply(page(title="Not found"), 404)))
    while callable(route):
        route = route(request)
    if isinstance(route, str):
        route = Reply(route)
    if isinstance(route, Reply):
        route = Raw(bytes(route), wait=route.wait, then="keep")
    if isinstance(route, bytes):
        route = Raw(route)
    if route.wait:
        await asyncio.sleep(route.wait)
    for n, piece in enumerate([route.pieces] if isinstance(route.pieces, bytes) else route.pieces):
        if n:
            await asyncio.sleep(route.pause)
        request.answered = time.monotonic()
        writer.write(piece)
        await writer.drain()
    return route.then


def _encoded(value):
    return value if isinstance(value, bytes) else str(value).encode()
