"""The other nodes' indexes, reached through those nodes."""

import itertools
import threading
import time
from collections.abc import Collection
from contextlib import suppress

import zmq

from ringcrawl.node.plugins.search import calls
from ringcrawl.node.plugins.search.indexing import Prepare
from ringcrawl.node.plugins.search.ring import Situation
from ringcrawl.node.plugins.search.shard import Shard
from ringcrawl.protocol import messages as m
from ringcrawl.protocol.transport import Context, Socket, dial, frames, joined

# Seconds to wait for a node: briefly if others hold copies of its pages, and longer if going on would lose results.
_SHORT, _LONG = 0.7, 3.0


class Network:
    def __init__(self, name: str, secret: str) -> None:
        self.situation = Situation()
        self.own: Shard | None = None
        self._name, self._secret = name, secret
        self._context: Context = zmq.Context()
        self._local = threading.local()  # a socket belongs to one thread
        self._numbers = itertools.count()
        self._silent: set[str] = set()  # these have let a request go unanswered, and are not waited for again

    def ask(self, request: calls.Request | m.Look, names: Collection[str], spare: int = 0) -> dict[str, object]:
        message = request if isinstance(request, m.Look) else calls.call(request)
        number, data, members = b"%d" % next(self._numbers), m.encode(message), self.situation.members
        poller, asked, replies = zmq.Poller(), dict[Socket, str](), dict[str, object]()
        for name in names:
            if name != self._name and name in members:
                with suppress(zmq.ZMQError):
                    socket = self._socket(members[name])
                    poller.register(socket, zmq.POLLIN)
                    asked[socket] = name
                    socket.send_multipart(frames(number, data), zmq.DONTWAIT)
        if self.own and self._name in names:
            replies[self._name] = self.own.answer(request)
        began = time.monotonic()
        while asked:
            covered = len(asked) <= spare
            wait = _SHORT if covered and isinstance(request, Prepare) else _LONG
            if self._silent.issuperset(asked.values()):
                wait = 0 if covered else _SHORT
            if not (ready := poller.poll(max(0, int(1000 * (began + wait - time.monotonic()))))):
                break
            for socket, _ in ready:
                answered, reply = joined(socket.recv_multipart())
                self._silent.discard(asked[socket])  # even a late answer shows that it is back
                if answered == number:
                    poller.unregister(socket)
                    name = asked.pop(socket)
                    with suppress(m.MalformedError):
                        replies[name] = calls.unwrap(m.decode(reply))
        self._silent.update(asked.values())
        return replies

    def _socket(self, address: str) -> Socket:
        sockets: dict[str, tuple[Socket, float]] = vars(self._local).setdefault("sockets", {})
        members, now = self.situation.members, time.monotonic()
        silent = {members[name] for name in tuple(self._silent) if name in members}
        for known, (socket, dialled) in list(sockets.items()):
            # ZeroMQ never reconnects after a failed handshake, but a new socket does.
            if known not in members.values() or (known == address and known in silent and now > dialled + 10):
                socket.close()
                del sockets[known]
        if address not in sockets:
            sockets[address] = dial(self._context, address, self._secret, 16, 10), now
        return sockets[address][0]
