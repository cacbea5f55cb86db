import random
from unittest.mock import patch

import pytest

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.templates import Template
from ringcrawl.node.config.seeds import is_normal, parse_seed, read_seeds, spelt_out
from ringcrawl.node.config.settings import ClusterSettings, CrawlSettings
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.frontier.unrolling import CHUNK
from tests.support import web as real
from tests.support.command import run
from tests.support.simulator.web import Web
from tests.support.simulator.world import World


def urls(text):
    seed = parse_seed(text)
    assert is_normal(seed.url)
    return [member.url for member in spelt_out(seed)]


@pytest.mark.parametrize(
    ("template", "wanted"),
    [
        ("{1..3}", "1 2 3"),
        ("{08..10}", "08 09 10"),
        ("{10..1..4}", "10 6 2"),
        ("{-1..1}", "-1 0 1"),
        ("{C..A}", "C B A"),
        ("{a, b}{1..2}", "a1 a2 b1 b2"),
        ("x{,s}", "x xs"),
        ("{书,画}", "%E4%B9%A6 %E7%94%BB"),
        ('{"id":{1..2},"b":0}', "{%22id%22:1,%22b%22:0} {%22id%22:2,%22b%22:0}"),
    ],
)
def test_members(template, wanted):
    assert urls(f"http://a.test/?v={template}") == [f"http://a.test/?v={value}" for value in wanted.split()]


def test_the_scheme_host_and_port_may_vary():
    assert urls("{a,b}.example.com") == ["https://a.example.com/", "https://b.example.com/"]
    assert urls("{http,https}://a.test:{81..82}")[1:3] == ["http://a.test:82/", "https://a.test:81/"]


@pytest.mark.parametrize(
    "text", ["{id}", "{}", '{"a":1,"b":2}', "{a:1,b:2}", "{user{id,name}}", "%7Ba,b%7D", "1#{1..3}"]
)
def test_other_braces_stay(text):
    assert "#" not in parse_seed(f"http://a.test/?v={text}").url


@pytest.mark.parametrize(
    ("rest", "reason"),
    [
        ("/{1..}", "malformed"),
        ("/{1...5}", "malformed"),
        ("/{a..9}", "malformed"),
        ("/{1..5", "never closed"),
        ("/{1..5..0}", "step of 0"),
        ("/{1..3,7}", "within a list"),
        ("/{a,{b,c}}", "within a list"),
        ("/{1..9999999}/{1..9999999}", "more than"),
        (":{65530..65540}/", "not a URL"),
    ],
)
def test_a_bad_template_is_refused(rest, reason):
    with pytest.raises(RingcrawlError, match=reason):
        parse_seed(f"http://a.test{rest}")


@pytest.mark.parametrize("text", ["{0}\n", "{0}\n{0}\n", "name,url\nshop,{0}\n", 'url,n\r\n"{0}",1\r\n', "{0},1\n"])
def test_a_csv_file_keeps_a_list_whole(tmp_path, text):
    (path := tmp_path / "seeds.csv").write_text(text.format(template := "http://a.test/{x,y}/1"))
    assert set(read_seeds(str(path))) == {parse_seed(template)}


def ring(template, nodes=1, **settings):
    rng = random.Random(1)
    settings = CrawlSettings(delay=0, sitemaps=False, **settings)
    world = World(rng, Web(rng, 1, 1), ClusterSettings(failure_timeout=2), settings)
    world.latency = lambda: 0.01
    for machine in [world.add_machine(listed=True) for _ in range(nodes)]:
        machine.start()
    world.run(3)
    world.running()[0].core.add_seeds([parse_seed(template)])
    return world


def finish(world):
    for _ in range(100):
        world.run(2)
        if all(machine.core.ending.ended for machine in world.running()):
            return {request.url for request in world.web.log if not request.url.endswith("robots.txt")}
    raise AssertionError("the crawl does not end")


def stored(world):
    return world.running()[0].db.execute("SELECT count(*) FROM records WHERE key LIKE 'http%'").fetchone()[0]


@pytest.mark.parametrize("template", ["http://a.test/?id={1..1000000000}", "http://h{1..1000000000}.test/"])
def test_a_huge_template_is_not_listed(template):
    world = ring(template, max_pages=50)
    assert len(finish(world)) == 50
    assert stored(world) <= 3 * CHUNK


def test_one_hosts_limit_does_not_hold_up_the_next():
    assert len(finish(ring("http://{a,b,c}.test/?id={1..1000000}", max_pages_per_host=2))) == 6


def test_a_template_survives_its_owner():
    world = ring(template := "http://a.test/?id={1..600}", nodes=3)
    while len(world.web.log) < 240:
        world.run(0.1)
    world.machines[world.web.log[-1].node].crash()
    assert finish(world) == set(urls(template))


@patch("ringcrawl.node.frontier.unrolling.BARREN", 500)
def test_a_refused_run_is_set_aside_and_taken_up_on_a_retry():
    world = ring("http://a.test/?id={1..1000000000}", max_pages=900)
    answer, world.web.answer = world.web.answer, lambda url: (Response(503), None)
    assert not finish(world)
    assert stored(world) < 600
    world.web.answer, core = answer, world.running()[0].core
    core.configure({"round": core.rules.round + 1})
    world.run(100)
    assert len(finish(world)) == 900


def test_the_command_crawls_a_template_and_resumes_a_longer_one():
    with real.Web() as web:
        site = web.sites[0]
        site["/item?id=2"] = site["/item?id=8"] = real.page()
        assert "4 seeds gave no page" in run("crawl", site.url("/item?id={1..5}"), "--delay", 0).err
        assert "2 fetched, 0 queued, 7 dead" in run("crawl", site.url("/item?id={1..9}"), "--delay", 0).err
        assert site.targets.count("/item?id=2") == 1


@pytest.mark.parametrize("text", ["{1..12}{1..12}", "{010..-4..7}x", "{C..A}/{书,a b,}", "{a,ab}{b,}?p={5..30..5}"])
def test_a_template_knows_its_members(text):
    members = set(urls(f"http://a.test/{text}"))
    template = Template.read(f"a.test/{text}")
    near = {url[:cut] + extra for url in members for cut in (-1, None) for extra in ("", "0", "3", "b")}
    assert set(filter(template.has, near)) == members


def test_why_knows_a_member_that_is_not_stored_yet():
    with real.Web() as web:
        site = web.sites[0]
        site["/1"] = real.page()
        run("crawl", site.url("/{1..9000}"), "--max-pages", 1, "--delay", 0)
    assert "held back by max_pages" in run("why", site.url("/9000")).out
    assert "unknown" in run("why", site.url("/9001")).out
