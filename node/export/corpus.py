"""Which pages a text corpus has, as Markdown files or as chunks."""

from ringcrawl.node.common.states import PAGES, REASONS, REFUSED, State
from ringcrawl.node.export.details import Record, is_prose
from ringcrawl.node.export.duplicates import Duplicates
from ringcrawl.node.export.record import wording
from ringcrawl.protocol.records import Outcome


def why_left_out(record: Record, duplicates: Duplicates) -> str | None:
    if reason := unfit(record):
        return reason
    if record.repeats:
        return "only repeating other pages"
    return "duplicate" if duplicates.original(record.found.page.key) else None


def unfit(record: Record) -> str | None:
    """Why it is left out, whatever the other pages are."""
    found, result = record.found, record.found.page.result
    if found.state == State.REDIRECT:
        return "redirected"
    if found.state in REASONS and result and result.outcome == Outcome.FETCHED:
        return REFUSED[found.state]
    if not result or found.state not in PAGES:
        return "failed" if found.state in (State.DEAD, State.FAILED, State.RETRY) else "not fetched"
    if result.noindex:
        return "noindex"
    if result.kind and (record.listing or not is_prose(found)):
        return "of other types"
    if found.content is None or (result.kind != "html" and not (wording(found).text or "").strip()):
        return "without text"
    return None
