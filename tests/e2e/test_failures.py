"""Real nodes die, freeze and return while they crawl."""

import signal
import time

from ringcrawl.node.sync.outbox import MAX_UNCOPIED
from tests.support.command import by_url, page_hits, pages, plant, start, until
from tests.support.rings import DELAY, HOSTS, PATIENT, QUICK, Ring, crawling, states
from tests.support.web import Web


def test_a_node_is_lost_with_its_disk_and_then_another():
    with crawling("abc") as (ring, vines):
        before = ring.holders(vines.seeds)
        assert {names[0] for names in before.values()} == set("abc")
        ring.lose("b")
        ring.until_replicated(a="up", b="dead", c="up")
        assert ring.owners(vines.seeds) == {url: names[names[0] == "b"] for url, names in before.items()}
        vines.grow()

        # The copies have been rebuilt, so one node has it all.
        ring.lose("a")
        vines.grow(1)
        ring.finish(vines)
        assert vines.refetches <= 4 * len(HOSTS)


def test_three_copies_survive_two_losses_at_once():
    with crawling("abcde", cluster=QUICK | {"replicas": 3}) as (ring, vines):
        owner, successor, _ = ring.holders(vines.seeds)[vines.seeds[0]]
        ring.until_replicated()
        ring.lose(owner, successor)
        ring.until_replicated(**{owner: "dead", successor: "dead"})
        assert ring.finish(vines).replicated
        assert all(ring.bodies(name) >= vines.urls for name in set("abcde") - {owner, successor})


def test_more_losses_than_copies_are_reported_until_a_disk_comes_back():
    with crawling("abcde") as (ring, vines):
        first, second = sorted(ring.holders(vines.seeds)[vines.seeds[0]])
        ring.lose(first)
        ring.kill(second)
        vines.cut()
        ring.until_states(**{first: "dead", second: "dead"})
        message = f"the crawl is incomplete: the data of {first}, {second} is missing"
        assert message in ring.run("wait", code=1).err
        status = ring.status()
        assert message in status["incomplete"] and not status["replicated"]
        export = ring.run("export", code=1)
        assert message in export.err
        assert set() < pages(by_url(export.out)) <= vines.urls - {vines.seeds[0]}

        ring.start(second)
        ring.until_replicated(**{second: "up"})
        ring.finish(vines)


def test_the_last_of_two_goes_on_at_twice_the_delay_until_the_other_is_removed():
    with crawling("ab") as (ring, vines):
        ring.until_replicated()
        ring.lose("a")
        ring.until_waiting("alone in a ring of two, at twice the delay until a returns or is removed")
        annotations = {site: len(site.log) for site in vines.web.sites}
        vines.grow(3)
        assert min(gap for site, mark in annotations.items() for gap in site.gaps[mark:]) >= 2 * DELAY - 0.01

        ring.run("remove", "a")
        until(lambda: any(0 < site.gaps[-1] < 1.8 * DELAY for site in annotations), "the single delay")
        status = ring.finish(vines)
        assert (states(status), status.waiting, status.replicated) == ({"b": "up"}, [], True)


def test_a_node_returns_with_its_disk_or_without():
    with crawling("abc") as (ring, vines):
        before = ring.holders(vines.seeds)
        ring.kill("c")
        ring.until_states(c="dead")
        vines.grow(1)
        ring.start("c")
        ring.until_replicated(c="up")

        # Back at once: only its store's id shows that it is empty.
        ring.lose("a")
        ring.start("a")
        until(lambda: "members:" in ring.nodes["a"].err, "a to join")
        ring.until_replicated(a="up", b="up", c="up")
        vines.grow(1)
        ring.finish(vines)
        assert ring.holders(vines.seeds) == before
        holders = ring.holders(vines.urls)
        held = {name: {url for url in vines.urls if name in holders[url]} for name in "abc"}
        until(lambda: {name: ring.bodies(name) & vines.urls for name in "abc"} == held, "two copies of each body")


def test_a_node_returns_from_a_freeze():
    with crawling("abc") as (ring, vines):
        with ring.frozen("b"):
            ring.until_states(b="dead")
            vines.grow()
        fetched = ring.until_replicated(b="up").nodes[1].fetched
        ring.until(lambda status: status.nodes[1].fetched > fetched, "b to fetch again")
        ring.finish(vines)


def test_the_whole_ring_restarts_and_a_minority_waits_for_the_rest():
    with crawling("abc") as (ring, vines):
        for name in "abc":
            ring.kill(name)
        ring.start("c")
        ring.until_waiting("no majority without a, b")
        requests = len(vines.web.log)
        time.sleep(3 * DELAY)
        assert len(vines.web.log) == requests

        ring.start("b")
        vines.grow(1)
        ring.start("a")
        ring.until_replicated(a="up", b="up", c="up")
        ring.finish(vines)


def test_a_node_dies_in_the_middle_of_handing_over():
    with crawling("abcd") as (ring, vines):
        ring.until_replicated()
        # While b is frozen, the handover cannot finish.
        with ring.frozen("b"), ring.remote("a") as remote:
            next(remote.remove("d"))
            until(lambda: states(ring.look("d"))["d"] == "leaving", "d to hear that it is to leave")
            ring.lose("d")
        ring.until_replicated(a="up", b="up", c="up", d="dead")
        ring.run("remove", "d")
        assert states(ring.finish(vines)) == dict.fromkeys("abc", "up")


def test_a_node_dies_while_a_joiner_is_taking_over_from_it():
    with crawling("abc") as (ring, vines):
        ring.until_replicated()
        ring.nodes["c"].send_signal(signal.SIGSTOP)
        ring.start("d")
        until(lambda: "d" in states(ring.look("a")), "d to be heard")
        ring.lose("c")
        ring.until_replicated(a="up", b="up", c="dead", d="up")
        vines.grow(1)
        ring.finish(vines)


def test_a_peer_that_acknowledges_nothing_holds_up_fetching_and_status_says_so():
    with Web() as web, Ring("ab", cluster=PATIENT, delay=0) as ring:
        urls = plant(web, 2 * MAX_UNCOPIED)
        owner, slow = ring.holders(urls[:1])[urls[0]]
        with ring.remote() as remote:
            remote.configure({}, paused=True)
            remote.seed([(urls[0], False)])
        with ring.frozen(slow):
            # The change takes effect at once, but cannot be confirmed.
            resuming = start("resume", "--config", ring.config)
            ring.until_waiting(f"{owner}: waits for {slow} to acknowledge copies", owner)
            status = ring.until(lambda status: not any(node.active for node in status.nodes), "a halt", owner)
            assert not status.ended and sum(node.backlog for node in status.nodes) >= MAX_UNCOPIED
            requests = len(web.log)
            time.sleep(0.5)
            assert len(web.log) == requests < 1.5 * MAX_UNCOPIED
        resuming.finish()
        ring.until_ended()
        assert pages(ring.export()) == set(urls)
        assert page_hits(web) == dict.fromkeys(urls, 1)
