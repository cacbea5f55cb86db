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
from ringcrawl.protocol.names import resolved
from ringcrawl.protocol.transport import Context, Lines, Socket, joined

# Seconds to wait for a node: briefly if others hold copies of its pages, and longer if going on would lose results.
_SHORT, _LONG = 0.7, 3.0
_REDIAL = 10.0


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
        own = None if message is request else self._name  # a `Look` is for the node, and not for its index
        lines, others = self._lines(), {name: members[name] for name in names if name != own and name in members}
        for address in others.values():
            resolved(address)  # so that new names are looked up side by side
        for name, address in others.items():
            if socket := lines.send(address, number, data, _SHORT) or lines.sockets.get(address):
                poller.register(socket, zmq.POLLIN)
                asked[socket] = name
        if self.own and own in names:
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

    def _lines(self) -> Lines:
        """This thread's. Now and then, those to silent nodes are dialled afresh."""
        local, members, now = self._local, self.situation.members, time.monotonic()
        if not hasattr(local, "lines"):
            local.lines, local.dialled = Lines(self._context, self._secret, 16, _REDIAL), now
        lines: Lines = local.lines
        silent = set[str]()
        if now > local.dialled + _REDIAL:
            local.dialled, silent = now, set(self._silent)
        lines.keep_only([address for name, address in members.items() if name not in silent])
        return lines
