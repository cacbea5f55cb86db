"""The httpx transport: HTTP/1.1 requests, to addresses that have passed the guard.

httpx's stock transport cannot pin a connection to a checked address or cap connections per address, and it
refuses responses that browsers show.

Requests carry two extensions: "target", the bytes of the request target, and "terms". Responses carry "head", the
bytes of their head, and must be closed. Failures are raised as `FetchError`.
"""

import asyncio
import math
import ssl
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from ringcrawl.node.common import addresses as guard
from ringcrawl.node.config.access import Access, Proxies, Proxy, matches
from ringcrawl.node.fetch.connection import Connection, Origin, attach
from ringcrawl.node.fetch.dial import DialError, race
from ringcrawl.node.fetch.framing import framing_of
from ringcrawl.node.fetch.head import Head, HeadReader
from ringcrawl.node.fetch.library import FetchError, httpx
from ringcrawl.node.fetch.pool import ConnectionPool, Place, Server
from ringcrawl.node.fetch.proxy import absolute, dial_proxy, tunnel, unauthorised
from ringcrawl.node.fetch.resolver import TTL, Resolver
from ringcrawl.node.fetch.tls import openssl_can_match, tls_context
from ringcrawl.protocol.codes import ErrorCode

DNS = "DNS"
# Seconds that this machine's resolver gets for a name that may be left to the proxy.
PATIENCE = 3.0


@dataclass(slots=True)
class Terms:
    """Where a request may go, whether it may still be sent, and when it must end."""

    networks: Sequence[guard.Network]
    trusted: bool
    cleared: Callable[[], bool]
    deadline: asyncio.Timeout
    only: Sequence[guard.Network] = ()  # if any, no other address may be reached
    # What the transport is waiting for, in words that explain a timeout.
    awaiting: str = DNS
    # The request, and when it left.
    sent: bytes = b""
    sent_at: float = 0.0
    # As in `Response`:
    proxy: Proxy | None = None
    address: guard.Address | None = None
    lost: bool = False

    def check(self) -> None:
        if not self.cleared():
            raise FetchError(ErrorCode.WITHDRAWN, "the request was withdrawn before it was sent")


class Transport(httpx.AsyncBaseTransport):
    def __init__(self, pool: ConnectionPool, access: Access) -> None:
        self._pool = pool
        self._ca, self._proxies = access.ca, access.proxy or Proxies()
        self._resolver = Resolver()
        self._contexts: dict[bool, ssl.SSLContext] = {}
        self._unresolved: set[str] = set()  # names that are left to the proxy
        self._forget_at = 0.0

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        terms: Terms = request.extensions["terms"]
        url = request.url
        secure = url.scheme == "https"
        port = url.port
        origin = Origin(secure, url.raw_host.decode(), (443 if secure else 80) if port is None else port)
        fields = b"\r\n".join(map(b": ".join, request.headers.raw))
        body = b"" if request.method == "GET" else request.content
        message = b"%b %b HTTP/1.1\r\n%b\r\n\r\n%b" % (
            request.method.encode(),
            request.extensions["target"],
            fields,
            body,
        )
        try:
            return await self._send(origin, message, terms, reuse=True)
        except _Stale:
            return await self._send(origin, message, terms, reuse=False)

    async def aclose(self) -> None:
        self._pool.close()
        await asyncio.sleep(0)

    async def _send(self, origin: Origin, message: bytes, terms: Terms, reuse: bool) -> httpx.Response:
        proxy = terms.proxy = self._proxies.of(origin.secure, origin.host)
        reaching = self._reach_through(proxy, origin, terms, reuse) if proxy else self._reach(origin, terms, reuse)
        server, connection = await reaching
        relay = None if origin.secure else proxy  # reads the request, unlike a tunnel
        reused = not connection.listening
        reader = HeadReader()
        try:
            terms.awaiting = f"an answer through {proxy}" if proxy else "an answer"
            terms.check()
            connection.send(absolute(relay, origin, message) if relay else message)
            terms.sent, terms.sent_at = message, time.monotonic()
            head = None
            while head is None:
                data = await connection.read()
                if reused and not data and not reader.received:
                    raise _Stale
                if relay and not data and not reader.received:
                    raise FetchError(ErrorCode.UNREACHABLE, f"{relay} closed the connection without answering")
                head = reader.feed(data) if data else reader.finish()
            if relay and head.status == 407:
                raise unauthorised(relay)
        except BaseException:
            connection.close()
            self._pool.release(server)
            raise
        terms.awaiting = "the rest of the body"
        body = _Body(self._pool, server, connection, head, reader.rest)
        return httpx.Response(head.status, headers=head.headers, stream=body, extensions={"head": head.raw})

    async def _reach(self, origin: Origin, terms: Terms, reuse: bool) -> tuple[Server, Connection]:
        """A slot and a connection at the first permitted address that works."""
        resolved = await self._resolver.resolve(origin.host)
        addresses = found = [address for address in resolved if guard.within(address, terms.only)]
        if not found:
            raise FetchError(ErrorCode.ADDRESS, guard.outside(origin.host, resolved[0]))
        if not terms.trusted:
            addresses = [address for address in found if guard.permitted(address, terms.networks)]
            if not addresses:
                raise FetchError(ErrorCode.ADDRESS, guard.refusal(origin.host, found[0]))
        terms.awaiting, terms.address = "a connection", addresses[0]
        server = await self._pool.acquire(addresses[0], terms.deadline)
        if reuse and (connection := self._pool.reuse(server, origin)):
            return server, connection
        return await self._connect(origin, addresses, server, terms)

    async def _connect(
        self, origin: Origin, addresses: list[guard.Address], first: Server, terms: Terms
    ) -> tuple[Server, Connection]:
        """Each attempt holds a slot at its own address, of which `first` is one. Only the winner's is kept."""
        slots = {addresses[0]: first}

        async def admit(address: guard.Address, wait: bool) -> bool:
            if address not in slots:
                if not (wait or self._pool.has_slot(address)):
                    return False
                slots[address] = await self._pool.acquire(address, terms.deadline)
            await self._pool.make_room(slots[address])
            terms.check()
            return True

        def release(*given: guard.Address) -> None:
            for address in given:
                self._pool.release(slots.pop(address))

        try:
            tls = self._tls(origin)
            while True:
                address, sock = await race(addresses, origin.port, admit, release)
                release(*slots.keys() - {address})
                terms.address, addresses = address, [other for other in addresses if other != address]
                try:
                    connection = await attach(origin, sock, tls)
                except FetchError as error:
                    if error.code is ErrorCode.CERTIFICATE or not addresses:
                        raise
                    release(address)
                else:
                    self._resolver.prefer(origin.host, address)
                    return slots.pop(address), connection
        except DialError as error:
            terms.address, terms.lost = error.address, not error.refused
            raise
        finally:
            release(*slots)

    async def _reach_through(
        self, proxy: Proxy, origin: Origin, terms: Terms, reuse: bool
    ) -> tuple[Server, Connection]:
        place = await self._place(origin.host, terms)
        terms.awaiting = f"a connection through {proxy}"
        server = await self._pool.acquire(place, terms.deadline)
        if reuse and (connection := self._pool.reuse(server, origin)):
            return server, connection
        try:
            tls = self._tls(origin)
            await self._pool.make_room(server)
            terms.check()
            sock = await dial_proxy(proxy, self._resolver)
            try:
                if tls:
                    await tunnel(proxy, origin, sock)
            except BaseException:
                sock.close()
                raise
            return server, await attach(origin, sock, tls)
        except BaseException:
            self._pool.release(server)
            raise

    async def _place(self, host: str, terms: Terms) -> Place:
        """The proxy may choose any of a host's addresses, so all must pass the guard."""
        if host in self._proxies.seeds or matches(host, self._proxies.resolves):
            if not (found := await self._try_to_resolve(host, terms)):
                if terms.only:
                    reason = f"only the proxy can resolve {host}, so it cannot be held to the networks setting"
                    raise FetchError(ErrorCode.ADDRESS, reason)
                return host
        else:
            try:
                found = await self._resolver.resolve(host)
            except FetchError as error:
                raise FetchError(error.code, f"{error} (if the proxy can, add it to proxy_resolves)") from None
        # The resolver gives localhost an IPv6 address too, which need not be allowed separately.
        for address in found[:1] if guard.is_localhost(host) else found:
            if not guard.within(address, terms.only):
                raise FetchError(ErrorCode.ADDRESS, guard.outside(host, address))
            if not terms.trusted and not guard.permitted(address, terms.networks):
                raise FetchError(ErrorCode.ADDRESS, guard.refusal(host, address))
        terms.address = found[0]
        return found[0]

    async def _try_to_resolve(self, host: str, terms: Terms) -> list[guard.Address]:
        """Where only the proxy resolves public names, a lookup may hang. It must not cost each request its time."""
        if time.monotonic() >= self._forget_at:
            self._unresolved, self._forget_at = set(), time.monotonic() + TTL
        if host not in self._unresolved:
            left = (terms.deadline.when() or math.inf) - asyncio.get_running_loop().time()
            try:
                async with asyncio.timeout(None if terms.only else min(PATIENCE, left / 2)):
                    return await self._resolver.resolve(host)
            except (FetchError, TimeoutError) as error:
                if terms.only and isinstance(error, FetchError) and error.code is ErrorCode.DNS:
                    raise
                self._unresolved.add(host)
        return []

    def _tls(self, origin: Origin) -> ssl.SSLContext | None:
        if not origin.secure:
            return None
        if (checks := openssl_can_match(origin.host)) not in self._contexts:
            self._contexts[checks] = tls_context(self._ca, checks)
        return self._contexts[checks]


class _Stale(Exception):
    """A kept connection turned out to be closed before any byte of the answer."""


class _Body(httpx.AsyncByteStream):
    """A response's body. It holds the slot and the connection until it is closed."""

    def __init__(self, pool: ConnectionPool, server: Server, connection: Connection, head: Head, start: bytes) -> None:
        self._pool = pool
        self._server = server
        self._connection = connection
        self._keep_alive = head.keep_alive
        self._framing = framing_of(head)
        self._start = self._framing.feed(start)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        framing = self._framing
        piece, self._start = self._start, b""
        while not piece:
            if framing.done:
                raise StopAsyncIteration
            if framing.error:
                raise FetchError(ErrorCode.CUT_OFF, f"the body was cut off: {framing.error}")
            if data := await self._connection.read():
                piece = framing.feed(data)
            else:
                framing.finish(self._connection.broken)
        return piece

    async def aclose(self) -> None:
        if self._keep_alive and self._framing.exact and self._connection.reusable:
            self._pool.release(self._server, self._connection)
        else:
            self._connection.close()
            self._pool.release(self._server)
