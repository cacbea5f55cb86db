"""Versions, diffs and the list of changes, on records that are planted in stores."""

import json
import random
import time
from types import SimpleNamespace

import msgpack
import pytest
from msgspec.structs import replace

from ringcrawl.node.client.pages import Pages
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.states import State
from ringcrawl.node.plugins.recrawl.changes import Changes
from ringcrawl.node.plugins.recrawl.delivery import open_state
from ringcrawl.node.plugins.recrawl.diff import MOST_LINES, diff
from ringcrawl.node.plugins.recrawl.json_values import canonical, edits, value_of
from ringcrawl.node.plugins.recrawl.versions import retired, with_earlier
from ringcrawl.node.store import reader
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.records import Store
from ringcrawl.node.store.versions import earlier, stored_at
from ringcrawl.protocol.messages import Look, Scan
from ringcrawl.protocol.records import Body, Outcome, Page, Result, Version

URL = "http://a.example/"
HOUR = 3_600_000


def now():
    return round(time.time() * 1000)


class Ring:
    """Stores that answer as nodes do. Those in `down` fail."""

    def __init__(self, names="ab"):
        self.stores = {name: Store(connect(None)) for name in names}
        self.down, self.sent = set(), 0

    def info(self):
        table = [SimpleNamespace(name=name, active=True, incarnation=1) for name in self.stores]
        return SimpleNamespace(table=table, missing=[], copies=2, key="host", gap=None)

    def sources(self, info):
        return {name: lambda ask, name=name: self.answer(name, ask) for name in self.stores}

    def answer(self, name, ask):
        if name in self.down:
            raise RingcrawlError("no answer")
        store = self.stores[name]
        rows = reader.look(store, ask) if isinstance(ask, Look) else reader.scan(store, ask, lambda site: True)
        self.sent += len(rows.rows)
        return rows

    def visit(self, url, text, at, on=None, keep=3, noise=False, kind="text/plain"):
        """Store a new edition. Without a text, the page is gone."""
        stores, site = [self.stores[name] for name in on or self.stores], host_id_of(url, "host")
        outcome, status, state = (Outcome.FETCHED, 200, State.FETCHED) if text else (Outcome.DEAD, 404, State.DEAD)
        result = Result(outcome, True, 0, at, status=status, content_type=kind)
        annotations = msgpack.packb({"fingerprint": (hash(text), None)})
        body = Body(b"", text.encode(), False, "", b"c", b"", annotations=annotations)
        if entry := stores[0].get(site, url):
            old, stored = entry.record.result, stores[0].body(entry)
            changed_at, first_at = old.changed_at if noise else at, old.first_at or old.fetched_at
            result = replace(result, version=old.version + 1, first_at=first_at, changed_at=changed_at)
            past = [retired(old, stored, {}, 0 if noise else at), *earlier(stored)]
            body = with_earlier(Version(result, body), past, keep)
        for store in stores:
            store.merge(Page(url, site, 0, result=result), body, lambda _: (state, 0))

    def poll(self, changes):
        return [(c.kind, c.url.removeprefix(URL), *c.diff, *filter(None, [c.note])) for c in changes.poll(Pages(self))]

    def since(self, at, **fields):
        with Changes(at, False, fields) as changes:
            return self.poll(changes)


def test_since_gives_the_net_change_in_order_of_time():
    ring = Ring()
    history = {"z": "a b c", "y": "a a2 a", "x": "a - -", "w": "a - b", "same": "a"}
    for n, (name, texts) in enumerate(history.items()):
        for step, text in enumerate(dict.fromkeys(texts.split()) if name == "x" else texts.split()):
            ring.visit(URL + name, text.strip("-"), 100 * (step + 1) + n)
    ring.visit(URL + "new", "n", 400)
    ring.visit(URL + "broken", "", 400)
    assert ring.since(150) == [
        ("gone", "x", "- a"),
        ("changed", "z", "- a", "+ c"),
        ("changed", "y", "it changed, and changed back"),
        ("changed", "w", "- a", "+ b"),
        ("new", "new", "+ n"),
    ]
    assert ring.since(250)[::2] == [("changed", "z", "- b", "+ c"), ("new", "w", "+ b", "it is back")]
    assert ring.since(401) == []


@pytest.mark.parametrize(("keep", "lines"), [(0, ()), (1, ("- b", "+ c"))])
def test_it_says_when_the_version_is_not_kept(keep, lines):
    ring = Ring()
    for at, text in enumerate("abc", 1):
        ring.visit(URL, text, at, keep=keep)
    ((kind, _, *shown, note),) = ring.since(2)
    assert (kind, tuple(shown)) == ("changed", lines) and "not kept" in note


def test_noise_is_exported_and_not_listed():
    ring = Ring()
    for at, text, noise in [(1, "a\n1 view", False), (2, "b\n2 views", False), (3, "b\n3 views", True)]:
        ring.visit(URL, text, at, noise=noise)
    assert ring.since(2) == [("changed", "", "- a", "+ b")]
    assert ring.since(3) == [] and len(list(Pages(ring).all(False, since=3))) == 1
    with Changes(0, follow=True) as changes:
        ring.poll(changes)
        ring.visit(URL, "b\n4 views", now(), noise=True)
        assert ring.poll(changes) == []


def test_large_bodies_are_asked_for_one_by_one(monkeypatch):
    monkeypatch.setattr(reader, "_BYTES", 10)
    ring, names = Ring(), "xyz"
    for at, text in enumerate("ab", 1):
        for name in names:
            ring.visit(URL + name, name + text, at)
    keys = [(host_id_of(URL, "host"), URL + name) for name in names]
    assert [bool(row.body) for row in ring.answer("a", Look(keys, True, True)).rows] == [True, False, False]
    assert ring.since(2) == [("changed", name, f"- {name}a", f"+ {name}b") for name in names]


def test_following_tells_each_change_once_through_skew_and_failure():
    ring = Ring()
    ring.visit(URL, "a", now() - HOUR)
    ring.visit(URL + "recent", "r", now() - 5000)
    with Changes(now(), follow=True) as changes:
        assert ring.poll(changes) == []
        ring.visit(URL, "b", now() - 60_000)  # by a clock that is behind
        ring.visit(URL, "c", now() + 60_000)
        assert ring.poll(changes) == [("changed", "", "- a", "+ b"), ("changed", "", "- b", "+ c")]
        ring.visit(URL, "d", now(), on="a")
        assert ring.poll(changes) == [("changed", "", "- c", "+ d")]
        ring.visit(URL + "late", "l", now(), on="a")
        ring.down = {"a"}
        assert ring.poll(changes) == []
        ring.visit(URL, "d", now() + 7, on="b")  # the heir finds it again
        assert ring.poll(changes) == []
        ring.visit(URL, "", now() + 9, on="b")
        assert ring.poll(changes) == [("gone", "", "- d")]
        ring.down = set()
        assert ring.poll(changes) == [("new", "late", "+ l")]
        assert ring.poll(changes) == []


def test_a_follower_holds_a_listing_back_for_its_source():
    ring = Ring()
    ring.visit(URL, '<p><a href="/a">Tea</a>', now() - HOUR, kind="text/html")
    with Changes(now() - 1, follow=True) as changes:
        ring.visit(URL, '<p><a href="/a">Tea</a><p><a href="/b">Rye</a>', now(), kind="text/html")
        assert not list(changes.poll(Pages(ring), patience=600))
        ring.visit(URL + "b", "Rye", now() + 1)
        assert [(change.url, change.echo_of) for change in changes.poll(Pages(ring))] == [
            (URL, URL + "b"),
            (URL + "b", ""),
        ]


def test_fields_are_compared_in_every_response():
    ring, tag = Ring(), '<aside class="price">{}</aside>'.format
    history = {
        "noise": (tag(20), tag(15)),
        "same": (tag(20) + "a", tag(20) + "b"),
        "vanishes": (tag(20), "<p>none"),
        "appears": ("<p>none", tag(9)),
        "gone": (tag(20), ""),
        "json": ('{"a": [{"price": 20}]}', '{"a": [{"price": 15.50}]}'),
        "xml": ('<a xmlns="urn:a"><b class="price">1</b></a>', '<a xmlns="urn:a"><b class="price">2</b></a>'),
    }
    for name, (old, new) in history.items():
        kind = {"json": "application/json", "xml": "application/xml"}.get(name, "text/html")
        ring.visit(URL + name, old, 1, kind=kind)
        ring.visit(URL + name, new, 3, kind=kind, noise=bool(new))
    ring.visit(URL + "new", tag(5), 4, kind="text/html")
    assert ring.since(2, price=".price") == [
        ("changed", "appears", "+ price: 9"),
        ("gone", "gone", "- price: 20"),
        ("changed", "json", "- price: 20", "+ price: 15.5"),
        ("changed", "noise", "- price: 20", "+ price: 15"),
        ("changed", "vanishes", "- price: 20"),
        ("changed", "xml", "- price: 1", "+ price: 2"),
        ("new", "new", "+ price: 5"),
    ]


def test_a_state_file_keeps_a_value_that_the_store_has_dropped(tmp_path):
    def poll(fields):
        with Changes(now(), False, fields, open_state(tmp_path / "state")) as changes:
            return ring.poll(changes)

    ring, fields = Ring(), {"price": "$.price"}
    ring.visit(URL, '{"price": 20}', now() - HOUR)
    assert poll(fields) == []
    for n in range(3):
        ring.visit(URL, json.dumps({"price": 15, "n": n}), now() + n, keep=1, noise=True)
    assert poll(fields) == [("changed", "", "- price: 20", "+ price: 15")]
    assert poll(fields) == []
    with pytest.raises(RingcrawlError, match="other fields"):
        poll({})


def test_json_is_compared_by_value():
    assert canonical(value_of('\ufeff{"b": 1.0, "a": ["\\u00e9", 1e2]}')) == '{"a":["é",100],"b":1}'
    old = value_of('{"n": 0.10000000000000000001, "ok": 1, "a b": null, "rows": [{"id": 1}, {"id": 2}, {"id": 3}]}')
    new = value_of('{"n": 0.1, "ok": true, "rows": [{"id": 0}, {"id": 1}, {"id": 2}, {"id": 4}]}')
    assert list(edits(old, new)) == [
        '- $["a b"]: null',
        *("- $.n: 0.10000000000000000001", "+ $.n: 0.1", "- $.ok: 1", "+ $.ok: true"),
        *('+ $.rows[0]: {"id":0}', "- $.rows[2].id: 3", "+ $.rows[3].id: 4"),
    ]


def test_nodes_send_only_what_changed_and_skip_sites_that_stand_still(monkeypatch):
    monkeypatch.setattr(reader, "_RECORDS", 7)
    ring, dice = Ring("a"), random.Random(2)
    urls = [f"http://h{dice.choice([0, 0, dice.randrange(20)])}.example/{n}" for n in range(90)]
    for at in range(1, 200):
        ring.visit(dice.choice(urls), "text", at)
        if at % 9 == 0:
            every, since = list(Pages(ring).all(False)), dice.randint(at // 2, at + 1)
            ring.sent, wanted = 0, [found for found in every if stored_at(found.page.result) >= since]
            assert list(Pages(ring).all(False, since=since)) == wanted and ring.sent == len(wanted)
    monkeypatch.setattr(Store, "between", None)
    assert ring.answer("a", Scan(0, "", False, since=500)).rows == []


@pytest.mark.parametrize("size", [30, 3000])
def test_a_diff_accounts_for_every_line(size):
    dice = random.Random(size)
    for _ in range(10):
        old = [f"line {dice.randrange(size)}" for _ in range(size)]
        new = [line for line in old if dice.random() > 5 / size]
        new.insert(dice.randrange(len(new)), "added")
        lines = diff("\n".join(old), "\n".join(new), 10**6)
        removed, added = ([line[2:] for line in lines if line[0] == sign] for sign in "-+")
        assert sorted(old + added) == sorted(new + removed) and len(lines) < 60


def test_a_diff_is_short_and_shows_the_edit():
    assert diff("Title\n5 views\nold", "Title\n6 views\nnew") == ["  Title", "- old", "+ new"]
    long = "word " * 9000
    assert [len(line) < 500 and line[0] + line.split()[16] for line in diff(f"{long}a {long}", f"{long}b {long}")] == [
        "-a",
        "+b",
    ]
    lines = diff("a\n" * 5000, "b\n" * 5000)
    assert len(lines) == MOST_LINES + 1 and lines[-1] == "… and 9,800 more"
