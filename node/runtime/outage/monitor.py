"""Decides whose fault a failed request was, before anything is recorded.

A **path** is something that many requests depend on: the resolver, the uplink or a proxy. A **witness** is a host for
which it has worked before, and by which it can be tested.

A failure is the site's if its path has worked since, for an ordinary request or for a witness. It is ours if a
witness other than that site fails too, or if two independent paths do. The job is then called off, which costs it
nothing, and the node waits until a witness answers. A path that has never worked has no witness, and so no outage.

Witnesses may all have died at once, so the wait has a limit, unless the fault can be seen to lie here.
"""

import asyncio
import logging
import math
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from ringcrawl.node.common.addresses import Address
from ringcrawl.node.common.urls import hostname, registered_domain
from ringcrawl.node.config.access import Proxies, Proxy
from ringcrawl.node.engine.core import Core
from ringcrawl.node.fetch.response import GATEWAY, Response
from ringcrawl.node.frontier.host import NO_ANSWER
from ringcrawl.node.frontier.job import Job
from ringcrawl.node.parse.answer import Answer
from ringcrawl.node.runtime.outage.path import Path, Witness
from ringcrawl.node.runtime.outage.paths import Paths, is_unrouted
from ringcrawl.node.runtime.outage.probes import Probes, may_be_proxys, needs_dns
from ringcrawl.protocol.codes import ErrorCode

log = logging.getLogger("ringcrawl")

PATIENCE = 120.0  # seconds of waiting for each domain that fails
STALL = 3.0  # seconds without any answer, after which open requests cause a test
_STALL_TESTS = 10.0  # seconds between those
_HUNG = 2.0  # seconds, after which a failed lookup is repeated before it counts
_LONGEST_PAUSE = 10.0  # seconds between tests, late in an outage
_PEERS = 3.0  # seconds to wait for another node to resolve a name
_STRANGERS = 10  # failing domains, besides the witnesses, that may lengthen the wait
_EXCUSES = 5  # free tries for one URL, which may itself be what brings the proxy down
_BY_DNS = (ErrorCode.NO_HOST, ErrorCode.DNS)


class Monitor:
    def __init__(
        self,
        core: Core,
        proxies: Proxies,
        clock: Callable[[], float],
        start: Callable[[Job], asyncio.Task[Answer | None]],
        cancel: Callable[[Job], object],
        spawn: Callable[[Coroutine[Any, Any, None]], object],
    ) -> None:
        """`start` and `cancel` act on jobs. `spawn` begins a task that ends with the node."""
        self._core, self._clock, self._cancel, self._spawn = core, clock, cancel, spawn
        self._probes = Probes(core, clock, start)
        self._paths = Paths(proxies, self._probes, core.reporter, clock)
        self._open: dict[Job, float] = {}  # when each began
        self._answered_at = self._stall_tested_at = -math.inf
        self._recovered_at = -math.inf  # a request that began before then, and failed, was not given a fair try
        self._asked_peers_at = math.inf
        self._excuses: Counter[str] = Counter()
        self._strangers: set[str] = set()

    async def attend(self, job: Job, visit: Callable[[Job], Awaitable[Answer]]) -> Answer | None:
        """The job's answer, or None if an outage spoilt it."""
        self._open[job] = began = self._clock()
        try:
            answer = await visit(job)
        finally:
            del self._open[job]
        response = answer.response
        suspect = _is_suspect(job.url, response)
        if answered := response.status is not None and not suspect:
            self._answered_at = answer.at
        self._paths.learn(job.url, response, answer.at, answered)
        if suspect and not self._was_spoilt(began):
            self._core.frontier.suspend(job, answer.at)
            await self._examine(job, response, answer.at)
        spoilt = self._was_spoilt(began) and (suspect or _is_incomplete(answer))
        if not spoilt and response.code is ErrorCode.DNS and answer.at > began + _HUNG:
            # The resolver may have come back while this lookup waited for a packet that was lost.
            spoilt = await self._probes.resolve(Witness(job.url)) is not None
        if spoilt and self._excuse(job):
            if self._core.outage and len(self._strangers) < _STRANGERS:
                self._strangers.add(registered_domain(hostname(job.url)))
            return None
        if self._excuses and response.code is not ErrorCode.WITHDRAWN:
            del self._excuses[job.url]
        return answer

    def watch(self, now: float) -> None:
        """Lost packets fail no request until its timeout, by when the outage may be over."""
        if self._open and not self._core.outage and now >= self._stall_tested_at + _STALL_TESTS:
            job, began = next(reversed(self._open.items()))
            if began > self._stall_tested_at and now >= max(self._answered_at, next(iter(self._open.values()))) + STALL:
                self._stall_tested_at = now
                self._spawn(self._examine_stall(job, now))
        self._core.warning = self._paths.warning()

    def _was_spoilt(self, began: float) -> bool:
        return bool(self._core.outage) or began <= self._recovered_at

    def _excuse(self, job: Job) -> bool:
        self._excuses[job.url] += 1
        return self._excuses[job.url] <= _EXCUSES

    # Verdicts

    async def _examine(self, job: Job, response: Response, since: float) -> None:
        host, referrer, proxy = hostname(job.url), job.page.referrer, response.proxy
        self._paths.borrow(referrer, response.address)
        if response.code in _BY_DNS and not (proxy or self._paths.resolver.witnesses):
            await self._ask_peers()
        names = self._paths.resolver
        if response.code in _BY_DNS:
            if not names.witnesses:
                self._paths.note_fruitless(None, host)
                if proxy and referrer and needs_dns(hostname(referrer)):
                    # The proxy resolved the referrer and this machine did not, so its DNS says nothing of the site.
                    response.code = ErrorCode.PROXY
            link = None if proxy else self._paths.link()
            await self._confirm(names, link, host, None, since)
            if link and response.code is ErrorCode.DNS:  # a cache on this side of the uplink may know the witnesses
                await self._confirm(link, None, host, None, since)
        elif proxy:
            await self._examine_proxy(proxy, host, response, since)
        elif response.address:
            await self._confirm(self._paths.link(response.address), names, host, response.address, since)

    async def _ask_peers(self) -> None:
        """This node has never resolved a name. The others began when it did, so they get a moment to have done so."""
        self._asked_peers_at = min(self._asked_peers_at, self._clock())
        while self._core.membership.peers and not self._core.reporter.names_resolved():
            if self._clock() > self._asked_peers_at + _PEERS:
                return
            await asyncio.sleep(0.1)
        if not self._paths.wary:
            self._paths.borrow_names()

    async def _examine_proxy(self, proxy: Proxy, host: str, response: Response, since: float) -> None:
        through, status = self._paths.through[proxy], response.detail or response.status
        if not through.listens.witnesses:
            self._paths.note_fruitless(proxy, host)
        elif status in (407, *GATEWAY):
            await self._confirm(through.reaches_sites, through.serves, host, None, since)
        elif await self._fails(through.listens, since):
            self._declare(through.listens)
        elif response.code is ErrorCode.PROXY:
            self._recovered_at = self._clock()
        else:
            await self._confirm(through.reaches_sites, through.speaks, host, None, since)

    async def _examine_stall(self, job: Job, since: float) -> None:
        """Nothing has failed yet, so a site is sent no request unless the proxy itself is silent."""
        host, proxy = hostname(job.url), self._paths.proxy_of(job.url)
        self._paths.borrow(job.page.referrer, None)
        if needs_dns(host) and not (proxy or self._paths.resolver.witnesses):
            await self._ask_peers()  # a resolver that hangs takes 20 s to fail a request
        names = self._paths.resolver
        if proxy:
            through = self._paths.through[proxy]
            if await self._fails(through.listens, since):
                self._declare(through.listens)
            elif await self._fails(through.reacts, since):
                self._declare(through.reacts, through.reaches_sites)
        else:
            await self._confirm(self._paths.link(), names, host, None, since)
        await self._confirm(names, None, host, None, since)

    async def _confirm(self, path: Path, other: Path | None, host: str, address: Address | None, since: float) -> None:
        """Declare an outage if `path` fails. If `host` is its only witness, `other` must fail too."""
        if self._core.outage:
            return
        if unrouted := next((each for each in (path, other) if each and is_unrouted(each)), None):
            self._declare(unrouted)
        elif path.has_others(host, address):
            if await self._fails(path, since):
                self._declare(path)
        elif other and await self._fails(other, since) and (not path.witnesses or await self._fails(path, since)):
            self._declare(other, path)

    async def _fails(self, path: Path, since: float) -> bool:
        failed = not self._core.outage and await path.fails(since)
        self._recovered_at = max(self._recovered_at, path.recovered_at)
        return failed

    # Waiting

    def _declare(self, *given: Path) -> None:
        if not self._core.outage and (paths := [path for path in given if path.witnesses]):
            cause = min(paths, key=self._paths.is_resolver)  # a dead uplink makes the resolver fail too
            self._core.outage, self._strangers = f"waits, and spends no tries, because {cause.complaint}", set()
            self._core.poll_members()
            self._spawn(self._wait(paths))

    async def _wait(self, paths: list[Path]) -> None:
        began = self._clock()
        tests = [asyncio.create_task(self._test_until_it_works(path, began)) for path in paths]
        try:
            doubted = began
            while not (done := (await asyncio.wait(tests, timeout=0.5, return_when=asyncio.FIRST_COMPLETED))[0]):
                if any(map(self._paths.is_certain, paths)):
                    doubted = self._clock()
                elif self._core.health.out and any(map(self._paths.is_resolver, paths)):
                    doubted = self._clock()  # nothing waits for it, and the others' names show when it works again
                    self._paths.borrow_names()
                elif self._clock() > doubted + self._patience(paths):
                    break
        finally:
            for test in tests:
                test.cancel()
        if done:
            done.pop().result()
            log.info("the outage is over, after %.0f s", self._clock() - began)
        else:
            log.info("no change after %.0f s, so the hosts themselves are taken to be down", self._clock() - began)
            self._paths.give_up(paths)
        self._core.outage, self._recovered_at, self._stall_tested_at = None, self._clock(), -math.inf
        if self._recovered_at > began + STALL and not all(map(self._paths.is_resolver, paths)):
            # TCP has backed off meanwhile, so these would hang for a long time yet.
            for job in filter(self._excuse, self._open):
                self._cancel(job)
        self._core.poll_members()

    async def _test_until_it_works(self, path: Path, began: float) -> None:
        while await path.fails(self._clock()):
            await asyncio.sleep(min(_LONGEST_PAUSE, (self._clock() - began) / 10))

    def _patience(self, paths: list[Path]) -> float:
        failing = [path.failing_domains for path in paths]
        return PATIENCE * max(1, sum(map(len, failing)) + len(self._strangers.difference(*failing)))


def _is_suspect(url: str, response: Response) -> bool:
    """Whether an outage could cause this. A refusal or a reset from a site shows that there is none."""
    if response.code in _BY_DNS:
        return True
    if response.proxy:
        return may_be_proxys(url, response)
    return response.lost or response.code is ErrorCode.TIMEOUT


def _is_incomplete(answer: Answer) -> bool:
    """Whether the answer is missing or cut off, or was rendered and so may lack what its scripts asked for."""
    rendered = answer.dom or (answer.parsed and answer.parsed.code is ErrorCode.UNFINISHED)
    return bool(rendered) or answer.response.code in (*NO_ANSWER, ErrorCode.CUT_OFF)
