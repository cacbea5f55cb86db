"""The query log, and the weights that follow from it. benchmarks/impact.py runs the whole with real processes."""

import random

import pytest

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.config.settings import ClusterSettings
from ringcrawl.node.engine.core import Core
from ringcrawl.node.plugins.recrawl.policies.impact import importance
from ringcrawl.node.plugins.search import calls, querylog
from ringcrawl.node.plugins.search.impact import HEAVIEST, Weigher
from ringcrawl.node.plugins.search.indexing import Ranking, Replayed
from ringcrawl.node.plugins.search.messages import Results, Search
from ringcrawl.node.plugins.search.moves import movers
from ringcrawl.node.plugins.search.querylog import DAY, SLOTS
from ringcrawl.node.store.connection import connect
from ringcrawl.node.store.records import LAST_KEY, Store
from ringcrawl.protocol.records import EVERYWHERE, Page
from ringcrawl.ring.view import Member, MemberState

FOUND, QUERY = Results([], 0, False), Search("otter")
A, B, C = (f"http://example.com/{name}" for name in "abc")


def ranking(scores, changed=(), run=1):
    at = 1000 * run
    places = [(url, scores[url], at if url in changed else 0) for url in sorted(scores, key=scores.get)[::-1][:30]]
    return Ranking(QUERY, at, places, dict.fromkeys(changed, at))


FULL = {f"p{n}": 100.0 - n for n in range(31)}


@pytest.mark.parametrize(
    ("before", "after", "changed", "expected"),
    [
        ({A: 1, B: 2, C: 0.5}, {A: 3, B: 2, C: 0.5}, [A, B], [A]),
        ({A: 1, B: 2, C: 0.5}, {A: 6, B: 4, C: 1}, [A, B], [A]),  # all scores doubled besides
        ({A: 1, B: 2, C: 0.5}, {A: 3, B: 2, C: 0.5}, [B], []),
        ({A: 1, B: 2, C: 0.5}, {A: 1.5, B: 2, C: 0.5}, [A], []),
        ({B: 2}, {A: 3, B: 2}, [A, B], [A]),
        ({A: 3, B: 2}, {B: 2}, [A, B], [A]),
        ({B: 2}, {A: 3, B: 2}, [], []),
        (FULL, FULL | {A: 200}, [A, "p29"], [A]),
        (FULL, FULL | {"p3": 1}, ["p3", "p30"], ["p3"]),
    ],
)
def test_only_a_page_s_own_change_counts(before, after, changed, expected):
    assert movers(ranking(before), ranking(after, changed)) == expected


class Node:
    def __init__(self, folder):
        self.store, self.now, me = Store(connect(None)), 1.7e9, Member("a", 1, MemberState.UP, "s", "127.0.0.1:1")
        self.core = Core(self.store, me, [me], ClusterSettings(secret="a-secret-for-the-tests-alone"), 0.0)
        self.core.configure({"query_log": True})
        self.weigher = Weigher(self.core, str(folder), None, lambda: self.now)

    def ask(self, *searches):
        for search in searches:
            self.weigher.note(search, FOUND)
        self.weigher.flush()

    def counts(self):
        return {asked.search.query: asked.count for asked in self.weigher.log.queries().values()}

    def replayed(self, *args):
        (slot,) = self.weigher.log.queries()
        self.weigher.weigh(calls.unwrap(calls.wrap(Replayed({slot: ranking(*args)}))).rankings)

    def weight(self, url):
        return importance(self.store, Page(url, host_id_of(url, self.core.cluster.key), 0))

    def facts(self):
        return [entry.record for entry in self.store.between(EVERYWHERE, "query ", f"query {LAST_KEY}", 9999)]


def test_real_queries_are_logged_once_and_expire(tmp_path):
    node = Node(tmp_path)
    node.weigher.note(QUERY, Results([], 0, False, building="soon"))
    querylog.spool(tmp_path, node.core.rules, QUERY, node.now)
    node.ask(Search(" otter ", 5), Search("otter", offset=10), Search("x" * 501))
    node.ask()
    assert node.counts() == {"otter": 2}
    node.now += 31 * DAY
    node.ask()
    assert not node.counts()


def test_the_log_is_bounded_and_keeps_what_is_asked_often(tmp_path):
    node, rng = Node(tmp_path), random.Random(1)
    node.ask(*[QUERY] * 3, *(Search(str(rng.random())) for _ in range(900)))
    assert len(node.facts()) <= SLOTS and node.counts()["otter"] == 3
    for n in range(700):
        querylog.spool(tmp_path, node.core.rules, Search(f"{n:0400}"), node.now)
    assert (tmp_path / querylog.SPOOL).stat().st_size < 2**18 + 1000
    assert [*node.weigher.log.take_spool(tmp_path)][-1].search.query.endswith("699")


def test_weights_are_bounded_pass_to_another_node_and_fade(tmp_path):
    first, heir = Node(tmp_path), Node(tmp_path)
    first.ask(QUERY)
    first.replayed({B: 2})
    for fact in first.facts():
        heir.core.put(fact)
    heir.replayed({A: 3, B: 2}, [A, B])
    assert (heir.weight(A), heir.weight(B)) == (3, 1)
    for run in range(2, 20):
        heir.replayed({B: 2} | ({A: 3} if run % 2 else {}), [A, B], run)
    assert HEAVIEST / 1.1 < heir.weight(A) <= HEAVIEST and heir.weight(B) == 1
    for days, weight in (14, 8.5), (200, 1):
        heir.now += days * DAY
        heir.weigher.weigh({})
        assert heir.weight(A) == weight


def test_switching_off_forgets_for_good(tmp_path):
    node = Node(tmp_path)
    node.ask(QUERY)
    node.replayed({B: 2})
    node.replayed({A: 3, B: 2}, [A])
    querylog.spool(tmp_path, node.core.rules, QUERY, node.now)
    old = node.facts()
    node.core.configure({"query_log": False})
    node.ask(QUERY)
    assert node.weight(A) == 1 and not any(fact.value for fact in node.facts()) and not [*tmp_path.glob("q*")]
    sleeper = Node(tmp_path)
    for fact in old:
        sleeper.core.put(fact)
    for on in False, True:
        sleeper.core.configure({"query_log": on})
    sleeper.ask()
    assert len(old) == 3 and not any(fact.value for fact in sleeper.facts())


def test_a_node_without_the_extra_says_so_and_stands_aside(tmp_path, monkeypatch, caplog):
    node = Node(tmp_path)
    node.core.configure({"watch": True, "policy": "impact"})
    monkeypatch.setattr("ringcrawl.node.common.extras.installed", lambda _: False)
    for _ in range(2):
        node.weigher.tend()
    assert "extra 'search'" in node.weigher.problem and caplog.text.count(node.weigher.problem) == 1
    assert node.store.fact(EVERYWHERE, "searchless a").serial == 1
