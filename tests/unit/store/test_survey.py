"""A node's figures on its hosts, against a plain count of the same records."""

import random
from collections import Counter

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.states import State
from ringcrawl.node.store import survey as surveys
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.records import Store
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
        assert told.census.failing[0].host == "h0.example"
        assert sum(told.timeline.counts.values()) == sum(map(bool, owned))
        assert len(told.timeline.counts) <= surveys.PERIODS
