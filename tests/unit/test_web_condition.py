"""The word on the page's badge."""

from types import SimpleNamespace

import pytest

from ringcrawl.node.web.condition import condition
from ringcrawl.node.web.monitor import Snapshot
from ringcrawl.protocol.messages import NodeStatus, Status
from ringcrawl.protocol.survey import Rest, Surveyed

ASKED, POLITE, READY = Rest("h", 300, 200, "retry_after"), Rest("h", 90, 9, "delay"), Rest("g", 0, 0, "delay")


def told(other="up", idle=0, rests=(), waiting=(), ended=False, **settings):
    nodes = [NodeStatus(name, "", state, 0.5, 0, 0, 0, 0, 0, 0, 0) for name, state in (("a", "up"), ("b", other))]
    status = Status({"FETCHED": 10, "QUEUED": 5}, nodes, True, False, ended, list(waiting), None)
    snapshot = Snapshot(live=True, idle=idle, surveys={"a": Surveyed(rests=list(rests))})
    info = SimpleNamespace(settings={"delay": 1, "max_pages": None, "max_pages_per_host": None} | settings)
    return condition(snapshot, status, info)


@pytest.mark.parametrize(
    ("facts", "phase", "note"),
    [
        ({}, "crawling", ""),
        ({"other": "dead"}, "degraded", "b is lost"),
        ({"other": "sick", "waiting": ["b has stepped out"]}, "degraded", "b is sick"),
        ({"other": "unreachable"}, "degraded", "b does not answer"),
        ({"idle": 5, "rests": [ASKED]}, "stalled", "a wait of 5 min"),
        ({"idle": 5, "rests": [ASKED, READY]}, "crawling", ""),
        ({"idle": 80, "rests": [POLITE]}, "waiting", "Crawl-delay"),
        ({"idle": 80}, "stalled", "no page has been fetched for 80 s"),
        ({"idle": 80, "waiting": ["watching"]}, "waiting", ""),
        ({"ended": True, "max_pages": 10, "max_pages_per_host": 8}, "ended", "`max_pages` (10)"),
        ({"ended": True, "max_pages": 99, "max_pages_per_host": 5}, "ended", "`max_pages_per_host` (5)"),
    ],
)
def test_the_phase_and_its_reason(facts, phase, note):
    found = told(**facts)
    assert found.phase == phase and note in "".join(found.notes) and bool(note) == bool(found.notes)
