"""Honest pages that show nothing new in their text, or lie beyond a long quiet stretch."""

import itertools
import random

import pytest

from tests.support.realsites import nonces
from tests.support.trap_crawl import Crawl
from tests.support.trapsites import Part, by_day, calendar, fixed, page, prose, token


@pytest.fixture(autouse=True)
def short_reach(monkeypatch):
    monkeypatch.setattr("ringcrawl.node.plugins.traps.calendars._REACH", {1: (20, 40)})
    monkeypatch.setattr("ringcrawl.node.plugins.traps.calendars._SPARE", 5)
    monkeypatch.setattr("ringcrawl.node.plugins.traps.facets._MORE", 20)


def illustrated(picture, days=()):
    """An endless calendar without text. `picture` gives each day's image."""
    plain, numbers = calendar(by_day, 1), {by_day(n): n for n in range(-20_000, 20_000)}

    def serve(path):
        if (served := plain.serve(path)) and (source := picture(numbers[path])):
            return path, f'{served[1]}<img src="/logo.png"><img src="{source}">'
        return served and (path, f'{served[1]}<img src="/logo.png">')

    return Part(plain.entry, serve, [by_day(n) for n in days])


@pytest.mark.parametrize("placeholder", [None, "/strips/none.png"])
def test_days_that_have_only_a_picture_are_fetched(placeholder):
    days = range(-126, 0, 18)
    crawl = Crawl([illustrated(lambda n: f"/strips/{-n}.png" if n in days else placeholder, days)])
    assert crawl.finish(450) and (crawl.lost, crawl.named) == (0, {"calendar"})


@pytest.mark.parametrize("picture", [lambda n: f"/count.php?r={n}", lambda n: f"/ads/{prose(n, 1)[0]}.png"])
def test_a_picture_that_changes_on_every_day_keeps_no_calendar_going(picture):
    crawl = Crawl([illustrated(picture)])
    assert crawl.finish(120) and crawl.named == {"calendar"}


def test_an_archive_that_stopped_long_ago_is_found():
    crawl = Crawl([calendar(by_day, 1, range(-410, -370))])
    assert crawl.finish(600) and (crawl.lost, crawl.named) == (0, {"calendar"})


def test_photos_under_one_caption_are_no_sessions():
    pages = {"/albums": page("Albums", "", [f"/album/{n}?photo=100000" for n in range(4)])}
    for n, m in itertools.product(range(4), range(12)):
        links = [f"/album/{n}?photo={100_000 + (m + 1) % 12}"]
        pages[f"/album/{n}?photo={100_000 + m}"] = page(f"Album {n}", f'<img src="/{n}/{m}.jpg">', links)
    crawl = Crawl([fixed(pages)])
    assert crawl.finish(100) and (crawl.lost, crawl.named) == (0, set())


def test_rotating_adverts_keep_no_chain_of_nonces_going():
    plain, rng = nonces(5), random.Random(1)

    def serve(path):
        served = plain.serve(path)
        return served and (served[0], f'{served[1]}<img src="/ads/{rng.randrange(8)}.png">')

    crawl = Crawl([plain._replace(serve=serve)])
    assert crawl.finish(100) and (crawl.lost, crawl.named) == (0, {"session"})


@pytest.mark.parametrize("name", ["sid", "session"])
def test_sections_are_no_sessions_whatever_their_parameter_is_called(name):
    pages = {"/courses": page("Courses", "", [f"/course/{n}?{name}=1" for n in range(12)])}
    for n in range(12):
        urls = [f"/course/{n}?{name}={m}" for m in (1, 2, 3)]
        pages |= {url: page(f"Course {n}", " ".join(prose(url)), urls) for url in urls}
    crawl = Crawl([fixed(pages)])
    assert crawl.finish(100) and (crawl.lost, crawl.named) == (0, set())


def test_a_tree_of_pictures_in_every_order_of_a_few_names_is_no_filter():
    names = {"red", "green", "blue", "black", "white"}
    ways = {"/".join(["/flag", *way]): way for n in range(6) for way in itertools.permutations(sorted(names), n)}
    pages = {
        path: page("Flag", f'<img src="/{token(path)}.png">', [f"{path}/{name}" for name in sorted(names - set(way))])
        for path, way in ways.items()
    }
    crawl = Crawl([fixed(pages)])
    assert crawl.finish(400) and crawl.lost == 0


def test_a_counter_pixel_keeps_no_filters_going():
    names, rng = {"a=1", "b=1", "c=1", "d=1", "e=1", "f=1", "g=1", "h=1"}, random.Random(1)

    def serve(path):
        chosen = [term for term in path.partition("?")[2].split("&") if term]
        links = ["/list?" + "&".join(sorted([*chosen, name])) for name in sorted(names - set(chosen))]
        return "list", page("List", f'<img src="/pixel.gif?r={rng.random()}">', links)

    crawl = Crawl([Part("/list", serve)])
    assert crawl.finish(150) and crawl.named == {"facets"}
