"""Traps beside honest pages, on the simulator's clock."""

import random
import re

import pytest

from ringcrawl.node.plugins.traps.calendars import date_of
from ringcrawl.node.plugins.traps.farms import made_up
from tests.support import trapsites as sites
from tests.support.trap_crawl import Crawl


def test_traps_side_by_side_end_are_named_and_cost_no_real_page():
    names = "months", "session in the query", "soft 404 with echo", "farm"
    crawl = Crawl([*(sites.TRAPS[name][1]() for name in names), sites.numbered(60)])
    assert crawl.finish(1000)
    assert crawl.lost == 0 and crawl.named == {"calendar", "session", "soft404", "farm"}


def test_products_that_only_filters_reach_are_fetched():
    crawl = Crawl([sites.shop("/shop?", "&", "=")])
    assert crawl.finish(800)
    assert crawl.lost == 0 and crawl.named == {"facets"}


@pytest.mark.parametrize("name", ["jsessionid", "session in the path", "soft 404 that nests", "soft 404 by redirect"])
def test_small_traps(name):
    kind, make = sites.TRAPS[name]
    crawl = Crawl([make()])
    assert crawl.finish(100)
    assert crawl.lost == 0 and crawl.named == {kind}


def test_look_alikes_lose_nothing_and_see_no_bait():
    crawl = Crawl([sites.numbered(150, "/page/{}", 1), sites.HONEST["shells"](), sites.numbered(100, "/show?id={}")])
    assert crawl.finish(400)
    assert (crawl.lost, crawl.wasted, crawl.named) == (0, 0, set())


def test_events_that_are_months_apart_are_found():
    crawl = Crawl([sites.calendar(sites.by_month, 31, [-30, -9, 11, 40])])
    assert crawl.finish(400)
    assert crawl.lost == 0 and crawl.named == {"calendar"}


def test_verdicts_outlast_a_failover_and_new_rounds():
    crawl = Crawl([sites.TRAPS[name][1]() for name in ("months", "session in the query", "farm")], nodes=3)
    assert crawl.finish(1000)
    world, log = crawl.world, crawl.site.log
    owner, before = world.machines[log[-1].node], len(log)
    owner.crash()
    world.run(30)
    for number in (1, 2):
        for machine in world.running():
            machine.crash()
            machine.start()
        world.run(30)
        world.running()[0].core.configure({"round": number})
        world.running()[0].core.poke()
        world.run(10)
        assert all(machine.core.rules.round == number for machine in world.running())
        assert crawl.finish(before + 10)
    assert [request.url for request in log[before:] if not request.url.endswith("/robots.txt")] == []


@pytest.mark.parametrize(
    "path",
    [
        "/c/2024/03/09",
        "/c?date=2024-03-09",
        "/c/20240309",
        "/c?day=9&month=3&year=2024",
        "/c/09.03.2024",
        "/2024/mar/9/",
    ],
)
def test_a_day_is_read_however_it_is_spelt(path):
    date = date_of(sites.HOME + path)
    assert (date.day, date.length) == (2024 * 372 + 2 * 31 + 9, 1)


def test_numbered_pages_are_no_dates_and_no_url_breaks_the_readers():
    assert not any(date_of(f"{sites.HOME}/product/{n}") for n in range(1500, 21_000))
    rng = random.Random(1)
    pieces = [*"/?&=-_.;w", "2024", "13", "0", "03", "month=", "day=", "mar", "cal", "%2f", "9" * 10, "x"]
    for _ in range(3000):
        rest = "".join(rng.choices(pieces, k=rng.randrange(1, 9)))
        date = date_of(f"{sites.HOME}/{rest}")
        assert date is None or date.decoys(0)[0] != date.decoys(1)[0]
        assert re.findall(r"[/?&=]", made_up(rest, "", "a")) == re.findall(r"[/?&=]", rest)


def test_a_page_that_links_first_to_itself_under_a_new_id_does_not_hold_up_a_depth_first_crawl():
    crawl = Crawl([sites.sessions("/s/{id}/topic/{n}")], strategy="dfs")
    assert crawl.finish(100)
    assert crawl.lost == 0 and crawl.named == {"session"}
