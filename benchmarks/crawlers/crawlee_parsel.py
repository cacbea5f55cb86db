"""Crawlee's ParselCrawler on uvloop, with storage in memory, lean extraction and a plain seen-set."""

import gc
import sys
from datetime import timedelta
from pathlib import Path

import msgspec
import uvloop
from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler, ParselCrawlingContext
from crawlee.storage_clients import MemoryStorageClient

from benchmarks.crawlers import extract


async def main(seeds: str, output: str, per_host: str) -> None:
    urls, limit = Path(seeds).read_text().split(), int(per_host)
    seen = set(urls)
    crawler = ParselCrawler(
        storage_client=MemoryStorageClient(),
        # Crawlee has no limit for each host. Its overall one keeps it from opening a connection for every page.
        concurrency_settings=ConcurrencySettings(limit, limit, desired_concurrency=limit),
        respect_robots_txt_file=True,
        use_session_pool=False,
        max_request_retries=0,
        request_handler_timeout=timedelta(minutes=5),
        configure_logging=False,
    )

    @crawler.router.default_handler
    async def handle(context: ParselCrawlingContext) -> None:
        url, root = context.request.url, context.selector.root
        page = extract.record(url, root, extract.links(url, root))
        file.write(msgspec.json.encode(page) + b"\n")
        if new := list(extract.unseen(page, seen)):
            await context.add_requests(new)

    gc.freeze()
    gc.set_threshold(20_000, 20, 50)
    with open(output, "wb") as file:
        await crawler.run(urls)


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
