"""Logs in to a shop, goes through its listing, and gives one item for each product.

export SHOP_URL=https://shop.example/ SHOP_USER=ann SHOP_PASSWORD=...
ringcrawl crawl "$SHOP_URL" --scope page --script shop.py
ringcrawl export --items -o products.csv
"""

import os
from collections.abc import Iterator

import httpx
from parsel import Selector

import ringcrawl


def login(client: httpx.Client) -> None:
    form = client.get(os.environ["SHOP_URL"])  # which redirects to the login form
    token = Selector(form.text).css("[name=csrf]::attr(value)").get()
    fields = {"csrf": token, "user": os.environ["SHOP_USER"], "password": os.environ["SHOP_PASSWORD"]}
    client.post(form.url, data=fields).raise_for_status()


def parse(page: ringcrawl.Page) -> Iterator[object]:
    if "/product/" in page.url:
        yield {"name": page.title, "price": page.meta["price"], "stock": int(page.css(".stock::text").get("0"))}
    for card in page.css(".card"):
        yield page.follow(card.css("a")[0], meta={"price": float(card.css(".price::text")[0].get())})
    for link in page.css("a[rel=next]"):
        yield page.follow(link)
