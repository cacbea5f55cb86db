"""Messages over ZeroMQ, encrypted with CURVE. One key pair, derived from the secret, is the only one admitted.

Delivery is not promised: a message for a peer that is slow or away is dropped, and the layers above send again.

A message travels as a label and then its bytes in frames. ZeroMQ hangs up on a longer frame without a word, which
bounds what a stranger can send before the handshake. The size of a whole message is checked when it is decoded.
"""

import hashlib
from functools import cache

import zmq
from zmq.utils import z85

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
    """A socket to a peer. It connects in the background, and afresh if data goes unconfirmed for `patience` seconds."""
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
