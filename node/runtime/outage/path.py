"""Something that many requests depend on, and the hosts by which it can be tested."""

import asyncio
import math
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from ringcrawl.node.common.addresses import Address
from ringcrawl.node.common.urls import hostname, registered_domain

INTERVAL = 1.0  # seconds between two tests, and between the probes of one
TIMEOUT = 3.0  # seconds that a probe gets, and more for a witness that has been slow
_GRACE = 0.1  # seconds in which an ordinary answer may make a test needless
_PROBES = 3  # in one test
# The first witnesses are kept and take turns, so that a resolver's cache is unlikely to hold the one that is asked.
_WITNESSES = 1000


@dataclass(slots=True)
class Witness:
    """A host for which a path has worked."""

    url: str
    address: Address | None = None
    seconds: float = 0.0  # that it took

    @property
    def timeout(self) -> float:
        return min(30.0, TIMEOUT + 3 * self.seconds)


class UnusableError(Exception):
    """The witness may not be asked, and so tells nothing."""


# Returns the seconds that the witness took to answer, or None if it did not.
Probe = Callable[[Witness], Coroutine[Any, Any, float | None]]


class Path:
    def __init__(self, complaint: str, probe: Probe, clock: Callable[[], float]) -> None:
        self.complaint = complaint
        self.witnesses: dict[Hashable, Witness] = {}
        self.worked_at = -math.inf
        self.recovered_at = -math.inf  # a probe took so long that it may have waited out a short outage
        self._probe, self._clock = probe, clock
        self._failing: dict[Hashable, str] = {}  # the domains of the witnesses that now fail
        self._tested_at = -math.inf
        self._testing = asyncio.Lock()

    def add(self, key: Hashable, url: str, address: Address | None = None, seconds: float = 0.0) -> None:
        if len(self.witnesses) < _WITNESSES and key not in self.witnesses:
            self.witnesses[key] = Witness(url, address, seconds)

    def has_others(self, host: str, address: Address | None) -> bool:
        """Whether some witness would survive the death of this host."""
        return any(
            hostname(witness.url) != host and (address is None or witness.address != address)
            for witness in self.witnesses.values()
        )

    @property
    def failing_domains(self) -> set[str]:
        return set(self._failing.values())

    def forget_failing(self) -> None:
        for key in self._failing:
            self.witnesses.pop(key, None)
        self._failing = {}

    async def fails(self, since: float) -> bool:
        """Whether it has witnesses, and has not worked since then. All who ask meanwhile share one test."""
        async with self._testing:
            if self.witnesses and self.worked_at < since and not (self._failing and self._tested_at >= since):
                await asyncio.sleep(max(0, self._tested_at + INTERVAL - self._clock(), since + _GRACE - self._clock()))
                if self.worked_at < since:
                    await self._test(since)
            return self.worked_at < since and bool(self.witnesses)

    async def _test(self, since: float) -> None:
        if self.worked_at >= self._tested_at:
            self._failing = {}
        waiting = list(islice(self.witnesses, _PROBES))
        running: set[asyncio.Task[None]] = set()
        try:
            while (waiting or running) and self.worked_at < since:
                if waiting:
                    running.add(asyncio.create_task(self._ask(waiting.pop(0))))
                done, running = await asyncio.wait(running, timeout=INTERVAL, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    task.result()
            self._tested_at = self._clock()
        finally:
            for task in running:
                task.cancel()

    async def _ask(self, key: Hashable) -> None:
        if (witness := self.witnesses.pop(key, None)) is None:
            return
        self.witnesses[key], usual = witness, witness.seconds
        try:
            seconds = await self._probe(witness)
        except UnusableError:
            self.witnesses.pop(key, None)
            return
        if seconds is None:
            self._failing[key] = registered_domain(hostname(witness.url))
            return
        self.worked_at, witness.seconds, self._failing = self._clock(), seconds, {}
        if seconds > 0.9 + 2 * usual:  # a lost SYN is sent again after a second
            self.recovered_at = self.worked_at
