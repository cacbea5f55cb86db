"""A node's figures on its hosts, against a plain count of the same records."""

import random
from collections import Counter

import pytest

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.states import State
from ringcrawl.node.store import failures
from ringcrawl.node.store import survey as surveys
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.records import Store
from ringcrawl.protocol.codes import ErrorCode
from ringcrawl.protocol.records import Outcome, Page, Result
from ringcrawl.protocol.survey import Survey

STATES = {
    200: State.FETCHED,
    301: State.REDIRECT,
    404: State.DEAD,
    403: State.FAILED,
    503: State.RETRY,
    0: State.FAILED,
}


def test_counting_in_steps_gives_the_plain_count_and_follows_changes(monkeypatch):
    monkeypatch.setattr(surveys, "_SLICE", 0.001)
    monkeypatch.setattr(surveys, "_REST", 0)
    monkeypatch.setattr(surveys, "_REST_FACTOR", 0)
    rng, store, answers = random.Random(7), Store(connect(None)), {}
    for serial in range(2):
        for number in range(3000):
            url = f"http://h{number % 400 if number % 3 else 0}.example/{number}"
            status = answers[url] = rng.choice([*STATES, 404, 404, 404])
            result = Result(Outcome.FAILED, True, serial, status and rng.randrange(1, 10**9), "a", status)
            page = Page(url, host_id_of(url, "host"), rng.randrange(2), result=result)
            store.merge(page, None, lambda page: (STATES[page.result.status], page.depth))
        parity, requests = host_id_of("http://h0.example/", "host") % 2, 1
        while (told := surveys.survey(store, Survey(), lambda host_id, parity=parity: host_id % 2 == parity)).counting:
            requests += 1
        owned = [status for url, status in answers.items() if host_id_of(url, "host") % 2 == parity]
        assert requests > 1
        assert told.census.codes == Counter({200: "2xx", 0: "none"}.get(status, str(status)) for status in owned)
        assert told.census.busiest[0].host == "h0.example"
        assert sum(told.timeline.counts.values()) == sum(status in (200, 301) for status in owned)
        assert len(told.timeline.counts) <= surveys.PERIODS


def arrive(store, host, count, state, status, error=""):
    for _ in range(count):
        url = f"http://{host}/{store.changes}"
        code = ErrorCode.STATUS if status else ErrorCode.UNREACHABLE
        result = Result(Outcome.FAILED, True, 0, status=status, error=error, code=code, detail=status)
        store.merge(Page(url, host_id_of(url, "host"), 1, result=result), None, lambda page: (state, 0))


def census(store):
    while (told := surveys.survey(store, Survey(), lambda host_id: True)).counting:
        pass
    return told.census


@pytest.mark.parametrize("window", [20_000, 250], ids=["lately", "long ago"])
def test_a_host_that_is_down_heads_the_failing_and_not_the_busiest(monkeypatch, window):
    monkeypatch.setattr(surveys, "_REST", 0)
    monkeypatch.setattr(surveys, "_REST_FACTOR", 0)
    monkeypatch.setattr(failures, "_WINDOW", window)
    store = Store(connect(None))
    arrive(store, "mended", 40, State.FAILED, 500, "HTTP 500")
    arrive(store, "down", 1, State.FAILED, 403, "HTTP 403 Forbidden")
    arrive(store, "down", 5, State.FETCHED, 200)
    census(store)
    arrive(store, "down", 8, State.FAILED, 0, "connection refused")
    for number in range(9):
        arrive(store, f"h{number}", 10, State.FETCHED, 200)
        arrive(store, f"h{number}", 20, State.DEAD, 404, "HTTP 404")
    arrive(store, "mended", 30, State.FETCHED, 200)
    told = census(store)
    assert (told.failing[0].host, told.failing[0].error, told.failing[0].rate) == ("down", "connection refused", 0)
    assert "mended" not in [host.host for host in told.failing] and told.busiest[0].host == "mended"
