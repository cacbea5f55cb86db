"""The directory of a store, taken in small steps, against a plain grouping of the same records."""

import random
from collections import Counter
from functools import partial
from types import SimpleNamespace

import pytest

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.states import State, word
from ringcrawl.node.store import browse as steps
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.records import Store
from ringcrawl.node.web import browse
from ringcrawl.protocol.records import Outcome, Page, Result
from ringcrawl.ring.view import Member, MemberState

KINDS = [
    *[(State.FETCHED, 200, "html")] * 9,
    (State.FETCHED, 200, "pdf"),
    (State.REDIRECT, 301, ""),
    (State.DEAD, 404, ""),
    (State.FAILED, 0, ""),
    (State.RETRY, 503, ""),
    (State.QUEUED, None, ""),
    (State.SCOPE, None, ""),
]
INFO = SimpleNamespace(
    table=[Member(name, 1, MemberState.UP, name, name) for name in "ab"],
    replicas=2,
    virtual_nodes=4,
    key="host",
    view="",
)


@pytest.fixture(scope="module")
def crawl():
    """Two nodes, each of which owns half of the hosts in one store."""
    rng, store, urls = random.Random(3), Store(connect(None)), {}
    for _ in range(1200):
        origin = rng.choice(["http://big.example", "https://big.example:8443", f"http://h{rng.randrange(40)}.example"])
        path = "/".join(rng.choice(["a", "a.b", "b", "c", ""]) for _ in range(rng.randrange(1, 5)))
        url = f"{origin}/{path}{rng.choice(['', '', '?q=1', '?to=/x/y'])}"
        state, status, kind = rng.choice(KINDS)
        result = None if status is None else Result(Outcome.FETCHED, True, 0, status=status, kind=kind)
        page = Page(url, host_id_of(url, "host"), 1, result=result, post=rng.choice([b"", b"", b"", b"t\nbody"]))
        if page.key not in urls:
            urls[page.key] = state, status, kind
            store.merge(page, None, lambda page, state=state: (state, 0))
    nodes = {
        name: partial(steps.browse, store, owns=lambda host_id, n=n: host_id % 2 == n) for n, name in enumerate("ab")
    }
    return SimpleNamespace(browsers=lambda info: nodes, urls=urls)


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(steps, "_STEP", 120)
    monkeypatch.setattr(browse, "_SECONDS", 0)


def listed(crawl, place="", **given):
    items, after = {}, ""
    while after is not None:
        answer = browse.listing({"in": place, "after": after, **given}, INFO, crawl)
        for item in answer["items"]:
            items[item["name"]] = item | {"urls": item["urls"] + items.get(item["name"], {"urls": 0})["urls"]}
        after = answer["next"]
    return items


def walked(crawl, place, **given):
    """The keys at the ends of all paths. Each count on the way must be that of what lies below."""
    keys = []
    for name, item in listed(crawl, place, **given).items():
        below = [item["key"]] if item["urls"] == 1 and "key" in item else walked(crawl, name, **given)
        assert len(below) == item["urls"], name
        keys += below
    return keys


@pytest.mark.parametrize(
    ("given", "matches"),
    [
        ({}, lambda state, status, kind: True),
        ({"state": "dead, failed"}, lambda state, status, kind: word(state) in ("dead", "failed")),
        ({"state": "scope"}, lambda state, status, kind: state == State.SCOPE),
        ({"status": "none"}, lambda state, status, kind: status == 0),
        ({"status": "301"}, lambda state, status, kind: status == 301),
        ({"status": "2xx", "type": "document"}, lambda state, status, kind: kind == "pdf"),
    ],
)
def test_every_matching_url_is_reached_once(crawl, given, matches):
    wanted = sorted(key for key, facts in crawl.urls.items() if matches(*facts))
    assert wanted and sorted(walked(crawl, "", **given)) == wanted
    assert list(listed(crawl, "big.example", flat="1", **given)) == [key for key in wanted if "//big." in key]


def test_a_huge_folder_is_passed_over_and_says_so(crawl, monkeypatch):
    whole = listed(crawl, "big.example")
    monkeypatch.setattr(browse, "_COUNTED", 150)
    items = listed(crawl, "big.example")
    assert list(items) == list(whole) and Counter(item["more"] for item in items.values()) == {True: 2}
    assert all(150 <= item["urls"] <= whole[name]["urls"] for name, item in items.items())


@pytest.mark.parametrize("given", [{"state": "x"}, {"status": "4"}, {"type": "x"}, {"in": "ftp://a/"}, {"after": "[1"}])
def test_a_mistake_is_refused(crawl, given):
    with pytest.raises(RingcrawlError):
        browse.listing(given, INFO, crawl)
