"""Honest sites that look like traps, and soft 404s in a watched crawl."""

import pytest

from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.common.states import State
from ringcrawl.node.plugins.traps import SOFT404
from ringcrawl.protocol import messages
from tests.support import realsites as sites
from tests.support.trap_crawl import Crawl
from tests.support.trapsites import HOME, Part, page
from tests.support.watched import ask


def test_cursors_variants_and_locales_are_no_session_ids():
    crawl = Crawl([sites.threads(10), sites.variants(10), sites.translations(16)])
    assert crawl.finish(200) and (crawl.lost, crawl.named) == (0, set())


def test_a_parameter_that_some_pages_ignore_is_judged_for_each_page():
    crawl = Crawl([sites.shared_name(), sites.nonces(5)])
    assert crawl.finish(200) and (crawl.lost, crawl.named) == (0, {"session"})


@pytest.mark.parametrize("make", [lambda: sites.recommending(200), lambda: sites.tables(5), lambda: sites.draws(120)])
def test_suggestions_and_figures_cost_no_page(make, monkeypatch):
    monkeypatch.setattr("ringcrawl.node.plugins.traps.detector.SAMPLE", 1)
    monkeypatch.setattr("ringcrawl.node.plugins.traps.farms._SMALL", 10)
    monkeypatch.setattr("ringcrawl.node.plugins.traps.facets._MORE", 20)
    monkeypatch.setattr("ringcrawl.node.plugins.traps.calendars._REACH", {1: (10, 20)})
    crawl = Crawl([make()])
    assert crawl.finish(1500) and crawl.lost == 0


def test_sorted_pagination_with_a_row_of_numbers_ends(monkeypatch):
    monkeypatch.setattr("ringcrawl.node.plugins.traps.detector.SAMPLE", 1)
    monkeypatch.setattr("ringcrawl.node.plugins.traps.farms._SMALL", 10)
    crawl = Crawl([sites.empty_pages(5)])
    assert crawl.finish(250) and (crawl.lost, crawl.named) == (0, {"farm"})


def test_a_soft_404_can_come_to_life_and_a_page_can_become_one():
    pages = {"/list": page("List", "", ["/old", "/soon"]), "/old": page("Old", "For sale", [])}
    crawl = Crawl([Part("/list", lambda path: (path, pages.get(path, page("Not found", "Sorry", []))))])
    assert crawl.finish(20)
    pages["/soon"] = pages.pop("/old")
    ask(crawl.world, messages.Configure({"watch": True, "min_interval": 2.0, "max_interval": 2.0}))
    crawl.world.run(6)
    store = crawl.world.running()[0].core.store
    states = [store.get(host_id_of(HOME + path, "host"), HOME + path).state for path in ("/old", "/soon")]
    assert states == [SOFT404, State.FETCHED]
    kinds = [store.page(host_id_of(HOME + path, "host"), HOME + path).result.kind for path in ("/old", "/soon")]
    assert kinds == ["soft404", "html"]
