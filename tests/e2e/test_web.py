"""The web page over HTTP, and in the machine's Chromium."""

import os
import re
import socket
import stat
import threading
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright
from prometheus_client.parser import text_string_to_metric_families

from ringcrawl.node.client.local import LocalRing
from ringcrawl.node.client.locate import Location
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config.settings import ClusterSettings, Config
from ringcrawl.node.plugins.render import chromium
from ringcrawl.node.web import metrics
from ringcrawl.node.web.plan import TOKEN_VARIABLE, listen, make_plan
from tests.support.command import LOOPBACK, Cluster, free_address, run, start, until
from tests.support.tls_proxy import tls_proxy
from tests.support.web import Raw, Reply, Web, page, redirect

MARKUP = "<img src=x onerror=window.pwned=1><script>window.pwned=1</script>"
ESCAPED = MARKUP.replace("<", "&lt;")
HOSTILE = "/x?'onclick='window.pwned=1"


def served(process):
    return until(lambda: re.search(r"The web page is at (http://\S+)/", process.err))[1]


def plant(web):
    site = web.sites[0]
    others = [f"/{number}" for number in range(11)]
    site["/"] = page(HOSTILE, "/old", "/missing", "/secret", *others)
    site[HOSTILE.replace("'", "%27")] = page(title=ESCAPED, text=f"😀😀 {ESCAPED} quokka")
    site["/old"], site["/secret"] = redirect("/", 301), Reply(status=403)
    for path in others:
        site[path] = page(title=f"Wombat {path}", text=" ".join(f"w{path[1:]}x{word}" for word in range(30)))
    return site


@pytest.fixture(scope="module")
def browser():
    try:
        program = chromium()
    except RingcrawlError as error:
        pytest.skip(str(error))
    flags = ["--host-resolver-rules=MAP crawl.example 127.0.0.1", "--no-proxy-server"]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=flags) as browser:
        expect.set_options(timeout=30_000)
        yield browser


@pytest.fixture
def view(browser):
    """A tab west of UTC, in which no script may fail."""
    errors = []
    with browser.new_context(ignore_https_errors=True, timezone_id="America/Los_Angeles") as context:
        context.on("weberror", lambda error: errors.append(error.error))
        yield context.new_page()
    assert not errors


def awaits_the_end(view):
    return view.expect_request(lambda request: "api/end" in request.url)


def test_a_viewer_signs_in_searches_looks_up_and_sees_a_node_die(view):
    token = "a-token-for-the-tests-alone"
    with Web() as web, LocalRing("data", 3, cluster={"failure_timeout": 2}, delay=0) as ring:
        server = start("web", "--data", "data", env={TOKEN_VARIABLE: token})
        site = plant(web)
        ring.seed(site.url())
        ring.wait()
        home, asked = served(server), []
        view.on("request", lambda request: asked.append(request.url))

        assert view.goto(f"{home}/search?q=quokka").status == 401
        for told in ("not accepted.", "not accepted either"):
            view.get_by_label("Token").fill("a-wrong-token")
            view.keyboard.press("Enter")
            expect(view.locator("#token-wrong")).to_contain_text(told)
        view.get_by_label("Token").fill(token)
        view.keyboard.press("Enter")
        expect(view.locator(".hits h2")).to_have_text(MARKUP)
        expect(view.locator(".hits mark")).to_have_text("quokka")
        view.get_by_text("Stored text").click()
        expect(view.locator("article")).to_contain_text(MARKUP)
        view.locator("#stored").get_by_text("Why").click()
        expect(view.locator("#verdict")).to_contain_text(f"on {site.url()}; at depth 1")
        assert view.evaluate("window.pwned") is None and view.locator("main img, main script").count() == 0

        view.keyboard.press("/")
        view.keyboard.type("wombat\n")
        view.get_by_text("Next").click()
        expect(view.locator(".hits li")).to_have_count(1)
        view.go_back()
        expect(view.locator(".hits li")).to_have_count(10)
        expect(view.get_by_text("Next")).to_be_focused()

        view.get_by_role("link", name="Ring", exact=True).click()
        expect(view.locator("#hub")).to_contain_text("3 of 3 up")
        expect(view.locator("#codes")).to_contain_text("403 Forbidden")
        ring.kill("n1")
        expect(view.locator("#moved")).to_contain_text("moved from n1 to n2 and n3")
        expect(view.locator("#members")).to_contain_text("lost")
        expect(view.locator("#alerts")).to_contain_text("n1 is lost")
        assert all(url.startswith(home) and token not in url for url in asked)

        # The token is known by now, but a link from another site runs no search.
        site["/lure"] = page((f"{home}/search?q=lured", "Go"))
        view.goto(site.url("/lure"))
        view.get_by_text("Go").click()
        expect(view.locator("#results")).to_contain_text("A link brought you")
        assert not any("api/search?q=lured" in url for url in asked)
        assert token not in server.err


def test_a_viewer_sees_a_stall_finds_a_dead_hosts_urls_and_sees_the_stop(view):
    dead = free_address()
    lost = [f"http://{dead}/docs/{number}" for number in range(3)]
    with Web() as web:
        web.site["/"] = page("/missing", "/busy", "/later", *lost)
        web.site["/busy"] = Reply(status=429, headers={"Retry-After": 500})
        flags = "--delay", 0, "--retries", 0, "--scope", "any", "--allow-networks", *LOOPBACK
        crawl = start("crawl", web.site.url(), "--data", "data", "--web", *flags)
        with awaits_the_end(view):
            view.goto(served(crawl))
        expect(view.locator("#phase")).to_have_text("stalled")
        expect(view.locator("#alerts")).to_contain_text(f"{web.site.host} has asked for a wait of 8 min (Retry-After)")

        host = dead.partition(":")[0]
        expect(view.locator("#failing tbody tr").first).to_contain_text(re.compile(f"{host}.*refused.*3", re.I))
        expect(view.locator("#busiest")).not_to_contain_text(host)
        # The click counts although the table is redrawn under it.
        view.locator("#failing").get_by_role("link", name=host).hover()
        view.mouse.down()
        view.evaluate("import('./static/dom.js').then(({fill}) => fill('failing', 'redrawn'))")
        view.mouse.up()
        expect(view.locator("#listing td a")).to_have_text(lost)
        view.get_by_role("link", name=lost[1]).click()
        expect(view.locator("#verdict")).to_contain_text("robots.txt could not be read")
        view.go_back()
        expect(view.get_by_role("link", name=lost[1])).to_be_focused()
        view.get_by_role("link", name="Ring", exact=True).click()
        view.get_by_role("link", name="404 Not found").click()
        view.locator("#listing").get_by_role("link", name=web.site.host).click()
        expect(view.locator("#listing td a")).to_have_text([web.site.url("/missing")])

        run("stop", "--data", "data")
        crawl.finish()
    expect(view.locator("#phase")).to_have_text("stopped")
    view.get_by_role("link", name="Ring", exact=True).click()
    expect(view.locator("#totals")).to_contain_text("1 dead, 4 failed")
    expect(view.locator("#alerts")).to_contain_text("These are the last figures")


def test_a_viewer_sees_the_end_and_its_limit_and_then_searches_two_crawls(view):
    with Web(hosts=2) as web:
        a, b, go = *web.sites, threading.Event()

        def held():
            yield b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"
            while not go.is_set():
                yield b" "
            yield page(*(f"/{number}" for number in range(9))).encode()

        a["/"] = Raw(held(), pause=0.05)
        a["*"] = lambda request: page(title="Numbat", text=f"Page {request.target} about termites")
        dated = '<meta property="article:published_time" content="2021-03-04">'
        b["/"] = page(title="A numbat", text="</p><p>".join(["Filler 😀 words. " * 20] * 40) + " termites", head=dated)
        crawl = start("crawl", a.url(), "--data", "one", "--web", "--delay", 0, "--max-pages", 4)
        with awaits_the_end(view):
            view.goto(served(crawl))
        expect(view.locator("#phase")).to_have_text("crawling")
        go.set()
        run("crawl", b.url(), "--data", "two", "--delay", 0)
        crawl.finish()
    expect(view.locator("#phase")).to_have_text("ended at max_pages")
    expect(view.locator("#totals .figure")).to_have_text(["4", "6", "0", "0"])
    expect(view.locator("#alerts")).to_contain_text("max_pages (4), which holds back 6 URLs")

    home = served(start("web", "--data", "one", "--data", "two"))
    view.goto(f"{home}/search?q=numbat+termites&type=html,pdf&after=2020&lang=en,+zh,+la")
    for name, value in (("Type", "html,pdf"), ("From", "2020"), ("Language", "en, zh, la")):
        expect(view.locator("#filters").get_by_label(name)).to_have_value(value)
    expect(view.locator("#results .summary")).to_be_visible()
    view.get_by_role("button", name="Clear").click()
    other = view.locator(".hits li", has_text=b.host)
    expect(other).to_contain_text(re.compile("^two.*2021-03-04"))
    expect(view.locator(".crawl", has_text="one").first).to_be_visible()
    other.get_by_text("Stored text").click()
    expect(view.locator("article mark")).to_have_text(re.compile("^(numbat|termites)$", re.I))
    expect(view.locator("article mark")).to_be_in_viewport()
    expect(view.get_by_label("Crawl", exact=True)).to_have_value("two")

    # The wait for the index outlasts a cut in the network.
    steps = [lambda route: route.fulfill(json={"building": "1 of 9"}), lambda route: route.abort()]
    view.route("**/api/search*", lambda route: steps.pop(0)(route) if steps else route.continue_())
    view.get_by_label("Search the crawl").fill("numbat termmites -aardvark")
    view.keyboard.press("Enter")
    expect(view.locator("#results")).to_contain_text("Showing results for numbat termites")
    expect(view.locator("#results")).to_contain_text("left out by -aardvark")
    expect(other.locator("h2 mark")).to_have_text("numbat")
    other.get_by_text("Hide this site").click()
    expect(other).to_have_count(0)
    view.reload()
    expect(view.locator("#results")).to_contain_text("with 1 site hidden")
    assert b.host not in view.url
    view.get_by_label(f"Undo for {b.host}").click()
    other.get_by_text("Prefer this site").click()
    expect(view.locator("#sites")).to_contain_text(f"Preferred sites{b.host}")
    view.goto(f"{home}/why?crawl=two&url={b.url('/sitemap.xml')}")
    expect(view.locator("#verdict")).to_contain_text("the usual place for a sitemap")


def test_the_generated_token_opens_the_page_at_another_address_and_behind_tls_until_the_ring_stops(view):
    with Cluster("a", cluster={"failure_timeout": 1}) as cluster:
        host, port = free_address().split(":")
        server = start("web", "--config", cluster.config, "--listen", f"0.0.0.0:{port}", "--hostname", "crawl.example")
        token = Path(until(lambda: re.search(r"the token in (\S+)\n", server.err))[1]).read_text().strip()
        with tls_proxy("crawl.example", int(port)) as front:
            for home in (f"http://{host}:{port}", f"https://crawl.example:{front}"):
                view.goto(f"{home}/browse")
                expect(view.locator("#phase")).to_have_text("locked")
                # An old link leaves a good token alone.
                for link in (f"/#token={token}", f"/browse#token=old{token}"):
                    view.goto(home + link)
                    expect(view.locator("#phase")).to_have_text("waiting")
                    assert "token" not in view.url
                expect(view.locator("#listing")).to_contain_text("No URL matches")
            cluster.run("stop")
            expect(view.locator("#phase")).to_have_text("stopped")
            server.kill()
            expect(view.locator("#phase")).to_have_text("no answer")
            expect(view.locator("#alerts")).to_contain_text("The figures are those of")


def test_the_api_follows_a_local_crawl_to_its_end():
    with Web() as web, httpx.Client(trust_env=False, timeout=30) as client:
        site = plant(web)
        with LocalRing("data", delay=0) as ring:
            server = start("web", "--data", "data")
            ring.seed(site.url())
            ring.wait()
            client.base_url = served(server)
            assert client.get("/api/status").json()["live"]
        until(lambda: not client.get("/api/status").json()["live"])

        assert client.get("/healthz").json()["ok"]
        hosts = client.get("/api/hosts").json()
        assert hosts["codes"] == {"2xx": 13, "301": 1, "403": 1, "404": 1}
        assert [(host["host"], host["errors"]) for host in hosts["failing"]] == [(site.host, 2)]
        whole = client.get("/api/history").json()["whole"]
        assert sum(rate * whole["seconds"] for _, rate in whole["rates"]) == 14
        listed = client.get("/api/browse", params={"in": site.url(), "state": "dead,failed"}).json()["items"]
        assert [(item["key"], item["status"]) for item in listed] == [
            (site.url("/missing"), 404),
            (site.url("/secret"), 403),
        ]
        assert client.get("/api/ring").json()["ranges"] == [[0, 2**32, "n1"]]
        url = site.url("/secret")
        told = run("why", "--data", "data", "--json", url).json
        assert client.get(f"/api/why?url={quote(url)}").json().items() >= told.items()
        families = {family.name: family for family in text_string_to_metric_families(client.get("/metrics").text)}
        assert {s.labels["state"]: s.value for s in families["ringcrawl_urls"].samples}["fetched"] == 14

        for path in (
            "search",
            "search?q=a&limit=-1",
            "search?q=a&sort=x",
            "why?url=javascript:alert(1)",
            "why?url=%00",
        ):
            assert client.get(f"/api/{path}").status_code == 400, path
        assert client.get("/api/page", params={"url": site.url("/never")}).status_code == 404
        for host in ("rebound.example", "127.0.0.1.rebound.example", "localhost@rebound.example"):
            assert client.get("/", headers={"Host": host}).status_code == 400
        for header in ({"Sec-Fetch-Site": "cross-site"}, {"Sec-Fetch-Site": "same-site"}, {"Origin": "null"}):
            assert client.get("/api/search?q=a", headers=header).status_code == 403
        assert "default-src 'none'" in client.get("/").headers["content-security-policy"]
        assert "Traceback" not in server.err


@pytest.mark.skipif(os.getuid() != 0, reason="only root can act as another user")
def test_without_a_token_another_user_gets_the_figures_but_no_page():
    with Web() as web:
        site = plant(web)
        run("crawl", site.url("/3"), "--data", "data", "--delay", 0)
    port = int(served(start("web", "--data", "data")).rpartition(":")[2])

    def status(user, path):
        os.seteuid(user)
        try:
            connection = socket.socket()
        finally:
            os.seteuid(0)
        with connection:
            connection.connect(("127.0.0.1", port))
            connection.sendall(f"GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
            return int(connection.recv(100).split()[1])

    paths = f"/api/page?url={site.url('/3')}", f"/api/why?url={site.url('/3')}", "/api/search?q=wombat", "/metrics"
    assert [status(0, path) for path in paths] == [200] * 4
    assert [status(65534, path) for path in paths] == [403, 403, 403, 200]


def test_a_node_serves_the_page_with_a_token_and_not_after_its_death(tmp_path):
    cluster = Cluster("a", cluster={"failure_timeout": 1})
    node = cluster.start("a", "--web-hostname", "crawl.example", env={"XDG_STATE_HOME": str(tmp_path)})
    with httpx.Client(base_url=served(node), trust_env=False, timeout=30, headers={"Host": "crawl.example"}) as client:
        file = Path(until(lambda: re.search(r"the token in (\S+)\n", node.err))[1])
        token = file.read_text().strip()
        assert stat.S_IMODE(file.stat().st_mode) == 0o600 and token not in node.err
        for path in ("/", "/api/status", "/api/search?q=a", "/metrics", "/healthz"):
            assert client.get(path, headers={"Authorization": f"Bearer {token}x"}).status_code == 401
        until(lambda: client.get("/healthz", headers={"Authorization": f"Bearer {token}"}).is_success)
    node.kill()
    until(lambda: not node.family(), "the page's process to end")


def test_a_port_in_use_stops_a_crawl_before_it_begins():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "in use" in run("crawl", f"http://127.0.0.1:{port}/", "--data", "data", "--web-listen", port, code=1).err
    assert not Path("data").exists()


def test_pages_on_one_machine_get_a_port_each_and_never_the_secret(monkeypatch):
    with listen(None) as first, listen(None) as second:
        assert first.getsockname() != second.getsockname() and first.getsockname()[0] == "127.0.0.1"
        for token in ("short", "the-secret-of-the-ring"):
            monkeypatch.setenv(TOKEN_VARIABLE, token)
            with pytest.raises(RingcrawlError, match=TOKEN_VARIABLE):
                make_plan(
                    {"": Location.of_ring(Config(cluster=ClusterSettings(secret="the-secret-of-the-ring")))},
                    first,
                    None,
                    [],
                )


def test_labels_are_escaped():
    name = 'a"} 1\nb\\'
    (family,) = text_string_to_metric_families("".join(metrics._family("x", "X.", [({"node": name}, True)])))
    assert [(sample.labels, sample.value) for sample in family.samples] == [({"node": name}, 1)]
