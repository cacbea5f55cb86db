"""Which URLs a crawl takes: scope, patterns, seeds that redirect, and the address guard."""

import pytest
import trustme

from ringcrawl.node.client.local import LocalRing
from tests.support.command import LOOPBACK, by_url, export, page_hits, pages, run
from tests.support.web import Reply, Web, in_turn, page, plain, redirect


class Names:
    """Sites called NAME.localhost, all on one server. A route's key is "NAME/path"."""

    def __init__(self, web):
        self.web, self.routes = web, {}
        web.site["*"] = lambda request: self.routes.get(self.key(request), Reply(status=404))

    def url(self, key):
        return f"{self.web.scheme}://" + key.replace("/", f".localhost:{self.web.port}/", 1)

    def key(self, request):
        return request.headers["host"].partition(".localhost")[0] + request.target

    @property
    def asked(self):
        return sorted(self.key(r) for r in self.web.log if r.target not in ("/robots.txt", "/sitemap.xml"))


@pytest.fixture
def names():
    with Web(["127.0.0.1"]) as web:
        yield Names(web)


def test_each_scope_takes_in_more(names):
    scopes = {
        "page": ["www.one/docs/start.html"],
        "prefix": ["www.one/docs/", "www.one/docs/deep/page"],
        "host": ["www.one/", "www.one/docs-old/"],
        "domain": ["one/", "blog.one/docs/"],
        "any": ["two/docs/", "www.one.two/docs/"],
    }
    everything = [key for keys in scopes.values() for key in keys]
    names.routes = dict.fromkeys(everything, page(*map(names.url, everything)))
    expected = []
    with LocalRing("data", 3, seeds=[names.url(everything[0])], scope="page", delay=0, allow_networks=LOOPBACK) as ring:
        for scope, keys in scopes.items():
            ring.set(scope=scope)
            ring.wait(60)
            expected += keys
            assert names.asked == sorted(expected), scope


def test_scope_is_the_union_over_all_seeds_and_patterns_narrow_it():
    with Web(hosts=2) as web:
        a, b = web.sites
        links = [b.url("/b/keep"), b.url("/a/keep"), "keep", "keep.pdf", "other", "keep?utm_source=x#y", "%6Beep"]
        a["/a/"] = page(*links)
        a["*"] = b["*"] = page()
        patterns = ("--include", "keep", "--include", "nothing", "--exclude", r"\.pdf$")
        crawl = run("crawl", a.url("/a/"), b.url("/b/"), "--nodes", 2, "--delay", 0, *patterns)
    assert page_hits(web) == dict.fromkeys([a.url("/a/"), a.url("/a/keep"), b.url("/b/"), b.url("/b/keep")], 1)
    for url, why, rule in (
        (a.url("/a/keep.pdf"), "matched by exclude", r"matched by exclude: \.pdf$"),
        (a.url("/a/other"), "not matched by include", "not matched by include: keep, nothing"),
        (b.url("/a/keep"), "out of scope", 'out of scope (scope = "prefix")'),
    ):
        assert f" 1  {why}\n" in crawl.err
        assert rule in run("why", url).out


def test_seeds_that_redirect(names):
    docs = page("/docs/in", "/out")
    routes = names.routes = {
        "slash/docs": redirect("/docs/"),
        "slash/docs/": docs,
        "page/docs": docs,
        "moved/docs/": redirect(names.url("www.moved/docs/")),
        "www.moved/docs/": docs,
        "twice/docs": redirect(names.url("www.twice/docs")),
        "www.twice/docs": redirect("/docs/"),
        "www.twice/docs/": page("in", "/out", names.url("twice/out")),
        "shaky/docs": in_turn(Reply(status=500), redirect("/docs/")),
        "shaky/docs/": docs,
        "detour/docs/": redirect("/hello"),
        "detour/hello": redirect("/docs/home"),
        "detour/docs/home": docs,
        "away/docs/": redirect(names.url("elsewhere/docs/")),
        "elsewhere/docs/": docs,
    }
    seeds = ["slash/docs", "page/docs", "moved/docs/", "twice/docs", "shaky/docs", "detour/docs/", "away/docs/"]
    crawl = run("crawl", *map(names.url, seeds), "--nodes", 2, "--delay", 0, "--allow-networks", "127.0.0.1")
    inside = [f"{name}/docs/in" for name in ("slash", "page", "www.moved", "www.twice", "shaky", "detour")]
    assert set(names.asked) == {*routes, *inside, "page/out"}
    assert f"The seed {names.url('away/docs/')} redirects to another domain" in crawl.err
    records = export()
    assert records[names.url("twice/docs")]["redirect"] == names.url("www.twice/docs")
    assert [records[names.url(key)]["depth"] for key in ("www.twice/docs/", "www.twice/docs/in")] == [0, 1]


def test_a_seed_without_a_scheme_falls_back_to_http(names):
    """Only names that are not local get https first, so the seed is given as the command would pass it on."""
    names.routes = {"site/docs": redirect("/docs/"), "site/docs/": page("in", "/out")}
    with LocalRing("data", delay=0, retries=0, timeout=2) as ring:
        ring.remote.seed([(names.url("site/docs").replace("http:", "https:"), True)])
        ring.wait(60)
    assert names.asked == ["site/docs", "site/docs/", "site/docs/in"]


def test_hosts_of_one_domain_can_share_an_owner_and_a_delay(names):
    keys = [f"{host}.one/{path}" for host in "abcd" for path in ("", "x")]
    names.routes = dict.fromkeys(keys, page(*map(names.url, keys)))
    settings = {"seeds": [names.url(keys[0])], "scope": "domain", "delay": 0.05, "allow_networks": LOOPBACK}
    with LocalRing("data", 3, cluster={"key": "domain"}, **settings) as ring:
        assert sorted(node.fetched for node in ring.wait(60).nodes) == [0, 0, 8]
    assert names.asked == keys
    assert min(names.web.site.gaps) >= 0.05 - 0.005


def test_the_guard_covers_links_redirects_and_sitemaps():
    with Web(hosts=2) as web, Web([web.site.host]) as other_port, Web(["127.0.0.1"]) as local:
        site, private = web.sites
        hosts = ("localhost", "inside.localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]")
        spellings = [f"http://{host}:{local.port}/{n}" for n, host in enumerate(hosts)]
        site["/"] = page(private.url("/link"), other_port.site.url(), "/moved", *spellings)
        site["/moved"] = redirect(private.url("/target"))
        site["/robots.txt"] = plain(f"Sitemap: {private.url('/map.xml')}")
        site["/sitemap.xml"] = f"<urlset><url><loc>{private.url('/listed')}</loc></url></urlset>"
        private["*"] = page()
        command = ("crawl", site.url(), "--scope", "any", "--delay", 0)
        crawl = run(*command)
        assert (private.connections, other_port.site.connections, local.site.connections) == (0, 0, 0)
        refused = {url for url, record in export().items() if record["state"] == "refused"}
        hidden = {private.url(path) for path in ("/link", "/target", "/listed")}
        assert len(refused) == 9 and refused > hidden
        assert "9  at a private address (see allow_networks), or outside networks" in crawl.err

        run(*command, "--allow-networks", private.host)
        assert pages(export()) == {site.url(), *hidden}
        assert (other_port.site.connections, local.site.connections) == (0, 0)


def test_robots_txt_cannot_redirect_past_the_guard():
    with Web(hosts=2) as web:
        site, private = web.sites
        site["/robots.txt"] = redirect(private.url("/robots.txt"))
        error = run("crawl", site.url(), "--delay", 0, code=1).err
    assert "robots.txt could not be read" in error and "allow_networks" in error
    assert (site.targets, private.connections) == (["/robots.txt"], 0)


def test_https_needs_a_certificate_that_verifies(tmp_path):
    ca = trustme.CA()
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Web(ca=ca) as web, Web(ca=ca, names=["other.test"]) as misnamed:
        web.site["/"], web.site["/next"] = page("/next"), page()
        command = ("crawl", web.site.url(), misnamed.site.url(), "--delay", 0, "-o", "-")
        error = run(*command, code=1).err
        assert "no seed gave a page" in error and "certificate" in error
        assert web.log == []

        crawl = run(*command, env={"SSL_CERT_FILE": str(tmp_path / "ca.pem")})
    records = by_url(crawl.out)
    assert pages(records) == {web.site.url(), web.site.url("/next")}
    assert "certificate" in records[misnamed.site.url()]["error"] and misnamed.log == []
    assert f"1 seed gave no page:\n  {misnamed.site.url()}: " in crawl.err
    assert web.site.connections == 1
