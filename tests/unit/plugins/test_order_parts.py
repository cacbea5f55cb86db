"""The parts of ordering, each against a plain model."""

import math
import random
from functools import reduce

import pytest

from ringcrawl.node.common.pagerank import Graph
from ringcrawl.node.frontier.host import Host
from ringcrawl.node.frontier.schedule import Schedule
from ringcrawl.node.frontier.turns import Turns
from ringcrawl.protocol.records import MAX_PAYMENTS, Page, merge
from tests.support.ordered import power_method


@pytest.mark.parametrize("seed", range(10))
def test_schedule_gives_the_best_host_that_may_go(seed):
    rng, schedule, now = random.Random(seed), Schedule(), 0.0
    hosts = [Host(n, n, rank=rng.randrange(50)) for n in range(12)]
    due, waits_for_budget = {}, set()
    for _ in range(1500):
        host, choice = rng.choice(hosts), rng.random()
        if choice < 0.35:
            at = now + rng.choice([-1, 0, 1, 2, 5])
            schedule.wake(host, at)
            due[host] = min(due.get(host, math.inf), at)
        elif choice < 0.65:
            schedule.promote(host, host.rank + rng.randint(-3, 1))
        elif choice < 0.7:
            now += 1
        else:
            budget, ready = rng.random() < 0.5, {host for host, at in due.items() if at <= now}
            assert not ready or schedule.next_at <= now
            assert schedule.next_at <= max(now, min(due.values(), default=math.inf))
            waits_for_budget -= ready
            allowed = ready | waits_for_budget if budget else ready
            if (host := schedule.pop(now, budget)) is None:
                assert not allowed
                assert schedule.next_at > now
                continue
            assert host in allowed and host.rank == min(other.rank for other in allowed)
            waits_for_budget.discard(host)
            if host in ready:
                del due[host]
            host.rank += rng.randrange(8)
            assert schedule.outranked(host) == any(other.rank < host.rank for other in ready | waits_for_budget)
            if rng.random() < 0.4:
                schedule.wait_for_budget(host)
                waits_for_budget.add(host)
            assert schedule.waits_for_budget == len(waits_for_budget)


def test_turns_go_by_rank_and_then_by_waiting():
    rng, turns = random.Random(1), Turns()
    for step in range(3000):
        if step % 50 == 0:
            turns.clear()
            model, sites = {}, rng.choice([1, 2, 8])
        elif model and rng.random() < 0.3:
            site = min(model, key=model.get)
            assert (turns.best, turns.pop()) == (model.pop(site)[0], site)
        else:
            site, rank = rng.randrange(sites), rng.randrange(10)
            turns.offer(site, rank)
            model[site] = min(model.get(site, (math.inf, 0)), (rank, step))
        assert len(turns) == len(model)


@pytest.mark.parametrize("seed", range(5))
def test_credits_merge_in_any_order_and_keep_the_largest(seed):
    rng = random.Random(seed)
    payments = [(rng.randrange(2 * MAX_PAYMENTS), float(rng.randrange(20))) for _ in range(4 * MAX_PAYMENTS)]
    pages = [Page("http://h.test/", 1, 1, cash=(payment,)) for payment in payments]
    largest = sorted(dict(sorted(payments)).items(), key=lambda payment: payment[::-1], reverse=True)
    assert len(largest) > MAX_PAYMENTS
    copies = rng.sample(pages, len(pages)) + rng.sample(pages, 50)
    while len(copies) > 1:
        copies.append(merge(*(copies.pop(rng.randrange(len(copies))) for _ in range(2))))
    assert copies[0] == reduce(merge, pages) == merge(copies[0], copies[0])
    assert list(copies[0].cash) == largest[:MAX_PAYMENTS]


@pytest.mark.parametrize("seed", range(5))
def test_a_graph_that_grows_and_changes_settles_to_the_power_methods_ranks(seed):
    rng, graph = random.Random(seed), Graph()
    links = {graph.add(): [] for _ in range(30)}
    for _ in range(4):
        for page in rng.sample(list(links), 15):
            links[page] = rng.sample(list(links), rng.randrange(5))
            graph.link(page, links[page])
        sum(graph.settle(1e-7))
        assert list(graph.ranks) == pytest.approx(list(power_method(links).values()), rel=1e-4)
    assert graph.size == sum(map(len, links.values()))
