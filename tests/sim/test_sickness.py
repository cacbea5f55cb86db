"""Sick nodes, and what `status` says of copies, at the default timeout and delay."""

from unittest.mock import patch

import pytest

from ringcrawl.protocol import messages
from ringcrawl.ring import health
from ringcrawl.ring.health import Health
from ringcrawl.ring.membership import RefusedError
from tests.sim.test_stories import crawling, finish, lose
from tests.support.simulator.machine import Machine
from tests.support.simulator.reading import Export
from tests.support.simulator.sickness import SICKNESSES, fall_sick

TIMEOUT = 10


def ask(machine, request):
    replies = []
    machine.ask(request, replies.append)
    while not replies:
        machine.world.run(0.1)
    return replies[0]


def status(machine):
    return ask(machine, messages.AskStatus())


def states(machine):
    return {node.name: node.state for node in status(machine).nodes}


def hosts_served(world, seconds):
    before = len(world.web.log)
    world.run(seconds)
    return {request.url.split("/")[2] for request in world.web.log[before:]}


def sick_ring(sickness, nodes=3, one_way=False):
    """The last node is sick for nine timeouts. Every host must be served within six, and from then on."""
    world = crawling(nodes, pages=480)
    ask(world.running()[0], messages.Configure({"delay": 4}))
    *others, sick = world.machines.values()
    fall_sick(sick, sickness, 9 * TIMEOUT, others[-1], one_way)
    world.run(5 * TIMEOUT)
    view = others[0].core.membership.view
    for _ in range(3):
        assert len(hosts_served(world, TIMEOUT)) == 12
    assert others[0].core.membership.view is view and sick.name not in view.active
    return world, others[0], sick


@pytest.mark.parametrize(
    ("sickness", "nodes", "one_way"),
    [*((each, 3, False) for each in SICKNESSES), ("broken_link", 4, True), ("full_disk", 2, False)],
)
def test_a_sick_node_costs_only_its_share_and_comes_back(sickness, nodes, one_way):
    world, well, sick = sick_ring(sickness, nodes, one_way)
    assert states(well)[sick.name] == "sick"
    assert any(reason.startswith(f"{sick.name} has stepped out") for reason in status(well).waiting)
    world.run(6 * TIMEOUT)
    assert set(states(well).values()) == {"up"}
    finish(world)


def test_a_limit_and_a_restart_do_not_stop_a_ring_with_a_broken_link():
    world = crawling(3, pages=1200)
    a, b, c = world.machines.values()
    ask(a, messages.Configure({"max_pages": 1100}))
    fall_sick(c, "broken_link", 1000, b)
    a.crash()
    a.start()
    world.run(5 * TIMEOUT)
    assert len(hosts_served(world, TIMEOUT)) == 12


def everyone_is_sick():
    world = crawling(3, pages=24)
    for machine in world.running():
        fall_sick(machine, "no_resolver", 10 * TIMEOUT)
    view = machine.core.membership.view
    world.run(9 * TIMEOUT)
    assert machine.core.membership.view is view


def most_are_sick():
    world = crawling(5, pages=24)
    for machine in world.running()[1:]:
        fall_sick(machine, "no_resolver", 10 * TIMEOUT)
    world.run(7 * TIMEOUT)
    well, view = world.running()[0], world.running()[0].core.membership.view
    world.run(2 * TIMEOUT)
    assert [*states(well).values()].count("sick") == 2 and well.core.membership.view is view


def one_is_sick_whenever_it_is_in():
    world = crawling(3, pages=24)
    *_, sick = world.machines.values()
    for _ in range(30 * TIMEOUT):
        sick.outage = None if sick.core.health.out else "no resolver"
        world.run(1)
    assert sick.core.membership.view.members[sick.name].incarnation <= 5


def the_others_lose_their_majority():
    """Two die just as d steps out. It cannot fetch, but a and b need its vote."""
    world = crawling(5, pages=24)
    a, b, c, d, e = world.machines.values()
    fall_sick(d, "no_resolver", 1000)
    while not d.core.health.out:
        world.run(0.001)
    c.crash(), e.crash()
    world.run(6 * TIMEOUT)
    assert a.core.membership.agreed and b.core.fetching(world.now)


@pytest.mark.parametrize(
    ("story", "rule"),
    [
        (lambda: sick_ring("full_disk"), patch.object(Health, "_may_step_out", lambda *_: False)),
        (lambda: sick_ring("broken_link"), patch.object(Health, "_broken_link", lambda *_: "")),
        (lambda: sick_ring("starve"), patch.object(Health, "_starvation", lambda *_: "")),
        (everyone_is_sick, patch.object(Health, "_may_step_out", lambda *_: True)),
        (most_are_sick, patch.object(health, "_is_minority", lambda *_: True)),
        (one_is_sick_whenever_it_is_in, patch.object(health, "_LONGEST_WAIT", health.WELL_FOR)),
        (the_others_lose_their_majority, patch.object(Health, "_is_needed", lambda *_: False)),
    ],
    ids=["stepping out", "links", "stalls", "someone well", "a minority", "relapses", "returning when needed"],
)
def test_each_rule_is_needed(story, rule):
    if story.__name__ != "<lambda>":
        story()
    with rule, pytest.raises(AssertionError):
        story()


def test_a_sick_node_that_is_removed_exits_once_its_copies_are_made_up_for():
    world = crawling(3, pages=120)
    well, _, sick = world.machines.values()
    fall_sick(sick, "full_disk", 1000)
    world.run(3 * TIMEOUT)
    assert ask(well, messages.Remove(sick.name)) == messages.Done(0)
    world.run(TIMEOUT)
    assert status(well).replicated and states(well)[sick.name] == "sick"
    assert ask(well, messages.Remove(sick.name)) == messages.Done(1)
    world.run(1)
    assert sick.name not in world.machines
    finish(world)


def test_changes_without_a_copy_are_not_called_replicated_and_their_loss_is_told():
    world = crawling(3, pages=1200)
    a, b, c = world.machines.values()
    assert all(status(a).replicated for _ in range(20))
    fall_sick(c, "broken_link", 6, b)
    world.run(4)
    assert not status(a).replicated
    lose(world, b.name)
    world.run(1.5 * TIMEOUT)
    assert f"{b.name} went with" in Export(world).read().pages.shortfall
    b.start()
    world.run(5)
    for machine in (a, c):
        machine.crash(), machine.start()
    world.run(5)
    assert all(f"{b.name} went with" in ask(machine, messages.AskRing()).gap for machine in (a, b, c))
    assert Export(world).read().pages.shortfall
    world.run(60)
    finish(world)
    assert not Export(world).read().pages.shortfall


@pytest.mark.parametrize("disk", ["kept", "lost", "replaced"])
def test_the_survivor_of_two_tells_that_the_other_may_have_run_alone(disk):
    world = crawling(2, pages=24)
    a, b = world.machines.values()
    b.terminate()
    world.run(1)
    assert ask(a, messages.Configure({"max_depth": 7})) == messages.Done()
    a.crash() if disk == "kept" else lose(world, a.name)
    b.start()
    if disk == "replaced":
        a.start()
    world.run(3 * TIMEOUT)
    assert "n1 was away" in status(b).incomplete and Export(world).pages.shortfall
    a.start() if disk == "kept" else ask(b, messages.Configure({}, accept_loss=True))
    world.run(TIMEOUT)
    assert status(b).incomplete is None and not Export(world).pages.shortfall


def test_a_clone_is_refused_and_a_node_that_has_moved_is_not():
    world = crawling(3)
    original = world.machines["n1"]
    clone = world.machines["elsewhere"] = Machine(world, "n1", original.zone, original.weight)
    clone.address, clone.store_id = "elsewhere", original.store_id
    original.core.commit(world.now)
    original.db.backup(clone.db)
    view = original.core.membership.view
    clone.start()
    with pytest.raises(RefusedError, match="already running"):
        world.run(3 * TIMEOUT)
    assert original.core.membership.view is view
    clone.crash(), original.crash(), clone.start()
    world.run(3 * TIMEOUT)
    assert clone.core.membership.agreed


def test_the_rate_is_true_also_after_a_restart():
    world = crawling(1, pages=1200)
    (machine,) = world.running()
    ask(machine, messages.Configure({"delay": 5}))
    world.run(2 * TIMEOUT)
    for _ in range(10):
        assert 1.9 < status(machine).nodes[0].rate < 2.9
        world.run(0.7)
    machine.crash(), machine.start()
    assert status(machine).nodes[0].rate < 13
