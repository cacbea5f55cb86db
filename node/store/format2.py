"""Stores of format 2, as the first release wrote them.

A node migrates its store in one transaction, so an interruption leaves it as it was. A reader changes nothing, and sees
the store through views that convert each row as it is read. A row's conversion depends on that row alone, so the copies
on other nodes come out the same.
"""

import json
import logging
import re
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgpack
from msgspec.structs import replace

from ringcrawl.node.common import urls
from ringcrawl.node.common.actions import areas
from ringcrawl.node.common.packing import unpack
from ringcrawl.node.common.states import State, number_of
from ringcrawl.node.store import checksums
from ringcrawl.node.store.records import LAST_KEY, Entry, Store
from ringcrawl.node.store.rows import encode
from ringcrawl.node.store.schema import ARRIVALS, CHECKSUMS, COUNTERS, DAMAGED, FORMAT, HOSTS, REASONS
from ringcrawl.node.store.versions import pack_versions, seen_at
from ringcrawl.protocol.codes import ErrorCode
from ringcrawl.protocol.records import (
    EVERYWHERE,
    Fact,
    Flag,
    Outcome,
    Page,
    Reach,
    Record,
    Result,
    Version,
    Via,
    body_digest,
    record_digest,
)

log = logging.getLogger("ringcrawl")

_RENAMED = {"site": "host_id", "version": "digest", "body_version": "body_digest", "charged": "counted"}
_RENAMED |= {"leads": "outlinks", "marks": "annotations", "rendered": "dom", "n_guide": "n_sitemap"}
# These features had states, flags and fields of their own.
_REASONS = {name: number_of(name) for name in ("calendar", "session", "facets", "farm", "soft404", "language")}
_REASONS["topic"] = number_of("topic", skipped=True)
_STATE = f"CASE state {' '.join(f'WHEN {n} THEN {new}' for n, new in enumerate(_REASONS.values(), 23))} ELSE state END"
_RENDERED, _FOREIGN, _FORMS = 8, 64, 128
_FACT = 17  # the state
_NOFOLLOW = 1  # the kind of link
_PAGE = "depth via hops referrer sitemap counted round tries result expanded requisite cash visits called"
_RESULT = """outcome final serial fetched_at node status content_type redirect error noindex checksum kind flags
    signature cash_kept score language version first_at changed_at"""
# A page's visits keep so many fields. The others may be the validators of a response that was thrown away, which would
# get a 304 for good.
_VISITS = 12
_PAGE_FIELDS, _RESULT_FIELDS = _PAGE.split(), _RESULT.split()

# Format 2 has only messages. The first pattern that matches gives the code, and its group the detail.
_UNANSWERED = {
    r"robots\.txt asks for ": ErrorCode.CRAWL_DELAY,
    r"HTTP (\d{3})\b": ErrorCode.STATUS,
    r"the answer is not HTTP": ErrorCode.NOT_HTTP,
    r"the TLS certificate of |cannot load the certificates": ErrorCode.CERTIFICATE,
    r"the proxy .*(?:\(HTTP (407)\)|cannot be reached)": ErrorCode.PROXY,
    r"DNS cannot resolve \S+ (?:.* not known|no address|it has no address)": ErrorCode.NO_HOST,
    r"DNS cannot resolve |timeout after .* waiting for DNS": ErrorCode.DNS,
    r"timeout after \d|.*: (?:no answer|\w+ timed out)$": ErrorCode.TIMEOUT,
    r".*\b(?:allow_networks|the networks setting)\b": ErrorCode.ADDRESS,
    r"the body was cut off": ErrorCode.CUT_OFF,
    r"the proxy .*\(HTTP (\d{3})\)|": ErrorCode.UNREACHABLE,
}
_PARTIAL = {
    r"rendering |Chromium ": ErrorCode.UNFINISHED,
    r"the body is larger than max_size \(([\d,]+) bytes\)": ErrorCode.TOO_LARGE,
    r"timeout after \d": ErrorCode.TIMEOUT,
    r"reading .* needs ringcrawl's extra ": ErrorCode.MISSING_EXTRA,
    r"the (?:body was cut off|file is cut off|\S+ data is |body is compressed|fetch failed)": ErrorCode.CUT_OFF,
    r"": ErrorCode.UNREADABLE,
}
_REFUSALS = {Outcome.ADDRESS: ErrorCode.ADDRESS, Outcome.ROBOTS: ErrorCode.ROBOTS, Outcome.REFUSED: ErrorCode.REFUSED}

_BATCH = 1000  # records
_TELL = 3.0  # seconds between two lines about the progress
_KEYS = "SELECT key FROM records WHERE host_id = ? AND key BETWEEN ? AND ?"
_RECORDS = "SELECT id, host_id, key, state, body_digest, data FROM records WHERE id > ? ORDER BY id LIMIT ?"


def view(db: sqlite3.Connection) -> None:
    """Have this connection read the store as one of today's format. Its digests stay as they are."""
    db.create_function("page", 3, _page_data, deterministic=True)
    db.create_function("earlier", 2, _earlier_data, deterministic=True)
    old = [name for (name,) in db.execute("SELECT name FROM pragma_table_info('sites')")]
    known = {_RENAMED.get(name, name): name for name in old}
    known["n_plugin"] = " + ".join(f"n_{name}" for name in _REASONS)
    reasons = (f"SELECT site, {state}, n_{name} FROM main.sites" for name, state in _REASONS.items())
    db.executescript(f"""
        CREATE TEMP VIEW reasons (host_id, state, n) AS {" UNION ALL ".join(reasons)};
        CREATE TEMP VIEW records AS SELECT id, site AS host_id, key, {_STATE} AS state, rank, unexpanded,
            version AS digest, body_version AS body_digest, 0 AS checksum,
            iif(state = {_FACT}, data, page(key, data, (SELECT leads FROM main.bodies WHERE id = old.id))) AS data
            FROM main.records AS old;
        CREATE TEMP VIEW bodies AS SELECT id, packed, encoding, leads AS outlinks, content, head, data, request,
            rendered AS dom, marks AS annotations,
            earlier(marks, (SELECT data FROM main.records WHERE id = old.id)) AS earlier, x'' AS loaded
            FROM main.bodies AS old;
        CREATE TEMP VIEW hosts AS SELECT site AS host_id, {", ".join(f"{known.get(c, 0)} AS {c}" for c in COUNTERS)}
            FROM main.sites;
        CREATE TEMP VIEW arrivals (position, id) AS SELECT id, id FROM main.records;
        CREATE TEMP VIEW checksums (id, sums) AS SELECT 0, NULL WHERE 0;
        CREATE TEMP VIEW damaged (host_id, key) AS SELECT 0, '' WHERE 0;
    """)


def migrate(db: sqlite3.Connection, path: Path) -> None:
    """The caller holds the folder's lock, so no node is running on it."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        db.execute("ALTER TABLE bodies ADD COLUMN earlier BLOB DEFAULT x''")
        db.execute("ALTER TABLE bodies ADD COLUMN loaded BLOB DEFAULT x''")
        for table in ("records", "bodies", "stale"):
            for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", (table,)).fetchall():
                if name in _RENAMED:
                    db.execute(f"ALTER TABLE {table} RENAME COLUMN {name} TO {_RENAMED[name]}")
        db.execute("DROP TABLE sites")
        db.execute("ALTER TABLE records ADD COLUMN checksum INTEGER NOT NULL DEFAULT 0")
        for table in (HOSTS, REASONS, ARRIVALS, CHECKSUMS, DAMAGED):
            db.execute(table)
        db.execute("DELETE FROM stale")
        db.execute(f"UPDATE records SET state = {_STATE} WHERE state > 22")
        store, last, told_at = Store(db), 0, time.monotonic()
        (end,) = db.execute("SELECT max(id) FROM records").fetchone()
        seeded: set[str] = set()
        while rows := db.execute(_RECORDS, (last, _BATCH)).fetchall():
            for row in rows:
                _convert(store, seeded, *row)
            store.counters.flush()
            last = rows[-1][0]
            if time.monotonic() >= told_at + _TELL:
                log.warning("Migrating %s to store format %d: %d%%", path, FORMAT, 100 * last // end)
                told_at = time.monotonic()
        for key in sorted({*_new_facts(store, path), *(f"seed {each}" for each in seeded)}):
            store.merge(Fact(key, EVERYWHERE), None, lambda _: (State.FACT, 0))
        store.counters.mark_stale(set(State) - {State.FACT})
        db.execute(f"PRAGMA user_version = {FORMAT}")
    log.warning("Migrated %s to store format %d, which earlier releases cannot open.", path, FORMAT)


def _convert(
    store: Store, seeded: set[str], number: int, host_id: int, key: str, state: int, body: int, data: bytes
) -> None:
    """Adds a seed's origin to `seeded`."""
    db, counted = store.db, False
    if state == _FACT:
        record: Record = Fact(key, host_id, *msgpack.unpackb(data))
    else:
        row = db.execute("SELECT outlinks FROM bodies WHERE id = ?", (number,)).fetchone() if body else None
        record = page = _page(key, host_id, data, row and row[0])
        if page.via <= Via.SEED and not page.referrer:
            seeded.add(urls.origin(page.url))
        counted, body = page.counted, body and body_digest(page)
        if body and page.result and page.result.version:
            _convert_annotations(db, number, page.result)
    digest = record_digest(record)
    values = isinstance(record, Page) and record.unexpanded, digest, body, encode(record)
    query = "UPDATE records SET unexpanded = ?, digest = ?, body_digest = ?, data = ?, checksum = ? WHERE id = ?"
    db.execute(query, (*values, checksums.of_row(host_id, key.encode(), state, *values), number))
    if body and (whole := store.body(Entry(number, record, state, 0, digest, 0))):
        db.execute("INSERT INTO checksums VALUES (?, ?)", (number, checksums.of_body(whole)))
    store.counters.count(host_id, 1, state, counted, digest, body)
    store.note_arrival(number, state)


def _convert_annotations(db: sqlite3.Connection, number: int, result: Result) -> None:
    """Other bodies are not written again, which would take their room twice over. Their old annotations go unread."""
    (packed,) = db.execute("SELECT annotations FROM bodies WHERE id = ?", (number,)).fetchone()
    if earlier := _earlier(annotations := msgpack.unpackb(packed) if packed else {}, result):
        rest = {name: value for name, value in annotations.items() if name not in ("past", "main", "gist", "timeless")}
        db.execute(
            "UPDATE bodies SET annotations = ?, earlier = ? WHERE id = ?", (msgpack.packb(rest), earlier, number)
        )


def _new_facts(store: Store, path: Path) -> Iterator[str]:
    """The keys of those that keep a login from links that act, and let it into the areas that the seeds are in."""
    origins = list(json.loads(fact.value)) if (fact := store.fact(EVERYWHERE, "set logins")) else []
    # A local crawl's nodes lie in its folder.
    if (needs := path.absolute().parent.parent / "needs.txt").is_file():
        origins += re.findall(r"^a login for (\S+)$", needs.read_text(errors="replace"), re.MULTILINE)
    for origin in origins:
        yield f"login {origin}"
        scheme, _, authority = origin.partition("://")
        first = f"folder {authority}/"
        for (key,) in store.db.execute(_KEYS, (EVERYWHERE, first, first + LAST_KEY)):
            yield from (f"area {area}" for area in areas(key.replace("folder ", f"{scheme}://", 1)))


def _page(key: str, host_id: int, data: bytes, outlinks: bytes | None) -> Page:
    # A page that was never watched lacks the last two fields.
    fields: dict[str, Any] = dict(zip(_PAGE_FIELDS, msgpack.unpackb(data, use_list=False), strict=False))
    if fields["result"]:
        result = _result(dict(zip(_RESULT_FIELDS, fields["result"], strict=True)))
        if result.error:
            code, detail = _code(result)
            result = replace(result, code=code, detail=detail)
        if outlinks and _NOFOLLOW in msgpack.unpackb(unpack(outlinks)).values():
            result = replace(result, flags=result.flags | Flag.NOFOLLOW)
        fields["result"] = result
    visits, called = fields.pop("visits", None), fields.pop("called", 0)
    fields["slots"] = (("announced", called, b""),) if called else ()
    fields["slots"] += (("visits", visits[0], msgpack.packb(visits[:_VISITS])),) if visits else ()
    url, _, task = key.partition("#")
    # A depth from 2^30 up stood for a reach.
    reach, depth = divmod(fields.pop("depth"), 2**30)
    reach += reach == Reach.NOFOLLOW and depth
    return Page(url, host_id, depth or int(reach > 0), reach=Reach(reach), task=task, **fields)


def _result(fields: dict[str, Any]) -> Result:
    flags = fields.pop("flags")
    slots = {name: fields.pop(name) for name in ("language", "score", "signature")}
    slots |= {"forms": flags & _FORMS and 1, "rendered": flags & _RENDERED and 1}
    kept = sorted((name, value) for name, value in slots.items() if value or (name == "score" and value is not None))
    reason = _REASONS["language"] if flags & _FOREIGN else 0
    if fields["outcome"] == Outcome.REFUSED:
        reason, fields["kind"] = _REASONS[fields["kind"]], fields["kind"] if fields["status"] else ""
    return Result(**fields, flags=flags & ~(_RENDERED | _FOREIGN | _FORMS), reason=reason, slots=tuple(kept))


def _code(result: Result) -> tuple[ErrorCode, int]:
    if code := _REFUSALS.get(result.outcome):
        return code, 0
    if result.redirect:
        return ErrorCode.REDIRECT, 0
    if result.status and not 200 <= result.status <= 300:
        return ErrorCode.STATUS, result.status
    if result.error.startswith("the sitemap is larger than"):
        return ErrorCode.TOO_LARGE, 50 * 2**20
    message, table = (
        result.error.removeprefix("robots.txt could not be read: "),
        _PARTIAL if result.status else _UNANSWERED,
    )
    match, code = next((match, code) for pattern, code in table.items() if (match := re.match(pattern, message)))
    return code, int(match[1].replace(",", "")) if match.lastindex else 0


def _earlier(annotations: dict[str, Any], current: Result) -> bytes:
    """Format 2 kept only the main text of an earlier version."""
    versions, until = [], seen_at(current)
    for at, status, text, _, redirect in annotations.get("past", ()):
        if status:
            outcome = Outcome.DEAD if status in (404, 410) else Outcome.FETCHED if status < 400 else Outcome.FAILED
            result = Result(outcome, True, 0, at, status=status, redirect=redirect)
            versions.append(Version(result, None, until, text=text or b""))
        until = at
    return pack_versions(versions)


def _page_data(key: str, data: bytes, outlinks: bytes | None) -> bytes:
    return encode(_page(key, 0, data, outlinks))


def _earlier_data(annotations: bytes, data: bytes) -> bytes:
    result = None if not annotations else _page("", 0, data, None).result
    return _earlier(msgpack.unpackb(annotations), result) if result else b""
