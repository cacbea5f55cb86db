"""Folders that the first release wrote open whole: to read, to resume and to refresh."""

import hashlib
import json
import os
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ringcrawl.node.client.pages import Pages
from ringcrawl.node.client.stopped import Stopped, store_paths
from ringcrawl.node.common.actions import areas
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.states import State
from ringcrawl.node.frontier.scope import Scope
from ringcrawl.node.plugins.recrawl.changes import Changes
from ringcrawl.node.store import format2
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.folder import lock
from ringcrawl.node.store.records import LAST_KEY, Store
from ringcrawl.node.store.schema import BODY_DIGEST, DIGEST, FORMAT
from ringcrawl.protocol.codes import ErrorCode
from ringcrawl.protocol.records import EVERYWHERE, Flag, Outcome, Page, Result, body_digest, record_digest
from tests.support.command import by_url, page_hits, pages, plant, run
from tests.support.released import AS_BEFORE, KILLED_HOSTS, PAGES, PORT, REFRESHED_HOSTS, FixedWeb, shop, unpacked

HOME = f"http://{REFRESHED_HOSTS[0]}:{PORT}"


def migrated(data):
    for path in store_paths(data):
        connect(path).close()
    return data


def read(data):
    with Stopped(data) as stopped:
        found = list(Pages(stopped).all(True, bodies=True, earlier=True))
        first = max(each.page.result.first_at for each in found if each.page.result)
        with Changes(first + 1, follow=False) as changes:
            return found, stopped.status().counts | {"FACT": 0}, list(changes.poll(Pages(stopped)))


def contents(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0], hashlib.sha256("".join(db.iterdump()).encode()).digest()


def test_a_reader_changes_nothing_and_sees_what_the_migration_gives():
    data = unpacked("refreshed")
    before = [path.read_bytes() for path in store_paths(data)]
    found, _, changes = seen = read(data)
    assert before == [path.read_bytes() for path in store_paths(data)]
    assert read(migrated(data)) == seen

    results = {each.page.key.removeprefix(HOME): each.page.result for each in found if each.page.result}
    assert {url: (result.code, result.detail) for url, result in results.items() if result.error} == {
        "/large": (ErrorCode.TOO_LARGE, 2000),
        "/loop": (ErrorCode.REDIRECT, 0),
        "/locked": (ErrorCode.STATUS, 403),
        "/offer": (ErrorCode.STATUS, 404),
        "/stalls": (ErrorCode.TIMEOUT, 0),
        "/breaks": (ErrorCode.CUT_OFF, 0),
        "/garbage": (ErrorCode.NOT_HTTP, 0),
        "/broken.pdf": (ErrorCode.UNREADABLE, 0),
        "/private": (ErrorCode.ROBOTS, 0),
        f"http://{REFRESHED_HOSTS[1]}:{PORT}/": (ErrorCode.STATUS, 503),
        f"http://{REFRESHED_HOSTS[2]}:{PORT + 1}/": (ErrorCode.UNREACHABLE, 0),
    }
    assert [url for url, result in results.items() if result.flags & Flag.NOFOLLOW] == ["/wiki"]
    diffs = {change.url.removeprefix(HOME): change.diff for change in changes}
    assert diffs["/tea"][1:] == ["- Tea costs 1.00", "+ Tea costs 3.00"] and diffs["/offer"][0] == "- puffins"


@pytest.mark.parametrize(
    ("status", "message", "code", "detail"),
    [
        (0, "robots.txt asks for 99999 s between requests", ErrorCode.CRAWL_DELAY, 0),
        (0, "HTTP 429 Too Many Requests, and a request to wait 9000 s", ErrorCode.STATUS, 429),
        (0, "the proxy p port 1 did not connect to a:443 (HTTP 502)", ErrorCode.UNREACHABLE, 502),
        (0, "robots.txt could not be read: cannot connect to 192.0.2.1 port 80: no answer", ErrorCode.TIMEOUT, 0),
        (0, "robots.txt could not be read: a is outside the ranges of the networks setting", ErrorCode.ADDRESS, 0),
        (0, "the proxy p port 1 refused its user and password (HTTP 407)", ErrorCode.PROXY, 407),
        (0, "robots.txt could not be read: DNS cannot resolve a: name or service not known", ErrorCode.NO_HOST, 0),
        (0, "DNS cannot resolve a: temporary failure in name resolution", ErrorCode.DNS, 0),
        (0, "the TLS certificate of a is not valid: certificate has expired", ErrorCode.CERTIFICATE, 0),
        (200, "reading a PDF needs ringcrawl's extra 'documents': in a clone, run pip", ErrorCode.MISSING_EXTRA, 0),
        (200, "rendering failed: timeout after 30 s", ErrorCode.UNFINISHED, 0),
        (200, "the gzip data is damaged", ErrorCode.CUT_OFF, 0),
    ],
)
def test_messages_that_the_fixtures_lack_get_their_codes(status, message, code, detail):
    outcome = Outcome.FETCHED if status else Outcome.FAILED
    assert format2._code(Result(outcome, False, 0, status=status, error=message)) == (code, detail)


@pytest.mark.parametrize("name", ["killed", "refreshed"])
def test_copies_that_agreed_still_do(name):
    def digests():
        found = {}
        for path in store_paths(data):
            with closing(connect(path, readonly=True)) as db:
                for slot in (DIGEST, BODY_DIGEST):
                    for site, digest in Store(db).counters.after(EVERYWHERE, slot, 100):  # each adds facts of its own
                        found.setdefault((site, slot), []).extend([digest] if digest else [])
        return {key: len(set(copies)) for key, copies in found.items()}

    data = unpacked(name)
    before = digests()
    migrated(data)
    assert digests() == before and 1 in before.values()
    with closing(connect(store_paths(data)[0])) as db:
        store = Store(db)
        for site, digest in store.counters.after(EVERYWHERE, DIGEST, 100):
            entries = store.between(site, "", LAST_KEY, 1000)
            assert digest == sum(record_digest(entry.record) for entry in entries)
            assert store.counters.get(site, BODY_DIGEST) == sum(body_digest(e.record) for e in entries if store.body(e))
            states = {entry.state for entry in entries if isinstance(entry.record, Page)}
            assert states == {state for (state,) in db.execute("SELECT state FROM stale WHERE host_id = ?", (site,))}


@pytest.mark.parametrize("source", ["needs.txt", "set logins"])
def test_a_login_and_the_area_of_its_seed_become_facts(source):
    path, place = store_paths(data := unpacked("refreshed"))[0], HOME.removeprefix("http://")
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE records SET key = key || 'admin/' WHERE key = ?", (f"folder {place}/",))
        if source == "needs.txt":
            db.execute("DELETE FROM records WHERE key = 'set logins'")
        else:
            (data / "needs.txt").unlink()
    with closing(connect(path)) as db:
        scope = Scope(Store(db))
        assert scope.logins == {HOME} and scope.has_seed_in(*areas(f"{HOME}/admin/posts"))


def test_an_interrupted_migration_leaves_the_store_as_it_was(monkeypatch):
    path = store_paths(unpacked("killed"))[0]
    before = contents(path)
    if not (child := os.fork()):
        # With so small a cache, the changes are in the file when the process dies.
        monkeypatch.setattr(format2, "_new_facts", lambda *_: os.kill(os.getpid(), signal.SIGKILL))
        try:
            (db := sqlite3.connect(path)).execute("PRAGMA cache_size = 1")
            format2.migrate(db, path)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL and Path(f"{path}-wal").stat().st_size
    assert contents(path) == before

    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    with monkeypatch.context() as patch, pytest.raises(RingcrawlError, match=r"disk is full\. It is unchanged"):
        patch.setattr(format2, "_new_facts", full)
        connect(path)
    assert contents(path) == before
    connect(path).close()
    assert contents(path)[0] == FORMAT


def test_a_read_only_copy_opens_with_its_log_and_gets_no_new_file(monkeypatch):
    data = unpacked("killed")
    for path in data.glob("*/*-shm"):
        path.unlink()
    files = set(data.rglob("*"))
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anywhere
    with Stopped(data) as stopped:
        assert stopped.status().counts["FETCHED"] > PAGES // 4 and set(data.rglob("*")) == files


def test_a_crawl_that_was_killed_on_three_nodes_resumes():
    data = unpacked("killed")
    assert all(Path(f"{path}-wal").stat().st_size for path in store_paths(data))
    with Stopped(data) as stopped:
        fetched = {found.page.key for found in Pages(stopped).all(False) if found.state == State.FETCHED}
    with lock(data):
        assert "in use" in run("crawl", code=1).err and contents(store_paths(data)[0])[0] == 2
    with FixedWeb(KILLED_HOSTS) as web:
        urls = plant(web, PAGES)
        done = run("crawl", "-o", "-")
        assert done.err.count("Migrated") == 3 and pages(by_url(done.out)) == set(urls)
        assert 0 < len(fetched) < PAGES and page_hits(web) == dict.fromkeys(set(urls) - fetched, 1)


def test_a_refresh_finds_only_what_the_release_missed_and_the_index_follows():
    def hits(words):
        return [hit["url"].removeprefix(HOME) for hit in run("search", words, "--json").json]

    unpacked("refreshed")
    assert hits("gannets") == ["/wiki"]
    with FixedWeb(REFRESHED_HOSTS) as web:
        shop(web, 3)
        assert "0 new, 1 changed, 0 gone" in run("crawl", HOME, "--refresh", *AS_BEFORE).err
    (change,) = (c for c in map(json.loads, run("changes", "--json").out.splitlines()) if c["change"] != "new")
    assert change["diff"].endswith("- Starter 10,000 visits\n+ Starter 5,000 visits")
    assert hits('"starter 5,000"') == ["/plans"]
