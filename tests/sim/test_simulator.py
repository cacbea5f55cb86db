import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.simulator import mutants
from tests.support.simulator.scenario import BrokenPromiseError, Scenario


@pytest.mark.parametrize("first", range(5, 25, 5))
def test_rings_of_2_to_12_keep_their_promises(first):
    """A smoke test. `python -m tests.support.simulator` runs as many seeds as it is asked to."""
    for seed in range(first, first + 5):
        try:
            Scenario(seed).run()
        except BrokenPromiseError as error:
            pytest.fail(f"{error}\nreplay: python -m tests.support.simulator --first {seed} --count 1 --trace")


def test_a_seed_replays_exactly_in_another_process():
    def story(hash_seed):
        code = "from tests.support.simulator.scenario import Scenario; s = Scenario(7, 4).run(); "
        code += "print(s.world.story, s.web.log)"
        env = os.environ | {"PYTHONHASHSEED": hash_seed}
        return subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[2], env=env, text=True)

    assert story("1") == story("2") != ""


@pytest.mark.parametrize(
    ("mutant", "fault", "nodes", "first"),
    [
        (mutants.acknowledgements_outlive_their_view, "leave", 4, 1),
        (mutants.acknowledgements_precede_the_commit, "lose_in_blackout", 3, 11),
        (mutants.links_go_to_the_owner_alone, "lose", 4, 3),
        (mutants.pages_count_as_expanded_at_once, "lose_unheard", 3, 7),
        (mutants.done_travels_without_the_body, "lose", 4, 3),
    ],
)
def test_pages_are_lost_without_each_rule(mutant, fault, nodes, first):
    """`first` is a seed that has caught the mutant. After a change to the ring, it may take a later one."""
    with ExitStack() as stack:
        for change in mutant():
            stack.enter_context(change)
        for seed in range(first, first + 300):
            try:
                Scenario(seed, nodes, first_fault=fault).run()
            except BrokenPromiseError as error:
                if error.kind in ("lost", "early end"):
                    return
    pytest.fail("the simulator did not notice")
