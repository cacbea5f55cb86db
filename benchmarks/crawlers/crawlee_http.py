"""Crawlee's HttpCrawler on uvloop, with storage in memory, lean extraction and a plain seen-set."""

import asyncio
import gc
from collections import defaultdict
from datetime import timedelta
from pathlib import Path
from typing import Any

import msgspec
import uvloop
from crawlee import ConcurrencySettings, Request
from crawlee.crawlers import HttpCrawler, HttpCrawlingContext
from crawlee.http_clients import HttpCrawlingResult, ImpitHttpClient
from crawlee.storage_clients import MemoryStorageClient

from benchmarks.crawlers import extract


class HostLimitedClient(ImpitHttpClient):
    """Crawlee has no limit for each host, and queues a host's pages together.

    A high total alone would send them all at once, each on a new connection. So either the total is the limit for a
    host, which costs no CPU to enforce, or this client enforces it. Both ways are measured.
    """

    def __init__(self, per_host: int) -> None:
        super().__init__()
        self._turns = defaultdict[str, asyncio.Semaphore](lambda: asyncio.Semaphore(per_host))

    async def crawl(self, request: Request, **options: Any) -> HttpCrawlingResult:
        async with self._turns[extract.origin(request.url)]:
            return await super().crawl(request, **options)


async def _crawl(seeds: str, output: str, per_host: str, total: str = "") -> None:
    urls, limit = Path(seeds).read_text().split(), int(total or per_host)
    seen = set(urls)
    crawler = HttpCrawler(
        storage_client=MemoryStorageClient(),
        http_client=HostLimitedClient(int(per_host)) if total else None,
        concurrency_settings=ConcurrencySettings(limit, limit, desired_concurrency=limit),
        respect_robots_txt_file=True,
        use_session_pool=False,
        max_request_retries=0,
        request_handler_timeout=timedelta(minutes=5),
        configure_logging=False,
    )

    @crawler.router.default_handler
    async def handle(context: HttpCrawlingContext) -> None:
        page = extract.read(context.request.url, await context.http_response.read())
        file.write(msgspec.json.encode(page) + b"\n")
        if new := list(extract.unseen(page, seen)):
            await context.add_requests(new)

    gc.freeze()
    gc.set_threshold(20_000, 20, 50)
    with open(output, "wb") as file:
        await crawler.run(urls)


def main(*arguments: str) -> None:
    uvloop.run(_crawl(*arguments))
