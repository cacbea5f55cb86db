"""URLs that a site generates without end."""

from collections import Counter

from node.urls import target
from protocol.records import LOOPING, Page

MAX_HOPS = 10
MAX_LENGTH = 4096
MAX_SEGMENTS = 32
MAX_REPEATS = 3  # of one word in a path, or of one name and value in a query
MAX_EXTRA = 5  # repeated words in a path, all told


def trap(page: Page) -> str | None:
    """Why the page is taken for a trap, if it is. Numbers may repeat, as they do in dates and map tiles."""
    url = page.key
    if page.hops > MAX_HOPS:
        return f"a chain of more than {MAX_HOPS} redirects"
    if page.depth == LOOPING:
        return "linked only from a page that repeats its parent under a longer path"
    if len(url) > MAX_LENGTH:
        return f"a URL of more than {MAX_LENGTH} characters"
    if page.depth == page.hops == 0 or (url.count("/") < MAX_REPEATS + 3 and "&" not in url):
        return None
    path, _, query = target(url).partition("?")
    segments = path.split("/")[1:]
    if len(segments) > MAX_SEGMENTS:
        return f"a path of more than {MAX_SEGMENTS} segments"
    words = [segment for segment in segments if segment and not segment.isdigit()]
    if len(words) - len(set(words)) > MAX_EXTRA or _repeats(words):
        return "a path that nests within itself"
    if _repeats([pair for pair in query.split("&") if pair.partition("=")[2]]):
        return "a query that repeats itself"
    return None


def _repeats(parts: list[str]) -> bool:
    return len(parts) - len(set(parts)) >= MAX_REPEATS and max(Counter(parts).values()) > MAX_REPEATS
