"""A store's contents, tallies and digests, against a model and a recount."""

import sqlite3
from collections import Counter
from contextlib import closing
from random import Random

import pytest

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.states import State
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.records import LAST_KEY, Store
from ringcrawl.node.store.schema import BODY_DIGEST, COUNTED, COUNTERS, DIGEST, FORMAT, MASK
from ringcrawl.protocol.records import EVERYWHERE, HOST_BITS, Outcome, Page, Result, body_digest, merge, record_digest
from ringcrawl.ring.placement import SIZE
from tests.support import samples
from tests.support.samples import URL

HOST_IDS = [0, 5 << HOST_BITS, (6 << HOST_BITS) - 1, 6 << HOST_BITS, 2**63 - 1]
OWNED = [(5, 6), (SIZE - 1, SIZE)]


def place(page):
    return State.FETCHED if page.result else State.QUEUED, page.depth


def owns(position):
    return any(start <= position < end for start, end in OWNED)


def opened(db):
    store = Store(db)
    store.counters.own(OWNED, owns)
    return store


def entries(store):
    return [entry for host_id in (EVERYWHERE, *HOST_IDS) for entry in store.between(host_id, "", LAST_KEY, 1000)]


def check(store, model):
    """`model` has each key's record and body."""
    recount, stored = Counter(), {}
    for entry in entries(store):
        record, body = entry.record, store.body(entry)
        assert store.get(record.host_id, record.key) == entry
        stored[record.host_id, record.key] = record_digest(record), body
        recount[record.host_id, entry.state] += 1
        recount[record.host_id, COUNTED] += isinstance(record, Page) and record.counted
        recount[record.host_id, DIGEST] += record_digest(record)
        recount[record.host_id, BODY_DIGEST] += body_digest(record) if body else 0
    assert stored == {key: (record_digest(record), body) for key, (record, body) in model.items()}
    assert store.db.execute("SELECT count(*) FROM bodies").fetchone()[0] == sum(bool(b) for _, b in model.values())
    for host_id in (EVERYWHERE, *HOST_IDS):
        slots = range(len(COUNTERS))
        assert [store.counters.get(host_id, slot) for slot in slots] == [
            recount[host_id, slot] & MASK for slot in slots
        ]
    owned = [host_id for host_id in HOST_IDS if owns(host_id >> HOST_BITS)]
    assert store.counters.owned == [sum(recount[host_id, slot] for host_id in owned) for slot in range(DIGEST)]
    assert set(store.unexpanded()) == {key for key, (r, _) in model.items() if isinstance(r, Page) and r.unexpanded}


def merge_into(store, model, record, body):
    key = record.host_id, record.key
    old, old_body = model.get(key, (record, None))
    new, kept = merge(old, record), None
    if isinstance(new, Page) and new.result:
        kept = (old_body if old.result == new.result else None) or (body if record.result == new.result else None)
    changed = key not in model or (record_digest(new), kept) != (record_digest(old), old_body)
    assert bool(store.merge(record, body, place)) == changed
    model[key] = new, kept


@pytest.mark.parametrize("seed", range(3))
def test_tallies_and_digests_always_equal_a_recount(seed):
    rng, model, committed = Random(seed), {}, {}
    results = [samples.result(rng) for _ in range(4)]
    with closing(connect(None)) as db:
        store = opened(db)
        for _ in range(400):
            action, host_id = rng.random(), rng.choice(HOST_IDS)
            entry = rng.choice(entries(store) or [None])
            if action < 0.55:
                page = samples.page(rng, f"{URL}{rng.randrange(3)}", host_id, results)
                merge_into(store, model, page, rng.choice([None, samples.body(rng)]))
            elif action < 0.65:
                merge_into(store, model, samples.fact(rng, host_id=rng.choice([EVERYWHERE, host_id])), None)
            elif action < 0.8 and entry:
                store.delete(entry)
                assert store.get(entry.record.host_id, entry.record.key) is None
                del model[entry.record.host_id, entry.record.key]
            elif action < 0.85 and entry and entry.state != State.FACT:
                store.move(entry, State.EXCLUDED, 0.5)
            elif action < 0.9:
                store.counters.flush()
            elif action < 0.97:
                store.commit()
                committed = dict(model)
            else:
                # A node never goes on after a failed transaction: it starts again from its file.
                db.rollback()
                store, model = opened(db), dict(committed)
            check(store, model)


def test_digests_do_not_depend_on_the_order_of_arrival():
    rng, digests = Random(4), set()
    pages = [samples.page(rng, f"{URL}{rng.randrange(20)}") for _ in range(100)]
    for _ in range(5):
        with closing(connect(None)) as db:
            store = Store(db)
            for page in rng.sample(pages * 2, 200):
                store.merge(page, None, place)
            digests.add(store.counters.get(7, DIGEST))
    assert len(digests) == 1


def test_a_digest_wraps_round_and_comes_back():
    with closing(connect(None)) as db:
        counters = Store(db).counters
        for amount, total in [(MASK, MASK), (MASK, MASK - 1), (-MASK, MASK), (-MASK, 0)]:
            counters.count(7, amount // MASK, State.QUEUED, False, MASK, 0)
            assert counters.get(7, DIGEST) == total
            assert counters.after(0, DIGEST, 10) == [(7, total)]


def test_only_what_was_committed_is_on_disk(tmp_path):
    page, body = Page(URL, 0, 0, result=Result(Outcome.FETCHED, True, 0, status=200)), samples.body(Random(5))
    with closing(connect(tmp_path / "store")) as db:
        store = Store(db)
        store.merge(page, body, place)
        store.commit()
        store.merge(Page(f"{URL}later", 0, 1), None, place)
        store.counters.flush()
    with closing(connect(tmp_path / "store")) as db:
        check(opened(db), {(0, URL): (page, body)})


@pytest.mark.parametrize(
    ("change", "message"),
    [("application_id = 1", "is not a ringcrawl store"), (f"user_version = {FORMAT + 1}", "from a newer ringcrawl")],
)
def test_a_foreign_or_newer_file_is_refused(tmp_path, change, message):
    connect(tmp_path / "store").close()
    with closing(sqlite3.connect(tmp_path / "store")) as db:
        db.execute(f"PRAGMA {change}")
    with pytest.raises(RingcrawlError, match=message):
        connect(tmp_path / "store")
