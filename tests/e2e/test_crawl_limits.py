"""max_depth, max_pages and max_pages_per_host are exact across a ring, and can be raised."""

from collections import Counter

from ringcrawl import LocalRing
from tests.support.command import LOOPBACK, by_url, page_hits, pages, plant, until
from tests.support.web import Reply, Web, page, redirect

ANYWHERE = {"scope": "any", "allow_networks": LOOPBACK, "delay": 0}


def test_depth_is_by_the_shortest_path_even_when_that_is_found_late():
    with Web(hosts=9) as web:
        root, late, *chain = web.sites
        root["/"] = page(chain[0].url(), late.url("/moved"))
        for site, following in zip(chain, [*chain[1:], root], strict=True):
            site["/"] = page(following.url())
        late["/moved"] = redirect("/")
        late["/"] = lambda _: page(chain[3].url()) if chain[3].url() in web.hits() else Reply(status=500)
        with LocalRing("data", 3, seeds=[root.url()], max_depth=4, retries=10, **ANYWHERE) as ring:
            ring.wait(60)
            depths = {url: record["depth"] for url, record in by_url(ring.records()).items()}
            expected = {site.url(): depth for site, depth in zip(chain, [1, 2, 3, 2, 3, 4], strict=False)}
            assert depths == {root.url(): 0, late.url("/moved"): 1, late.url(): 1, **expected}
            assert chain[6].log == []
            beyond = by_url(ring.records(everything=True))[chain[6].url()]
            assert (beyond["state"], beyond["depth"], beyond["error"]) == ("skipped", 5, "beyond max_depth")

            ring.set(max_depth=5)
            ring.wait(60)
            assert chain[6].url() in pages(by_url(ring.records()))
    assert [site.targets for site in chain] == [["/robots.txt", "/"]] * 7


def test_max_pages():
    with Web(hosts=20) as web:
        urls = plant(web, 400, fanout=8)
        with LocalRing("data", 3, seeds=urls[:1], max_pages=1, host_concurrency=4, **ANYWHERE) as ring:
            for limit in (1, 37, 38, 250):
                ring.set(max_pages=limit)
                status = ring.wait(60)
                fetched = page_hits(web)
                assert sum(fetched.values()) == len(fetched) == limit
                records = by_url(ring.records())
                assert records.keys() == fetched.keys()
                linked = {link["url"] for record in records.values() for link in record["links"]}
                assert status.counts["QUEUED"] == len(linked - fetched.keys())
            ring.set(max_pages=None)
            ring.wait(60)
    assert page_hits(web) == dict.fromkeys(urls, 1)


def test_retries_robots_and_sitemaps_are_not_pages():
    with Web() as web:
        site = web.site
        site["/robots.txt"] = Reply("User-agent: *\nDisallow: /no", type="text/plain")
        site["/"] = page("/no", "/shaky")
        site["/shaky"] = lambda _: Reply(status=500) if site.targets.count("/shaky") == 1 else page()
        site["/sitemap.xml"] = "<urlset>" + "".join(f"<url><loc>/{n}</loc></url>" for n in range(9)) + "</urlset>"
        site["*"] = page()
        with LocalRing("data", seeds=[site.url()], max_pages=4, delay=0) as ring:
            ring.wait(60)
            assert pages(by_url(ring.records())) == {site.url(path) for path in ("/", "/shaky", "/0", "/1")}


def test_max_pages_per_host():
    with Web(hosts=6) as web:
        for site in web.sites:
            site["*"] = page(*(f"/{n}" for n in range(19)))
        seeds = [site.url() for site in web.sites]
        with LocalRing(
            "data", 3, seeds=seeds, max_pages_per_host=5, host_concurrency=4, delay=0, avoid_traps=False
        ) as ring:
            for limit in (5, 12):
                ring.set(max_pages_per_host=limit)
                assert ring.wait(60).counts["QUEUED"] == 6 * (20 - limit)
                assert Counter(request.host for request in web.log) == {site.host: limit + 1 for site in web.sites}


def test_the_order_is_breadth_first():
    with Web() as web:
        urls = plant(web, 121)
        with LocalRing("data", 2, seeds=urls[:1], delay=0) as ring:
            until(lambda: ring.status().ended)
    assert list(page_hits(web)) == urls
