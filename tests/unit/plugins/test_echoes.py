"""Which changes are folded as echoes of others, and which never are."""

import sqlite3

import msgpack
import pytest

from ringcrawl.node.parse.document import parse
from ringcrawl.node.parse.job import Document
from ringcrawl.node.plugins.recrawl.conditions import FINGERPRINT
from ringcrawl.node.plugins.recrawl.echoes import Echoes
from ringcrawl.node.plugins.recrawl.reading import text_of
from ringcrawl.node.plugins.recrawl.report import Step, describe
from ringcrawl.node.plugins.recrawl.sighting import sighting_of
from ringcrawl.protocol.records import Outcome, Result, Version

SITE = "http://a.example"
NOINDEX = '<meta name="robots" content="noindex">'
PROSE = "It is picked by hand on the hills above the harbour, and dried in the open air for a week before it is packed."


def read(path, body):
    kind = "application/rss+xml" if body.startswith("<rss") else "text/html"
    document = Document(SITE + path, kind, "", [], None, body.encode(), 10**6, "", False, annotators={FINGERPRINT: 1.0})
    return text_of(msgpack.unpackb(parse(document).annotations, use_list=False))


def listed(site):
    """`site` has each path's old and new body. None is no page."""
    echoes, kinds = Echoes(sqlite3.connect("")), {}
    for path, bodies in site.items():
        old, new = (Version(Result(Outcome.FETCHED, True, 0, 1, status=200 if body else 404), None) for body in bodies)
        step, texts = Step(old if bodies[0] else None, new, bool(bodies[0])), [b and read(path, b) for b in bodies]
        kinds[path] = (change := describe(SITE + path, step, *texts)).kind
        echoes.add(1, sighting_of(SITE + path, change, step, *texts))
    echoes.settle()
    sources = {path: echoes.source_of(SITE + path, 1).removeprefix(SITE) for path in site}
    assert not any(sources[source] for source in sources.values() if source)
    return {path: kind for path, kind in kinds.items() if not sources[path]}


def page(title, *lines, head=""):
    return f"<title>{title}</title>{head}<main><h1>{title}</h1>{''.join(f'<p>{line}</p>' for line in lines)}</main>"


def product(name, price=20, more=""):
    return page(name, f"{name} costs {price} euros.", PROSE + more)


def shop(*rows, note="Welcome"):
    return page("Shop", note, *(f'<a href="/item/{name}">{name}</a> {rest}' for name, rest in rows))


def entries(*names):
    return shop(*((name, f"{name} costs 20 euros.") for name in names))


def feed(*names):
    items = (f"<item><title>{name}</title><link>{SITE}/item/{name}</link></item>" for name in names)
    return f"<rss><channel><title>Shop</title>{''.join(items)}</channel></rss>"


def folder(*rows):
    return page("Index", *(f'<a href="{name}">{name}</a> {rest}' for name, rest in rows))


def history(*rows, head=NOINDEX):
    return page("Tea: history", *rows, head=head)


CHEAPER = {"/item/Tea": (product("Tea"), product("Tea", 15))}
REWORDED = {"/item/Tea": (product("Tea"), product("Tea", more=" Try it."))}
NEW, GONE = {"/item/Tea": (None, product("Tea"))}, {"/item/Tea": (product("Tea"), None)}
BEFORE = shop(("Tea", "20 euros"), ("Rye", "20 euros"))
ECHOES = {
    "a row": (CHEAPER, {"/": (BEFORE, shop(("Tea", "15 euros"), ("Rye", "20 euros")))}),
    "a feed that rolls on": (NEW, {"/feed": (feed("Rye", "Oat"), feed("Tea", "Rye"))}),
    "a feed that rolls back": (GONE, {"/feed": (feed("Tea", "Rye"), feed("Rye", "Oat"))}),
    "numbered pages": (
        NEW,
        {
            "/shop/": (entries("Rye", "Oat"), entries("Tea", "Rye")),
            "/shop/page/2/": (entries("Fig", "Nut"), entries("Oat", "Fig")),
            "/shop/page/3/": (None, entries("Nut")),
        },
    ),
    "a count": (NEW, {"/": (shop(("Rye", ""), note="1 item"), shop(("Rye", ""), ("Tea", ""), note="2 items"))}),
    "folders and their sorted copies": (
        REWORDED,
        {
            "/": (folder(("item/", "2031-05-01 09:00 -")), folder(("item/", "2031-05-17 10:30 -"))),
            **dict.fromkeys(
                ("/item/", "/item/?sort=size"),
                (folder(("Tea", "2031-05-01 09:00 980")), folder(("Tea", "2031-05-17 10:30 1.1K"))),
            ),
        },
    ),
    "histories": (
        CHEAPER,
        dict.fromkeys(
            ("/w?title=Tea&action=history", "/item/Tea/history"), (history("Ann made it"), history("Bo", "Ann made it"))
        ),
    ),
    "a link to create it": (
        GONE,
        {"/Rye": tuple(page("Rye", PROSE, f'See <a href="{to}">Tea</a>.') for to in ("/item/Tea", "/w?new=Tea"))},
    ),
}
OWN = {
    "a price that only the listing has": (REWORDED, {"/": (BEFORE, shop(("Tea", "15 euros"), ("Rye", "20 euros")))}),
    "the same edit in another row": (CHEAPER, {"/": (BEFORE, shop(("Tea", "15 euros"), ("Rye", "15 euros")))}),
    "more than the page says": (CHEAPER, {"/": (BEFORE, shop(("Tea", "15 euros, sold out"), ("Rye", "20 euros")))}),
    "a time of its own": (
        REWORDED,
        {"/": tuple(page("Tastings", f'<a href="/item/Tea">Green tea</a> 2031-05-17 {at}') for at in ("9:00", "9:30"))},
    ),
    "a notice": (CHEAPER, {"/": (BEFORE, shop(("Tea", "15 euros"), ("Rye", "20 euros"), note="Closed today"))}),
    "another entry beside it": (NEW, {"/": (entries("Rye"), entries("Tea", "Oat", "Rye"))}),
    "an entry from the middle": (NEW, {"/": (entries("Rye", "Oat", "Fig"), entries("Tea", "Rye", "Fig"))}),
    "a page that was not crawled": ({}, {"/feed": (feed("Rye"), feed("Tea", "Rye"))}),
    "a move between lists": (
        {},
        {"/open": (entries("Rye", "Oat"), entries("Oat")), "/shut": (entries("Fig"), entries("Fig", "Rye"))},
    ),
    "the same edit on another page": (CHEAPER, {"/item/Tea?size=2": (product("Big"), product("Big", 15))}),
    "a tab": (CHEAPER, {"/item/Tea?tab=stock": (history("9 left"), history("8 left"))}),
    "an article on history": (CHEAPER, {"/item/Tea/history": (history("Old", head=""), history("Older", head=""))}),
    "a history by itself": ({}, {"/item/Tea?action=history": (history("Ann"), history("Bo", "Ann"))}),
    "a page that went with it": (GONE, {"/item/": (entries("Tea"), None), "/copy/Tea": (product("Tea"), None)}),
    "a section with words of its own": (NEW, {"/item/": (None, shop(("Tea", ""), note="We open in June"))}),
}


@pytest.mark.parametrize("case", ECHOES)
def test_an_echo_is_folded(case):
    real, echoes = ECHOES[case]
    assert listed(echoes | real).keys() == real.keys()


@pytest.mark.parametrize("case", OWN)
def test_a_change_that_no_other_page_shows_is_listed(case):
    real, others = OWN[case]
    assert listed(real | others).keys() == (real | others).keys()


def test_pages_that_echo_each_other_leave_one():
    def side(other, price):
        return page("Prices", f'<a href="{other}">Tea</a> {price} euros')

    assert len(listed({"/a": (side("/b", 20), side("/b", 15)), "/b": (side("/a", 20), side("/a", 15))})) == 1


def test_a_notice_in_place_of_a_page_is_gone():
    notice = page("Tea", "This topic does not exist yet")
    site = {
        "/deleted": (product("Tea"), notice),
        "/written": (notice, product("Tea")),
        "/rewritten": (product("Tea"), page("Tea", "Ask at the desk.")),
        "/remark": (product("Tea"), page("Tea", "The old page does not exist.", "Tea costs 20 euros.", PROSE)),
    }
    assert list(listed(site).values()) == ["gone", "new", "changed", "changed"]
