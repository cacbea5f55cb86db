"""Messages over ZeroMQ, encrypted with CURVE. One key pair, derived from the secret, is the only one admitted.

Delivery is not promised: a message for a peer that is slow or away is dropped, and the layers above send again.

A message travels as a label and then its bytes in frames. ZeroMQ hangs up on a longer frame without a word, which
bounds what a stranger can send before the handshake. The size of a whole message is checked when it is decoded.
"""

import hashlib
from collections.abc import Collection
from functools import cache, partial

import zmq
from zmq.utils import z85

from ringcrawl.protocol.names import resolved

FRAME = 2**20
_SEAL = 1024  # room for what encryption adds to a frame

Socket = zmq.Socket[bytes]
Context = zmq.Context[Socket]


@cache
def key_pair(secret: str) -> tuple[bytes, bytes]:
    """The public key and the secret key."""
    private = z85.encode(hashlib.scrypt(secret.encode(), salt=b"ringcrawl", n=2**12, r=8, p=1, dklen=32))
    return zmq.curve_public(private), private


def ring_id(secret: str) -> str:
    """A name for the secret that may be stored."""
    return hashlib.sha256(key_pair(secret)[0]).hexdigest()[:32]


def frames(label: bytes, data: bytes) -> list[bytes | memoryview]:
    """A command labels each request, and the answer repeats the label. A peer's label is empty."""
    whole = memoryview(data)
    return [label, *(whole[start : start + FRAME] for start in range(0, len(data), FRAME))]


def joined(parts: list[bytes]) -> tuple[bytes, bytes]:
    """The label and the message."""
    return b"".join(parts[:1]), b"".join(parts[1:])


def prepare(socket: Socket, secret: str, queue: int) -> None:
    socket.linger = 0
    socket.sndhwm = socket.rcvhwm = queue
    socket.maxmsgsize = FRAME + _SEAL
    socket.tcp_keepalive, socket.tcp_keepalive_idle, socket.tcp_keepalive_intvl = 1, 60, 10
    socket.curve_publickey, socket.curve_secretkey = key_pair(secret)


def dial(context: Context, address: str, secret: str, queue: int, patience: float) -> Socket:
    """A socket to IP:PORT. It connects in the background, and afresh if data is unconfirmed for `patience` seconds."""
    socket = context.socket(zmq.DEALER)
    prepare(socket, secret, queue)
    socket.curve_serverkey = key_pair(secret)[0]
    socket.ipv6 = address.startswith("[")
    socket.reconnect_ivl, socket.reconnect_ivl_max = 50, 500
    socket.connect_timeout = socket.tcp_maxrt = int(1000 * patience)
    try:
        socket.connect(f"tcp://{address}")
    except zmq.ZMQError:
        socket.close()
        raise
    return socket


class Lines:
    """A socket to each peer, which follows its name when that gets another address. For one thread."""

    def __init__(self, context: Context, secret: str, queue: int, patience: float) -> None:
        self._dial = partial(dial, context, secret=secret, queue=queue, patience=patience)
        self._targets: dict[str, str] = {}
        self.sockets: dict[str, Socket] = {}

    def send(self, address: str, label: bytes, data: bytes, wait: float = 0) -> Socket | None:
        """Returns the socket on which an answer would come, or None if nothing was sent. `wait` is as in `resolved`."""
        try:
            if (target := resolved(address, wait)) and target != self._targets.get(address):
                self.hang_up(address)
                self.sockets[address], self._targets[address] = self._dial(target), target
            if socket := self.sockets.get(address):
                socket.send_multipart(frames(label, data), zmq.DONTWAIT)
        except zmq.ZMQError:
            return None
        return socket

    def hang_up(self, address: str, linger: float = 0) -> None:
        """ZeroMQ never reconnects after a failed handshake, but a new socket does."""
        if self._targets.pop(address, None):
            self.sockets.pop(address).close(int(1000 * linger))

    def keep_only(self, addresses: Collection[str], linger: float = 0) -> None:
        for address in self.sockets.keys() - addresses:
            self.hang_up(address, linger)
