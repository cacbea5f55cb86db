"""The library, as `import ringcrawl` gives it."""

import csv
import gzip
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

import pytest

import ringcrawl
from tests.support.command import Cluster, export
from tests.support.web import Reply, Web, page

ARTICLE = page("data.json", "gone", "private", title="Harbour", text="<h1>Tides</h1><p>High water is at noon.</p>")


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    with Web() as web:
        (site,), data = web.sites, tmp_path_factory.mktemp("python") / "data"
        site["/"] = Reply(gzip.compress(ARTICLE.encode()), headers={"Content-Encoding": "gzip", "X-Tide": "high"})
        site["/data.json"] = Reply('{"boats": [1, 2]}', type="application/json")
        site["/private"] = lambda request: Reply(page(), 200 if "authorization" in request.headers else 401)
        login = ringcrawl.Login(site.url(), user="ann", password="limpet-and-whelk")
        with ringcrawl.LocalRing(data, 2, seeds=[site.url()], delay=0, logins=[login]) as ring:
            ring.wait(30)
            with ringcrawl.open(data) as crawl:
                running = crawl.status(), list(crawl.pages()), crawl.page(site.url())
                ring.stop()
                assert {node.state for node in crawl.status().nodes} == {"stopped"}
        yield data, site, running


def test_pages_have_the_fields_of_the_export_and_outlive_their_crawl(crawled):
    data, site, (status, pages, home) = crawled
    assert {node.state for node in status.nodes} == {"up"}
    records = export("--data", data)
    assert {each.url for each in pages} == records.keys()
    for each in (*pages, home):
        record = dict(records[each.url])
        assert [link.url for link in each.links] == [link["url"] for link in record.pop("links")]
        assert {name: getattr(each, name) for name in record} == record
    assert records[site.url("/private")]["status"] == 200


def test_a_page_gives_its_response_in_every_form(crawled):
    data, site, _ = crawled
    with ringcrawl.open(data) as crawl:
        home, listing, unknown = (crawl.page(site.url(path)) for path in ("/#top", "/data.json", "/unknown"))
        assert [hit.url for hit in crawl.search("noon").hits] == [home.url]
    assert (home.headers["x-tide"], home.body, home.html) == ("high", ARTICLE.encode(), ARTICLE)
    assert "# Tides" in home.markdown and "High water" in home.main_text
    assert (listing.json(), listing.html, unknown) == ({"boats": [1, 2]}, None, None)


def test_pages_and_export_take_the_filters_of_the_command(crawled):
    data, site, _ = crawled
    hour = timedelta(hours=1)
    with ringcrawl.open(data) as crawl:
        for filters, paths in [
            ({"status": 404}, {"/gone"}),
            ({"status": ["2xx"], "type": "html"}, {"/", "/private"}),
            ({"match": r"\.json$", "since": datetime.now() - hour}, {"/data.json"}),
            ({"since": datetime.now() + hour}, set()),
        ]:
            assert {each.url for each in crawl.pages(**filters)} == set(map(site.url, paths))
        assert crawl.export(Path("out.csv"), fields={"head": "h1"}, match="/$") == 1
        with pytest.raises(ringcrawl.RingcrawlError, match="no filter 'code'"):
            crawl.pages(code=200)
    (row,) = csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines())
    assert "Tides" in row["head"]


def test_a_ring_of_peers_is_opened_by_its_file(crawled):
    site = crawled[1]
    with Cluster("a", delay=0, allow_networks=["127.0.0.0/8"]) as cluster:
        cluster.run("seed", site.url("/data.json"))
        cluster.run("wait")
        with ringcrawl.open(cluster.config) as crawl:
            assert [each.json() for each in crawl.pages(status=200)] == [{"boats": [1, 2]}]


def test_mistakes_are_named_and_secrets_are_not():
    for where, words in ("nowhere", "no crawl in nowhere"), ("absent.toml", "absent.toml"):
        with pytest.raises(ringcrawl.RingcrawlError, match=words):
            ringcrawl.open(where)
    login = ringcrawl.Login("http://127.0.0.1:1", user="ann", password=314159)
    with pytest.raises(ringcrawl.RingcrawlError, match="password") as caught:
        ringcrawl.LocalRing("data", logins=[login])
    assert "314159" not in f"{caught.value} {login}"


def test_the_import_loads_nothing_until_a_name_is_used():
    script = """
import sys, ringcrawl
assert not [name for name in sys.modules if name.startswith("ringcrawl.")]
assert all(getattr(ringcrawl, name).__name__ == name for name in ringcrawl.__all__)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
