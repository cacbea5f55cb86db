"""Carries out the frontier's jobs: fetch, then parse."""

import resource
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from ringcrawl.node.common.compression import inflate
from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.engine.core import Core
from ringcrawl.node.fetch.client import Client, Credentials, Sizer
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.fetch.robots import MAX_SIZE
from ringcrawl.node.frontier.frontier import Job
from ringcrawl.node.frontier.host import group_id
from ringcrawl.node.frontier.results import Answer, encoding_of, is_page
from ringcrawl.node.parse.job import LARGEST_SITEMAP, Document, Parsed
from ringcrawl.node.parse.pool import ParserPool
from ringcrawl.node.plugins.recrawl.conditions import conditions, stored_document, to_read_again
from ringcrawl.protocol.codes import ErrorCode
from ringcrawl.protocol.records import Flag

if TYPE_CHECKING:
    from ringcrawl.node.config.access import Access
    from ringcrawl.node.plugins.render.renderer import Renderer

_SPARE_FILES = 200  # for the store, the peers and the parsers
_UNPARSED = 32  # pages for each parser, beyond which no fetch begins
_PARKED = 5000
_START = 8192  # decoded bytes that tell a body's type


class Visitor:
    def __init__(self, core: Core, workers: int, clock: Callable[[], float], access: "Access | None" = None) -> None:
        self._core, self._clock, self._workers, self._access = core, clock, workers, access
        self._parsers = ParserPool(workers)
        self._files = _raise_file_limit()
        self._limits = (0, 0)
        self._client = Client(1, 1, access)
        self._retired: list[Client] = []
        self._renderer: Renderer | None = None

    @property
    def has_room(self) -> bool:
        """Jobs that wait for a slot at a crowded address take no room, so that address holds up no other."""
        self._follow_settings()
        parked = min(self._client.parked, _PARKED)
        fetching = len(self._core.frontier.jobs) - self._parsers.backlog - parked
        return fetching < self._limits[0] and self._parsers.backlog < _UNPARSED * self._workers

    def _follow_settings(self) -> None:
        settings = self._core.rules.settings
        limits = min(settings.connections, max(8, self._files - _SPARE_FILES)), settings.address_connections
        if limits != self._limits:
            self._retired = [*self._retired[-3:], self._client]
            self._limits, self._client = limits, Client(*limits, self._access)

    async def visit(self, job: Job) -> Answer:
        rules, settings = self._core.rules, self._core.rules.settings
        max_size = (
            MAX_SIZE if job.robots else LARGEST_SITEMAP if job.page.sitemap else 0 if job.probe else settings.max_size
        )
        sizes = {} if job.robots or job.page.sitemap or job.probe else rules.downloads.sizes
        kinds: list[str] = []
        sizer = partial(self._size, job.url, kinds) if sizes else None
        rendering = bool(settings.render) and not job.page.sitemap and rules.downloads.rendered(job.page.url)
        stored = self._core.store.get(job.page.host_id, job.page.url) if job.revisit else None
        # What scripts build may change while the page that loads them does not.
        extra = conditions(job.page, self._core.store.head(stored)) if stored and stored.body_digest else None
        passes = rules.cookies.passes(job.url, rules.plan.now)
        response = await self._get(job, job.url, job.host.id, max_size, sizer, None if rendering else extra)
        at, wall, parsed = self._clock(), time.time(), None
        if is_page(response) and response.code is ErrorCode.SKIPPED:
            parsed = Parsed.skipped(Flag.PROBED if job.probe else Flag.UNWANTED, min(kinds, default=""))
        elif is_page(response) and not job.robots:
            document = self._document(job, response, max_size, sizes)
            parsed = await self._parsers.parse(document)
        answer = Answer(response, parsed, at, wall, passes)
        if rendering and parsed and parsed.kind == "html" and response.code is not ErrorCode.SKIPPED:
            answer = await self._render(job, answer, document)
        if job.revisit and (body := to_read_again(self._core.store, job.page, answer, settings.watch)):
            document = stored_document(self._document(job, Response(), max_size, sizes), job.page, body)
            answer = answer._replace(before=(await self._parsers.parse(document)).annotations)
        return answer

    def _document(self, job: Job, response: Response, max_size: int, sizes: dict[str, int]) -> Document:
        rules, settings = self._core.rules, self._core.rules.settings
        return Document(
            job.url,
            response.header("content-type"),
            encoding_of(response),
            response.all("x-robots-tag"),
            response.header("refresh"),
            response.body,
            max_size,
            settings.agent,
            job.page.sitemap,
            settings.requisites,
            response.seconds,
            response.length,
            sizes,
            rules.parse_options(job.page),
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
    ) -> Response:
        core, rules = self._core, self._core.rules
        # The rules have judged a page's own URL, but not one that was made up, or that robots.txt redirects to.
        if (job.page.task or url != job.page.url) and rules.action(url):
            credentials = "none"
        response = await self._client.get(
            url,
            site=str(jar),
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
            shared=rules.cookies.around(url),
        )
        if response.domain_cookies:
            for fact in rules.cookies.facts(url, response.domain_cookies, job.page.hops > 0, time.time()):
                core.put(fact)
        return response

    async def _render(self, job: Job, answer: Answer, document: Document) -> Answer:
        if self._renderer is None:
            from ringcrawl.node.plugins.render.renderer import Renderer

            self._renderer = Renderer(self._core, self._parsers)
        key, at = self._core.rules.key, answer.at

        async def get(url: str, max_size: int, extra: dict[str, str], credentials: Credentials) -> Response:
            nonlocal at
            host = group_id(host_id_of(url, key), key)
            try:
                return await self._get(job, url, host, max_size, None, extra, credentials)
            finally:
                if host == job.host.id:
                    at = self._clock()  # its delay counts from here

        return (await self._renderer.render(answer, document, get))._replace(at=at)

    def _size(self, url: str, kinds: list[str], response: Response, start: bytes) -> int:
        """How much to read of a body that starts so. `kinds` is told what it may be."""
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
        if self._renderer:
            await self._renderer.close()
        for client in (self._client, *self._retired):
            await client.close()


def _raise_file_limit() -> int:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = max(soft, 10_240 if hard == resource.RLIM_INFINITY else min(hard, 2**17))
    resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return wanted
