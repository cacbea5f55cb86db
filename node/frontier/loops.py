"""URLs that a site generates without end."""

import re
from collections import Counter

from ringcrawl.node.common.urls import target
from ringcrawl.protocol.records import Page, Reach

MAX_HOPS = 10
MAX_LENGTH = 4096
MAX_SEGMENTS = 32
MAX_WORD = 8  # times that one word is in a path
MAX_EXTRA = 12  # repeated words in a path, all told
MAX_REPEATS = 3  # of one parameter in a query
MAX_BLANKS = 12  # of one `name=`, as forms with many empty rows send it

_QUERY_START = re.compile(r"(?:\?|%(?:25)*3F)([\w.-]+)", re.IGNORECASE)
_ESCAPED_AGAIN = re.compile(r"(?:amp(?:;|%(?:25)*3[Bb])){4}|%(?:25){6}")


def trap(page: Page) -> str | None:
    """Why the page is taken for a trap, if it is."""
    url = page.url
    if page.hops > MAX_HOPS:
        return f"a chain of more than {MAX_HOPS} redirects"
    if page.reach == Reach.LOOP:
        return "linked only from a page that repeats its parents under a longer path"
    if len(url) > MAX_LENGTH:
        return f"a URL of more than {MAX_LENGTH} characters"
    if page.depth == page.hops == 0:
        return None
    if ("amp" in url or "%25" in url) and _ESCAPED_AGAIN.search(url):
        return "a URL that is escaped over and over"
    if url.count("/") > MAX_WORD + 2 and (reason := _path_trap(target(url).partition("?")[0])):
        return reason
    return _query_trap(url.partition("?")[2]) if "?" in url else None


def _path_trap(path: str) -> str | None:
    segments = path.split("/")[1:]
    if len(segments) > MAX_SEGMENTS:
        return f"a path of more than {MAX_SEGMENTS} segments"
    # Numbers and placeholders such as `-` may repeat.
    words = [segment for segment in segments if segment.strip("0123456789-_")]
    if len(words) - len(set(words)) > MAX_EXTRA or _repeats(words, MAX_WORD):
        return "a path that nests within itself"
    return None


def _query_trap(query: str) -> str | None:
    pairs = query.split("&")
    if len(pairs) > MAX_REPEATS:
        filled = [pair for pair in pairs if pair and pair.partition("=")[1:] != ("=", "")]
        if _repeats(filled, MAX_REPEATS) or _repeats(pairs, MAX_BLANKS):
            return "a query that repeats itself"
    nests = "?" in query or "%3" in query
    if nests and any(_repeats(_QUERY_START.findall("?" + pair), MAX_REPEATS) for pair in pairs):
        return "a query that nests within itself"
    return None


def _repeats(parts: list[str], most: int) -> bool:
    return len(parts) - len(set(parts)) >= most and max(Counter(parts).values()) > most
