"""A plain Scrapy spider with a feed export. It extracts neither text nor links, and stores no page."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess

from benchmarks.crawlers import shop_script
from benchmarks.crawlers.scrapy_broad import BROAD


class Shop(Spider):
    name = "shop"

    def parse(self, response: Any) -> Iterator[Any]:
        return shop_script.parse(response)


def main(seeds: str, output: str, per_host: str) -> None:
    settings = {"CONCURRENT_REQUESTS_PER_DOMAIN": int(per_host), "FEEDS": {output: {"format": "jsonlines"}}}
    process = AsyncCrawlerProcess(BROAD | settings)
    process.crawl(Shop, start_urls=Path(seeds).read_text().split())
    process.start()
