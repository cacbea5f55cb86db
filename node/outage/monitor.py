"""Decides whose fault a failed request was, before anything is recorded.

A failure is the site's if its path has worked since, for an ordinary request or for a witness. It is ours if a
witness other than that site fails too, or if two independent paths do. The job is then called off, which costs it
nothing, and the node waits until a witness answers. A path that has never worked has no witness, and so no outage.

Witnesses may all have died at once, so the wait has a limit, unless the fault can be seen to lie here.
"""

import asyncio
import logging
import math
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from functools import partial
from typing import Any, NamedTuple

from node.access import Proxies, Proxy
from node.core import Core
from node.fetch.guard import Address
from node.fetch.proxy import GATEWAY
from node.fetch.response import Response
from node.frontier.host import NO_ANSWER
from node.frontier.job import Job
from node.frontier.results import Answer
from node.outage.path import Path
from node.outage.probes import HANGS, HANGS_UP, Probes, has_route, may_be_proxys, needs_dns, zone_of
from node.urls import hostname, origin, registered_domain
from protocol.codes import ErrorCode

log = logging.getLogger("ringcrawl")

PATIENCE = 120.0  # seconds of waiting for each domain that fails
STALL = 3.0  # seconds without any answer, after which open requests cause a test
_STALL_TESTS = 10.0  # seconds between those
_LONGEST_PAUSE = 10.0  # seconds between tests, late in an outage
_STRANGERS = 10  # domains that add to the wait without being witnesses
_EXCUSES = 5  # for one URL, which may itself be what brings the proxy down
_FRUITLESS = 3  # hosts that fail on a path that has never worked, before the node says so
_ZONES = ("public", "private", "loopback")
_BY_DNS = (ErrorCode.NO_HOST, ErrorCode.DNS)


class _Through(NamedTuple):
    """What must work for a request through a proxy."""

    listens: Path
    reacts: Path  # to a request about itself
    speaks: Path  # with an answer
    serves: Path  # which is not the one that it gives for a dead site
    sites: Path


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
        self._core, self._proxies, self._clock, self._cancel, self._spawn = core, proxies, clock, cancel, spawn
        probes = Probes(core, clock, start)
        self._names = {
            z: Path("its resolver fails for names that it had resolved", probes.resolve, clock) for z in _ZONES
        }
        self._links = {
            zone: Path("its network reaches no address that had answered", partial(probes.connect, zone), clock)
            for zone in _ZONES
        }
        self._through = {
            proxy: _Through(
                Path(f"{proxy} cannot be reached", partial(probes.ask_proxy, proxy, ()), clock),
                Path(f"{proxy} hangs", partial(probes.ask_proxy, proxy, (HANGS,)), clock),
                Path(f"{proxy} gives no answers", partial(probes.ask_proxy, proxy, (HANGS, HANGS_UP)), clock),
                Path(f"{proxy} fails every request", partial(probes.ask_proxy, proxy, (407, *GATEWAY)), clock),
                Path(f"{proxy} reaches no site that had answered", probes.fetch_robots, clock),
            )
            for proxy in (proxies.http, proxies.https)
            if proxy
        }
        self._open: dict[Job, float] = {}  # when each began
        self._answered_at = self._stall_tested_at = -math.inf
        self._recovered_at = -math.inf  # a request that began before then, and failed, was not given a fair try
        self._excuses: Counter[str] = Counter()
        self._strangers: set[str] = set()
        self._fruitless: dict[Proxy | None, set[str]] = defaultdict(set)  # None stands for the resolver

    async def attend(self, job: Job, visit: Callable[[Job], Awaitable[Answer]]) -> Answer | None:
        """The job's answer, or None if an outage spoilt it."""
        self._open[job] = began = self._clock()
        try:
            answer = await visit(job)
        finally:
            del self._open[job]
        response = answer.response
        suspect = _is_suspect(job.url, response)
        self._learn(job.url, response, answer.at, suspect)
        if suspect and not self._was_spoilt(began):
            self._core.frontier.suspend(job, answer.at)
            await self._examine(job, response, answer.at)
        if self._was_spoilt(began) and (suspect or _is_incomplete(answer)) and self._excuse(job):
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
        self._core.warning = next(self._warnings(), None)

    def _was_spoilt(self, began: float) -> bool:
        return bool(self._core.outage) or began <= self._recovered_at

    def _excuse(self, job: Job) -> bool:
        self._excuses[job.url] += 1
        return self._excuses[job.url] <= _EXCUSES

    # Witnesses

    def _learn(self, url: str, response: Response, at: float, suspect: bool) -> None:
        address, host, reporter = response.address, hostname(url), self._core.reporter
        zone = zone_of(address) if address else ""
        if address and needs_dns(host):
            self._names[zone].add(host, url)
            reporter.has("resolved")
        if suspect or response.status is None:
            return
        path = self._through[response.proxy].sites if response.proxy else self._links[zone]
        if response.proxy:
            path.add(host, origin(url) + "/", None, response.seconds)
            self._trust(response.proxy)
        else:
            path.add(address, url, address)
        path.worked_at, self._answered_at = max(path.worked_at, at - response.seconds), at
        reporter.has("answered")

    def _trust(self, proxy: Proxy) -> None:
        """The proxy has worked, and so is its own witness."""
        if not (through := self._through[proxy]).listens.witnesses:
            for path in (through.listens, through.reacts, through.speaks, through.serves):
                path.add(proxy, "http://proxy/")

    def _borrow(self, referrer: str, address: Address | None) -> None:
        """A node that has no witness yet takes the page that gave it the link, if another node can vouch for it."""
        if not referrer:
            return
        host, others_have = hostname(referrer), self._core.reporter.others_have
        if others_have("resolved") and needs_dns(host) and not _widest(self._names).witnesses:
            self._names[_ZONES[-1]].add(host, referrer)
        if others_have("answered"):
            if proxy := self._proxy_of(referrer):
                self._trust(proxy)
            elif not (link := self._links[zone_of(address) if address else "public"]).witnesses:
                link.add(host, referrer)

    def _proxy_of(self, url: str) -> Proxy | None:
        return self._proxies.of(url.startswith("https:"), hostname(url).strip("[]"))

    # Verdicts

    async def _examine(self, job: Job, response: Response, since: float) -> None:
        host, referrer, proxy = hostname(job.url), job.page.referrer, response.proxy
        self._borrow(referrer, response.address)
        names = _widest(self._names)
        if response.code in _BY_DNS:
            if not names.witnesses:
                self._note_fruitless(None, host)
                if proxy and referrer and needs_dns(hostname(referrer)):
                    # The proxy resolved the referrer and this machine did not, so its DNS says nothing of the site.
                    response.code = ErrorCode.PROXY
            link = None if proxy else _widest(self._links)
            await self._confirm(names, link, host, None, since)
            if link and response.code is ErrorCode.DNS:  # a cache on this side of the uplink may know the witnesses
                await self._confirm(link, None, host, None, since)
        elif proxy:
            await self._examine_proxy(proxy, host, response, since)
        elif response.address:
            await self._confirm(self._links[zone_of(response.address)], names, host, response.address, since)

    async def _examine_proxy(self, proxy: Proxy, host: str, response: Response, since: float) -> None:
        through, status = self._through[proxy], response.detail or response.status
        if not through.listens.witnesses:
            self._note_fruitless(proxy, host)
        elif status in (407, *GATEWAY):
            await self._confirm(through.sites, through.serves, host, None, since)
        elif await self._fails(through.listens, since):
            self._declare(through.listens)
        elif response.code is ErrorCode.PROXY:
            self._recovered_at = self._clock()
        else:
            await self._confirm(through.sites, through.speaks, host, None, since)

    async def _examine_stall(self, job: Job, since: float) -> None:
        """Nothing has failed yet, so a site is sent no request unless the proxy itself is silent."""
        self._borrow(job.page.referrer, None)
        host, names = hostname(job.url), _widest(self._names)
        if proxy := self._proxy_of(job.url):
            through = self._through[proxy]
            if await self._fails(through.listens, since):
                self._declare(through.listens)
            elif await self._fails(through.reacts, since):
                self._declare(through.reacts, through.sites)
        else:
            await self._confirm(_widest(self._links), names, host, None, since)
        await self._confirm(names, None, host, None, since)

    async def _confirm(self, path: Path, other: Path | None, host: str, address: Address | None, since: float) -> None:
        """Declare an outage if `path` fails, which takes the failure of `other` too if `host` is its only witness."""
        if self._core.outage:
            return
        if unrouted := next((each for each in (path, other) if each and _is_unrouted(each)), None):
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

    def _is_certain(self, path: Path) -> bool:
        """No site's death could make the path fail as it does."""
        return _is_unrouted(path) or any(path is through.listens for through in self._through.values())

    # Waiting

    def _declare(self, *paths: Path) -> None:
        if not self._core.outage:
            self._core.outage, self._strangers = f"waits, and spends no tries, because {paths[0].complaint}", set()
            self._core.wave()
            self._spawn(self._wait([path for path in paths if path.witnesses]))

    async def _wait(self, paths: list[Path]) -> None:
        began = self._clock()
        tests = [asyncio.create_task(self._test_until_it_works(path, began)) for path in paths]
        try:
            doubted = began
            while not (done := (await asyncio.wait(tests, timeout=0.5, return_when=asyncio.FIRST_COMPLETED))[0]):
                if any(map(self._is_certain, paths)):
                    doubted = self._clock()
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
            for path in paths:
                path.forget_failing()
        self._core.outage, self._recovered_at, self._stall_tested_at = None, self._clock(), -math.inf
        if self._recovered_at > began + STALL and any(path not in self._names.values() for path in paths):
            # TCP has backed off meanwhile, so these would hang for a long time yet.
            for job in filter(self._excuse, self._open):
                self._cancel(job)
        self._core.wave()

    async def _test_until_it_works(self, path: Path, began: float) -> None:
        while await path.fails(self._clock()):
            await asyncio.sleep(min(_LONGEST_PAUSE, (self._clock() - began) / 10))

    def _patience(self, paths: list[Path]) -> float:
        failing = [path.failing_domains for path in paths]
        return PATIENCE * max(1, sum(map(len, failing)) + len(self._strangers.difference(*failing)))

    def _note_fruitless(self, proxy: Proxy | None, host: str) -> None:
        if len(hosts := self._fruitless[proxy]) < _FRUITLESS:
            hosts.add(host)

    def _warnings(self) -> Iterator[str]:
        for proxy, hosts in self._fruitless.items():
            path = self._through[proxy].listens if proxy else _widest(self._names)
            if len(hosts) == _FRUITLESS and not path.witnesses:
                what = f"no request has got through {proxy}" if proxy else "its resolver has resolved no name"
                yield f"{what}, so hosts are failing; if the fault is not theirs, mend it and run again"


def _widest(paths: dict[str, Path]) -> Path:
    """The one that depends on the most, among those that have witnesses."""
    return next((path for path in paths.values() if path.witnesses), paths[_ZONES[0]])


def _is_unrouted(path: Path) -> bool:
    return bool(path.witnesses) and not any(map(has_route, path.witnesses.values()))


def _is_suspect(url: str, response: Response) -> bool:
    """An outage could cause this. A refusal or a reset from a site shows that there is none."""
    if response.code in _BY_DNS:
        return True
    if response.proxy:
        return may_be_proxys(url, response)
    return response.lost or response.code is ErrorCode.TIMEOUT


def _is_incomplete(answer: Answer) -> bool:
    """Or it was rendered, and so may lack what its scripts asked for."""
    rendered = answer.rendered or (answer.parsed and answer.parsed.code is ErrorCode.RENDER)
    return bool(rendered) or answer.response.code in (*NO_ANSWER, ErrorCode.CUT_OFF)
