"""Host names to addresses, through the system's resolver and a cache."""

import asyncio
import socket
import threading
import time
from collections import OrderedDict
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from itertools import chain, zip_longest
from typing import NamedTuple

from ringcrawl.node.common.addresses import Address, is_localhost, literal_address, unmapped
from ringcrawl.node.fetch.library import FetchError
from ringcrawl.protocol.codes import ErrorCode, Failure

# getaddrinfo does not tell a record's own lifetime.
TTL = 300.0
MAX_NAMES = 10_000
RETRY = 0.5  # seconds after a temporary failure, at which a name is looked up once more
# While lookups fail for a temporary reason, an expired answer is used, as in RFC 8767.
_STALE = 3600.0  # seconds since it was found: outlasts a resolver's outage, yet does not follow a moved host for long
_STALE_TTL = 30.0  # seconds until the next lookup, as the RFC recommends
_NO_ADDRESS = {getattr(socket, name, None) for name in ("EAI_NONAME", "EAI_NODATA", "EAI_ADDRFAMILY")} - {None}


class _Entry(NamedTuple):
    expiry: float
    addresses: list[Address]
    found_at: float


class Resolver:
    def __init__(self) -> None:
        self._cache: OrderedDict[str, _Entry] = OrderedDict()
        self._lookups: dict[str, asyncio.Task[list[Address] | Failure]] = {}

    async def resolve(self, host: str) -> list[Address]:
        """The host's addresses, in the order to try them."""
        entry = self._cache.get(host)
        if entry and entry.expiry > time.monotonic():
            return entry.addresses
        if is_localhost(host):
            return self._remember(host, [IPv4Address("127.0.0.1"), IPv6Address("::1")])
        if (address := literal_address(host)) is not None:
            return self._remember(host, [unmapped(address)])
        if host not in self._lookups:
            self._lookups[host] = asyncio.create_task(self._find(host, entry))
        answer = await asyncio.shield(self._lookups[host])
        if isinstance(answer, Failure):
            raise FetchError(answer.code, f"DNS cannot resolve {host}: {answer.message}")
        return answer

    def prefer(self, host: str, address: Address) -> None:
        """Try an address that has worked before the host's others."""
        if (entry := self._cache.get(host)) and entry.addresses[0] != address:
            self._cache[host] = entry._replace(addresses=sorted(entry.addresses, key=lambda other: other != address))

    async def _find(self, host: str, expired: _Entry | None) -> list[Address] | Failure:
        try:
            answer = await look_up(host)
            if isinstance(answer, Failure) and answer.code is ErrorCode.DNS:
                if expired and time.monotonic() < expired.found_at + _STALE:
                    self._cache[host] = expired._replace(expiry=time.monotonic() + _STALE_TTL)
                    return expired.addresses
                await asyncio.sleep(RETRY)
                answer = await look_up(host)
            return answer if isinstance(answer, Failure) else self._remember(host, answer)
        finally:
            del self._lookups[host]

    def _remember(self, host: str, addresses: list[Address]) -> list[Address]:
        now = time.monotonic()
        self._cache[host] = _Entry(now + TTL, addresses, now)
        self._cache.move_to_end(host)
        if len(self._cache) > MAX_NAMES:
            self._cache.popitem(last=False)
        return addresses


def look_up(host: str) -> asyncio.Future[list[Address] | Failure]:
    """Each lookup has a daemon thread of its own, so a name that hangs holds up neither others nor the exit."""
    loop = asyncio.get_running_loop()
    future: asyncio.Future[list[Address] | Failure] = loop.create_future()

    def settle(answer: list[Address] | Failure) -> None:
        if not future.done():
            future.set_result(answer)

    def run() -> None:
        answer = _ask_system(host)
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(settle, answer)

    threading.Thread(target=run, name=f"resolve {host}", daemon=True).start()
    return future


def _ask_system(host: str) -> list[Address] | Failure:
    try:
        found = socket.getaddrinfo(host.encode(), None, type=socket.SOCK_STREAM)
        addresses = _alternate([unmapped(ip_address(info[4][0])) for info in found])
    except (OSError, ValueError) as error:
        lasting = not isinstance(error, OSError) or error.errno in _NO_ADDRESS
        message = (getattr(error, "strerror", None) or str(error)).lower()
        return Failure(message, ErrorCode.NO_HOST if lasting else ErrorCode.DNS)
    return addresses or Failure("it has no address", ErrorCode.NO_HOST)


def _alternate(addresses: list[Address]) -> list[Address]:
    """IPv4 and IPv6 by turns. IPv4 is first: where it is missing it fails at once, while broken IPv6 tends to hang."""
    families = ([address for address in dict.fromkeys(addresses) if address.version == v] for v in (4, 6))
    return [address for address in chain.from_iterable(zip_longest(*families)) if address is not None]
