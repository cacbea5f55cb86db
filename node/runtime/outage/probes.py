"""The ways to ask a witness. Only `fetch_robots` makes a request to a site."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from ringcrawl.node.common import addresses
from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.urls import hostname, port
from ringcrawl.node.config.access import Proxy
from ringcrawl.node.engine.core import Core
from ringcrawl.node.fetch.dial import DialError, dial, socket_for
from ringcrawl.node.fetch.library import FetchError
from ringcrawl.node.fetch.proxy import dial_proxy, options
from ringcrawl.node.fetch.resolver import Resolver, look_up
from ringcrawl.node.fetch.response import GATEWAY, Response
from ringcrawl.node.frontier.job import Job
from ringcrawl.node.parse.answer import Answer
from ringcrawl.node.runtime.outage.path import UnusableError, Witness
from ringcrawl.protocol.codes import ErrorCode, Failure
from ringcrawl.protocol.records import HOST_BITS

HANGS, HANGS_UP = -1, 0  # in place of a status
_LONGEST_TURN = 60.0  # seconds that a probe waits for its host's delay to pass


def zone_of(address: addresses.Address) -> str:
    """The kind of network that the address is in. One may be reachable while another is not."""
    return "public" if addresses.is_public(address) else "loopback" if address.is_loopback else "private"


def needs_dns(host: str) -> bool:
    return addresses.literal_address(host) is None and host not in _hosts_file()


@cache
def _hosts_file() -> set[str]:
    try:
        lines = Path("/etc/hosts").read_text(errors="replace").lower().splitlines()
    except OSError:
        return set()
    return {name for line in lines for name in line.partition("#")[0].split()[1:]}


def has_route(witness: Witness) -> bool:
    """Connecting a UDP socket sends nothing, and fails if this machine has no route."""
    if witness.address is None:
        return True
    try:
        with socket_for(witness.address, socket.SOCK_DGRAM) as sock:
            sock.connect((str(witness.address), port(witness.url)))
    except OSError:
        return False
    return True


def may_be_proxys(url: str, response: Response) -> bool:
    """Whether a request through a proxy failed as it would in an outage of the proxy or of its uplink."""
    if response.code is ErrorCode.UNREACHABLE:
        return response.detail in (0, *GATEWAY)
    if response.status in GATEWAY:
        return url.startswith("http:") and response.retry_after is None
    return response.code in (ErrorCode.PROXY, ErrorCode.TIMEOUT, ErrorCode.CUT_OFF)


class Probes:
    """`start` begins a job as the frontier's own are begun."""

    def __init__(
        self, core: Core, clock: Callable[[], float], start: Callable[[Job], asyncio.Task[Answer | None]]
    ) -> None:
        self._core, self._clock, self._start = core, clock, start
        self._resolver = Resolver()

    async def resolve(self, witness: Witness) -> float | None:
        began, lookup = self._clock(), look_up(hostname(witness.url))

        def learn(_: object) -> None:
            """A resolver that has become slow gets more time at the next test."""
            if not isinstance(lookup.result(), Failure):
                witness.seconds = self._clock() - began

        lookup.add_done_callback(learn)
        done, _ = await asyncio.wait([lookup], timeout=witness.timeout)
        return self._clock() - began if done and not isinstance(lookup.result(), Failure) else None

    async def connect(self, zone: str, witness: Witness) -> float | None:
        """A refusal is an answer too."""
        address, began = witness.address or await self._address(witness, zone), self._clock()
        try:
            async with asyncio.timeout(witness.timeout):
                (await dial(address, port(witness.url))).close()
        except (DialError, TimeoutError) as error:
            if not (isinstance(error, DialError) and error.refused):
                return None
        return self._clock() - began

    async def _address(self, witness: Witness, zone: str) -> addresses.Address:
        """The address of a witness that only another node has fetched from."""
        rules, url = self._core.rules, witness.url
        try:
            address, *_ = await asyncio.wait_for(self._resolver.resolve(hostname(url).strip("[]")), witness.timeout)
        except (FetchError, TimeoutError):
            raise UnusableError from None
        allowed = rules.scope.trusts(url) or addresses.permitted(address, rules.networks)
        if not (allowed and addresses.within(address, rules.only) and zone_of(address) == zone):
            raise UnusableError
        return address

    async def ask_proxy(self, proxy: Proxy, bad: tuple[int, ...], witness: Witness) -> float | None:
        """It must accept a connection. If any outcome is `bad`, it is also asked about itself."""
        began, seconds, status = self._clock(), None, HANGS
        with suppress(FetchError, TimeoutError):
            async with asyncio.timeout(witness.timeout):
                with await dial_proxy(proxy, self._resolver) as sock:
                    seconds = self._clock() - began
                    if bad:
                        status = await options(proxy, sock) or HANGS_UP
        return None if status in bad else seconds

    async def fetch_robots(self, witness: Witness) -> float | None:
        """Only a request can test what lies behind a proxy. It is made in its host's turn, by the host's owner."""
        core, until = self._core, self._clock() + _LONGEST_TURN
        host_id = host_id_of(witness.url, core.rules.key)
        while not (job := core.take_witness_job(host_id, witness.url, self._clock())):
            if not core.may_request(self._clock()):
                until = self._clock() + _LONGEST_TURN
            elif self._clock() > until or not core.membership.owns(host_id >> HOST_BITS):
                raise UnusableError
            await asyncio.sleep(0.1)
        task = self._start(job)
        try:
            done, _ = await asyncio.wait([task], timeout=witness.timeout)
        finally:
            task.cancel()
        if not done or task.cancelled() or not (answer := task.result()):
            return None
        response = answer.response
        return response.seconds if response.status and not may_be_proxys(job.url, response) else None
