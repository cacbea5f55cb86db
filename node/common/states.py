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
    INTERNAL = 16  # a robots.txt, sitemap or task that needs no more work
    FACT = 17
    ASIDE = 18  # a requisite or an outside link that is yet to be tried; no page limit holds it back
    PROBED = 19  # only its status was asked for
    TYPE = 20
    SHELL = 21  # seemingly empty until its scripts have run
    UNREAD = 22  # reading it needs an extra that is not installed
    ACTION = 23
    PATTERN = 24
    STALE = 25  # it is fetched, but a plug-in has yet to read the stored response again
    PLUGIN = 26  # no page has it; it stands for every `Reason`, in counters and in lists of states


FIRST_REASON = 1024


class Reason(int):
    """The state of a URL that a plug-in has left out. The number follows from the name, so all nodes agree on it.

    Declaring one enters it in the tables below. A URL that is `skipped` lies outside the crawl; any other is refused,
    and so is exported by default. One that is `answered` was left out for its response, and may be revisited.
    """

    name: str
    answered: bool

    def __new__(cls, name: str, text: str, *, skipped: bool = False, answered: bool = False) -> Self:
        reason = super().__new__(cls, number_of(name, skipped))
        reason.name, reason.answered = name.upper(), answered
        NAMED[reason.name], (OUTSIDE if skipped else REFUSED)[reason] = reason, text
        REASONS[reason] = reason
        return reason


def number_of(reason: str, skipped: bool = False) -> int:
    return FIRST_REASON + 2 * crc32(reason.encode()) + skipped


REASONS: dict[int, Reason] = {}
NAMED: dict[str, int] = dict(State.__members__)
WORK = frozenset({State.QUEUED, State.RETRY, State.SITEMAP, State.ASIDE})
AHEAD = (State.RETRY, State.ASIDE)  # work that goes ahead of a host's queue
PAGES = frozenset({State.FETCHED, State.PARTIAL, State.SHELL, State.UNREAD, State.STALE})
FETCHED = frozenset({*PAGES, State.REDIRECT, State.PROBED})
REFUSED: dict[int, str] = {
    State.ROBOTS: "forbidden by robots.txt",
    State.ADDRESS: "at a private address (see allow_networks), or outside networks",
    State.EXCLUDED: "matched by exclude",
    State.PATTERN: "a pattern ran out of time on the URL",
    State.ACTION: "held back, since the link may act on the site (see allow_actions)",
    State.TRAP: "in a loop of paths or redirects",
    State.TYPE: "of a type that the types setting leaves out",
    State.PLUGIN: "left out by a plug-in that is not installed here",
}
OUTSIDE: dict[int, str] = {
    State.SCOPE: "out of scope",
    State.INCLUDE: "not matched by include",
    State.DEPTH: "beyond max_depth",
    State.NOFOLLOW: "linked only with nofollow",
}
_EXPORTED = frozenset({State.RETRY, State.DEAD, State.FAILED, *FETCHED, *REFUSED})


def is_exported(state: int) -> bool:
    """By default. Like the functions below, it also takes the reason of a plug-in that is not installed."""
    return state in _EXPORTED or (state >= FIRST_REASON and not state % 2)


def name_of(state: int) -> str:
    return State(state).name if state < FIRST_REASON else REASONS[state].name if state in REASONS else State.PLUGIN.name


@cache
def word(state: int) -> str:
    """The state as users see it."""
    if state in FETCHED:
        return "fetched"
    if state in REFUSED or state in OUTSIDE or state >= FIRST_REASON:
        return "refused" if is_exported(state) else "skipped"
    return "retrying" if state == State.RETRY else "queued" if state in WORK else State(state).name.lower()
