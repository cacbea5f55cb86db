"""The shop's items. The spider in `scrapy_shop` calls this too, so both run the very same selectors."""

from collections.abc import Iterator
from typing import Any


def parse(page: Any) -> Iterator[Any]:
    if "/product-" in page.url:
        yield {
            "url": page.url,
            "name": page.css("h1::text").get(),
            "price": float(page.css(".price::text").get()),
            "features": page.css(".features li::text").getall(),
            "listed": page.meta["listed"],
        }
        return
    for card in page.css(".card"):
        yield page.follow(card.css("a::attr(href)").get(), meta={"listed": card.css(".cost::text").get()})
    for href in page.css("a[rel=next]::attr(href)").getall():
        yield page.follow(href)
