"""Which earlier versions are kept, and what it takes to copy them."""

from random import Random

import pytest

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.packing import unpack
from ringcrawl.node.common.states import State
from ringcrawl.node.frontier.results import body_of, judge
from ringcrawl.node.parse.answer import Answer
from ringcrawl.node.plugins.recrawl import versions
from ringcrawl.node.plugins.recrawl.versions import retired, with_earlier
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.records import Store
from ringcrawl.node.store.versions import earlier
from ringcrawl.node.sync import stream
from ringcrawl.node.sync.repair import Pass
from ringcrawl.protocol.messages import Ack
from ringcrawl.protocol.records import Body, Outcome, Page, Result, Version
from tests.support.watched import site, watching


def kept(history, keep, size=0):
    """Each word is a response: a page, "404", or "!" for a short notice. One that ends in ' differs only in noise."""
    stored = None
    for at, word in enumerate(history.split(), 1):
        outcome, status = (Outcome.DEAD, 404) if word.startswith("404") else (Outcome.FETCHED, 200)
        body = Body(word.encode(), bytes(size), False, "", b"", b"")
        new = Version(Result(outcome, True, 0, at, status=status), body, length=10 if word[0] == "!" else 100)
        if stored:
            old = retired(stored.result, stored.body, {"length": stored.length}, 0 if word[-1] == "'" else at)
            body = with_earlier(new, [old, *earlier(stored.body)], keep)
        stored = Version(new.result, body, length=new.length)
    return " ".join(version.body.head.decode() for version in reversed(earlier(stored.body)))


@pytest.mark.parametrize(
    ("history", "keep", "wanted"),
    [
        ("a b c d", 2, "b c"),
        ("a b b' b'' b''' b''''", 3, "a b'' b'''"),
        ("a a' b b' c", 2, "a' b'"),
        ("a b b'", 1, "b"),
        ("a b c 404 404' 404'' 404'''", 2, "a b c 404' 404''"),
        ("a b !1 !2 !3 !4", 1, "a b !3"),
        ("a b c", 0, ""),
        ("a b 404 404'", 0, "b"),
        ("a !1 b", 0, ""),
    ],
)
def test_noise_goes_first_and_no_error_or_notice_pushes_a_page_out(history, keep, wanted):
    assert kept(history, keep) == wanted


def test_any_history_keeps_the_one_before_the_newest_and_the_last_page():
    rng = Random(1)
    for _ in range(300):
        words, keep = ["p0"], rng.randint(1, 4)
        for n in range(1, rng.randint(2, 14)):
            words.append(rng.choice([f"p{n}", f"404-{n}", f"!{n}", words[-1] + "'"]))
        found, pages = kept(" ".join(words), keep).split(), [word for word in words if word[0] == "p"]
        assert found[-1] == words[-2] and pages[-1] in (*found, words[-1]) and len(found) <= 2 * keep + 1
        assert found == [word for word in words if word in found]


def test_versions_are_bounded_in_bytes(monkeypatch):
    monkeypatch.setattr(versions, "MOST_BYTES", 250)
    assert kept("a b c d e", 5, size=100) == "c d"
    assert kept("a b 404 404'", 5, size=300) == "b 404"
    monkeypatch.setattr(versions, "MAX_BODY", 500)
    assert kept("a b", 5, size=300) == ""


def test_a_batch_holds_one_large_body_and_repair_gets_the_next(monkeypatch):
    monkeypatch.setattr(stream, "BATCH_BYTES", 100)
    monkeypatch.setattr(stream, "_LARGE", 800)
    store, body = Store(connect(None)), Body(b"", bytes(1000), False, "", b"", b"")
    sending = stream.Stream(store, "a", "view", lambda _: Pass.OWNED, 0)
    sending.passes, contents = Pass.BODIES, []
    for n in range(6):
        page = Page(f"http://a.example/{n}", 7, 0, result=Result(Outcome.FETCHED, True, 0, status=200))
        store.merge(page, body, lambda _: (State.FETCHED, 0))
        sending.queue[7, page.key] = page
        batch = sending.next_batch(0, len(Pass))
        contents.append((len(batch.bodies), bool(batch.spans)))
        sending.acknowledge(Ack("b", "view", batch.number, list(range(len(batch.spans)))))
    assert contents[:2] == [(1, False), (0, True)] and max(contents)[0] == 1


@pytest.mark.parametrize(("text", "wanted"), [("second", [b"first"]), ("third", [b"second", b"first"])])
def test_a_page_that_is_fetched_again_for_a_setting_keeps_its_past(text, wanted):
    web = site(2)
    url = web.urls[1]
    web.texts[url] = "first"
    world = watching(web, min_interval=2, max_interval=3)
    world.run(2)
    web.texts[url] = "second"
    world.run(5)
    core, web.texts[url] = world.running()[0].core, text
    page, answer = core.store.page(host_id_of(url, "host"), url), Answer(*web.answer(url), 0, 99)
    core.frontier.recorder.record(page, judge(page, answer, "n0"), body_of(answer.response, answer.parsed), 0, False)
    entry = core.store.get(page.host_id, url)
    assert [unpack(version.body.data) for version in earlier(core.store.body(entry))] == wanted
    assert entry.record.result.changed_at == (99_000 if text == "third" else page.result.changed_at)
