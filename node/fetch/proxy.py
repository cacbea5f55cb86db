"""What is said to an HTTP proxy: absolute targets for http, and CONNECT for https."""

import asyncio
import socket

from ringcrawl.node.config.access import Proxy
from ringcrawl.node.fetch.connection import Origin
from ringcrawl.node.fetch.dial import race
from ringcrawl.node.fetch.head import HeadReader
from ringcrawl.node.fetch.library import FetchError
from ringcrawl.node.fetch.resolver import Resolver
from ringcrawl.protocol.codes import ErrorCode


def absolute(proxy: Proxy, origin: Origin, message: bytes) -> bytes:
    """A request for an http origin, as the proxy takes it."""
    authority = _authority(origin).removesuffix(b":80")
    method, _, rest = message.partition(b" ")
    head, _, body = rest.partition(b"\r\n\r\n")
    return b"%b http://%b%b\r\n%b\r\n%b" % (method, authority, head, _credentials(proxy), body)


async def tunnel(proxy: Proxy, origin: Origin, sock: socket.socket) -> None:
    """Have the proxy at the other end of `sock` join it to the origin."""
    authority = _authority(origin)
    status = await _ask(proxy, sock, b"CONNECT %b HTTP/1.1\r\nHost: %b\r\n" % (authority, authority))
    if status is None:
        raise FetchError(ErrorCode.UNREACHABLE, f"{proxy} gave no HTTP answer to CONNECT")
    if status == 407:
        raise unauthorised(proxy)
    if status // 100 != 2:
        message = f"{proxy} did not connect to {authority.decode()} (HTTP {status})"
        raise FetchError(ErrorCode.UNREACHABLE, message, status)


async def options(proxy: Proxy, sock: socket.socket) -> int | None:
    """The status of a request that is for the proxy itself, and goes no further."""
    authority = _authority(Origin(False, proxy.host, proxy.port))
    return await _ask(proxy, sock, b"OPTIONS * HTTP/1.1\r\nHost: %b\r\nMax-Forwards: 0\r\n" % authority)


async def dial_proxy(proxy: Proxy, resolver: Resolver) -> socket.socket:
    try:
        address, sock = await race(await resolver.resolve(proxy.host), proxy.port)
    except FetchError as error:
        raise FetchError(ErrorCode.PROXY, f"{proxy} cannot be reached: {error}") from None
    resolver.prefer(proxy.host, address)
    return sock


def unauthorised(proxy: Proxy) -> FetchError:
    if proxy.authorization:
        return FetchError(ErrorCode.PROXY, f"{proxy} refused its user and password (HTTP 407)", 407)
    message = f"{proxy} asks for a login (HTTP 407); write it as http://USER:PASSWORD@HOST:PORT"
    return FetchError(ErrorCode.PROXY, message, 407)


async def _ask(proxy: Proxy, sock: socket.socket, start: bytes) -> int | None:
    loop, reader, head = asyncio.get_running_loop(), HeadReader(), None
    try:
        await loop.sock_sendall(sock, b"%b%b\r\n" % (start, _credentials(proxy)))
        while head is None:
            data = await loop.sock_recv(sock, 65536)
            head = reader.feed(data) if data else reader.finish()
    except (OSError, FetchError):
        return None
    return head.status


def _authority(origin: Origin) -> bytes:
    return (f"[{origin.host}]:{origin.port}" if ":" in origin.host else f"{origin.host}:{origin.port}").encode()


def _credentials(proxy: Proxy) -> bytes:
    return f"Proxy-Authorization: {proxy.authorization}\r\n".encode() if proxy.authorization else b""
