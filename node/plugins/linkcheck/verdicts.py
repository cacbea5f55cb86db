"""What became of a link, at the end of its redirects."""

import re
from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

from ringcrawl.node.client.pages import Found
from ringcrawl.node.common.login_urls import LOGIN_PAGE, is_login_form
from ringcrawl.node.common.states import REFUSED, State
from ringcrawl.node.export.record import reason
from ringcrawl.node.frontier.loops import MAX_HOPS
from ringcrawl.protocol.codes import ErrorCode
from ringcrawl.protocol.records import Outcome, Result


class Verdict(StrEnum):
    BROKEN = "broken"
    TIMED_OUT = "timed_out"
    BLOCKED = "blocked"
    UNCHECKED = "unchecked"
    ACCEPTED = "accepted"
    OK = "ok"


class LinkFinding(NamedTuple):
    verdict: Verdict
    reason: str | None
    status: int | None
    end: str  # the URL that all this is about


LOGIN = "redirects to a login page"
_STATUSES = dict.fromkeys((401, 403, 407, 429, 451, 999), Verdict.BLOCKED) | {408: Verdict.TIMED_OUT}


def follow(url: str, look: Callable[[str], Found | None]) -> LinkFinding:
    chain = [url]
    while (found := look(chain[-1])) and (result := found.page.result) and result.redirect and not result.error:
        if result.redirect in chain:
            return LinkFinding(Verdict.BROKEN, "its redirects go round in a circle", result.status, chain[-1])
        if len(chain) > MAX_HOPS:
            return LinkFinding(Verdict.BROKEN, f"a chain of more than {MAX_HOPS} redirects", result.status, chain[-1])
        chain.append(result.redirect)
    end = chain[-1]
    if found is None:
        return LinkFinding(Verdict.UNCHECKED, "not reached by the crawl", None, end)
    if (result := found.page.result) is None:
        verdict = Verdict.BLOCKED if found.state == State.ADDRESS else Verdict.UNCHECKED
        why = "held back by a page limit" if found.state == State.QUEUED else reason(found)
        return LinkFinding(verdict, why or "not reached by the crawl", None, end)
    if result.outcome == Outcome.REFUSED and not result.status:  # it was never asked for
        return LinkFinding(Verdict.UNCHECKED, REFUSED.get(found.state), None, end)
    verdict = _judge(result)
    if verdict != Verdict.OK and any("*" * 8 in each for each in chain):
        return LinkFinding(Verdict.UNCHECKED, "its URL held a credential, which was blanked", None, end)
    if verdict != Verdict.OK:
        return LinkFinding(verdict, result.error or f"HTTP {result.status}", result.status or None, end)
    walled = any(map(LOGIN_PAGE.search, chain)) or (url != end and is_login_form(found.page))
    if walled and not LOGIN_PAGE.search(url):
        return LinkFinding(Verdict.BLOCKED, LOGIN, result.status, end)
    return LinkFinding(verdict, None, result.status, end)


def moved_to(url: str, look: Callable[[str], Found | None]) -> tuple[int, str] | None:
    """If a link that works begins with permanent redirects: the first one's status, and where the last one leads."""
    status = 0
    while (found := look(url)) and (result := found.page.result) and result.redirect and result.status in (301, 308):
        status, url = status or result.status, result.redirect
    return (status, url) if status else None


def _judge(result: Result) -> Verdict:
    if result.outcome in (Outcome.ROBOTS, Outcome.ADDRESS):
        return Verdict.BLOCKED
    if result.redirect:  # to itself, or to what cannot be fetched
        other_scheme = re.match(r"(?!https?:)[a-z][a-z\d+.-]*:", result.redirect, re.IGNORECASE)
        return Verdict.UNCHECKED if other_scheme else Verdict.BROKEN
    # Without an answer of its own, the detail tells what its host's robots.txt or a proxy answered.
    status = result.status or (result.detail if result.code in (ErrorCode.STATUS, ErrorCode.UNREACHABLE) else 0)
    if status > 300:
        return _STATUSES.get(status, Verdict.BROKEN)
    if result.outcome == Outcome.FETCHED and result.final:
        return Verdict.OK
    if result.code in (ErrorCode.TIMEOUT, ErrorCode.DNS):
        return Verdict.TIMED_OUT
    untried = result.code in (ErrorCode.CRAWL_DELAY, ErrorCode.ADDRESS, ErrorCode.PROXY)
    return Verdict.BLOCKED if untried else Verdict.BROKEN
