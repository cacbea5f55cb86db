"""What a viewer may ask of the crawl: a search, what became of a URL, and a page's stored text."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any, Literal

import msgspec

from ringcrawl.node.client.locate import Connection, Reader
from ringcrawl.node.client.lookup import UNKNOWN, look_up
from ringcrawl.node.client.pages import Found, Pages, Source
from ringcrawl.node.client.remote import Remote
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.kinds import names_in
from ringcrawl.node.common.times import iso
from ringcrawl.node.config.seeds import parse_text
from ringcrawl.node.export.record import content, fields
from ringcrawl.node.export.why import as_written, explain
from ringcrawl.node.plugins.search import client
from ringcrawl.node.plugins.search.messages import LONGEST_QUERY, Search
from ringcrawl.protocol.messages import RingInfo, Rows
from ringcrawl.protocol.records import HOST_BITS
from ringcrawl.ring.view import View

FILTERS = ("site", "type", "lang", "after", "before")
_TEXT = 200_000  # characters in one answer
_PATIENCE = 2.0  # seconds, after which a node's copies stand in for it

Parameters = Mapping[str, str]


class UnknownError(RingcrawlError):
    pass


def _number(given: Parameters, name: str, default: int, lowest: int, highest: int) -> int:
    text = given.get(name) or str(default)
    if not (text.isascii() and text.isdigit() and len(text) < 12 and lowest <= int(text) <= highest):
        raise RingcrawlError(f"{name} must be a whole number from {lowest} to {highest:,}")
    return int(text)


def search(given: Parameters, crawls: Mapping[str, Connection], unread: list[str]) -> dict[str, Any]:
    """`unread` says what is wrong with the other crawls."""
    filters = {name: value for name in FILTERS if (value := given.get(name, "").strip())}
    filters |= {name: ",".join(names) for name in ("type", "lang") if (names := names_in([filters.get(name, "")]))}
    if spaced := [name for name, value in filters.items() if len(value.split()) > 1]:
        raise RingcrawlError(f"the filter {spaced[0]} takes one value, without spaces")
    if (sort := given.get("sort") or "relevance") not in ("relevance", "date"):
        raise RingcrawlError("sort must be relevance or date")
    # The filters go first, where a stray quote cannot swallow them.
    narrowing = " ".join(f"{name}:{value}" for name, value in filters.items())
    query = f"{narrowing} {given.get('q', '')}".strip()
    like = given.get("like", "").strip()
    if not (query or like):
        raise RingcrawlError("give the words to search for as q")
    if max(len(query), len(like)) > LONGEST_QUERY:
        raise RingcrawlError(f"a query may have at most {LONGEST_QUERY:,} characters")
    limit, offset = _number(given, "limit", 10, 1, 100), _number(given, "offset", 0, 0, 10_000)
    prefer, hide = (tuple(names_in([given.get(name, "")])) for name in ("prefer", "hide"))
    order: Literal["date", "relevance"] = "date" if sort == "date" else "relevance"
    results = client.search_several(
        crawls, Search(query, limit, offset, order, like, prefer, hide, bool(given.get("exact")))
    )
    only = next(iter(crawls))  # whose hits carry no name
    hits = [
        msgspec.structs.asdict(hit) | {"date": iso(hit.date) if hit.date else None, "crawl": hit.crawl or only}
        for hit in results.hits
    ]
    return msgspec.structs.asdict(results) | {
        "hits": hits,
        "corrected": results.corrected and results.corrected.removeprefix(narrowing).strip(),
        "partial": "; ".join(filter(None, [results.partial, *unread])) or None,
    }


class _Brisk:
    """A running ring, read without long waits for a node that has just died."""

    def __init__(self, remote: Remote, info: RingInfo) -> None:
        self._remote, self._info = remote, info

    def info(self) -> RingInfo:
        return self._info

    def sources(self, info: RingInfo) -> dict[str, Source]:
        heard = (x for x in info.table if x.active and x.incarnation and x.name not in info.silent)
        return {x.name: partial(self._remote.ask_at, x.address, kind=Rows, seconds=_PATIENCE) for x in heard}


def _find(given: Parameters, info: RingInfo, crawl: Reader, with_content: bool) -> tuple[str, Found | None]:
    if not (text := given.get("url", "").strip()):
        raise RingcrawlError("give the URL to look up as url")
    seed = parse_text(text)
    pages = Pages(_Brisk(crawl, info) if isinstance(crawl, Remote) else crawl)
    # Several POSTs may share a URL, and only their keys tell them apart.
    post = re.search(r"#POST-\w+$", text)
    posts = pages.look([seed.url + post[0]], content=with_content).values() if post else ()
    found = next(iter(posts), None) or look_up(pages, text, seed, with_content)
    if found is None and pages.shortfall:
        raise UnknownError(f"{as_written(seed.url)} is unknown to the nodes that answer, but {pages.shortfall}")
    return found.page.key if found else seed.url, found


def why(given: Parameters, info: RingInfo, crawl: Reader) -> dict[str, Any]:
    url, found = _find(given, info, crawl, False)
    position = host_id_of(url, info.key) >> HOST_BITS
    holders = View(info.table, info.replicas, info.virtual_nodes).placement.holders(position)
    place = {"url": as_written(url), "key": url, "position": position, "holders": holders}
    if found is None:
        facts = {"state": "unknown", "reason": UNKNOWN}
        return {"state": "unknown", "why": facts | {"owner": holders[0]}} | place
    return fields(found) | {"why": explain(found, info.settings) | {"owner": holders[0]}} | place


def page(given: Parameters, info: RingInfo, crawl: Reader) -> dict[str, Any]:
    offset = _number(given, "offset", 0, 0, 2**32)
    url, found = _find(given, info, crawl, True)
    if found is None:
        raise UnknownError(f"{as_written(url)} is unknown: {UNKNOWN}")
    stored, end = content(found), offset + _TEXT
    length = len(stored.text or "")
    return fields(found) | {
        "url": as_written(url),
        "key": url,
        "title": stored.title,
        "text": stored.text and stored.text[offset:end],
        "length": length,
        "next": end if end < length else None,
    }
