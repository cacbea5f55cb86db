"""Sites that are awkward, each on a host of its own. One ring crawls all the sites of a test at once."""

import gzip
import itertools
from contextlib import ExitStack

from ringcrawl import LocalRing
from tests.support.command import by_url, pages, until
from tests.support.web import Raw, Reply, Web, endless, in_turn, page, plain, redirect, silence

SLACK = 0.005  # seconds by which the clocks of two event loops may differ


def crawl(*sites, nodes=1, **settings):
    """All records, from a crawl of the sites' home pages."""
    with LocalRing("data", nodes, seeds=[site.url() for site in sites], **{"delay": 0, **settings}) as ring:
        ring.wait(90)
        return by_url(ring.records(everything=True))


def asked(site):
    return [target for target in site.targets if target not in ("/robots.txt", "/sitemap.xml")]


def gaps_after(site, target):
    return [gap for request, gap in zip(site.log, site.gaps, strict=False) if request.target == target]


def urlset(*urls):
    return "<urlset>" + "".join(f"<url><loc>{url}</loc></url>" for url in urls) + "</urlset>"


def test_robots_txt():
    rules = plain("User-agent: *\nDisallow: /\n\nUser-agent: MyBot\nDisallow: /b")
    with Web(hosts=10) as web:
        named, missing, forbidden, broken, shaky, moved, abroad, circular, huge, paced = web.sites
        for site in web.sites:
            site["*"] = page("/a", "/b")
        named["/robots.txt"] = moved["/rules"] = named["/theirs"] = rules
        missing["/robots.txt"], forbidden["/robots.txt"] = plain("Disallow: /", 404), plain("", 403)
        broken["/robots.txt"], shaky["/robots.txt"] = plain("", 500), in_turn(plain("", 503), rules)
        moved["/robots.txt"], abroad["/robots.txt"] = redirect("/rules"), redirect(named.url("/theirs"))
        circular["/robots.txt"] = redirect("/robots.txt")
        huge["/robots.txt"] = plain("#" * 400_000 + "\n" + rules.body + "\n" + "#" * 2_000_000)
        paced["/robots.txt"] = plain("User-agent: *\nCrawl-delay: 0.4")
        records = crawl(*web.sites, nodes=2, retries=1, user_agent="mybot/2.0 (about)")

    for site in (named, shaky, moved, abroad, huge):
        assert [target for target in asked(site) if target not in ("/rules", "/theirs")] == ["/", "/a"]
        refused = records[site.url("/b")]
        assert (refused["state"], refused["status"]) == ("refused", None)
        assert refused["error"] == "forbidden by robots.txt (Disallow: /b)"
    for site in (missing, forbidden, circular, paced):
        assert asked(site) == ["/", "/a", "/b"]
    assert broken.targets == ["/robots.txt"] * 2
    assert records[broken.url()]["error"] == "robots.txt could not be read: HTTP 500 Internal Server Error"
    assert min(paced.gaps) >= 0.4 - SLACK


def test_hosts_in_trouble_get_rest_and_bounded_retries():
    with Web(hosts=7) as web:
        asking, limited, overloaded, silent, failing, closed, dripping = web.sites
        for site in web.sites:
            site["/"], site["/next"] = page("/hard", "/next"), page()
        asking["/hard"] = in_turn(Reply(status=429, headers={"Retry-After": 2}), page())
        limited["/hard"] = in_turn(Reply(status=429), page())
        overloaded["/hard"] = in_turn(Reply(status=503), page())
        silent["/hard"] = in_turn(silence(), page())
        failing["/hard"] = Reply(status=500)
        closed["/hard"] = Reply(status=503, headers={"Retry-After": 86400})
        dripping["/hard"] = endless(b"<p>more", pause=0.1)
        records = crawl(*web.sites, retries=1, timeout=2, sitemaps=False)

    for site in (asking, limited, overloaded, silent):
        assert pages(records) >= {site.url("/hard"), site.url("/next")}
    assert gaps_after(asking, "/hard")[0] >= 2 - SLACK
    assert min(gaps_after(limited, "/hard")[0], gaps_after(overloaded, "/hard")[0]) >= 0.5 - SLACK
    assert silent.log[3].arrived - silent.log[1].answered >= 2.5 - SLACK
    first, second = (request for request in failing.log if request.target == "/hard")
    assert second.arrived - first.answered >= 1 - SLACK
    assert (records[failing.url("/hard")]["state"], records[failing.url("/hard")]["status"]) == ("failed", 500)
    assert asked(closed) == ["/", "/hard"] and "wait 86400 s" in records[closed.url("/next")]["error"]
    assert records[closed.url("/hard")]["status"] == 503
    partial = records[dripping.url("/hard")]
    assert partial["text"].startswith("more\nmore") and partial["error"].startswith("timeout after 2 s")


def test_a_host_that_dies_is_given_up():
    with ExitStack() as stack:
        site = stack.enter_context(Web()).site
        paths = [f"/{n}" for n in range(200)]
        site["/"], site["/0"] = page(*paths), silence()
        with LocalRing("data", seeds=[site.url()], delay=0, retries=0, sitemaps=False) as ring:
            until(lambda: "/0" in site.targets)
            stack.close()
            assert ring.wait(90).counts["FAILED"] == 200
            records = by_url(ring.records())
    assert all("refused" in records[site.url(path)]["error"] for path in paths[1:])


def test_the_end_does_not_wait_for_a_rest_that_nothing_follows():
    with Web() as web:
        web.site["/"] = Reply(status=429, headers={"Retry-After": 500})
        assert crawl(web.site, retries=0)[web.site.url()]["state"] == "failed"


def test_hosts_that_hang_hold_up_no_others():
    with Web(hosts=41) as web:
        healthy, *hanging = web.sites
        for n, site in enumerate(hanging):
            site["/robots.txt" if n % 2 else "/"] = silence()
        paths = [f"/{n}" for n in range(100)]
        for path in ("/", *paths):
            healthy[path] = page(*paths, title=path)
        with LocalRing("data", seeds=[site.url() for site in hanging], delay=0, timeout=600) as ring:
            until(lambda: all(site.log for site in hanging))
            ring.seed(healthy.url())
            until(lambda: asked(healthy) == ["/", *paths])
            assert not ring.status().ended


def test_host_concurrency_and_the_cap_for_an_address():
    def most_at_once(log):
        return max(sum(other.arrived <= request.arrived < other.answered for other in log) for request in log)

    with Web() as web, Web(["127.0.0.1"]) as shared:
        for site in (web.site, shared.site):
            site["/"], site["*"] = page(*(f"/{n}" for n in range(9))), Reply(page(), wait=0.2)
        seeds = [web.site.url(), *(f"http://{name}.localhost:{shared.port}/" for name in "abc")]
        with LocalRing("data", seeds=seeds, delay=0, host_concurrency=3, address_connections=5) as ring:
            assert ring.wait(60).counts["FETCHED"] == 40
    assert (most_at_once(web.log), most_at_once(shared.log)) == (3, 5)


def test_what_pages_ask_of_crawlers():
    with Web() as web:
        site = web.site
        site["/"] = page("/meta", "/header", "/hidden", "/theirs") + "<a rel=nofollow href=/rel>x</a>"
        site["/meta"] = page("/no-1", head="<meta name=robots content=nofollow>")
        site["/header"] = Reply(page("/no-2"), headers={"X-Robots-Tag": "none"})
        site["/hidden"] = page("/yes-1", head="<meta name=RingCrawl content=noindex>")
        site["/theirs"] = Reply(page("/yes-2"), headers={"X-Robots-Tag": "otherbot: none"})
        records = crawl(site)
    assert asked(site) == ["/", "/meta", "/header", "/hidden", "/theirs", "/yes-1", "/yes-2"]
    assert {url for url, record in records.items() if record["noindex"]} == {site.url("/header"), site.url("/hidden")}
    assert {records[site.url(path)]["error"] for path in ("/rel", "/no-1", "/no-2")} == {"linked only with nofollow"}


def test_sitemaps_and_feeds():
    with Web(hosts=5) as web:
        usual, announced, moved, feeds, circular = web.sites
        for site in web.sites:
            site["/"] = site["/1"] = site["/2"] = site["/3"] = page()
        usual["/sitemap.xml"] = urlset(usual.url("/1"), usual.url("/2"))
        usual["/2"] = page("/3")
        announced["/robots.txt"] = plain(f"Sitemap: {announced.url('/index.xml')}\nSitemap: /list.txt")
        announced["/index.xml"] = "<sitemapindex><sitemap><loc>/a.xml.gz</loc></sitemap></sitemapindex>"
        announced["/a.xml.gz"] = Reply(gzip.compress(urlset("/1", "/2").encode()), type="application/gzip")
        announced["/list.txt"] = plain(announced.url("/3"))
        moved["/sitemap.xml"], moved["/map"] = redirect("/map"), urlset("/1", "/2", "/3")
        feeds["/"] = page("/atom", head="<link rel=alternate type=application/rss+xml href=/rss>")
        feeds["/rss"] = "<rss><channel><item><link>/1</link></item><item><link>/2</link></item></channel></rss>"
        feeds["/atom"] = Reply("<feed><entry><link href='/3'/></entry></feed>", type="application/atom+xml")
        circular["/sitemap.xml"] = circular["*"] = lambda request: (
            f"<sitemapindex><sitemap><loc>{request.target}x</loc></sitemap></sitemapindex>"
        )
        records = crawl(*web.sites, nodes=2)
    expected = {site.url(path) for site in web.sites[:4] for path in ("/", "/1", "/2", "/3")}
    assert records.keys() == expected | {feeds.url("/rss"), feeds.url("/atom"), circular.url()}
    assert pages(records) >= expected and set(web.hits().values()) == {1}


def test_loops_end_and_real_trees_do_not():
    menu = ("about/", "news/", "shop/", "help/", "jobs/contact.html", "imprint")
    tokens = itertools.count()
    with Web(hosts=8) as web:
        circle, chain, nesting, copies, varying, query, tiles, sloppy = web.sites
        circle["/"], circle["/a"], circle["/b"] = page("/a"), redirect("/b"), redirect("/a")
        chain["/"], chain["*"] = page("/0"), lambda request: redirect(f"/{int(request.target[1:]) + 1}")
        nesting["*"] = lambda request: page("x/", text=request.target)
        copies["*"] = page(*menu)
        varying["*"] = lambda _: page(*menu, text=next(tokens))
        query["*"] = lambda request: page(request.target + ("&" if "?" in request.target else "?") + "a=1")
        tiles["*"] = lambda request: page(*(("0/", "1/") if len(request.target) < 10 else ()), text=request.target)
        for path, link in {"/": "docs/", "/docs/": "api/", "/docs/api/": "real.html"}.items():
            sloppy[path] = page("docs/", "api/", link, title=path)
        for site in web.sites:
            site["/robots.txt"] = plain("")
        with LocalRing("data", 2, seeds=[site.url() for site in web.sites], delay=0, sitemaps=False) as ring:
            until(lambda: ring.status().ended or len(web.log) > 1000)
            records = by_url(ring.records())
    assert asked(circle) == ["/", "/a", "/b"]
    assert asked(chain) == ["/", *(f"/{n}" for n in range(11))]
    assert records[chain.url("/11")]["error"] == "a chain of more than 10 redirects"
    assert asked(nesting) == ["/" + "x/" * n for n in range(8)]
    assert len(asked(copies)) == len(asked(varying)) == 1 + 6 + 5 * 6 + 5 * 5
    assert len(asked(query)) == 4
    assert len(asked(tiles)) == 2**6 - 1
    assert "/docs/api/real.html" in asked(sloppy)


def test_cookie_gates():
    def gate(site, detour):
        """Pages under /in/ need the cookie, which is set on the last hop but `detour`."""

        def answer(request):
            _, stage, name = request.target.split("/")
            if stage == "in":
                return page() if "cookie" in request.headers else redirect(f"/set/{name}")
            onward = f"/check/{name}" if stage == "set" and detour else f"/in/{name}"
            return redirect(onward, headers={} if "cookie" in request.headers else {"Set-Cookie": "ok=1; Path=/"})

        site["/"], site["*"] = page("/in/a", "/in/b", "/in/c"), answer

    with Web(hosts=4) as web:
        itself, short, long, never = web.sites
        itself["/"] = lambda r: page() if "cookie" in r.headers else redirect("/", headers={"Set-Cookie": "ok=1"})
        gate(short, detour=False)
        gate(long, detour=True)
        never["/"] = lambda _: redirect("/", headers={"Set-Cookie": f"n={len(never.log)}"})
        for site in web.sites:
            site["/robots.txt"] = plain("")
        records = crawl(*web.sites, nodes=2, sitemaps=False)
    gated = {site.url(path) for site in (short, long) for path in ("/", "/in/a", "/in/b", "/in/c")}
    assert pages(records) == {itself.url(), *gated}
    assert asked(never) == ["/"] * 3
    assert all("cookie" not in site.log[1].headers for site in web.sites)


def test_redirects_that_need_a_second_request():
    def gated(request):
        return page() if "ok=1" in request.headers.get("cookie", "") else redirect("/set")

    with Web(hosts=4) as web:
        shared, homeward, ordinary, spelt = web.sites
        for site, back in ((shared, "/a"), (homeward, "/")):
            site["/"], site["/a"], site["/b"] = page("/a", "/b"), gated, gated
            site["/set"] = redirect(back, headers={"Set-Cookie": "ok=1"})
        ordinary["*"] = lambda request: Reply(
            page("/a", "/b", "/c"),
            302 if (to := {"/a": "/new", "/b": "/a", "/c": "/d", "/d": "/new"}.get(request.target)) else 200,
            headers={"Set-Cookie": f"n={len(ordinary.log)}", "Location": to or ""},
        )
        spelt["/"] = page("/p", "/~u/", "/self", "/ever", "/gone", "/no")
        spelt["/robots.txt"] = redirect("/robots.txt?utm_source=x")
        spelt["/robots.txt?utm_source=x"] = plain("User-agent: *\nDisallow: /no?")
        for path in ("/p", "/gone", "/no"):
            spelt[path] = redirect(f"{path}?utm_source=x")
        spelt["/~u/"], spelt["/self"] = redirect("/%7Eu/"), redirect("/self#top")
        spelt["/p?utm_source=x"] = spelt["/%7Eu/"] = page(title="Arrived")
        spelt["/ever"], spelt["/ever?utm_id=1"] = redirect("?utm_id=1"), redirect("?utm_id=2")
        records = crawl(*web.sites, sitemaps=False, retries=0, delay=0.03)
    for site in (shared, homeward):
        assert asked(site) == ["/", "/a", "/b", "/set", "/a", "/b"]
        assert pages(records) >= {site.url("/a"), site.url("/b")}
    assert sorted(asked(ordinary)) == ["/", "/a", "/b", "/c", "/d", "/new"]
    assert [records[spelt.url(path)]["title"] for path in ("/p", "/~u/")] == ["Arrived"] * 2
    assert [records[spelt.url(path)]["error"] for path in ("/self", "/ever")] == ["it redirects to itself"] * 2
    assert [records[spelt.url(path)]["state"] for path in ("/gone", "/no")] == ["dead", "refused"]
    assert len(spelt.targets) == len(set(spelt.targets)) == 13 and min(spelt.gaps) >= 0.03 - SLACK


def test_a_larger_max_size_refetches_the_pages_that_were_cut():
    body = page(text="x" * 3000) + "<a href=/late>late</a>"
    with Web() as web:
        site = web.site
        site["/"], site["/plain"], site["/huge"] = page("/plain", "/gzip", "/huge", "/gone"), body, body * 9
        site["/gzip"] = Reply(gzip.compress(body.encode()), headers={"Content-Encoding": "gzip"})
        site["/gone"] = in_turn(body, Reply(status=404))
        runs = []
        for size in (1000, 1000, 5000):
            site.log.clear()
            with LocalRing("data", seeds=[site.url()], delay=0, max_size=size, retries=0, sitemaps=False) as ring:
                ring.wait(60)
                records = by_url(ring.records())
            runs.append(sorted(asked(site)))
    assert runs[1:] == [[], ["/gone", "/gzip", "/huge", "/late", "/plain"]]
    assert [records[site.url(path)]["error"] for path in ("/plain", "/gzip")] == [None, None]
    assert "5,000" in records[site.url("/huge")]["error"] and "1,000" in records[site.url("/gone")]["error"]


def test_awkward_responses_yield_their_page():
    html = page(title="Café", text="word " * 50).encode()
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
    with Web() as web:
        site = web.site
        site["/"] = page("/gzip", "/sloppy", "/cut", "/bomb", "/image", "/mail")
        site["/gzip"] = Reply(gzip.compress(html), headers={"Content-Encoding": "gzip"})
        site["/sloppy"] = Raw(b"HTTP/1.0 200\nBad header\nContent-Type : text/html; charset=utf-8\n\n" + html)
        site["/cut"] = Raw(head + b"Content-Length: 9999\r\n\r\n" + html)
        site["/bomb"] = Reply(gzip.compress(html + b" " * 10**7), headers={"Content-Encoding": "gzip"})
        site["/image"], site["/mail"] = Reply(b"\x89PNG\0", type="image/png"), redirect("mailto:me@site.test")
        records = crawl(site, retries=0, max_size="100k")
    for path, partial in {"/gzip": False, "/sloppy": False, "/cut": True, "/bomb": True}.items():
        record = records[site.url(path)]
        assert (record["title"], record["state"], bool(record["error"])) == ("Café", "fetched", partial)
    assert "max_size" in records[site.url("/bomb")]["error"]
    image = records[site.url("/image")]
    assert (image["content_type"], image["text"]) == ("image/png", None) and "corrupt" in image["error"]
    assert records[site.url("/mail")]["error"] == "the redirect's target is no HTTP URL"
