"""What is said to an HTTP proxy: absolute targets for http, and CONNECT for https."""

import asyncio
import socket

from node.access import Proxy
from node.fetch.connection import Origin
from node.fetch.head import HeadReader
from node.fetch.library import FetchError
from protocol.codes import ErrorCode


def absolute(proxy: Proxy, origin: Origin, message: bytes) -> bytes:
    """A request for an http origin, as the proxy takes it."""
    authority = _authority(origin).removesuffix(b":80")
    return b"GET http://%b%b%b\r\n" % (authority, message[len(b"GET ") : -len(b"\r\n")], _credentials(proxy))


async def tunnel(proxy: Proxy, origin: Origin, sock: socket.socket) -> None:
    """Have the proxy at the other end of `sock` join it to the origin."""
    loop, reader, authority = asyncio.get_running_loop(), HeadReader(), _authority(origin)
    request = b"CONNECT %b HTTP/1.1\r\nHost: %b\r\n%b\r\n" % (authority, authority, _credentials(proxy))
    try:
        await loop.sock_sendall(sock, request)
        head = None
        while head is None:
            data = await loop.sock_recv(sock, 65536)
            head = reader.feed(data) if data else reader.finish()
    except (OSError, FetchError):
        raise failure(proxy, "gave no HTTP answer to CONNECT") from None
    if head.status == 407:
        raise unauthorised(proxy)
    if head.status // 100 != 2:
        raise failure(proxy, f"did not connect to {authority.decode()} (HTTP {head.status})", head.status)


def unauthorised(proxy: Proxy) -> FetchError:
    if proxy.authorization:
        return failure(proxy, "refused its user and password (HTTP 407)", 407)
    return failure(proxy, "asks for a login (HTTP 407); write it as http://USER:PASSWORD@HOST:PORT", 407)


def failure(proxy: Proxy, reason: str, status: int = 0) -> FetchError:
    return FetchError(ErrorCode.UNREACHABLE, f"the proxy {proxy.host} port {proxy.port} {reason}", status)


def _authority(origin: Origin) -> bytes:
    return (f"[{origin.host}]:{origin.port}" if ":" in origin.host else f"{origin.host}:{origin.port}").encode()


def _credentials(proxy: Proxy) -> bytes:
    return f"Proxy-Authorization: {proxy.authorization}\r\n".encode() if proxy.authorization else b""
