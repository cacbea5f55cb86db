"""A crawl's items: those that its script has stored, or those of another script over its stored pages."""

from collections.abc import Iterator
from functools import partial

from ringcrawl.node.client.follow import edition
from ringcrawl.node.client.pages import Found
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.states import PAGES, State
from ringcrawl.node.export.source import Export, Item, ItemSource
from ringcrawl.node.export.spread import spread
from ringcrawl.node.parse.job import Document
from ringcrawl.node.parse.pool import ParserPool
from ringcrawl.node.plugins.script.loading import read
from ringcrawl.node.plugins.script.output import (
    FAILED,
    ITEMS,
    META,
    RERUN,
    SCRIPT,
    Output,
    call_for,
    is_for_script,
    output_in,
)
from ringcrawl.node.plugins.script.rereading import document_for
from ringcrawl.protocol.records import Linked


def source_of(script: str = "") -> ItemSource:
    """Refuses at once a script that cannot be read."""
    if script:
        read(script)
    return partial(items, script=script)


def awaits_meta(found: Found, refreshing: bool) -> bool:
    """Its items or its failure depend on its meta, and a request may well bring another."""
    if (result := found.page.result) is None or (used := result.slot(META)) is None:
        return False
    if not (result.slot(ITEMS) or has_failed(found)):  # nothing to take back
        return False
    return refreshing or result.slot(RERUN) is not None or not (used or found.page.linked & Linked.BY_SCRIPT)


def has_failed(found: Found) -> bool:
    return bool(found.page.result and found.page.result.slot(FAILED))


def reading(found: Found) -> object:
    """A follower's identity for pages: one also comes again when the script has read it anew."""
    result = found.page.result
    return edition(found), result and (result.slot(SCRIPT), result.slot(META))


def result_of(found: Found) -> object:
    """A follower's identity for items, which any later result may change, even by what a revisit takes for noise."""
    return found.page.result and found.page.result.rank[:-1]


def items(export: Export, script: str = "") -> Iterator[tuple[Found, list[Item]]]:
    """Each page that has items, with them. What is amiss is told at the end."""
    pages, unread, stale, failed, first = 0, 0, 0, 0, ""
    for found, output in _run(export, script) if script else _stored(export):
        pages, unread, stale = pages + 1, unread + (output is None), stale + (found.state == State.STALE)
        if export.options.follow and pages == unread == 1 and not stale:
            export.say(f"No script has read {found.page.url}. If the crawl has none, name one with --script.")
        if output and output.error:
            failed, first = failed + 1, first or f"{found.page.url}: {output.error}"
        elif output and output.items:
            yield found, output.decoded()
    if pages and unread == pages:
        raise RingcrawlError("no script has read the crawl's pages; name one to run over them, or choose --each")
    if failed:
        export.say(f"The script failed on {failed:,} of {pages:,} pages, which gave no items. The first was {first}")
    if (behind := max(unread, stale)) and not script:
        export.say(f"The script has yet to read {behind:,} of {pages:,} pages. Run the crawl with it to finish that.")


def _is_read(found: Found) -> bool:
    return found.state in PAGES and is_for_script(found.page)


def _stored(export: Export) -> Iterator[tuple[Found, Output | None]]:
    return ((found, output_in(found.annotations)) for found in filter(_is_read, export.found(annotations=True)))


def _run(export: Export, script: str) -> Iterator[tuple[Found, Output | None]]:
    source = read(script)

    def document(found: Found) -> Document | None:
        if not (found.body and _is_read(found)):
            return None
        return document_for(found.page, found.body, call_for(found.page, source, found.annotations))

    for found, parsed in spread(ParserPool, export.found(bodies=True, annotations=True), document):
        if not _is_read(found):
            continue
        output = (output_in(parsed.annotations) or Output(error=parsed.error or "")) if parsed else None
        if output and output.unfit:
            raise RingcrawlError(output.error)
        yield found, output
