"""Focused crawling and languages on the simulator's clock, and `networks` through the client."""

import csv
import random
from ipaddress import ip_address, ip_network
from pathlib import Path

import pytest

from ringcrawl.node.common.addresses import within
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.languages import languages_named
from ringcrawl.node.common.states import State
from ringcrawl.node.config.settings import CrawlSettings
from ringcrawl.node.fetch.response import Response
from ringcrawl.node.plugins.focus import OFF_TOPIC
from ringcrawl.node.plugins.focus.topic import RELEVANT, Topic, from_keywords
from ringcrawl.node.plugins.languages import OTHER_LANGUAGE
from ringcrawl.protocol.codes import ErrorCode
from tests.e2e.test_access import (
    fetch,
    names,  # noqa: F401
    through,
)
from tests.support.command import run
from tests.support.focused import Crawl
from tests.support.proxy import Proxy
from tests.support.web import Web, page

A = "http://a.test/"
BEES = "The beekeeper opens the hives in spring, and the bees bring nectar for their honey. " * 3
CARS = "The mechanic lifts the engine out of the car and looks at the gearbox and the brakes. " * 3
CHINESE = "养蜂人在春天打开蜂箱，蜜蜂采集花蜜，然后酿成蜂蜜，这是一年中最忙的时候。" * 2
FRENCH = "Au printemps, l'apiculteur ouvre les ruches et les abeilles rapportent le nectar pour faire leur miel. " * 2
MENU = '<nav>All about bees</nav><div><a href="/">Bees</a> <a href="/">More bees</a></div>'


def score(keywords, text):
    return Topic(from_keywords(keywords)).score("", text)


def chain(*texts, hosts=1):
    urls = [f"http://{'abcdef'[n % hosts]}.test/{n}" for n in range(len(texts) + 1)]
    return urls, {url: page(urls[n + 1], text=texts[n]) for n, url in enumerate(urls[:-1])}


def states(crawl):
    return {url: entry.state for url, entry in crawl.entries().items()}


@pytest.mark.parametrize(
    ("keywords", "text"),
    [("HIVE", BEES), ("汽车，蜜蜂", CHINESE), ("汽车,蜜蜂", CHINESE), ("汽车 蜜蜂", CHINESE), ("C++", "I like c++.")],
)
def test_keywords_match_as_people_type_them(keywords, text):
    assert score([keywords], text) >= RELEVANT
    assert score([keywords], CARS + "汽水 c") < 0.05


def test_scores_stay_in_range_and_rise_with_mentions():
    rng = random.Random(1)
    for _ in range(200):
        text = " ".join(rng.choices(["car", "蜂", "c#", ",", "\u0130", "_", "９"], k=rng.randrange(60)))
        assert 0 <= score(["bee"], text) < score(["bee"], f"{text} bees") <= 1


def test_menus_and_the_name_of_the_site_make_no_page_relevant():
    site = {A: page("/cars", text=BEES), f"{A}cars": page(text=CARS, title="Cars | Bee World") + MENU}
    entries = Crawl(site.get, [A], keywords=["bee"]).finish().entries()
    assert entries[A].record.result.slot("score") > RELEVANT
    assert entries[f"{A}cars"].record.result.slot("score") == 0


def test_anchor_url_and_surroundings_each_make_a_link_promising():
    links = "<p><a href=/x>a</a><p>On bees: <a href=/near>b</a><p><a href=/bees>c</a><p><a href=/named>Bees</a>"
    requested = Crawl({A: f"<html>{links}"}.get, [A], keywords=["bee"]).finish().requested
    assert (requested[1], requested[-1], len(requested)) == (f"{A}named", f"{A}x", 5)


def test_a_path_ends_after_tunnel_poor_pages_and_goes_on_when_that_is_raised():
    urls, site = chain(CARS, CARS, BEES, CARS, CARS, BEES)
    crawl = Crawl(site.get, urls[:1], keywords=["bee"], tunnel=1).finish()
    assert crawl.requested == urls[:5]
    assert states(crawl)[urls[5]] == OFF_TOPIC
    assert crawl.configure(tunnel=2).requested == urls


@pytest.mark.parametrize("hosts", [1, 3])
def test_a_nearer_path_to_a_fetched_page_revives_what_lies_behind_it(hosts):
    urls, site = chain(CARS, CARS, CARS, BEES, hosts=hosts)
    site[f"{A}late"] = page(urls[2], text=BEES)
    crawl = Crawl(site.get, urls[:1], hosts, keywords=["bee"], tunnel=1, scope="any").finish()
    assert crawl.requested == urls[:3]
    crawl.change(lambda core: core.add_seeds([(f"{A}late", False)]))
    assert crawl.finish().requested[3:] == [f"{A}late", *urls[3:]]


def test_new_keywords_rescore_the_stored_pages_without_a_request():
    urls, site = chain(BEES, CARS, CARS, BEES, CARS, hosts=3)
    crawl = Crawl(site.get, urls[:1], 3, keywords=["bee"], tunnel=0, scope="any").finish()
    assert crawl.requested == urls[:2]
    assert crawl.configure(keywords=["engine"]).requested == urls[:4]
    assert [crawl.entries()[url].record.result.slot("score") > RELEVANT for url in urls[:4]] == [
        False,
        True,
        True,
        False,
    ]


def test_a_sitemap_adds_only_urls_that_name_the_topic():
    listed = "".join(f"<url><loc>{A}{name}</loc></url>" for name in [*range(50), "wild-bees"])
    site = {A: page(text=BEES), f"{A}sitemap.xml": f"<?xml version='1.0'?><urlset>{listed}</urlset>"}
    assert Crawl(site.get, [A], keywords=["bee"]).finish().requested == [A, f"{A}wild-bees"]


def test_examples_teach_every_node_and_outlast_a_failover_and_a_restart():
    urls, site = chain(CARS, *[BEES] * 12, CARS, BEES, hosts=3)
    examples = ["http://other.test/old", "http://other.test/gone"]
    site[examples[0]] = Response(301, headers=[("location", "/new")])
    site["http://other.test/new"] = page("/more", text=BEES)
    site[urls[0]] = page(urls[1], text=CARS)
    crawl = Crawl(site.get, [urls[0], "http://b.test/", "http://c.test/"], 3, examples=examples, tunnel=0, max_pages=12)
    crawl.finish()
    assert states(crawl)["http://other.test/more"] == State.SCOPE
    lost, *others = crawl.world.running()
    lost.crash()
    crawl.world.run(30)
    others[0].terminate()
    others[0].start()
    crawl.world.run(30)
    crawl.configure(max_pages=None)
    assert [url for url in crawl.requested if url in urls] == urls[:14]
    assert [url for url in crawl.requested if "other" in url] == [examples[1], examples[0], "http://other.test/new"]


def test_foreign_pages_lead_only_to_wanted_languages_until_the_setting_changes():
    alternate = '<link rel="alternate" hreflang="zh-CN" href="/translated">'
    site = {
        A: page("/fr", "/short", text=FRENCH),
        f"{A}fr": page("/behind", ("/switch", "简体中文"), "/zh-cn/page", text=FRENCH, head=alternate),
        f"{A}short": page("/en", text="Bonjour"),
        f"{A}en": page("/behind-en", text=BEES),
        **dict.fromkeys([f"{A}translated", f"{A}switch", f"{A}zh-cn/page"], page(text=CHINESE)),
    }
    crawl = Crawl(site.get, [A], languages=["zh-CN"]).finish()
    assert set(crawl.requested) == set(site)
    assert {url for url, state in states(crawl).items() if state == OTHER_LANGUAGE} == {A, f"{A}fr", f"{A}en"}
    assert crawl.configure(languages=["EN,zh"]).requested[len(site) :] == [f"{A}en", f"{A}behind-en"]
    assert states(crawl)[f"{A}en"] == State.FETCHED
    assert f"{A}behind" in crawl.configure(languages=[]).requested


def test_language_codes():
    assert languages_named(["zh-Hans-CN，EN", " pt_BR "]) == {"zh", "en", "pt"}
    with pytest.raises(RingcrawlError, match="'english' is no language"):
        languages_named(["english"])


def test_networks_judge_the_address_that_a_socket_would_reach():
    assert within(ip_address("::ffff:10.0.0.1"), [ip_network("10.0.0.0/8")])
    assert not within(ip_address("::ffff:10.0.0.1"), [ip_network("::/0")])


def test_networks_only_narrow_with_or_without_a_proxy(names):  # noqa: F811
    with Web(2) as web:
        (a, b), only = (site.host for site in web.sites), [ip_network(web.sites[0].host)]
        names |= {"out.test": [b], "mixed.test": [b, a], "in.test": [a]}
        urls = [f"http://{host}:{web.port}/" for host in (b, "out.test", "mixed.test", "in.test", "wiki.corp.test")]
        direct = fetch(None, *urls[:4], only=only, trusted=True)
        (guarded,) = fetch(None, urls[3], only=only, networks=[])
        with Proxy({"in.test": a}) as proxy:
            proxied = fetch(through(proxy, proxy_resolves=["*.corp.test"]), *urls, only=only, trusted=True)
        assert not web.sites[1].targets
    refused = ErrorCode.ADDRESS
    assert [each.code for each in direct] == [refused, refused, None, None]
    assert [each.code for each in proxied] == [refused, refused, refused, None, refused]
    assert all("networks setting" in each.error for each in direct + proxied if each.code)
    assert guarded.code is refused


def test_narrowing_the_languages_judges_the_kept_pages_again():
    crawl = Crawl({A: page("/fr", text=BEES), f"{A}fr": page(text=FRENCH)}.get, [A]).finish()
    assert states(crawl.configure(languages=["en"]))[f"{A}fr"] == OTHER_LANGUAGE


def test_the_command_reports_bad_examples_and_exports_scores():
    with Web(2) as web:
        site, other = web.sites
        site["/"], site["/en"], site["/fr"] = page("/en", "/fr", text=FRENCH), page(text=BEES), page(text=FRENCH)
        examples = [f"--examples={url}" for url in (site.url("/en"), site.url("/gone"), other.url())]
        crawl = run("crawl", site.url(), "--delay", 0, "--languages", "EN", *examples, "-o", "pages.csv")
        assert not other.targets
    assert "Nothing was learnt from 2 examples" in crawl.err
    assert f"{site.url('/gone')}: HTTP 404" in crawl.err
    rows = {row["url"]: row for row in csv.DictReader(Path("pages.csv").read_text("utf-8-sig").splitlines())}
    assert float(rows[site.url("/en")]["score"]) > RELEVANT > float(rows[site.url("/fr")]["score"])
    run("export", "--format", "markdown", "-o", "corpus")
    (kept,) = Path("corpus").rglob("*.md")
    assert "\nscore: 0." in kept.read_text()


@pytest.mark.parametrize("values", [{"languages": ["xx"]}, {"keywords": ["，"]}, {"examples": ["ftp://a.test/"]}])
def test_bad_settings_are_refused_by_name(values):
    with pytest.raises(RingcrawlError, match=next(iter(values))):
        CrawlSettings(**values)
