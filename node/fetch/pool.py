"""Caps on open connections, per IP address and overall.

A request holds a slot while it connects and reads. An idle connection holds none, but counts as open: before a
new connection is made, idle ones are closed until slots and idle connections together are within both caps.
Slots are granted in the order in which they were asked for.
"""

import asyncio
import time
from collections import OrderedDict

from ringcrawl.node.common.addresses import Address
from ringcrawl.node.fetch.connection import Connection, Origin

KEEP_ALIVE = 30.0

# Behind a proxy, slots still belong to the site's address, or to its name if only the proxy can resolve that.
Place = Address | str


class Server:
    """The slots and idle connections of one IP address."""

    def __init__(self, address: Place, slots: int) -> None:
        self.address = address
        self.slots = asyncio.Semaphore(slots)
        self.busy = 0
        self.users = 0  # requests that hold a slot or wait for one
        self.idle: list[Connection] = []


class ConnectionPool:
    def __init__(self, connections: int, per_address: int) -> None:
        self.parked = 0
        self._connections = connections
        self._per_address = per_address
        self._slots = asyncio.Semaphore(connections)
        self._busy = 0
        self._servers: dict[Place, Server] = {}
        # With their expiry times, the oldest first.
        self._idle: OrderedDict[Connection, tuple[Server, float]] = OrderedDict()
        self._closed = False

    def has_slot(self, address: Place) -> bool:
        server = self._servers.get(address)
        return not (self._slots.locked() or (server and server.slots.locked()))

    async def acquire(self, address: Place, deadline: asyncio.Timeout) -> Server:
        """Take a slot at an address, to be given back by `release`. The deadline stands still during a wait."""
        server = self._servers.get(address)
        if server is None:
            server = self._servers[address] = Server(address, self._per_address)
        clock = asyncio.get_running_loop().time
        remaining = None
        if (server.slots.locked() or self._slots.locked()) and (when := deadline.when()) is not None:
            remaining = when - clock()
            deadline.reschedule(None)
        server.users += 1
        try:
            await self._take_slots(server)
        except BaseException:
            server.users -= 1
            self._forget_if_unused(server)
            raise
        server.busy += 1
        self._busy += 1
        if remaining is not None:
            deadline.reschedule(clock() + remaining)
        return server

    def release(self, server: Server, keep: Connection | None = None) -> None:
        """Give back a slot. `keep` is its connection, if that is fit for another request."""
        if keep and self._closed:
            keep.close()
        elif keep:
            keep.listening = False
            server.idle.append(keep)
            self._idle[keep] = server, time.monotonic() + KEEP_ALIVE
        server.busy -= 1
        server.users -= 1
        self._busy -= 1
        server.slots.release()
        self._slots.release()
        self._forget_if_unused(server)

    def reuse(self, server: Server, origin: Origin) -> Connection | None:
        """An idle connection for the holder of a slot."""
        for connection in reversed(server.idle):
            if connection.origin == origin and connection.reusable:
                server.idle.remove(connection)
                del self._idle[connection]
                return connection
        return None

    async def make_room(self, server: Server) -> None:
        """Close idle connections until the holder of a slot may open a new one."""
        while server.idle and server.busy + len(server.idle) > self._per_address:
            self._evict(min(server.idle, key=lambda connection: not connection.closed))
        while self._idle and self._busy + len(self._idle) > self._connections:
            self._evict(next(iter(self._idle)))
        # Sockets close on the loop's next turn.
        await asyncio.sleep(0)

    def tidy(self) -> None:
        now = time.monotonic()
        for connection, (_, expiry) in list(self._idle.items()):
            if connection.closed or expiry <= now:
                self._evict(connection)

    def close(self) -> None:
        """Close the idle connections now, and the others when they are released."""
        self._closed = True
        for connection in list(self._idle):
            self._evict(connection)

    async def _take_slots(self, server: Server) -> None:
        self.parked += 1
        try:
            await server.slots.acquire()
        finally:
            self.parked -= 1
        try:
            await self._slots.acquire()
        except BaseException:
            server.slots.release()
            raise

    def _evict(self, connection: Connection) -> None:
        server, _ = self._idle.pop(connection)
        server.idle.remove(connection)
        connection.close()
        self._forget_if_unused(server)

    def _forget_if_unused(self, server: Server) -> None:
        if not server.users and not server.idle:
            del self._servers[server.address]
