import os
import signal
from pathlib import Path

from tests.support.command import free_address, run, start, until
from tests.support.web import Reply, Web, page, plain, redirect, silence

FAST = ("--delay", 0, "--outside-delay", 0, "--retries", 0)


def verdicts(report):
    return {link["url"]: link["verdict"] for link in report["links"]}


def test_every_kind_of_link_on_three_nodes():
    with Web(hosts=10) as web:
        own, other, slow, sick, busy, limited, failing, private, embedded, unlinked = web.sites
        closed = f"http://{free_address()}/x"
        expected = {
            "broken": [
                *map(own.url, ("/gone", "/moved", "/loop", "/self", "/far/0", "/no.png", "/back.png", "/hidden")),
                *map(other.url, ("/410", "/hop", "/nofollow")),
                unlinked.url("/robots.txt"),
                *(sick.url("/a"), failing.url("/503"), closed),
            ],
            "timed_out": [slow.url("/a")],
            "blocked": [
                *map(other.url, ("/401", "/403", "/999", "/secret", "/members")),
                *(busy.url("/a"), limited.url("/429"), private.url("/")),
            ],
        }
        faulty = {url: verdict for verdict, urls in expected.items() for url in urls}
        special = (own.url("/no.png"), own.url("/back.png"), own.url("/hidden"), other.url("/nofollow"))
        extra = f'<a rel=nofollow href="/hidden">h</a><a rel=nofollow href="{special[3]}">n</a>'
        extra += f'<img src="/no.png" alt="Logo"><embed src="{embedded.url("/")}"><link rel=stylesheet href=/s.css>'
        links = [url for url in faulty if url not in special]
        own["/"] = page(*links, "/two", "/big.zip", "/skip", other.url("/fine"), other.url("/via"), text=extra)
        own["/two"] = page(("/gone#top", "First"), ("/gone", "Second"), ("/gone", "Second"), "/old#lost", "/part#lost")
        own["/old"], own["/part"] = redirect("/two", 301), redirect("/two#top")
        faulty[own.url("/old#lost")] = "broken"
        own["/s.css"] = Reply("a { background: url(back.png) }", type="text/css")
        own["/big.zip"] = Reply(b"PK\3\4" + bytes(100_000), type="application/zip")
        own["/moved"], own["/self"] = redirect("/gone"), redirect("/self")
        own["/loop"], own["/back"] = redirect("/back"), redirect("/loop")
        for n in range(15):
            own[f"/far/{n}"] = redirect(f"/far/{n + 1}")
        for site, status in ((other, 410), (other, 401), (other, 403), (other, 999), (limited, 429), (failing, 503)):
            site[f"/{status}"] = Reply(status=status)
        other["/robots.txt"] = plain("User-agent: *\nDisallow: /secret")
        other["/fine"] = other["/end"] = other["/login"] = embedded["/"] = page("/never")
        other["/via"], other["/hop"], other["/members"] = redirect("/end"), redirect("/nowhere"), redirect("/login")
        slow["/a"], sick["/robots.txt"], busy["/robots.txt"] = silence(), plain("", 500), plain("", 429)
        hosts = [site.host for site in web.sites if site is not private] + [closed.split("/")[2].split(":")[0]]
        allowed = [flag for host in hosts for flag in ("--allow-networks", host)]
        flags = ("--delay", 0, "--outside-delay", 0, "--timeout", 1.5, "--nodes", 3, "--exclude", "skip", "--json")
        report = run("check", own.url(), *flags, *allowed, code=1).json

    assert verdicts(report) == faulty
    links = {link["url"]: link for link in report["links"]}
    assert [(place["url"], place["text"]) for place in links[own.url("/gone")]["pages"]] == [
        (own.url(), "link"),
        (own.url("/two"), "First"),
        (own.url("/two"), "Second"),
    ]
    assert links[own.url("/no.png")]["pages"] == [{"url": own.url(), "text": "Logo", "requisite": True}]
    assert (links[other.url("/hop")]["final_url"], links[other.url("/hop")]["status"]) == (other.url("/nowhere"), 404)
    assert report["unchecked"] == {"matched by exclude": 1}
    assert (report["summary"]["pages"], report["summary"]["ok"]) == (2, 8)
    assert [(link["url"], link["final_url"]) for link in report["redirects"]] == [(own.url("/old"), own.url("/two"))]
    assert set(web.hits().values()) == {1}
    assert not private.log and not any(request.target in ("/never", "/sitemap.xml") for request in web.log)


def test_limits_a_second_run_and_a_folder_that_holds_a_crawl():
    with Web(hosts=2) as web:
        own, other = web.sites
        own["/"] = page("/a", "/b", (other.url("/x"), "Away\x1b[2J"), text="<img src=i.png>")
        own["/a"] = own["/b"] = page("/deep")
        flags = (own.url(), *FAST, "--allow-networks", other.host, "--data", "kept")
        out = run("check", *flags, "--max-pages", 1, code=1).out
        assert f'BROKEN  {other.url("/x")}\n    HTTP 404 Not Found\n    on {own.url()}  "Away' in out
        assert "\x1b" not in out
        assert "4 links on 1 page: 2 broken, 0 timed out, 0 blocked, 2 unchecked, 0 ok." in out

        other["/x"] = own["/i.png"] = plain("mended")
        assert run("check", *flags, "--max-depth", 0, "--strict", "--json").json["summary"]["ok"] == 4
        assert "/deep" not in own.targets

        os.utime("kept/ring.json")  # as `crawl` would
        assert "choose another folder" in run("check", *flags, code=2).err
        assert Path("kept/n1/store.sqlite").exists()


def test_a_login_and_the_temporary_folder(tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    env = {"TMPDIR": str(temporary)}
    with Web() as web:
        site = web.site
        site["/"] = lambda request: page("/logout", "/a") if "authorization" in request.headers else Reply(status=401)
        site["/a"], site["/logout"], site["/wiki"], site["/login"] = page(), page(), redirect("/login"), page()
        refused = run("check", site.url(), site.url("/wiki"), *FAST, code=2, env=env)
        assert "2 start pages could not be read" in refused.err and "--auth" in refused.err

        assert "1 unchecked, 1 ok" in run("check", site.url(), *FAST, "--auth", "me:word", env=env).out
        assert "/logout" not in site.targets

        site["/slow"] = silence()
        process = start("check", site.url("/slow"), *FAST, env=env)
        until(lambda: "/slow" in site.targets)
        assert os.listdir(temporary)
        process.signal_all(signal.SIGINT)
        process.finish(130)
    assert not os.listdir(temporary)
