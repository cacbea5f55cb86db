"""One TCP or TLS connection, as a stream of bytes."""

import asyncio
import socket
import ssl
from contextlib import suppress
from typing import NamedTuple, cast

from ringcrawl.node.fetch.library import FetchError, code_of, reason
from ringcrawl.node.fetch.tls import certifies
from ringcrawl.protocol.codes import ErrorCode

# OpenSSL's codes for a chain that leads to no trusted authority.
_UNKNOWN_ISSUER = (2, 18, 19, 20, 21)


class Origin(NamedTuple):
    secure: bool
    host: str  # an IPv6 address has no brackets
    port: int


class Connection(asyncio.Protocol):
    """Its reader must keep reading or close it: what arrives is buffered without limit."""

    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        self.closed = False
        self.broken = False
        # Whether an answer is due. A connection that receives data at any other time is closed.
        self.listening = True
        self._received: list[bytes] = []
        self._arrival: asyncio.Future[None] | None = None
        self._loop = asyncio.get_running_loop()

    @property
    def reusable(self) -> bool:
        return not (self.closed or self._received or self._transport.is_closing())

    def send(self, request: bytes) -> None:
        self.listening = True
        if not self._transport.is_closing():
            self._transport.write(request)

    async def read(self) -> bytes:
        """All that has arrived since the last read; empty at the end of the stream."""
        while not self._received and not self.closed:
            self._arrival = self._loop.create_future()
            await self._arrival
        data = b"".join(self._received)
        self._received.clear()
        return data

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self.listening:
            self._received.append(data)
            self._wake()
        else:
            self.close()

    def eof_received(self) -> None:
        self.closed = True
        self._loop.call_soon(self._transport.abort)
        self._wake()

    def connection_lost(self, exc: Exception | None) -> None:
        self.broken = exc is not None and not self.closed
        self.closed = True
        self._wake()

    def _wake(self) -> None:
        if self._arrival and not self._arrival.done():
            self._arrival.set_result(None)


_Opened = tuple[asyncio.BaseTransport, Connection]


async def attach(origin: Origin, sock: socket.socket, tls: ssl.SSLContext | None) -> Connection:
    """A connection over a socket that leads to the origin. The certificate's name is checked, by `tls` or here."""
    loop = asyncio.get_running_loop()
    name = origin.host.removesuffix(".") if tls else None
    try:
        opening = loop.create_connection(lambda: Connection(origin), sock=sock, ssl=tls, server_hostname=name)
        transport, connection = await (_handshake(loop.create_task(opening), sock) if tls else opening)
    except ssl.SSLCertVerificationError as error:
        message = f"the TLS certificate of {origin.host} is not valid: {error.verify_message.rstrip('.')}"
        if error.verify_code in _UNKNOWN_ISSUER:
            message += (
                " (an intermediate certificate is missing, or its authority is private: see --ca or SSL_CERT_FILE)"
            )
        raise FetchError(ErrorCode.CERTIFICATE, message) from error
    except OSError as error:
        raise FetchError(code_of(error), f"the handshake with {origin.host} failed: {reason(error)}") from error
    if tls and not tls.check_hostname and not certifies(transport.get_extra_info("peercert") or {}, name or ""):
        connection.close()
        raise FetchError(ErrorCode.CERTIFICATE, f"the TLS certificate of {origin.host} is not valid: Hostname mismatch")
    return connection


async def _handshake(opening: asyncio.Task[_Opened], sock: socket.socket) -> _Opened:
    """uvloop may write to a transport that cancelling has closed, so a handshake is ended by its socket instead."""

    def discard(task: asyncio.Task[_Opened]) -> None:
        if not task.cancelled() and task.exception() is None:
            task.result()[1].close()

    try:
        await asyncio.wait([opening])
    except asyncio.CancelledError:
        with suppress(OSError):
            sock.shutdown(socket.SHUT_RDWR)
        opening.add_done_callback(discard)
        raise
    return opening.result()
