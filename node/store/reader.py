"""Answers to questions about pages. A running node and a stopped one give the same."""

from collections.abc import Callable

from msgspec.structs import replace

from ringcrawl.node.common.states import State, is_exported
from ringcrawl.node.store.records import LAST_KEY, Entry, Key, Store
from ringcrawl.node.store.schema import DIGEST
from ringcrawl.node.store.versions import seen_at, stored_at
from ringcrawl.protocol.messages import Look, Read, Row, Rows, Scan, Tail
from ringcrawl.protocol.records import Page, Result

_RECORDS = 2000
_BYTES = 4 * 2**20
_MOST_HOSTS = 100_000

# For a host: its digest, the key up to which it has been read with that digest, and the latest change up to there.
# A digest stands for the records, so this holds for any store.
_latest: dict[int, tuple[int, str, int]] = {}


def _is_url(state: int) -> bool:
    return state not in (State.INTERNAL, State.FACT)


def _is_shown(store: Store, entry: Entry, wanted: Callable[[int], bool]) -> bool:
    page = entry.record
    return wanted(entry.state) and not (isinstance(page, Page) and page.task) and not store.forgotten.covers(page)


def _annotated(store: Store, entry: Entry, row: Row) -> Row:
    annotations = store.packed_annotations(entry)
    if row.has_body and annotations is None:
        return Row(row.page, row.state, False, None)
    return replace(row, annotations=annotations or b"\x80")


def _row(store: Store, entry: Entry, content: bool, request: Scan | Look) -> Row:
    assert isinstance(entry.record, Page)
    if not (content and entry.body_digest):
        return Row(entry.record, entry.state, bool(entry.body_digest), None)
    if not request.bodies:
        return Row(entry.record, entry.state, (packed := store.content(entry)) is not None, packed)
    if (body := store.body(entry, earlier=request.earlier)) is None:
        return Row(entry.record, entry.state, False, None)
    return Row(entry.record, entry.state, True, body.content, replace(body, content=b"", outlinks=b"", annotations=b""))


def _size(row: Row) -> int:
    return row.page.size + len(row.content or b"") + len(row.annotations) + (row.body.size if row.body else 0)


def _time(entry: Entry, of: Callable[[Result], int]) -> int:
    return of(entry.record.result) if isinstance(entry.record, Page) and entry.record.result else 0


def _changed(store: Store, after: Key, since: int, noise: bool) -> tuple[list[Entry], Key | None]:
    """Like `Store.scan`, but it passes over the hosts that are known to have had no change since."""
    found, room = list[Entry](), _RECORDS
    hosts = store.counters.after(after[0] - 1, DIGEST, _RECORDS)
    for host_id, digest in hosts:
        start = after[1] if host_id == after[0] else ""
        known, read, latest = _latest.get(host_id, (None, "", 0))
        if known != digest:
            read, latest = "", 0
        if start == LAST_KEY or (read == LAST_KEY and latest < since):
            continue
        entries = store.between(host_id, start + "\0", LAST_KEY, room)
        found += [entry for entry in entries if _time(entry, stored_at if noise else seen_at) >= since]
        room -= len(entries)
        end = LAST_KEY if room else entries[-1].record.key
        if start <= read and (host_id in _latest or len(_latest) < _MOST_HOSTS):
            _latest[host_id] = digest, max(read, end), max([latest, *(_time(entry, stored_at) for entry in entries)])
        if not room:
            return found, (host_id, end)
    return found, (hosts[-1][0], LAST_KEY) if len(hosts) == _RECORDS else None


def scan(store: Store, request: Scan, with_content: Callable[[int], bool]) -> Rows:
    after, wanted = (request.host_id, request.after), _is_url if request.everything else is_exported
    if request.since:
        entries, resume = _changed(store, after, request.since, noise=not request.brief)
    else:
        entries, resume = store.scan(after, wanted, _RECORDS)
    rows, size = [], 0
    for entry in entries:
        if not _is_shown(store, entry, wanted):
            continue
        content = not request.brief and with_content(entry.record.host_id)
        row = _row(store, entry, content, request)
        rows.append(row := _annotated(store, entry, row) if content and request.annotations else row)
        size += _size(row)
        if size >= _BYTES:
            return Rows(rows, (row.page.host_id, row.page.key))
    return Rows(rows, resume, damaged=[] if resume else store.damage.records())


def look(store: Store, request: Look) -> Rows:
    entries = [store.identify(host_id, url) for host_id, url in request.keys]
    for host_id in {host_id for host_id, _ in request.keys} if request.templates else ():
        entries += store.tasks(host_id, State.QUEUED, _RECORDS)
    rows, size = [], 0
    for entry in entries:
        if entry and entry.state != State.FACT:
            row = _row(store, entry, request.content and not (request.bodies and size >= _BYTES), request)
            rows.append(_annotated(store, entry, row) if request.annotations else row)
            size += _size(row)
    return Rows(rows, orders=[] if request.keys else list(store.forgotten.orders.values()))


def tail(store: Store, request: Tail) -> Rows:
    arrivals = store.arrivals(request.after, request.limit)
    rows = [_row(store, entry, False, Look([])) for _, entry in arrivals if _is_shown(store, entry, is_exported)]
    return Rows(rows, position=arrivals[-1][0] if arrivals else request.after)


def read(store: Store, request: Read, with_content: Callable[[int], bool]) -> Rows:
    """`with_content` says for which hosts a scan gives the content."""
    if isinstance(request, Scan):
        return scan(store, request, with_content)
    return tail(store, request) if isinstance(request, Tail) else look(store, request)
