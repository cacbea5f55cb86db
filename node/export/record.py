"""A record as users see it, whatever the format."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from ringcrawl.node.client.pages import Found
from ringcrawl.node.common.packing import unpack
from ringcrawl.node.common.registry import plugins
from ringcrawl.node.common.states import FIRST_REASON, OUTSIDE, REFUSED, State, word
from ringcrawl.node.common.times import iso
from ringcrawl.node.export.job import Wording
from ringcrawl.node.frontier.loops import trap
from ringcrawl.node.parse.job import Content
from ringcrawl.node.store.versions import earlier
from ringcrawl.protocol.records import Outcome, Page, Reach, Version

_STATES = {Outcome.FETCHED: State.FETCHED, Outcome.DEAD: State.DEAD}
_BY_RULE = (State.EXCLUDED, State.PATTERN, State.ACTION, State.TRAP, State.TYPE)  # whatever the result
_EXPORTED = {name for plugin in plugins().values() for name in plugin.exports}
_NO_CONTENT = b'{"title":null,"text":null,"links":[]}'


def reason(found: Found) -> str | None:
    """Why there is no page, or only part of one."""
    if found.state == State.PROBED:
        return "only its status was asked for, since it lies outside the crawl"
    if found.state >= FIRST_REASON and not (found.page.result and found.page.result.outcome == Outcome.REFUSED):
        return REFUSED.get(found.state) or OUTSIDE.get(found.state) or REFUSED[State.PLUGIN]
    if found.page.result and found.state not in _BY_RULE:
        return found.page.result.error or None
    if found.state == State.TRAP:
        return trap(found.page)
    return REFUSED.get(found.state) or OUTSIDE.get(found.state)


def fields(found: Found) -> dict[str, object]:
    page, result = found.page, found.page.result
    answered = result if result and result.status else None
    return {
        **({"url": page.url, "post": page.posted} if page.post else {"url": page.key}),
        "state": word(found.state),
        "depth": page.depth if page.reach <= Reach.LISTED else None,
        "referrer": page.referrer or None,
        "status": answered and answered.status,
        "content_type": answered and (answered.content_type or None),
        "type": answered and (answered.kind or None),
        "fetched_at": answered and iso(answered.fetched_at),
        "redirect": answered and (answered.redirect or None),
        "noindex": bool(result and result.noindex),
        "error": reason(found),
    } | ({name: value for name, value in result.slots if name in _EXPORTED} if result else {})


def content_json(found: Found) -> bytes:
    return unpack(found.content) if found.content else _NO_CONTENT


def content(found: Found) -> Content:
    return msgspec.json.decode(content_json(found), type=Content)


def wording(found: Found) -> Wording:
    return msgspec.json.decode(content_json(found), type=Wording)


def capture_of(page: Page, version: Version) -> Found:
    """An earlier version as a record of its own. It has a body if its response is kept, and no content."""
    result = version.result
    state = State.REDIRECT if result.redirect else result.reason or _STATES.get(result.outcome, State.FAILED)
    return Found(replace(page, result=result), state, None, version.body)


def captures(found: Found) -> Iterator[Found]:
    """The earlier responses that a record's body holds, oldest first, and then the record."""
    yield from (capture_of(found.page, version) for version in reversed(earlier(found.body)) if version.body)
    yield found
