"""A peer's sockets: one that everybody calls, and two to each other peer, so heartbeats never queue behind data."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import zmq
import zmq.asyncio
from zmq.auth.asyncio import AsyncioAuthenticator

from ringcrawl.protocol.names import to_bind
from ringcrawl.protocol.transport import Context, Lines, frames, joined, key_pair, prepare

_HEARTBEATS, _BATCHES = 32, 2  # messages queued for one peer
_INCOMING = 8


class Route(NamedTuple):
    """The way back to a message's sender."""

    connection: bytes
    label: bytes  # empty if the sender is a peer


class _OnlyKey:
    def __init__(self, key: bytes) -> None:
        self._key = key

    def callback(self, domain: str, key: bytes) -> bool:
        return key == self._key


class Endpoint:
    def __init__(self, host: str, port: int, secret: str, timeout: float, descriptor: int | None = None) -> None:
        """Listen at an address, or on a socket that is already bound to it. Raises OSError if that fails."""
        self._context: Context = zmq.Context()
        self._heartbeats = Lines(self._context, secret, _HEARTBEATS, timeout)
        self._batches = Lines(self._context, secret, _BATCHES, timeout)
        context = zmq.asyncio.Context.shadow(self._context)
        self._authenticator = AsyncioAuthenticator(context)
        self._authenticator.configure_curve_callback(credentials_provider=_OnlyKey(key_pair(secret)[0]))
        self._authenticator.start()
        self._router = router = context.socket(zmq.ROUTER)
        prepare(router, secret, _INCOMING)  # type: ignore[arg-type]
        router.curve_server = True
        if descriptor is not None:
            router.use_fd = descriptor
        try:
            self.address = f"{to_bind(host)}:{port}"
            router.ipv6 = self.address.startswith("[")
            router.bind(f"tcp://{self.address}")
        except (OSError, zmq.ZMQError) as error:
            self.close()
            raise OSError(error.errno, str(error.strerror).partition(" (addr=")[0]) from None

    async def receive(self) -> tuple[Route, bytes]:
        connection, *parts = await self._router.recv_multipart()
        label, data = joined(parts)
        return Route(connection, label), data

    def reply(self, route: Route, data: bytes) -> None:
        self._router.send_multipart([route.connection, *frames(route.label, data)], zmq.DONTWAIT)

    def replies(self) -> Iterator[tuple[str, bytes]]:
        """What has come back from each address. A peer replies only to what it cannot read."""
        for address, socket in (*self._heartbeats.sockets.items(), *self._batches.sockets.items()):
            while socket.poll(0):
                yield address, joined(socket.recv_multipart())[1]

    def send(self, address: str, data: bytes, *, bulk: bool) -> None:
        (self._batches if bulk else self._heartbeats).send(address, b"", data)

    def keep_only(self, addresses: Collection[str]) -> None:
        """Hang up on all other peers."""
        self._heartbeats.keep_only(addresses)
        self._batches.keep_only(addresses)

    def close(self, linger: float = 0) -> None:
        self._authenticator.stop()
        self._router.close(int(1000 * linger))
        self._heartbeats.keep_only((), linger)
        self._batches.keep_only(())
        self._context.term()
