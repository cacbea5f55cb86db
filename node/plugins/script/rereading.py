"""Runs the script over stored responses, which takes no request."""

import asyncio
from collections.abc import Awaitable, Callable

import msgpack
from msgspec.structs import replace

from ringcrawl.node.common.states import State
from ringcrawl.node.engine.core import Core
from ringcrawl.node.parse.job import Document, Parsed
from ringcrawl.node.plugins.script.loading import Source
from ringcrawl.node.plugins.script.output import (
    ANNOTATOR,
    FAILED,
    ITEMS,
    META,
    RERUN,
    SCRIPT,
    Call,
    Output,
    call_for,
    output_in,
)
from ringcrawl.node.runtime.stored import stored_document
from ringcrawl.node.store.records import Entry
from ringcrawl.protocol.codes import ErrorCode
from ringcrawl.protocol.records import UNEXPANDED, Body, Page, Result
from ringcrawl.ring.heartbeat import Stage

Parse = Callable[[Document], Awaitable[Parsed]]
_AT_ONCE = 32


def document_for(page: Page, body: Body, call: Call) -> Document:
    is_noindex = bool(page.result and page.result.noindex)
    return stored_document(page, body, robots_tags=["noindex"] * is_noindex, annotators={ANNOTATOR: call})


async def without_script(parse: Parse, document: Document, failed: Parsed) -> Parsed:
    """The worker died on this document. If the script was the cause, the page still gives its text and links."""
    call = document.annotators[ANNOTATOR]
    excuse = replace(call, failure=f"{call.source.path.rpartition('/')[2]}: {failed.error}")
    return await parse(replace(document, annotators=document.annotators | {ANNOTATOR: excuse}))


async def reread_stale(core: Core, parse: Parse, source: Source) -> None:
    """One pass over the stale pages of this node's hosts. One whose body has yet to arrive waits for the next."""
    store, membership = core.store, core.membership
    for host_id, _ in store.counters.with_states(
        list(membership.view.placement.ranges(membership.name)), [State.STALE]
    ):
        entries = store.first(host_id, State.STALE, _AT_ONCE)
        while entries and not (core.stopping or core.halt or core.outbox.full):
            await asyncio.gather(*(_reread(core, parse, source, entry) for entry in entries))
            core.poke()
            entries = store.following(host_id, State.STALE, entries[-1], _AT_ONCE)


async def _reread(core: Core, parse: Parse, source: Source, entry: Entry) -> None:
    page, store = entry.record, core.store
    if store.get(page.host_id, page.key) != entry or core.frontier.place_again(entry).state != State.STALE:
        return
    assert isinstance(page, Page) and page.result
    if (body := store.body(entry)) is None:
        if core.membership.stage == Stage.SETTLED and not core.upkeep.mending:  # no copy of it is left
            lost = _with_output(page.result, Parsed.failed(""), Output(), Output())
            core.put(replace(page, result=lost.with_slot(SCRIPT, source.digest)))
        return
    document = document_for(page, body, call_for(page, source, body.annotations))
    if not (parsed := await parse(document)).kind:
        parsed = await without_script(parse, document, parsed)
    now = store.page(page.host_id, page.key)
    if now is None or now.result != page.result:
        return
    before, after = (msgpack.unpackb(each or b"\x80") for each in (body.annotations, parsed.annotations))
    result = _with_output(page.result, parsed, output_in(before) or Output(), output_in(after) or Output())
    if page.result.slot(SCRIPT) != source.digest:
        result = result.with_slot(RERUN, int(core.rules.now * 1000)).with_slot(SCRIPT, source.digest)
    before.pop(SCRIPT, None)
    core.put(replace(now, result=result, expanded=UNEXPANDED), replace(body, annotations=msgpack.packb(before | after)))


def _with_output(old: Result, parsed: Parsed, before: Output, after: Output) -> Result:
    """The result with the script's part replaced. What went wrong in the fetch itself still holds."""
    slots = {name: value for name, value in old.slots if name not in (FAILED, ITEMS, META)} | dict(parsed.slots)
    own = old.error.removesuffix(before.error).removesuffix("; ")
    code = old.code if own else ErrorCode.SCRIPT if after.error else ErrorCode.NONE
    error = "; ".join(filter(None, (own, after.error)))
    return replace(old, serial=old.serial + 1, slots=tuple(sorted(slots.items())), error=error, code=code)
