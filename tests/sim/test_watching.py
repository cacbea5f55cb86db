"""Watching, on the simulator's clock."""

import itertools
import math
import random

import pytest

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.plugins.recrawl.plan import WATCHED
from ringcrawl.node.plugins.recrawl.rates import estimate, index, noted
from ringcrawl.node.plugins.recrawl.visits import MAX_INTERVALS, Visits, visits_of
from ringcrawl.node.store import versions
from ringcrawl.protocol import messages
from ringcrawl.protocol.records import EVERYWHERE, Fact, Page, merge_pages
from tests.support.freshness import DAY, Scheduler, freshness, make_web
from tests.support.watched import Edited, Watched, ask, holders, site, stored, watching


def gaps(times):
    return [b - a for a, b in itertools.pairwise(times)]


def test_the_estimate_is_the_most_likely_rate():
    rng = random.Random(1)
    for _ in range(100):
        period, lengths = 10 ** rng.uniform(0, 7), [10 ** rng.uniform(0, 7) for _ in range(rng.randrange(9))]
        unchanged, spans = rng.choice([0, 10 ** rng.uniform(0, 8)]), ()
        for length in lengths:
            spans = noted(spans, length)
        rate = estimate(spans, unchanged, period)
        tried = [rate * factor for factor in (0.999, 1, 1.001)]
        changed, calm = [*lengths, period / 2], unchanged + period / 2
        below, at, above = (sum(math.log(-math.expm1(-r * t)) for t in changed) - r * calm for r in tried)
        assert below < at > above


def test_a_history_is_bounded_and_merges_in_any_order():
    rng, spans, pages = random.Random(1), (), []
    for _ in range(100):
        spans = noted(spans, rng.uniform(1, 1000))
        visits = rng.choice([(), (Visits(rng.randrange(3), changed=spans).slot,)])
        pages.append(Page("http://a/", 1, 0, slots=(("announced", rng.randrange(3), b""), *visits)))
    assert len(spans) == MAX_INTERVALS and sum(count for _, count in spans) == 100
    for a, b, c in zip(pages, pages[1:], pages[2:], strict=False):
        assert merge_pages(merge_pages(a, b), c) == merge_pages(merge_pages(c, a), merge_pages(b, a))


def test_under_a_budget_the_highest_index_goes_next():
    web, rng = make_web(36, False), random.Random(1)
    scheduler, weights = Scheduler(web, "impact", DAY), {url: rng.choice([1.0, 4.0]) for url in web}
    plan = scheduler.plan
    for url, weight in weights.items():
        scheduler.put(Fact(f"weight {url}", host_id_of(url, "host"), 0, str(weight)))
    scheduler.rules.sweep.invalidate(WATCHED)
    for number in range(400):
        page = scheduler.next_page()
        if number > 300:
            pages = {url: scheduler.store.page(host_id_of(url, "host"), url) for url in web}
            cash_kept = {
                url: index(plan.policy.rate(each, DAY), weights[url], plan.now - visits_of(each).seen_at / 1000)
                for url, each in pages.items()
            }
            assert cash_kept[page.key] > 0.83 * max(cash_kept.values())  # rates are rounded to within 9%
        scheduler.saw(page, rng.random() < -math.expm1(-web[page.key] * (plan.now - visits_of(page).seen_at / 1000)))


def test_a_groups_sample_beats_treating_all_pages_alike():
    web = make_web(36, True)
    assert freshness(web, "cluster", DAY, 30) > freshness(web, "uniform", DAY, 30) + 0.015


def test_a_page_that_changes_is_visited_more_and_all_within_the_intervals():
    web = site(4)
    _, busy, calm, _ = web.urls
    world = watching(web, min_interval=2, max_interval=30)
    web.texts[busy] = lambda: f"{world.now:9.3f}"
    world.run(200)
    assert len(web.visits(busy)) > 5 * len(web.visits(calm))
    assert all(2 <= gap < 31 for url in web.urls for gap in gaps(web.visits(url)))
    assert stored(world, calm).result.version == 0
    store = world.running()[0].core.store
    assert len(versions.earlier(store.body(store.get(host_id_of(busy, "host"), busy)))) == 5
    status = ask(world, messages.AskStatus())
    assert not status.ended and "the next revisit is in" in status.waiting[-1]
    ask(world, messages.Configure({"watch": False}))
    world.run(5)
    assert ask(world, messages.AskStatus()).ended


def test_a_failure_keeps_the_page_and_a_gone_page_comes_back():
    web = site(4)
    _, failing, locked, gone = web.urls
    world = watching(web, min_interval=2, max_interval=5, max_pages=4)
    world.run(3)
    web.statuses = {failing: 500, locked: 403, gone: 410}
    world.run(30)
    assert [stored(world, url).result.status for url in (failing, locked, gone)] == [200, 403, 410]
    web.statuses = {}
    world.run(20)
    assert [stored(world, url).result.version for url in (failing, locked, gone)] == [0, 2, 2]
    assert stored(world, gone).result.changed_at > 39_000 > stored(world, gone).result.first_at


def test_a_session_that_has_run_out_replaces_no_page():
    web = site(3)
    _, locked, gone = web.urls
    world = watching(web, min_interval=2, max_interval=5)
    world.running()[0].core.put(Fact("login http://h0.test", EVERYWHERE))
    world.run(3)
    web.statuses = {locked: 403, gone: 404}
    world.run(15)
    assert [stored(world, url).result.status for url in (locked, gone)] == [200, 404]


def test_new_links_are_followed_from_the_same_text_and_revisits_follow_the_rules():
    web = site(3)
    _, linking, excluded = web.urls
    world = watching(web, min_interval=2, max_interval=5)
    world.run(3)
    web.links[linking], web.links["http://h0.test/new"] = ["http://h0.test/new"], []
    ask(world, messages.Configure({"exclude": ["/2$"]}))
    since = world.now
    world.run(15)
    assert stored(world, "http://h0.test/new").result.status == 200
    assert stored(world, linking).result.changed_at == 0
    assert not web.visits(excluded, since)
    ask(world, messages.Configure({"exclude": []}))
    world.run(2)
    assert web.visits(excluded, since)


def test_the_fast_lane_and_a_deep_crawl_share_a_host():
    web = site(300)
    hubs, news = web.urls[1:21], "http://h0.test/news"
    web.hubs = set(hubs)
    world = watching(web, min_interval=0.5, max_interval=1000)
    world.run(5)
    web.links[hubs[0]], web.links[news], since = [news], [], world.now
    world.run(12)
    assert web.visits(news)
    lately = [request.url for request in web.log if request.start > since]
    first = [url for url in web.urls[21:] if web.visits(url) and web.visits(url)[0] > since]
    assert 0.24 < sum(url in hubs for url in lately) / len(lately) < 0.6
    assert len(first) > 0.24 * len(lately) and not web.visits(web.urls[-1])
    assert not list(web.too_early(0.1))


def test_a_newer_lastmod_sends_a_page_to_the_fast_lane():
    urls = sitemap, edited, other, added = [f"http://h0.test/{name}" for name in ("map", "a", "b", "c")]
    web = Edited({url: [] for url in urls} | {sitemap: [edited, other]})
    web.hubs, web.dates[sitemap] = {sitemap}, {edited: 5, other: 5}
    world = watching(web, min_interval=5, max_interval=10_000, policy="uniform")
    world.run(8)
    web.links[sitemap].append(added)
    web.dates[sitemap] = {edited: 6, other: 5, added: 1}
    world.run(30)
    assert [len(web.visits(url)) for url in (edited, other, added)] == [2, 1, 1]


def test_the_budget_is_the_whole_rings():
    web = site(40, hosts=8)
    world = watching(web, nodes=3, min_interval=1, budget=2 * 3600)
    world.run(10)
    before = len(web.log)
    world.run(40)
    assert 76 <= len(web.log) - before <= 84


@pytest.mark.parametrize("ahead", [0, 3e7, -3e7])
def test_watching_goes_on_through_a_join_a_failover_and_a_restart(ahead):
    web = site(10, hosts=5)
    world = watching(web, nodes=3, min_interval=2, max_interval=6)
    edited = web.urls[3]
    skewed = holders(world, edited)[0]
    for machine in world.running():
        machine.core._clock_offset += 1e8 + (ahead if machine is skewed else 0)
    world.run(12)
    web.texts[edited] = "second"
    world.add_machine().start()
    world.run(15)
    serial = visits_of(stored(world, edited)).serial
    assert serial > 3 and stored(world, edited, 1).result.version == 1
    skewed.crash()
    del world.machines[skewed.name]
    world.run(20)
    for machine in world.running():
        machine.terminate()
    for machine in world.machines.values():
        machine.start()
    web.texts[edited], since = "third", world.now
    world.run(25)
    assert all(len(web.visits(url, since)) > 1 for url in web.urls)
    assert visits_of(stored(world, edited)).serial > serial + 2
    for holder in holders(world, edited):
        entry = holder.core.store.get(host_id_of(edited, "host"), edited)
        assert len(versions.earlier(holder.core.store.body(entry))) == 2
    assert not list(web.too_early(0.1))


def test_revisits_go_on_when_max_pages_holds_the_queue_back():
    web = site(10)
    world = watching(web, min_interval=1, max_interval=2, max_pages=4)
    world.run(20)
    counts = sorted(len(web.visits(url)) for url in web.urls)
    assert counts[:6] == [0] * 6 and counts[6] > 5
    assert world.running()[0].core.frontier.schedule.waits_for_budget == 1


@pytest.mark.parametrize("seed", range(3))
def test_the_guarantees_hold_under_random_faults(seed):
    assert Watched(seed).run().revisits


def test_an_unchanged_visit_sends_no_body():
    web, bodies = site(4), []
    world = watching(web, nodes=2, min_interval=2, max_interval=3)
    world.run(3)
    send = world.send
    world.send = lambda a, b, message: (bodies.extend(getattr(message, "bodies", ())), send(a, b, message))
    world.run(10)
    assert not bodies and visits_of(stored(world, web.urls[1], 1)).serial > 2


def test_a_refresh_visits_each_page_once_through_a_join_and_a_restart():
    web = site(40, hosts=4)
    world = watching(web, nodes=2, watch=False, delay=0.5)
    world.run(10)
    assert ask(world, messages.AskStatus()).ended and visits_of(stored(world, web.urls[1])) is None
    since, web.texts[web.urls[5]] = world.now, "other"
    world.running()[0].core.configure({"lap": 1, "refreshing": True})
    world.add_machine().start()
    world.run(2)
    assert not ask(world, messages.AskStatus()).ended
    world.running()[0].terminate()
    world.machines["n0"].start()
    world.run(30)
    assert ask(world, messages.AskStatus()).ended
    assert {len(web.visits(url, since)) for url in web.urls} == {1}
    assert [url for url in web.urls if stored(world, url).result.changed_at] == [web.urls[5]]
