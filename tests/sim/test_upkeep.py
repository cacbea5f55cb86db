"""Each rule about damage and forgetting is needed."""

from contextlib import ExitStack

import pytest

from tests.support.simulator import mutants
from tests.support.simulator.scenario import BrokenPromiseError, Scenario


@pytest.mark.parametrize(
    ("mutant", "fault", "broken"),
    [
        (mutants.copies_go_unchecked, "rot", "damage exported|unmended"),
        (mutants.damage_waits_for_a_new_view, "rot", "unmended"),
        (mutants.old_records_outlive_an_order, "forget", "forgotten"),
        (mutants.links_bring_forgotten_pages_back, "forget", "forgotten"),
        (mutants.seeds_lift_nothing, "forget", "early end|lost"),
        (mutants.records_overtake_the_orders, "forget", "early end|lost"),
    ],
)
def test_a_promise_is_broken_without_each_rule(mutant, fault, broken):
    for seed in range(200):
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
