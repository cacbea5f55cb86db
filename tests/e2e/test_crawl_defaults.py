"""What a crawl does unasked: it acts on no site, keeps its settings, and says when it stops short."""

import stat
from pathlib import Path

from tests.support.command import by_url, export, page_hits, pages, run
from tests.support.web import Reply, Web, page, plain, redirect

LOGIN = ("--header", "Cookie: session=0f3a9c27d41b85e6")
PASSWORD = '<form method="post"><input name="user"><input type="password" name="password"></form>'


def crawl(site, *flags, start="/", code=0):
    return run("crawl", site.url(start), "--delay", 0, *flags, code=code)


def logged_in(site):
    return {request.target for request in site.log if "cookie" in request.headers} - {"/robots.txt", "/sitemap.xml"}


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def test_a_new_login_is_kept_from_links_that_were_queued_without_it():
    with Web(2) as web:
        site, other = web.sites
        site["*"], site["/z"], other["/"] = page(), page("/y2"), f'<a href="{site.url("/w")}" data-confirm="?">w</a>'
        site["/"] = (
            '<a href="/x" data-confirm="Sure?">x</a><a href="/y" data-method="post">y</a>'
            '<a href="/y2" data-method="delete">y</a><a href="/z">z</a>'
        )
        crawl(site, other.url(), "--max-depth", 0, "--nodes", 2)
        done = crawl(site, "--max-depth", 5, "--no-avoid-traps", *LOGIN)
        assert "Held back 3 links" in done.err and logged_in(site) == {"/z", "/y2"}


def test_a_login_never_acts_until_it_is_allowed():
    with Web() as web:
        site = web.site
        site["*"] = page("/below")
        site["/"] = page("/items/7/delete", "/admin/", "/away", "/later") + (
            '<a href="/x?n=1" data-confirm="Sure?">x</a><a href="/shown" data-method="delete">x</a>'
            '<a href="/doku.php?do=edit" rel="nofollow">x</a><img src="/vote.php?id=3">'
        )
        site["/away"], site["/later"] = redirect("/logout"), page("/shown")
        site["/robots.txt"], site["/sitemap.xml"] = redirect("/robots?do=purge"), Reply(status=404)
        reading = {"/", "/away", "/later", "/shown", "/below"}
        report = run("check", site.url(), "--delay", 0, "--no-avoid-traps", "--json", *LOGIN).json
        assert logged_in(site) == reading
        assert report["unchecked"] == {"held back, since the link may act on the site (see allow_actions)": 6}

        assert "Held back 4 links" in crawl(site, "--nodes", 2, "--no-avoid-traps", "-o", "pages.jsonl", *LOGIN).err
        assert [mode(path) & 0o077 for path in ("pages.jsonl", *map(str, Path().glob("ringcrawl-data/n?")))] == [0] * 3
        assert "confirmation" in run("why", site.url("/x?n=1")).out
        assert "a command in its path, delete" in run("why", site.url("/items/7/delete")).out
        run("crawl", "--refresh", *LOGIN)
        assert logged_in(site) == reading
        crawl(site, "--allow-actions", "/x", "--allow-actions", "/admin/", *LOGIN)
        assert logged_in(site) == {*reading, "/x?n=1", "/admin/"}


def test_what_a_login_could_not_reach_is_not_asked_for_with_it_if_it_acts():
    with Web() as web:
        site = web.site
        site["*"] = lambda request: page() if "cookie" in request.headers else Reply(status=403)
        site["/"] = page("/private", "/items/7/delete") + '<a href="/x?n=1" onclick="return confirm(1)">x</a>'
        crawl(site)
        Path("usual").mkdir()
        assert mode("ringcrawl-data") == mode("ringcrawl-data/n1") == mode("usual")
        crawl(site, "--no-avoid-traps", *LOGIN)
        assert logged_in(site) == {"/private"}
        assert mode("ringcrawl-data") == 0o700


def test_running_again_keeps_flags_and_needs_the_login():
    with Web() as web:
        site = web.site
        site["/"], site["/a"], site["/b"] = page("/a", "/b"), page(title="A"), page(title="B")
        crawl(site, "--exclude", "/a", "--max-pages", 1, *LOGIN)
        assert "--without login" in crawl(site, code=1).err
        run("crawl", site.url(), "--max-pages", "none", "--without", "login")
        assert set(page_hits(web)) == {site.url(), site.url("/b")}
        Path("crawl.toml").write_text("[crawl]\ndelay = 0\n")
        run("crawl", site.url(), "--config", "crawl.toml")
        assert site.url("/a") in page_hits(web)


def test_an_owner_may_ignore_directives_on_their_own_origin_alone():
    shy = '<meta name="robots" content="noindex,nofollow">'
    with Web(2) as web:
        own, other = web.sites
        for site in web.sites:
            site["/robots.txt"] = plain("User-agent: *\nDisallow: /private\nCrawl-delay: 0.01")
            site["/a"] = site["/private"] = page(title="Inner")
        own["/wiki"] = page("/a", "/private", "/a?do=edit", other.url(), other.url("/private"), head=shy)
        other["/"] = page("/a", head=shy)
        flags = ["--scope", "any", "--allow-networks", "127.0.0.0/8", "--no-avoid-traps"]
        assert "--ignore nofollow" in crawl(own, *flags, start="/wiki").err
        assert export()[own.url("/wiki")]["noindex"]
        crawl(own, "--ignore", "NoFollow,noindex", "--ignore", "robots", start="/wiki")
        records = export()
        assert set(page_hits(web)) == pages(records) == {*map(own.url, ["/wiki", "/a", "/private"]), other.url()}
        assert [url for url, record in records.items() if record["noindex"]] == [other.url()]
        crawl(own, "--ignore", "", start="/wiki")
        assert export()[own.url("/wiki")]["noindex"]
    assert "any of 'nofollow'" in run("crawl", "--ignore", "everything", code=1).err


def test_robots_that_forbid_the_seed_or_cannot_be_read_may_be_ignored():
    with Web() as web:
        web.site["/robots.txt"], web.site["/docs"] = plain("User-agent: *\nDisallow: /"), page("/a")
        web.site["/a"] = page(title="A")
        assert "--ignore robots" in crawl(web.site, start="/docs", code=1).err
        web.site["/robots.txt"] = Reply(status=500)
        crawl(web.site, "--ignore", "robots", start="/docs")
        assert len(pages(export())) == 2


def test_much_of_the_host_out_of_scope_is_told():
    with Web() as web:
        web.site["/wiki/Main"] = page("/index.php?from=B", "http://elsewhere.test/")
        assert "1 URL on the seed's own host" in crawl(web.site, start="/wiki/Main").err
        assert "own host" not in crawl(web.site, "--scope", "host", start="/wiki/Main").err


def test_a_login_form_is_no_scope_but_a_page_with_a_login_box_is():
    with Web() as web:
        site = web.site
        site["/shop/orders"] = lambda r: page(title="Orders") if "cookie" in r.headers else redirect("/in")
        site["/in"], site["/gate/new"] = redirect("/gate/new"), page("/gate/help", text=PASSWORD)
        assert "redirects to a login form" in crawl(site, start="/shop/orders", code=1).err
        assert "/gate/help" not in site.targets
        crawl(site, *LOGIN, start="/shop/orders")
        assert export()[site.url("/shop/orders")]["title"] == "Orders"

        site["/old/"], site["/forum/"] = redirect("/forum/"), page("/forum/1", text=PASSWORD + "News. " * 400)
        crawl(site, "--fresh", start="/old/")
        assert "/forum/1" in site.targets
        site["/club"], site["/club/"] = redirect("/club/"), page(text=PASSWORD)
        crawl(site, "--fresh", start="/club")
        site["/c/"], site["/?back=/c/"] = redirect("/?back=/c/"), site.routes["/forum/"]
        assert "login form" in crawl(site, "--fresh", start="/c/", code=1).err


def test_a_slow_pattern_costs_only_its_urls():
    slow = r"/(\w|\w\w|-)+\.zip$"
    long = [f"/how-to-moor-a-small-boat-at-the-north-quay-in-ten-easy-steps-and-{n}-hard.html" for n in range(1500)]
    with Web() as web:
        web.site["/"], web.site["/b"] = page(*long, "/b", "/c.zip"), page(title="B")
        done = crawl(web.site, "--exclude", slow, "-o", "-")
        records, url = by_url(done.out), web.site.url(long[0])
        assert pages(records) == {web.site.url(), web.site.url("/b")}
        assert records[url]["error"] == "a pattern ran out of time on the URL" and "on 1,500 URLs" in done.err
        assert slow in run("why", url).out
        assert "ran out of time" in run("export", "--match", slow, code=1).err


def test_starting_afresh_keeps_the_exclusions_and_what_goes_round_the_proxy():
    with Web(2) as web:
        site, proxy = web.sites
        site["/"] = page("/private")
        crawl(site, "--exclude", "/private", "--proxy", proxy.url(""), "--no-proxy", site.host)
        assert "--without proxy" in crawl(site, "--fresh", code=1).err
        assert site.url() in export()
        crawl(site, "--fresh", "--proxy", proxy.url(""))
        crawl(site, "--fresh", "--proxy", "")
        run("crawl", site.url(), "--fresh", env={"http_proxy": proxy.url("")})
    assert (proxy.targets, page_hits(web)) == ([], {site.url(): 4})


def test_a_login_that_has_run_out_is_told():
    with Web() as web:
        site = web.site
        site["/"], site["/a"], site["/login"] = page("/a"), redirect("/login"), Reply(status=404)
        assert "1 page redirected to a login form" in crawl(site, *LOGIN).err
        site["/"] = site["/a"] = site["/login"] = Reply(status=503)
        assert "no page could be revisited" in run("crawl", "--refresh", "--retries", 0, *LOGIN, code=1).err
