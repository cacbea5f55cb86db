"""Each rule about damage and forgetting is needed."""

from contextlib import ExitStack

import pytest

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.protocol import messages
from ringcrawl.protocol.records import HOST_BITS
from tests.sim.test_stories import crawling, lose
from tests.support.simulator import mutants
from tests.support.simulator.reading import Export
from tests.support.simulator.scenario import BrokenPromiseError, Scenario


@pytest.mark.parametrize(
    ("mutant", "fault", "broken", "first"),
    [
        (mutants.copies_go_unchecked, "rot", "damage exported|unmended", 4),
        (mutants.damage_waits_for_a_new_view, "rot", "unmended", 0),
        (mutants.old_records_outlive_an_order, "forget", "forgotten", 3),
        (mutants.links_bring_forgotten_pages_back, "forget", "forgotten", 0),
        (mutants.seeds_lift_nothing, "forget", "early end|lost", 0),
    ],
)
def test_a_promise_is_broken_without_each_rule(mutant, fault, broken, first):
    for seed in range(first, first + 200):
        with ExitStack() as stack:
            for change in mutant():
                stack.enter_context(change)
            try:
                Scenario(seed, 3, first_fault=fault, busy=False).run()
                continue
            except BrokenPromiseError as error:
                if error.kind not in broken.split("|"):
                    continue
        Scenario(seed, 3, first_fault=fault, busy=False).run()
        return
    pytest.fail("the simulator did not notice")


def holders(world, url):
    placement = world.running()[0].core.membership.view.placement
    return [world.machines[name] for name in placement.holders(host_id_of(url, "host") >> HOST_BITS)]


@pytest.mark.parametrize("change", ["data = x'90'", "key = key || '~'"])
def test_a_damaged_record_is_reported_when_the_other_copy_has_gone(change):
    world = crawling(3, pages=30)
    world.run(20)
    owner, other = holders(world, url := world.web.urls[5])
    owner.db.execute(f"UPDATE records SET {change} WHERE key = ?", (url,))
    lose(world, other.name)
    world.run(40)
    export = Export(world).read()
    assert url in export.whole or "good copy of 1 page" in export.pages.shortfall


@pytest.mark.parametrize("mutant", [list, mutants.records_overtake_the_orders])
def test_a_node_that_has_missed_an_order_learns_it_with_the_first_record_made_under_it(mutant):
    with ExitStack() as stack:
        for change in mutant():
            stack.enter_context(change)
        world = crawling(3, pages=30)
        owner, other = holders(world, url := world.web.urls[5])
        (asked,) = set(world.running()) - {owner, other}
        world.run(20)
        world.cut.add((asked.name, other.name))
        for request in messages.Forget([url]), messages.AddSeeds([(url, False)]):
            asked.ask(request, lambda reply: None)
            world.run(0.5)
        world.run(3)
    store = other.core.store
    assert store.page(host_id_of(url, "host"), url).era == 1
    assert (store.forgotten.era == 1) == (mutant is list)
