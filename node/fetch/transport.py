"""The httpx transport: HTTP/1.1 GETs, to addresses that have passed the guard.

httpx's stock transport cannot pin a connection to a checked address or cap connections per address, and it
refuses responses that browsers show.

Requests carry two extensions: "target", the bytes of the request target, and "terms". Responses carry "head", the
bytes of their head, and must be closed. Failures are raised as `FetchError`.
"""

import asyncio
import socket
import ssl
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from node.access import Access, Proxy, matches
from node.fetch import guard
from node.fetch.connection import Connection, Origin, attach, connect, dial, tls_context
from node.fetch.framing import framing_of
from node.fetch.head import Head, HeadReader
from node.fetch.library import FetchError, httpx
from node.fetch.pool import Place, Pool, Server
from node.fetch.proxy import absolute, failure, tunnel, unauthorised
from node.fetch.resolver import Resolver
from protocol.codes import ErrorCode

# Seconds that an address gets to accept a connection, when the host has another to try.
PATIENCE = 2.0


@dataclass(slots=True)
class Terms:
    """Where a request may go, whether it may still be sent, and when it must end."""

    networks: Sequence[guard.Network]
    trusted: bool
    cleared: Callable[[], bool]
    deadline: asyncio.Timeout
    only: Sequence[guard.Network] = ()  # if any, no other address may be reached
    # What the transport is waiting for, in words that explain a timeout.
    awaiting: str = "DNS"
    # The request's head, and when it left.
    sent: bytes = b""
    sent_at: float = 0.0

    def check(self) -> None:
        if not self.cleared():
            raise FetchError(ErrorCode.WITHDRAWN, "the request was withdrawn before it was sent")

    def patience(self) -> float:
        when = self.deadline.when()
        return PATIENCE if when is None else min(PATIENCE, (when - asyncio.get_running_loop().time()) / 2)


class Transport(httpx.AsyncBaseTransport):
    def __init__(self, pool: Pool, access: Access) -> None:
        self._pool = pool
        self._ca, self._proxy = access.ca, access.proxy
        self._resolver = Resolver()
        self._tls: ssl.SSLContext | None = None

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        terms: Terms = request.extensions["terms"]
        url = request.url
        secure = url.scheme == "https"
        port = url.port
        origin = Origin(secure, url.raw_host.decode(), (443 if secure else 80) if port is None else port)
        fields = b"\r\n".join(map(b": ".join, request.headers.raw))
        message = b"GET %b HTTP/1.1\r\n%b\r\n\r\n" % (request.extensions["target"], fields)
        try:
            return await self._send(origin, message, terms, reuse=True)
        except _Stale:
            return await self._send(origin, message, terms, reuse=False)

    async def aclose(self) -> None:
        self._pool.close()
        await asyncio.sleep(0)

    async def _send(self, origin: Origin, message: bytes, terms: Terms, reuse: bool) -> httpx.Response:
        proxy = self._proxy if self._proxy and not matches(origin.host, self._proxy.bypass) else None
        reaching = self._reach_through(proxy, origin, terms, reuse) if proxy else self._reach(origin, terms, reuse)
        server, connection = await reaching
        relay = None if origin.secure else proxy  # reads the request, unlike a tunnel
        reused = not connection.listening
        reader = HeadReader()
        try:
            terms.awaiting = "an answer through the proxy" if proxy else "an answer"
            terms.check()
            connection.send(absolute(relay, origin, message) if relay else message)
            terms.sent, terms.sent_at = message, time.monotonic()
            head = None
            while head is None:
                data = await connection.read()
                if reused and not data and not reader.received:
                    raise _Stale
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
        terms.awaiting = "a connection"
        failures = []
        for address in addresses:
            server = await self._pool.acquire(address, terms.deadline)
            if reuse and (connection := self._pool.reuse(server, origin)):
                return server, connection
            try:
                tls = await self._prepare(server, origin, terms)
                patience = None if address is addresses[-1] else terms.patience()
                return server, await connect(origin, address, tls, patience)
            except BaseException as error:
                self._pool.release(server)
                if not isinstance(error, FetchError) or error.code not in (ErrorCode.UNREACHABLE, ErrorCode.TIMEOUT):
                    raise
                self._resolver.demote(origin.host, address)
                failures.append(error)
        raise failures[0]

    async def _reach_through(
        self, proxy: Proxy, origin: Origin, terms: Terms, reuse: bool
    ) -> tuple[Server, Connection]:
        server = await self._pool.acquire(await self._place(proxy, origin.host, terms), terms.deadline)
        if reuse and (connection := self._pool.reuse(server, origin)):
            return server, connection
        terms.awaiting = "a connection through the proxy"
        try:
            tls = await self._prepare(server, origin, terms)
            sock = await self._dial_proxy(proxy, terms)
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

    async def _place(self, proxy: Proxy, host: str, terms: Terms) -> Place:
        """The proxy may choose any of a host's addresses, so all must pass the guard."""
        try:
            found = await self._resolver.resolve(host)
        except FetchError as error:
            if matches(host, proxy.resolves):
                if terms.only:
                    reason = f"only the proxy can resolve {host}, so it cannot be held to the networks setting"
                    raise FetchError(ErrorCode.ADDRESS, reason) from None
                return host
            raise FetchError(error.code, f"{error} (if the proxy can, add it to proxy_resolves)") from None
        # The resolver gives localhost an IPv6 address too, which need not be allowed separately.
        for address in found[:1] if guard.is_localhost(host) else found:
            if not guard.within(address, terms.only):
                raise FetchError(ErrorCode.ADDRESS, guard.outside(host, address))
            if not terms.trusted and not guard.permitted(address, terms.networks):
                raise FetchError(ErrorCode.ADDRESS, guard.refusal(host, address))
        return found[0]

    async def _dial_proxy(self, proxy: Proxy, terms: Terms) -> socket.socket:
        try:
            *others, last = await self._resolver.resolve(proxy.host)
            for address in others:
                try:
                    return await dial(address, proxy.port, terms.patience())
                except FetchError:
                    self._resolver.demote(proxy.host, address)
            return await dial(last, proxy.port, None)
        except FetchError as error:
            raise failure(proxy, f"cannot be reached: {error}") from None

    async def _prepare(self, server: Server, origin: Origin, terms: Terms) -> ssl.SSLContext | None:
        """Make ready for a new connection, and return the TLS context if it needs one."""
        if origin.secure and self._tls is None:
            self._tls = tls_context(self._ca)
        await self._pool.make_room(server)
        terms.check()
        return self._tls if origin.secure else None


class _Stale(Exception):
    """A kept connection turned out to be closed before any byte of the answer."""


class _Body(httpx.AsyncByteStream):
    """A response's body. It holds the slot and the connection until it is closed."""

    def __init__(self, pool: Pool, server: Server, connection: Connection, head: Head, start: bytes) -> None:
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
