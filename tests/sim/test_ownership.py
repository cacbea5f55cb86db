"""For each rule of ownership, a story that is polite as the ring stands, and is not without that rule."""

from contextlib import ExitStack

import pytest

from tests.sim.test_stories import crawling
from tests.support.simulator import mutants


def cut_off(world, seconds):
    others = [name for name in world.machines if name != "n1"]
    world.cut = {link for other in others for link in [("n1", other), (other, "n1")]}
    world.run(seconds)
    world.cut = set()


def one_of_three_is_cut_off():
    cut_off(world := crawling(3, pages=600), 25)
    return world


def one_is_cut_off_with_slow_requests_open():
    world = crawling(3)
    slowly(world, 28)
    cut_off(world, 20)
    return world


def one_of_two_is_cut_off():
    cut_off(world := crawling(2), 20)
    return world


def one_freezes_while_it_connects():
    world = crawling(3)
    world.connecting = lambda: 2
    world.run(1.2)
    world.connecting = lambda: 0.01
    world.machines["n1"].freeze()
    world.run(15)
    world.machines["n1"].thaw()
    return world


def several_join():
    """At different moments of their hosts' rests."""
    world = crawling(3)
    for _ in range(4):
        world.add_machine().start()
        world.run(1.3)
    return world


def one_joins_with_slow_requests_open():
    world = crawling(3)
    slowly(world, 6)
    world.add_machine().start()
    return world


def slowly(world, seconds):
    """Every host gets one request that takes so long."""
    world.latency = lambda: seconds
    world.run(1.2)
    world.latency = lambda: 0.05


@pytest.mark.parametrize(
    ("story", "mutant"),
    [
        (one_of_three_is_cut_off, mutants.the_lease_never_ends),
        (one_is_cut_off_with_slow_requests_open, mutants.requests_outlive_the_lease),
        (one_of_two_is_cut_off, mutants.a_lone_node_keeps_its_backoff),
        (one_freezes_while_it_connects, mutants.requests_leave_unchecked),
        (several_join, mutants.gained_hosts_get_no_rest),
        (one_joins_with_slow_requests_open, mutants.open_requests_are_not_awaited),
        (one_joins_with_slow_requests_open, mutants.hosts_move_before_the_sync),
    ],
)
def test_no_host_is_asked_too_soon_but_for_a_mutant(story, mutant):
    def early():
        (world := story()).run(8)
        return list(world.web.too_early(1.0))

    assert early() == []
    with ExitStack() as stack:
        for change in mutant():
            stack.enter_context(change)
        assert early()
