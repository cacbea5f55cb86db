"""What has become of a URL. A node works this out from the record and the ring's settings; it is never sent."""

from enum import IntEnum
from functools import cache
from typing import Self
from zlib import crc32


class State(IntEnum):
    QUEUED = 0
    RETRY = 1
    SITEMAP = 2  # a robots.txt or sitemap that is yet to be read
    FETCHED = 3
    PARTIAL = 4
    REDIRECT = 5
    DEAD = 6
    FAILED = 7
    ROBOTS = 8
    ADDRESS = 9
    EXCLUDED = 10
    TRAP = 11
    SCOPE = 12
    INCLUDE = 13
    DEPTH = 14
    NOFOLLOW = 15
    INTERNAL = 16  # a robots.txt or sitemap that needs no more work
    FACT = 17
    ASIDE = 18  # a requisite or an outside link that is yet to be tried; no page limit holds it back
    PROBED = 19
    TYPE = 20
    SHELL = 21
    UNREAD = 22
    CALENDAR = 23
    SESSION = 24
    FACETS = 25
    FARM = 26
    SOFT404 = 27
    LANGUAGE = 28
    TOPIC = 29
    ACTION = 30
    PATTERN = 31


FIRST_REASON = 1024


class Reason(int):
    """The state of a URL that a plug-in has left out. The number follows from the name, so all nodes agree on it.

    A URL that is `skipped` lies outside the crawl. Any other is refused, and so is exported by default.
    """

    name: str
    text: str

    def __new__(cls, name: str, text: str = "", *, skipped: bool = False) -> Self:
        reason = super().__new__(cls, FIRST_REASON + 2 * crc32(name.encode()) + skipped)
        reason.name, reason.text = name, text or name
        return reason


WORK = frozenset({State.QUEUED, State.RETRY, State.SITEMAP, State.ASIDE})
AHEAD = (State.RETRY, State.ASIDE)  # work that goes ahead of a host's queue
PAGES = frozenset({State.FETCHED, State.PARTIAL, State.SHELL, State.UNREAD})
FETCHED = frozenset({*PAGES, State.REDIRECT, State.PROBED})
JUNK = {
    State.CALENDAR: "in an endless calendar",
    State.SESSION: "known pages under another session id",
    State.FACETS: "combinations of filters that show nothing new",
    State.FARM: "in a generated link farm",
    State.SOFT404: "soft 404s: error pages that answer 200",
}
REFUSED = {
    State.ROBOTS: "forbidden by robots.txt",
    State.ADDRESS: "at a private address (see allow_networks), or outside networks",
    State.EXCLUDED: "matched by exclude",
    State.PATTERN: "a pattern ran out of time on the URL",
    State.ACTION: "held back, since the link may act on the site (see allow_actions)",
    State.TRAP: "in a loop of paths or redirects",
    State.TYPE: "of a type that the types setting leaves out",
    State.LANGUAGE: "in a language that the languages setting leaves out",
    **JUNK,
}
OUTSIDE = {
    State.SCOPE: "out of scope",
    State.INCLUDE: "not matched by include",
    State.DEPTH: "beyond max_depth",
    State.NOFOLLOW: "linked only with nofollow",
    State.TOPIC: "too far from any relevant page",
}
EXPORTED = frozenset({State.RETRY, State.DEAD, State.FAILED, *FETCHED, *REFUSED})


@cache
def word(state: int) -> str:
    """The state as users see it."""
    if state in FETCHED:
        return "fetched"
    if state in REFUSED:
        return "refused"
    if state in OUTSIDE:
        return "skipped"
    return "retrying" if state == State.RETRY else "queued" if state in WORK else State(state).name.lower()
