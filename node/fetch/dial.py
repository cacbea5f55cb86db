"""Opening a TCP connection to whichever of a host's addresses accepts first, as in RFC 8305."""

import asyncio
import socket
from collections.abc import Awaitable, Callable

from ringcrawl.node.common.addresses import Address
from ringcrawl.node.fetch.library import FetchError, code_of, reason

# Seconds that an attempt runs alone, before the next one joins it.
HEAD_START = 0.25


class DialError(FetchError):
    def __init__(self, address: Address, port: int, error: OSError) -> None:
        super().__init__(code_of(error), f"cannot connect to {address} port {port}: {reason(error)}")
        self.address = address
        self.refused = isinstance(error, ConnectionRefusedError)  # so packets do get there and back


def socket_for(address: Address, kind: socket.SocketKind) -> socket.socket:
    return socket.socket(socket.AF_INET if address.version == 4 else socket.AF_INET6, kind)


async def dial(address: Address, port: int) -> socket.socket:
    try:
        sock = socket_for(address, socket.SOCK_STREAM)
        try:
            sock.setblocking(False)
            await asyncio.get_running_loop().sock_connect(sock, (str(address), port))
        except BaseException:
            sock.close()
            raise
    except OSError as error:
        raise DialError(address, port, error) from error
    return sock


async def _admit(address: Address, wait: bool) -> bool:
    return True


async def race(
    addresses: list[Address],
    port: int,
    admit: Callable[[Address, bool], Awaitable[bool]] = _admit,
    release: Callable[[Address], None] = lambda _: None,
) -> tuple[Address, socket.socket]:
    """The first connection that is made. If none is, the first failure is raised.

    `admit` is asked before each attempt, and may wait only when no other is running. `release` is told of each
    attempt that fails while the race goes on.
    """
    if len(addresses) == 1:
        await admit(addresses[0], True)
        return addresses[0], await dial(addresses[0], port)
    waiting, failures = list(addresses), []
    running: dict[asyncio.Task[socket.socket], Address] = {}
    try:
        while waiting or running:
            for address in waiting:
                if await admit(address, not running):
                    waiting.remove(address)
                    running[asyncio.create_task(dial(address, port))] = address
                    break
            await asyncio.wait(running, timeout=HEAD_START if waiting else None, return_when=asyncio.FIRST_COMPLETED)
            for task in [task for task in running if task.done()]:
                address = running.pop(task)
                if (error := task.exception()) is None:
                    return address, task.result()
                failures.append(error)
                release(address)
        raise failures[0]
    finally:
        for task in running:
            task.add_done_callback(_discard)
            task.cancel()


def _discard(task: asyncio.Task[socket.socket]) -> None:
    if not task.cancelled() and task.exception() is None:
        task.result().close()
