from types import SimpleNamespace

import pytest

from ringcrawl.node.plugins.linkcheck.verdicts import Verdict, follow
from ringcrawl.node.plugins.traps import CALENDAR, FACETS, FARM, SESSION, SOFT404
from ringcrawl.protocol.records import Outcome, Result


@pytest.mark.parametrize("state", (CALENDAR, SESSION, FACETS, FARM, SOFT404))
def test_a_link_that_was_left_out_as_a_trap_is_not_broken(state):
    result = Result(Outcome.REFUSED, False, 0, error="left out", reason=int(state), status=200 * state.answered)
    found = SimpleNamespace(state=state, page=SimpleNamespace(result=result))
    expected = Verdict.BROKEN if state == SOFT404 else Verdict.UNCHECKED
    assert follow("http://a.test/x", lambda url: found).verdict == expected
