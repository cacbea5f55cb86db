"""Forgetting pages, and verifying copies: through a ring's nodes, or in the stores of a stopped crawl."""

import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from ringcrawl.node.client.locate import Reader
from ringcrawl.node.client.pages import Found, Pages
from ringcrawl.node.client.remote import Remote
from ringcrawl.node.client.workshop import Workshop
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.patterns import Patterns
from ringcrawl.node.common.states import is_exported
from ringcrawl.node.store.damage import GARBLED
from ringcrawl.protocol.messages import Done, Forget, Row, Tend, Tended
from ringcrawl.ring.ledger import Ledger
from ringcrawl.ring.view import MemberState

_POLL = 0.1  # seconds
_STARTS = 1000  # in one request


class Verdict(NamedTuple):
    checked: int  # records, on all nodes together
    damaged: int  # copies
    lost: list[str]  # the keys of what has no good copy
    unmended: int  # copies that are still missing, although another node has one
    away: list[str]  # the nodes that were not checked


def matching(crawl: Reader, order: Forget) -> tuple[int, int]:
    """How many pages the order would delete, and how many other URLs, such as queued ones."""
    counts = Counter(is_exported(found.state) for found in _matches(Pages(crawl), order))
    return counts[True], counts[False]


def _matches(pages: Pages, order: Forget) -> Iterator[Found]:
    if order.everything:
        return pages.known()
    if order.pattern:
        pattern = Patterns([order.pattern])
        return (found for found in pages.known() if pattern.first(found.page.url))
    return pages.starting(order.starts)


def forget(crawl: Remote | Workshop, order: Forget) -> tuple[list[str], bool]:
    """Returns the nodes that have yet to delete, and whether a reader keeps deleted bytes on some disk."""
    if isinstance(crawl, Workshop):
        crawl.forget(order)
    else:
        for at in range(0, len(order.starts) or 1, _STARTS):
            crawl.ask(replace(order, starts=order.starts[at : at + _STARTS]), Done)
    answers, away = _until(crawl, Tend(), lambda answer: not answer.deleting)
    # A dead member's copies may have been made anew, but its disk still has them.
    members = {x.name for x in crawl.info().table if x.incarnation and x.state != MemberState.REMOVED}
    return sorted({*away, *members} - answers.keys()), any(answer.held_up for answer in answers.values())


def verify(crawl: Remote | Workshop, progress: Callable[[int], object]) -> Verdict:
    """What has no good copy is queued again, but only if no node that is away might have one."""
    request = Tend(secrets.token_hex(8))
    answers, away = _until(crawl, request, lambda answer: answer.lacking is not None, progress)
    lacking = Counter(key for answer in answers.values() for key in answer.lacking or ())
    pages = Pages(crawl)
    lost = [key for key in sorted(lacking) if not any(map(_is_whole, pages.copies(key)))]
    unmended = lacking.total() - sum(lacking[key] for key in lost)
    if lacking and not away and pages.names == answers.keys():
        _tend(crawl, Tend(request.run, lost))
    checked, damaged = (sum(getattr(answer, name) for answer in answers.values()) for name in ("checked", "damaged"))
    return Verdict(checked, damaged, [key.partition(GARBLED)[0] for _, key in lost], unmended, away)


def _is_whole(row: Row) -> bool:
    return row.has_body or not (row.page.result and row.page.result.has_body)


def _tend(crawl: Remote | Workshop, request: Tend) -> tuple[dict[str, Tended], list[str]]:
    """The answers, and the members that gave none."""
    info, answers = crawl.info(), dict[str, Tended]()
    if isinstance(crawl, Workshop):
        answers = crawl.tend(request)
    else:
        for member in info.table:
            if member.active and member.incarnation and member.name not in info.silent:
                with suppress(RingcrawlError):
                    answers[member.name] = crawl.ask_at(member.address, request, Tended)
    members = {*map(Ledger.name, info.missing), *(member.name for member in info.table if member.active)}
    return answers, sorted(members - answers.keys())


def _until(
    crawl: Remote | Workshop,
    request: Tend,
    is_done: Callable[[Tended], bool],
    progress: Callable[[int], object] = lambda checked: None,
) -> tuple[dict[str, Tended], list[str]]:
    while True:
        answers, away = _tend(crawl, request)
        if all(map(is_done, answers.values())):
            return answers, away
        progress(sum(answer.checked for answer in answers.values()))
        if isinstance(crawl, Remote):
            time.sleep(_POLL)
