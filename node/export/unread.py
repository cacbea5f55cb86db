"""Reads the files that a node stored but could not read, for lack of an extra that is installed here."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from msgspec.structs import replace

from ringcrawl.node.client.pages import Found
from ringcrawl.node.common.kinds import sizes_named
from ringcrawl.node.common.states import State
from ringcrawl.node.export.record import content
from ringcrawl.node.export.spread import spread
from ringcrawl.node.fetch.head import HeadReader
from ringcrawl.node.parse.job import Document, Parsed
from ringcrawl.node.parse.pool import ParserPool
from ringcrawl.node.runtime.stored import stored_document
from ringcrawl.protocol.codes import ErrorCode
from ringcrawl.protocol.records import Flag


def read_again(records: Iterable[Found], settings: dict[str, Any]) -> Iterator[Found]:
    for found, parsed in spread(ParserPool, records, partial(_document, settings)):
        yield found if parsed is None or parsed.flags & Flag.UNREAD else _read(found, parsed)


def _document(settings: dict[str, Any], found: Found) -> Document | None:
    body, result = found.body, found.page.result
    if found.state != State.UNREAD or not (body and result):
        return None
    head = HeadReader().feed(body.head)
    document = stored_document(
        found.page,
        body,
        max_size=settings["max_size"],
        agent=settings["user_agent"].partition(" ")[0].partition("/")[0],
        sitemap=False,
        length=head.length if head else None,
        sizes=sizes_named(settings["type_sizes"]),
    )
    speed = (content(found).file or {}).get("download_speed")
    return replace(document, seconds=len(document.body) / speed if speed else 0.0)


def _read(found: Found, parsed: Parsed) -> Found:
    result = found.page.result
    assert result
    # What went wrong in the fetch itself still holds.
    error, code, detail = parsed.failure if result.code == ErrorCode.MISSING_EXTRA else result.failure
    flags = result.flags & ~Flag.UNREAD
    result = replace(result, error=error, code=code, detail=detail, kind=parsed.kind or result.kind, flags=flags)
    state = State.PARTIAL if error else State.FETCHED
    return found._replace(page=replace(found.page, result=result), state=state, content=parsed.content)
