"""Particular sequences of events, at the default timeout and delay, on the simulator's clock."""

import random
from collections import Counter
from unittest.mock import patch

import pytest

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.config.settings import ClusterSettings, CrawlSettings
from ringcrawl.protocol import messages
from ringcrawl.protocol.records import HOST_BITS
from ringcrawl.ring.view import Member, MemberState
from tests.support.simulator.reading import Export
from tests.support.simulator.web import Web
from tests.support.simulator.world import World
from tests.support.watched import ask


def crawling(founders, pages=400):
    """A ring that has been at work for a while, on a web whose every page is a seed."""
    rng = random.Random(1)
    web = Web(rng, hosts=12, pages=pages)
    web.flaky.clear()
    world = World(rng, web, ClusterSettings(), CrawlSettings(scope="any", sitemaps=False))
    world.latency, world.connecting = lambda: 0.05, lambda: 0.01
    for machine in [world.add_machine(listed=True) for _ in range(founders)]:
        machine.start()
    world.run(6)
    assert ask(world, messages.AddSeeds([(url, False) for url in web.urls])) == messages.Done()
    world.run(3)
    return world


def owner(world, url):
    return world.running()[0].core.membership.view.placement.owner(host_id_of(url, "host") >> HOST_BITS)


def lose(world, name):
    world.machines[name].crash()
    world.machines[name].wipe()


def finish(world):
    world.run(90)
    status = ask(world, messages.AskStatus())
    assert status.ended and status.replicated and status.incomplete is None
    assert Export(world).read().whole == set(world.web.urls)
    assert list(world.web.too_early(1.0)) == []


def test_a_dead_nodes_hosts_are_soon_crawled_again_although_a_slow_request_holds_up_a_join():
    world = crawling(3)
    owned = {url for url in world.web.urls if owner(world, url) == "n1"}
    world.latency = lambda: 28
    world.run(1.5)
    world.latency = lambda: 0.05
    world.add_machine().start()
    world.run(1)
    assert any("wait for" in reason for reason in ask(world, messages.AskStatus()).waiting)
    lose(world, "n1")
    died = world.now
    world.run(15)
    resumed = {host_id_of(request.url, "host") for request in world.web.log if request.start > died}
    assert set() < {host_id_of(url, "host") for url in owned} <= resumed
    finish(world)


def test_a_failure_costs_only_what_was_in_flight_or_not_yet_copied():
    world = crawling(3)
    lose(world, "n2")
    finish(world)
    hits = Counter(request.url for request in world.web.log if request.url in world.web.links)
    assert hits.total() - len(hits) <= 4


@pytest.mark.parametrize("lost", [[], ["n0"]])
def test_an_export_that_is_read_slowly_follows_its_records_to_new_members(lost):
    world = crawling(2, pages=100)
    world.run(30)
    with patch("ringcrawl.node.store.reader._RECORDS", 5):
        export = Export(world).read(1)
        for _ in range(3):
            world.add_machine().start()
        world.run(30)
        for name in lost:
            lose(world, name)
        assert export.read().whole == set(world.web.urls) and export.pages.shortfall is None


def test_losing_a_replacement_before_it_has_synced_is_no_second_loss():
    world = crawling(3)
    lose(world, "n1")
    world.add_machine().start()
    world.run(1)
    lose(world, "n3")
    world.machines["n3"].start()
    finish(world)


def test_a_loss_is_reported_until_it_is_accepted():
    world = crawling(5)
    for name in ("n3", "n4"):
        lose(world, name)
    world.run(60)
    assert "n3, n4 is missing" in ask(world, messages.AskStatus()).incomplete
    assert ask(world, messages.Configure(accept_loss=True)) == messages.Done()
    status = ask(world, messages.AskStatus())
    assert status.incomplete is None and status.replicated


def test_the_only_listed_peer_returns_empty_after_its_removal_and_founds_no_second_ring():
    world = crawling(1)
    first = world.machines["n0"]
    for _ in range(2):
        world.add_machine().start()
    world.run(3)
    ask(world, messages.Remove("n0"))
    world.run(12)
    assert "n0" not in world.machines
    first.wipe()
    world.machines["n0"] = first
    first.start()
    first.core.membership.contacts.clear()
    first.core.add_seeds((url, False) for url in world.web.urls)
    finish(world)
    assert first.core.membership.view.up == ("n0", "n1", "n2")


def test_a_peer_that_only_a_joiners_file_lists_gets_no_part_of_the_ring():
    world = crawling(2)
    world.listed.append(Member("later", 0, MemberState.UP, "", "later"))
    world.add_machine(listed=True).start()
    world.run(3)
    status = ask(world, messages.AskStatus())
    assert [node.name for node in status.nodes] == ["n0", "n1", "n2"] and status.replicated


def test_an_empty_node_that_reaches_nobody_does_not_pass_for_an_empty_crawl():
    world = crawling(2)
    world.machines["n0"].crash()
    lose(world, "n1")
    world.machines["n1"].start()
    world.run(7)
    assert "n0 is missing" in Export(world).read().pages.shortfall
