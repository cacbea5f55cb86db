"""Scrapy stripped for speed: aiohttp on uvloop without Twisted's reactor, lean extraction and a plain seen-set."""

import gc
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import Response
from zlib_ng import zlib_ng

from benchmarks.crawlers import extract

_HANDLER = "scrapy.core.downloader.handlers._aiohttp.AiohttpDownloadHandler"
_GZIP = {"Accept-Encoding": "gzip"}
SETTINGS = {
    "TWISTED_REACTOR_ENABLED": False,
    "ASYNCIO_EVENT_LOOP": "uvloop.Loop",
    "DOWNLOAD_HANDLERS_BASE": {"http": _HANDLER, "https": _HANDLER},
    "DOWNLOADER_MIDDLEWARES_BASE": {
        "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": 100,
        "scrapy.downloadermiddlewares.useragent.UserAgentMiddleware": 500,
        "scrapy.downloadermiddlewares.redirect.RedirectMiddleware": 600,
    },
    "SPIDER_MIDDLEWARES_BASE": {},
    "EXTENSIONS_BASE": {},
    "DUPEFILTER_CLASS": "scrapy.dupefilters.BaseDupeFilter",
    "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",
    "STATS_CLASS": "scrapy.statscollectors.DummyStatsCollector",
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
    "CONCURRENT_ITEMS": 1,
    "CONCURRENT_REQUESTS": 100,
    "LOG_LEVEL": "WARNING",
    "ROBOTSTXT_OBEY": True,
    "DOWNLOAD_VERIFY_CERTIFICATES": True,
}


class Fastest(Spider):
    name = "fastest"
    seen: set[str]
    file: BinaryIO

    async def start(self) -> Any:
        for url in self.start_urls:
            yield Request(url, headers=_GZIP)

    def parse(self, response: Response) -> Iterator[Request]:
        if response.status == 200:
            page = extract.read(response.url, zlib_ng.decompress(response.body, 31))
            self.file.write(msgspec.json.encode(page) + b"\n")
            yield from (Request(url, headers=_GZIP) for url in extract.unseen(page, self.seen))


def main(seeds: str, output: str, per_host: str) -> None:
    urls = Path(seeds).read_text().split()
    process = AsyncCrawlerProcess(SETTINGS | {"CONCURRENT_REQUESTS_PER_DOMAIN": int(per_host)})
    with open(output, "wb") as file:
        process.crawl(Fastest, start_urls=urls, seen=set(urls), file=file)
        gc.freeze()
        gc.set_threshold(20_000, 20, 50)
        process.start()
