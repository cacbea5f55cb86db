"""Scrapy as its guide to broad crawls has it, with LinkExtractor, its duplicate filter and a feed export."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import etree
from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor

from benchmarks.crawlers import extract

_TEXTS = etree.XPath("descendant::text()", smart_strings=False)
BROAD = {
    "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.DownloaderAwarePriorityQueue",
    "CONCURRENT_REQUESTS": 100,
    "REACTOR_THREADPOOL_MAXSIZE": 20,
    "LOG_LEVEL": "INFO",
    "COOKIES_ENABLED": False,
    "RETRY_ENABLED": False,
    "DOWNLOAD_TIMEOUT": 15,
    "DEPTH_PRIORITY": 1,
    "SCHEDULER_DISK_QUEUE": "scrapy.squeues.PickleFifoDiskQueue",
    "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
    # With no delay at all, Scrapy 2.19 exceeds its limit for a host, and pays for a new connection for most pages.
    "DOWNLOAD_DELAY": 0.001,
    "ROBOTSTXT_OBEY": True,
    "DOWNLOAD_VERIFY_CERTIFICATES": True,
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
}


class Broad(Spider):
    name = "broad"
    extractor = LinkExtractor(process_value=lambda url: url.partition("#")[0], deny_extensions=(), unique=False)

    async def start(self) -> Any:
        for url in self.start_urls:
            yield Request(url)

    def parse(self, response: HtmlResponse) -> Iterator[Request | dict[str, Any]]:
        found, site = self.extractor.extract_links(response), extract.origin(response.url)
        links = [{"url": link.url, "text": link.text.strip(), "nofollow": link.nofollow} for link in found]
        root = response.selector.root
        etree.strip_elements(root, "script", "style", with_tail=False)
        text = " ".join(" ".join(_TEXTS(root.find("body"))).split())
        yield {"url": response.url, "title": root.findtext("head/title"), "text": text, "links": links}
        # One request for each target spares the duplicate filter a page's many links to sections of another.
        targets = dict.fromkeys(link.url for link in found if not link.nofollow)
        yield from (Request(url) for url in targets if url.startswith(site))


def main(seeds: str, output: str, per_host: str) -> None:
    feeds = {output: {"format": "jsonlines", "encoding": "utf-8"}}
    process = AsyncCrawlerProcess(BROAD | {"CONCURRENT_REQUESTS_PER_DOMAIN": int(per_host), "FEEDS": feeds})
    process.crawl(Broad, start_urls=Path(seeds).read_text().split())
    process.start()
