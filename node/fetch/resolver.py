"""Host names to addresses, through the system's resolver and a cache."""

import asyncio
import socket
import threading
import time
from collections import OrderedDict
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from itertools import chain, zip_longest

from node.fetch.guard import Address, is_localhost, literal_address, unmapped
from node.fetch.library import FetchError
from protocol.codes import ErrorCode

# getaddrinfo does not tell a record's own lifetime.
TTL = 300.0
MAX_NAMES = 10_000


class Resolver:
    """Each lookup has a daemon thread of its own, so a name that hangs holds up neither others nor the exit."""

    def __init__(self) -> None:
        self._cache: OrderedDict[str, tuple[float, list[Address]]] = OrderedDict()
        self._lookups: dict[str, asyncio.Future[list[Address] | str]] = {}

    async def resolve(self, host: str) -> list[Address]:
        """The host's addresses, in the order to try them."""
        entry = self._cache.get(host)
        if entry and entry[0] > time.monotonic():
            return entry[1]
        if is_localhost(host):
            return self._remember(host, [IPv4Address("127.0.0.1"), IPv6Address("::1")])
        if (address := literal_address(host)) is not None:
            return self._remember(host, [unmapped(address)])
        if host not in self._lookups:
            loop = asyncio.get_running_loop()
            threading.Thread(target=self._look_up, args=(host, loop), name=f"resolve {host}", daemon=True).start()
            self._lookups[host] = loop.create_future()
        answer = await asyncio.shield(self._lookups[host])
        if isinstance(answer, str):
            raise FetchError(ErrorCode.UNREACHABLE, f"DNS cannot resolve {host}: {answer}")
        return answer

    def demote(self, host: str, address: Address) -> None:
        """Try an address that has failed after the host's others."""
        if entry := self._cache.get(host):
            self._cache[host] = entry[0], sorted(entry[1], key=lambda other: other == address)

    def _remember(self, host: str, addresses: list[Address]) -> list[Address]:
        self._cache[host] = time.monotonic() + TTL, addresses
        self._cache.move_to_end(host)
        if len(self._cache) > MAX_NAMES:
            self._cache.popitem(last=False)
        return addresses

    def _look_up(self, host: str, loop: asyncio.AbstractEventLoop) -> None:
        answer: list[Address] | str
        try:
            found = socket.getaddrinfo(host.encode(), None, type=socket.SOCK_STREAM)
            answer = _alternate([unmapped(ip_address(info[4][0])) for info in found]) or "it has no address"
        except (OSError, ValueError) as error:
            answer = (getattr(error, "strerror", None) or str(error)).lower()
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(self._settle, host, answer)

    def _settle(self, host: str, answer: list[Address] | str) -> None:
        if not isinstance(answer, str):
            self._remember(host, answer)
        self._lookups.pop(host).set_result(answer)


def _alternate(addresses: list[Address]) -> list[Address]:
    """IPv4 and IPv6 by turns. IPv4 leads: where it is missing it fails at once, while broken IPv6 tends to hang."""
    families = ([address for address in dict.fromkeys(addresses) if address.version == v] for v in (4, 6))
    return [address for address in chain.from_iterable(zip_longest(*families)) if address is not None]
