"""Answers to questions about pages. A running node and a stopped one give the same."""

from collections.abc import Callable

from msgspec.structs import replace

from node.frontier.errands import is_errand
from node.states import EXPORTED, State
from node.store.records import Entry, Store
from protocol.messages import Look, Row, Rows, Scan
from protocol.records import Page

_RECORDS = 2000
_BYTES = 4 * 2**20
_EVERYTHING = frozenset(State) - {State.INTERNAL, State.FACT}


def _row(store: Store, entry: Entry, content: bool, whole: bool) -> Row:
    assert isinstance(entry.record, Page)
    if not (content and entry.body_version):
        return Row(entry.record, entry.state, bool(entry.body_version), None)
    if whole and (body := store.body(entry)):
        return Row(entry.record, entry.state, True, body.content, replace(body, content=b"", leads=b"", marks=b""))
    return Row(entry.record, entry.state, True, store.content(entry))


def scan(store: Store, request: Scan, with_content: Callable[[int], bool]) -> Rows:
    entries, resume = store.scan(
        (request.site, request.after), _EVERYTHING if request.everything else EXPORTED, _RECORDS
    )
    rows, size = [], 0
    for entry in entries:
        if is_errand(entry.record.key):
            continue
        rows.append(row := _row(store, entry, with_content(entry.record.site), request.bodies))
        size += row.page.size + len(row.content or b"") + (row.body.size if row.body else 0)
        if size >= _BYTES:
            return Rows(rows, (row.page.site, row.page.key))
    return Rows(rows, resume)


def look(store: Store, request: Look) -> Rows:
    entries = (store.get(site, url) for site, url in request.keys)
    pages = (entry for entry in entries if entry and entry.state != State.FACT)
    return Rows([_row(store, entry, request.content, request.bodies) for entry in pages])
