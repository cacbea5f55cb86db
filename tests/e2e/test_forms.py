import random

import msgpack
import msgspec
import pytest

from ringcrawl.node.config.settings import ClusterSettings, CrawlSettings
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.parse.document import parse
from ringcrawl.node.parse.job import Document
from ringcrawl.node.plugins.forms import results
from ringcrawl.node.plugins.forms.form import Form, Query
from tests.support.command import export, run
from tests.support.databases import Database, Design
from tests.support.form_crawl import crawl
from tests.support.simulator.web import Web as VirtualWeb
from tests.support.simulator.world import World
from tests.support.web import Reply, Web


def parsed(body, url="http://a.test/"):
    return parse(
        Document(
            url,
            "text/html",
            "",
            [],
            None,
            body,
            2**20,
            "ringcrawl",
            False,
            annotators={"ringcrawl.node.plugins.forms.annotate:annotate": None},
        )
    )


def forms(markup, encoding="utf-8", url="http://a.test/"):
    annotations = parsed(f"<meta charset={encoding}>{markup}".encode(encoding), url).annotations
    return msgspec.convert(msgpack.unpackb(annotations)["forms"], list[Form]) if annotations else []


@pytest.mark.parametrize(
    "markup",
    [
        "<form action=/search method=POST><input name=q>",
        "<form action=/search><input name=q><button formmethod=post>Go</button>",
        "<form action=/search><input name=q><input type=password name=p style='display:none'>",
        "<form action=/search><input name=q><input type=file name=f>",
        "<form action=/login><input name=q>",
        "<form action=/list><input name=userName>",
        "<form action=/list><input name=e placeholder='Your e-mail'><button>Subscribe</button>",
        "<form action=/x><select name=size><option>S<option>M</select><button>Add to cart</button>",
        "<form action=/x><input type=hidden name=action value=deleteItem><select name=id><option>1<option>2</select>",
        "<form action=/list><select name=do><option>show<option>delete</select>",
        "<form action=/x><input name=q><input type=submit value=登录>",
        "<form action=/x><legend>Our newsletter</legend><select name=t><option>a<option>b</select>",
        "<form action=/x><input name=title><button>Go</button>",
        "<form action=/list><select name=sort><option>a<option>b</select>",
        "<form action='javascript:go()'><input name=q>",
        "<meta name=robots content=nofollow><form action=/search><input name=q>",
    ],
)
def test_only_search_forms_are_noted(markup):
    assert not forms(markup)


def test_a_query_is_what_a_browser_sends():
    (form,) = forms(
        "<base href=/b/><form id=f action='find?old=1'><input type=hidden name=h value='a b'><input name=q value=x>"
        "<input name=off disabled><input type=checkbox name=c checked><input type=checkbox name=d>"
        "<input type=radio name=r value=1><input type=radio name=r value=2 checked>"
        "<select name=s style='display:none'><option>one<option selected>two</select>"
        "<input type=submit name=go value=搜索><input type=submit name=other></form><input form=f type=hidden name=z>",
        "gbk",
    )
    assert form.url(Query("中文")) == "http://a.test/b/find?h=a+b&q=%D6%D0%CE%C4&c=on&r=2&s=two&go=%CB%D1%CB%F7&z="
    assert [field.values for field in form.fields if len(field.values) > 1] == [["2", "1"], ["two", "one"]]


@pytest.mark.parametrize(
    ("query", "label", "turns"),
    [
        ("q=oak&offset=20", "Résultats 21 à 40", True),
        ("pageNo=2&q=oak", "Следующая", True),
        ("q=oak&cursor=x7", "Show 20 more results", True),
        ("q=oak&cursor=x7", "加载更多", True),
        ("q=elm&page=1", "Elm", False),
        ("q=oak&sort=date&page=1", "By date", False),
        ("q=oak&id=7", "An oak table", False),
    ],
)
def test_further_pages_are_known_by_label_or_by_url(query, label, turns):
    (form,), url = forms("<form action=/search><input name=q>"), "http://a.test/search?q=oak"
    content = parsed(f"<meta charset=utf-8><a href='?{query}'>{label}</a>".encode(), url).content
    assert bool(results.read(form, Query("oak"), url, content).pages) == turns


def test_a_token_does_not_make_another_form():
    markup = "<form action=/search><input name=q><input type=hidden name={} value={}>"
    assert forms(markup.format("token", 1))[0].name == forms(markup.format("token", 2))[0].name
    assert forms(markup.format("type", 1))[0].name != forms(markup.format("type", 2))[0].name


@pytest.mark.parametrize(
    "design",
    [
        Design("menus", box=False, menus=True, cap=20, empty=True),
        Design("inline", cap=20, inline=True),
        Design("chinese", cap=20, chinese=True),
    ],
    ids=lambda design: design.name,
)
def test_a_database_is_found_and_the_queries_stop(design):
    crawl(database := Database(design, 150), 150)
    assert len(database.found) >= 135
    assert len(set(database.queries)) == len(database.queries) < 120
    assert not any("o=2" in url or "n=20" in url for url in database.queries)


def test_the_work_survives_a_failover_a_join_and_a_restart():
    rng, database = random.Random(2), Database(Design("", cap=20, inline=True), 200)
    web, settings = VirtualWeb(rng, 1, 1), CrawlSettings(forms=True, delay=0.1, sitemaps=False)
    web.answer = lambda url: (
        (Response(200, body=body), parsed(body, url)) if (body := database.answer(url)) else (Response(404), None)
    )
    world = World(rng, web, ClusterSettings(failure_timeout=2), settings)
    for machine in [world.add_machine(listed=True) for _ in range(3)]:
        machine.start()
    world.run(3)
    world.running()[0].core.add_seeds([("http://a.test/", False)])

    def until(queries):
        while len(database.queries) < queries:
            world.run(0.1)
            assert world.now < 200
        return world.machines[web.log[-1].node]

    (first := until(6)).crash()
    until(10)
    first.start()
    world.add_machine().start()
    (second := until(15)).crash()
    second.start()
    while not all(machine.core.ending.ended for machine in world.running()):
        world.run(1)
        assert world.now < 300
    assert len(database.found) >= 180
    assert len(database.queries) - len(set(database.queries)) <= 6


def test_forms_can_be_turned_on_for_a_finished_crawl():
    database = Database(Design("", cap=10), 30)
    with Web() as web:
        site = web.sites[0]
        site["*"] = lambda request: Reply(body) if (body := database.answer(request.url)) else Reply(status=404)
        run("crawl", site.url("/"), "--delay", 0)
        assert not database.queries
        run("crawl", "--forms")
    assert sum("/record/" in url for url in export()) >= 27
