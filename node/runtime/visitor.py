"""Carries out the frontier's jobs: fetch, then parse."""

import asyncio
import resource
import time
from collections.abc import Callable, Collection
from functools import partial

from ringcrawl.node.common import registry
from ringcrawl.node.common.compression import inflate
from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.urls import normalise
from ringcrawl.node.config.access import Access
from ringcrawl.node.engine.core import Core
from ringcrawl.node.fetch.client import Client, Credentials, Sizer
from ringcrawl.node.fetch.library import httpx
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.fetch.robots import MAX_SIZE
from ringcrawl.node.fetch.transport import Terms
from ringcrawl.node.frontier.frontier import Job
from ringcrawl.node.frontier.host import group_id
from ringcrawl.node.frontier.results import encoding_of, is_page
from ringcrawl.node.parse.answer import Answer
from ringcrawl.node.parse.job import LARGEST_SITEMAP, Document, Parsed
from ringcrawl.node.parse.pool import ParserPool
from ringcrawl.node.runtime.hooks import Fetch, RuntimeHooks, Visit
from ringcrawl.node.runtime.request_log import RequestLog
from ringcrawl.protocol.codes import ErrorCode
from ringcrawl.protocol.records import Flag

_SPARE_FILES = 200  # for the store, the peers and the parsers
_UNPARSED = 32  # pages for each parser, beyond which no fetch begins
_PARKED = 5000  # jobs, at most, that wait for a slot at their address without counting against `connections`
_START = 8192  # decoded bytes that tell a body's type


class Visitor:
    def __init__(
        self,
        core: Core,
        workers: int,
        clock: Callable[[], float],
        access: Access,
        hooks: Collection[RuntimeHooks],
        requests: RequestLog | None,
    ) -> None:
        self._requests = requests
        self._core, self._clock, self._workers, self._access = core, clock, workers, access
        self._parsers = ParserPool(workers)
        if not core.membership.peers:  # it will get the first page, so its parser starts while it settles
            self._parsers.warm_up()
        self.parse = self._parsers.parse
        for each in hooks:
            each.parse = self.parse
        self._files = _raise_file_limit()
        self._limits = (0, 0)
        self._client = Client(1, 1, access)
        self._retired: list[Client] = []
        self._hooks = [each for each in hooks if type(each).follows_up is not RuntimeHooks.follows_up]

    @property
    def has_room(self) -> bool:
        """Whether a job may begin. Those that wait for a crowded IP address do not count, so it holds up no other."""
        self._follow_settings()
        parked = min(self._client.parked, _PARKED)
        fetching = len(self._core.frontier.jobs) - self._parsers.backlog - parked
        return fetching < self._limits[0] and self._parsers.backlog < _UNPARSED * self._workers

    def _follow_settings(self) -> None:
        settings = self._core.rules.settings
        limits = min(settings.connections, max(8, self._files - _SPARE_FILES)), settings.address_connections
        if limits != self._limits:
            self._retired = [*self._retired[-3:], self._client]
            self._limits, self._client = limits, Client(*limits, self._access, self._client.sessions)

    async def visit(self, job: Job) -> Answer:
        rules, settings = self._core.rules, self._core.rules.settings
        max_size = (
            MAX_SIZE if job.robots else LARGEST_SITEMAP if job.page.sitemap else 0 if job.probe else settings.max_size
        )
        sizes = {} if job.robots or job.page.sitemap or job.probe else rules.downloads.sizes
        kinds: list[str] = []
        sizer = partial(self._size, job.url, kinds) if sizes else None
        hooks = [each for each in self._hooks if each.follows_up(job)]
        headers: dict[str, str] = {}
        for each in reversed(hooks):
            headers = each.headers(job, headers)
        sibling_cookies = rules.cookies.from_siblings(job.url, rules.now)
        post = b"" if job.robots else job.page.post
        send = partial(self._get, job, job.url, job.host.id, max_size, sizer=sizer, extra=headers, post=post)
        if hooks and (own := next((each for each in hooks if each.fetches(job)), None)):
            response = await own.fetch(
                Fetch(job, send, partial(self._get_more, job), self._exchange, self._client.log_in)
            )
        else:
            response = await send()
        at, wall, parsed = self._clock(), time.time(), None
        document = self._document(job, response, max_size, sizes, wall)
        if is_page(response) and response.code is ErrorCode.SKIPPED:
            parsed = Parsed.skipped(Flag.PROBED if job.probe else Flag.UNWANTED, min(kinds, default=""))
        elif is_page(response) and not job.robots:
            parsed = await self.parse(document)
        answer = Answer(response, parsed, at, wall, sibling_cookies)
        return await self._follow_up(hooks, job, document, answer) if hooks else answer

    def _document(self, job: Job, response: Response, max_size: int, sizes: dict[str, int], wall: float) -> Document:
        rules, settings = self._core.rules, self._core.rules.settings
        return Document(
            url=job.url,
            content_type=response.header("content-type"),
            content_encoding=encoding_of(response),
            robots_tags=response.all("x-robots-tag"),
            refresh=response.header("refresh"),
            body=response.body,
            max_size=max_size,
            agent=settings.agent,
            sitemap=job.page.sitemap,
            requisites=settings.requisites,
            actions=bool(rules.scope.logins),
            seconds=response.seconds,
            length=response.length,
            sizes=sizes,
            readers=registry.readers(),
            annotators=rules.annotators(job.page),
            status=response.status or 0,
            head=response.head,
            fetched_at=max(0, int(wall * 1000)),
        )

    async def _get(
        self,
        job: Job,
        url: str,
        jar: int,
        max_size: int,
        sizer: Sizer | None = None,
        extra: dict[str, str] | None = None,
        credentials: Credentials = "all",
        post: bytes = b"",
    ) -> Response:
        core, rules = self._core, self._core.rules
        # The rules have judged a page's own URL, but not one that was made up, or that robots.txt redirects to.
        if (job.page.task or url != job.page.url) and rules.action(url):
            credentials = "none"
        asking = self._client.get(
            url,
            jar=str(jar),
            user_agent=rules.settings.user_agent,
            timeout=rules.settings.timeout,
            max_size=max_size,
            networks=rules.networks,
            only=rules.only,
            trusted=rules.scope.trusts(url),
            cleared=lambda: core.cleared(job, self._clock()),
            sizer=sizer,
            extra=extra,
            credentials=credentials,
            shared=rules.cookies.of_domain(url),
            post=post,
        )
        response = await (self._requests.fetch(job, url, bool(post), asking) if self._requests else asking)
        if response.domain_cookies:
            for fact in rules.cookies.facts(url, response.domain_cookies, job.page.hops > 0, time.time()):
                core.put(fact)
        return response

    async def _get_more(
        self, job: Job, url: str, max_size: int, extra: dict[str, str], credentials: Credentials
    ) -> Response:
        key = self._core.rules.key
        return await self._get(job, url, group_id(host_id_of(url, key), key), max_size, None, extra, credentials)

    async def _exchange(self, request: httpx.Request) -> httpx.Response:
        """The host's delay follows each, since the next request is mostly to the same host."""
        rules = self._core.rules
        trusted = rules.scope.trusts(normalise(str(request.url)) or "http://invalid/")
        terms = Terms(rules.networks, trusted, lambda: True, asyncio.timeout(rules.settings.timeout), rules.only)
        try:
            asking = self._client.exchange(request, terms, rules.settings.max_size)
            return await (self._requests.login(request, asking) if self._requests else asking)
        finally:
            await asyncio.sleep(rules.settings.delay)

    async def _follow_up(self, hooks: list[RuntimeHooks], job: Job, document: Document, answer: Answer) -> Answer:
        key, at = self._core.rules.key, answer.at

        async def get(url: str, max_size: int, extra: dict[str, str], credentials: Credentials) -> Response:
            nonlocal at
            try:
                return await self._get_more(job, url, max_size, extra, credentials)
            finally:
                if group_id(host_id_of(url, key), key) == job.host.id:
                    at = self._clock()  # its delay counts from here

        for each in hooks:
            answer = await each.after_fetch(Visit(job, document, get, self.parse), answer)
        return answer if at == answer.at else answer._replace(at=at)

    def _size(self, url: str, kinds: list[str], response: Response, start: bytes) -> int:
        """How many bytes to read of a body that begins with `start`. Adds the types that it may have to `kinds`."""
        from ringcrawl.node.parse.sniff import possible_kinds  # imports lxml

        rules = self._core.rules
        if not is_page(response):
            return rules.settings.max_size
        start = inflate(start, encoding_of(response), _START)[0]
        kinds += possible_kinds(url, response.header("content-type") or "", start)
        return max(map(rules.downloads.size, kinds))

    def tidy(self) -> None:
        for client in (self._client, *self._retired):
            client.tidy()

    async def close(self) -> None:
        await self._parsers.close()
        for client in (self._client, *self._retired):
            await client.close()


def _raise_file_limit() -> int:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = max(soft, 10_240 if hard == resource.RLIM_INFINITY else min(hard, 2**17))
    resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return wanted
