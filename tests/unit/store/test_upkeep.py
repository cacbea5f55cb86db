"""Checksums, orders to forget, and what is left in the file afterwards."""

import sqlite3
from contextlib import closing
from random import Random

import pytest

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.states import State
from ringcrawl.node.store import checksums
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.purge import Purge
from ringcrawl.node.store.records import FIRST, Store
from ringcrawl.node.store.schema import BODY_DIGEST
from ringcrawl.node.store.space import UNWIPED, Space
from ringcrawl.node.sync.outbox import Outbox
from ringcrawl.protocol.messages import Batch
from ringcrawl.protocol.records import EVERYWHERE, Body, Fact, Outcome, Page, Result
from ringcrawl.ring.view import View

URL = "http://a.example/"
HOST = host_id_of(URL, "host")
BODY = Body(b"head", b"data", True, "br", *b"content outlinks request dom annotations earlier loaded".split())


def fetched(url):
    return Page(url, HOST, 1, result=Result(Outcome.FETCHED, True, 0, status=200), expanded=0)


def put(store, record, body=None):
    return (made := store.forgotten.admit(record)) and store.merge(made, body, lambda page: (State.FETCHED, 0))


def forget(store, *starts, pattern="", everything=False):
    for order in store.forgotten.new_orders(starts, pattern, everything):
        put(store, order)


def purge(store):
    purging, space = Purge(store, "host"), Space(store)
    while purging.busy:
        purging.advance()
    store.commit()
    space.begin(0)
    while space.busy:
        space.advance(0)


@pytest.mark.parametrize("part", [*checksums.PARTS])
@pytest.mark.parametrize("value", ["x'00'", "NULL", "CAST(x'ff' AS TEXT)"])
def test_a_body_with_any_part_changed_counts_as_missing_until_it_comes_again(part, value):
    store = Store(connect(None))
    entry = put(store, fetched(URL), BODY)
    assert store.body(entry) == BODY
    store.db.execute(f"UPDATE bodies SET {part} = {value}")
    assert store.body(entry) is None and not store.get(HOST, URL).body_digest
    assert (store.damage.found, store.counters.get(HOST, BODY_DIGEST)) == (1, 0)
    assert store.body(put(store, fetched(URL), BODY)) == BODY


@pytest.mark.parametrize(
    "change",
    ["data = x'c1'", "key = key || x'ff'", "state = 4", "digest = digest + 1", "body_digest = 'a'", "unexpanded = 1"],
)
def test_a_changed_row_is_passed_over_without_cutting_a_scan_short(change):
    store = Store(connect(None))
    for n in range(4):
        put(store, fetched(f"{URL}{n}"), BODY)
    store.db.execute(f"UPDATE records SET {change} WHERE id = 2")
    assert [entry.record.url[-1] for entry in store.after(FIRST, None, 3)] == ["0", "2", "3"]
    assert len(store.damage.records()) == 1


def test_a_body_that_arrives_changed_is_not_stored():
    store, merged = Store(connect(None)), []
    sums = dict.fromkeys(range(2), checksums.of_body(BODY))
    batch = Batch("b", "v", 1, [fetched(URL)] * 2, {0: Body(b"", b"", False, "", b"", b""), 1: BODY}, [], sums)
    Outbox(store, "a", View((), 2, 1)).accept(batch, lambda record, body: merged.append(body))
    assert merged == [None, BODY] and store.damage.found == 1


def test_facts_go_with_the_urls_that_they_name_and_settings_stay():
    store = Store(connect(None))
    named = [Fact(f"weight {URL}x", HOST, 0, "2"), Fact("query results 1", EVERYWHERE, 0, f'[["{URL}x/1",2]]')]
    others = [Fact(f"weight {URL}y", HOST, 0, "2"), Fact(f"area {URL}x", EVERYWHERE), Fact("set delay", EVERYWHERE)]
    for fact in (*named, *others):
        put(store, fact)

    def kept():
        purge(store)
        return {entry.record.key for entry in store.after(FIRST, None, 100)}

    forget(store, f"{URL}x")
    assert kept() == {f"forget start {URL}x", *(fact.key for fact in others)}
    forget(store, everything=True)
    assert kept() == {"forget all", "set delay"} and put(store, fetched(f"{URL}x"))


def test_no_byte_of_a_forgotten_page_stays_in_the_files_and_the_space_returns(tmp_path):
    rng, path = Random(1), tmp_path / "store.sqlite"
    with closing(connect(path)) as db:
        store, urls = Store(db), [f"{URL}{rng.choice(['gone', 'kept'])}/{rng.getrandbits(64):x}" for _ in range(6000)]
        for url in urls:
            put(store, Page(url, HOST, 1))
        for url in rng.sample(urls, len(urls)):
            put(store, fetched(url), Body(b"", url.encode() * rng.choice([3, 10, 30, 200]), False, "", b"", b""))
        store.commit()
        size = db.execute("PRAGMA page_count").fetchone()[0] * 4096
        forget(store, f"{URL}gone")
        purge(store)
        assert b"gone/" not in b"".join(file.read_bytes() for file in tmp_path.iterdir() if file != path)
        assert path.stat().st_size < 0.65 * size
    assert b"gone/" not in path.read_bytes()
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        entries = (store := Store(db)).after((HOST, ""), None, len(urls))
        assert [entry.record.url for entry in entries] == sorted(url for url in urls if "kept" in url)
        assert all(map(store.body, entries))


def test_wiping_spares_the_rows_of_a_page_whose_header_is_damaged(tmp_path):
    path, urls = tmp_path / "store.sqlite", [f"{URL}{number}" for number in range(5)]
    with closing(connect(path)) as db:
        store = Store(db)
        for url in urls:
            put(store, Page(url, HOST, 1))
        store.commit()
        (root,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'records'").fetchone()
    with path.open("r+b") as file:
        file.seek((root - 1) * 4096 + 5)  # where its rows are said to begin
        file.write((4090).to_bytes(2, "big"))
    with closing(connect(path)) as db:
        store = Store(db)
        store.set_meta(UNWIPED, True)
        purge(store)
        assert [entry.record.url for entry in store.after((HOST, ""), None, 9)] == urls


def test_a_result_is_kept_although_its_pages_row_was_dropped_under_a_garbled_key():
    store = Store(connect(None))
    store.keep_at_hand(put(store, Page(URL, HOST, 1)))
    store.db.execute("UPDATE records SET key = key || 'x'")
    assert store.after(FIRST, None, 9) == []
    put(store, fetched(URL), BODY)
    assert [entry.record for entry in store.after(FIRST, None, 9)] == [fetched(URL)]
