"""Crawls that run their user's script."""

import json
import subprocess
import textwrap
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

import ringcrawl
from tests.support.command import COMMAND, run, until
from tests.support.rings import Ring
from tests.support.shop import PASSWORD, Shop
from tests.support.web import Reply, Web, page, redirect, silence

LOGIN = f"""
import re
def login(client):
    token = re.search(r'value="(\\w+)"', client.get("BASE/door").text)[1]
    client.post("BASE/door", data={{"csrf": token, "password": "{PASSWORD}"}}).raise_for_status()
    client.headers["X-Api-Key"] = "k3y-" + token
"""
KETTLES = """
def parse(page):
    for card in page.css(".card"):
        yield page.follow(card.css("a")[0], meta={"price": float(card.css(".price::text").get())})
    if "/product/" in page.url:
        yield {"name": page.title, "price": page.meta["price"]}
"""


def script(text, site=None, name="shop.py"):
    Path(name).write_text(textwrap.dedent(text).replace("BASE", site.url("") if site else ""))
    return name


def crawl(site, path, data="data", nodes=1, **settings):
    with ringcrawl.LocalRing(data, nodes, seeds=[site.url()], script=path, **{"delay": 0, **settings}) as ring:
        ring.wait(60)
    with ringcrawl.open(data) as crawled:
        return {each.url.removeprefix(site.url("")): each for each in crawled.pages()}


def items(where="data", *arguments):
    with ringcrawl.open(where) as crawled:
        return sorted(crawled.items(*arguments), key=json.dumps)


def kettles(count):
    return sorted(({"name": f"Kettle {n}", "price": n + 0.5} for n in range(count)), key=json.dumps)


@pytest.mark.parametrize(
    "wall",
    [lambda _: redirect("/door"), lambda _: Reply(status=403), lambda _: "<input type=password>"],
    ids=["redirect", "status", "form"],
)
def test_a_session_that_lapses_is_renewed_and_stays_with_its_origin(wall):
    with Web(2) as web:
        site, other = web.sites
        shop = Shop(site, lasts=7, wall=wall)
        more = f"""
    if page.depth == 0:
        yield page.follow("{other.url()}")
        yield from (page.follow(f"/staff/{{n}}") for n in range(20))
"""
        pages = crawl(site, script(LOGIN + KETTLES + more, site), host_concurrency=2, allow_networks=["127.0.0.0/8"])
    assert items() == kettles(12)
    assert {pages[f"/staff/{n}"].status for n in range(20)} <= {403, 302, 200}
    assert "/logout" not in site.targets
    assert other.log and not any({"cookie", "x-api-key"} & request.headers.keys() for request in other.log)
    stored = b"".join(path.read_bytes() for path in Path("data").rglob("*") if path.is_file())
    assert not [secret for secret in (*shop.sessions, "k3y-", PASSWORD) if secret.encode() in stored]


def test_forbidden_pages_do_not_each_cost_a_login():
    with Web() as web:
        shop = Shop(web.site, products=1)
        staff = "def parse(page):\n    yield from (page.follow(f'/staff/{n}') for n in range(30))"
        pages = crawl(web.site, script(LOGIN + staff, web.site))
    assert Counter(each.status for each in pages.values())[403] == 30
    assert len(shop.sessions) <= 4


def test_a_failed_login_is_told_and_a_mended_one_takes_the_crawl_up():
    with Web() as web:
        Shop(web.site, products=2)
        path = script(LOGIN.replace(PASSWORD, "wrong") + KETTLES, web.site)
        failed = run("crawl", web.site.url(), "--delay", 0, "--retries", 0, "--script", path, code=1)
        assert "the login failed: shop.py, line 5: HTTPStatusError" in failed.err
        assert set(web.site.targets) == {"/door"}
        script(LOGIN + KETTLES, web.site)
        assert "The script gave 2 items" in run("crawl").err
    assert items("ringcrawl-data") == kettles(2)


def test_the_login_form_gives_no_items_when_the_login_fails_silently():
    with Web() as web:
        Shop(web.site, products=1)
        source = "def login(client): pass\ndef parse(page): yield {'url': page.url}"
        failed = run("crawl", web.site.url(), "--delay", 0, "--script", script(source), code=1)
    assert "gave 1 item" not in failed.err and "or a script logs in, the site did not accept" in failed.err


def test_the_login_is_behind_the_address_guard():
    with Web(2) as web:
        site, other = web.sites
        pages = crawl(site, script(f"def login(client): client.get('{other.url()}')"), retries=0)
    assert "the login failed" in pages["/"].error and "allow_networks" in pages["/"].error
    assert not other.log


def test_posts_are_pages_of_their_own_through_retries_redirects_and_a_refresh():
    source = """
        import ringcrawl
        def parse(page):
            if page.depth == 0:
                yield ringcrawl.Request("BASE/old", "POST", json={"n": 0}, meta={"round": 0})
                yield page.follow("form", "post", data={"q": "tea & é", "size": [1, 2]}, meta={"round": 9})
                yield page.follow("form", data={"q": "x"})
                yield from map(page.follow, ["forbidden", "excluded", "unwanted"])
            elif page.type == "text":
                yield {"n": page.json()["n"], **page.meta}
                after = {"n": (page.json()["n"] + 1) % 3}
                yield page.follow("/api", "POST", json=after, meta={"round": page.meta["round"] + 1})
            else:
                yield {"title": page.title, **page.meta}
        def wanted(url):
            return "unwanted" not in url
    """
    with Web() as web:
        site, seen = web.site, Counter()

        def api(request):
            seen[request.body] += 1
            return Reply(request.body, 200 if seen.total() != 2 else 500, "application/json")

        site["/"], site["/old"], site["/api"] = page("linked"), redirect("/api", 307), api
        site["/form"] = lambda request: redirect("/form", 303) if request.method == "POST" else page(title="Thanks")
        site["/form?q=x"], site["/robots.txt"] = (
            page(title="Got"),
            Reply("User-agent: *\nDisallow: /forb", type="text/plain"),
        )
        settings = {"scope": "page", "include": ["nothing"], "exclude": ["excluded"]}
        crawl(site, path := script(source, site), **settings)
        expected = [*({"n": n, "round": n} for n in range(3)), {"title": "Got"}, {"title": "Thanks", "round": 9}]
        assert items() == expected
        assert seen == {b'{"n":0}': 1, b'{"n":1}': 2, b'{"n":2}': 1}
        assert b"q=tea+%26+%C3%A9&size=1&size=2" in [request.body for request in site.log]
        assert not {"/linked", "/forbidden", "/excluded", "/unwanted"} & {*site.targets}
        crawl(site, path, refresh=True, **settings)
        assert seen.total() == 7 and items() == expected
    with ringcrawl.open("data") as crawled:
        assert {each.post for each in crawled.pages(match="/api")} == {'{"n":0}', '{"n":1}', '{"n":2}'}
        crawled.export("corpus", format="markdown")
        crawled.export("all.warc")
    assert any("\npost: " in path.read_text() for path in Path("corpus").rglob("*.md"))
    assert b"POST /api HTTP/1.1" in (warc := Path("all.warc").read_bytes()) and b'\r\n\r\n{"n":2}\r\n\r\n' in warc
    assert b"#POST" not in warc


def test_meta_that_comes_late_or_changes_and_a_mended_script_need_no_new_request():
    card = '<div class="card"><a href="{}"></a><span class="price">{}</span></div>'
    with Web() as web:
        site = web.site
        site["/"], site["/moved"] = page("/product/0", "/moved", "/list"), redirect("/product/1")
        site["/list"], site["/list/2"] = page("/list/2"), card.format("/product/0", 0.5) + card.format("/moved", 1.5)
        site["/product/0"], site["/product/1"] = page(title="Kettle 0"), page(title="Kettle 1")
        pages = crawl(site, path := script(KETTLES))
        assert items() == kettles(2) and not any(each.error for each in pages.values())
        assert pages["/product/1"].meta == {"price": 1.5}
        assert max(Counter(site.targets).values()) == 1
        site.log.clear()

        script(KETTLES.replace("get())", "get()) * 2").replace("page.title", "page.title.upper()"))
        assert items("data", path) == [{"name": "KETTLE 0", "price": 0.5}, {"name": "KETTLE 1", "price": 1.5}]
        crawl(site, path)
        assert items() == [{"name": "KETTLE 0", "price": 1.0}, {"name": "KETTLE 1", "price": 3.0}]
        assert not site.log

        site["/list/2"] = card.format("/product/0", 0.25) + card.format("/moved", 1.5)
        crawl(site, path, refresh=True)
        assert [item["price"] for item in items()] == [0.5, 3.0]


def test_a_page_that_the_script_fails_on_keeps_its_links():
    source = """
        import os, sys
        def parse(page):
            yield type("Model", (), {"model_dump": lambda _, mode: {"url": page.url}})()
            name = page.url.rpartition("/")[2]
            if name == "raises": {}["price"]
            if name == "exits": sys.exit(3)
            if name == "crashes": os.abort()
            if name == "selector": yield {"title": page.css("title")[0]}
            if name == "after-raises": assert os.read(0, 1) == b""
            if name == "after-exits": os.wait() if os.fork() else sys.exit()
    """
    faults = ["raises", "exits", "crashes", "selector"]
    with Web() as web:
        web.site["/"] = page(*faults)
        for name in faults:
            web.site[f"/{name}"], web.site[f"/after-{name}"] = page(f"after-{name}"), page()
        said = run("crawl", web.site.url(), "--delay", 0, "--data", "data", "--script", script(source)).err
    assert "The script gave 5 items" in said and "It failed on 4 pages" in said
    with ringcrawl.open("data") as crawled:
        errors = {name: crawled.page(web.site.url(f"/{name}")).error for name in faults}
    assert errors["raises"] == "shop.py, line 6: KeyError: 'price'"
    assert "line 7: SystemExit" in errors["exits"] and "shop.py: the parser crashed" in errors["crashes"]
    assert "line 9" in errors["selector"] and ".get()" in errors["selector"]
    with pytest.warns(UserWarning, match="failed on 4 of 9 pages"):
        assert len(items()) == 5


@pytest.mark.parametrize(
    ("source", "told"),
    [
        ("def parse(page:", "line 1"),
        ("\nimport no_such_module", "shop.py, line 2: ModuleNotFoundError"),
        ("def parse_page(page): pass", "defines none of"),
        ("async def parse(page): yield {}", "not async"),
        ("import ringcrawl\nringcrawl.LocalRing('more', script=__file__).start()", "__main__"),
    ],
)
def test_a_script_that_cannot_be_loaded_stops_the_crawl_before_any_request(source, told):
    with Web() as web, pytest.raises(ringcrawl.RingcrawlError, match=told):
        crawl(web.site, script(source))
    assert not web.log


def test_items_come_once_though_a_node_is_lost_with_its_disk_and_another_script_is_refused():
    source = """
        def parse(page):
            number = page.meta.get("n", 0)
            yield from ({"page": page.url, "n": number, "row": row} for row in range(3))
            if number < 24:
                yield page.follow("/next", "POST", data={"n": number + 1}, meta={"n": number + 1})
    """
    Path("cluster").mkdir()
    script(source, name="cluster/shop.py")
    with Web(9) as web, Ring(script="shop.py", delay=0.05) as ring:
        for site in web.sites:
            site["*"] = page()
        ring.run("seed", *(site.url() for site in web.sites))
        until(lambda: len(web.log) > 60, "some pages")
        ring.lose("b")
        ring.until_ended()
        found = Counter((item["page"].split("/")[2], item["n"], item["row"]) for item in items(ring.config))
        assert len(found) == 9 * 25 * 3 and set(found.values()) == {1}
        script(source.replace("24", "25"), name="cluster/shop.py")
        refused = ring.start("d")
        refused.finish(1)
        assert "script is" in refused.err and "To roll out a new script, stop every node" in refused.err


def test_a_loop_gets_each_page_and_item_once_though_meta_comes_late_or_a_module_is_mended():
    source = """
        import rates, time
        def parse(page):
            if page.depth == 0:
                yield from map(page.follow, ["/same", "/more"])
            elif page.url.endswith("/last"):
                time.sleep(0.5)  # so the loop has had the others
                yield from (page.follow(href, meta={"price": rates.PRICE}) for href in ["/linked", "/same", "/more"])
            elif page.url.endswith("/linked"):
                yield {"linked": page.meta.get("price")}
            elif page.url.endswith(("/same", "/more")):
                yield {"title": page.title}
                if page.meta and page.title == "more":
                    yield {"more": True}
    """
    with Web() as web:
        site, path = web.site, script(source)
        site["/"], site["/linked"], site["/last"] = page("/linked"), page("/last"), page()
        site["/same"], site["/more"] = page(title="same"), page(title="more")
        for price in (1, 2):
            script(f"PRICE = {price}", name="rates.py")
            pages = list(ringcrawl.crawl(site.url(), data="data", script=path, delay=0))
            found = sorted((item for each in pages for item in each.items), key=json.dumps)
            assert found == items() == [{"linked": price}, {"more": True}, {"title": "more"}, {"title": "same"}]
            urls = [each.url for each in pages if each.title != "more"]
            assert len(urls) == len({*urls}) == 4
        assert max(Counter(site.targets).values()) == 1


def test_a_page_waits_for_its_meta_only_where_that_could_take_something_back():
    source = """
        def parse(page):
            if page.meta.get("step") or page.title == "item":
                yield {"step": page.meta.get("step")}
    """
    with Web() as web:
        site = web.site
        site["/"], site["/item"] = page("/item", title="seed"), page("/plain", title="item")
        site["/plain"], site["/never"] = page("/never", title="plain"), silence()
        pages = ringcrawl.crawl(site.url(), data="data", script=script(source), delay=0, timeout=600)
        assert [next(pages).title, next(pages).title] == ["seed", "plain"]
        command = [*COMMAND, "export", "--data", "data", "--follow"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as following, closing(pages):
            assert {json.loads(following.stdout.readline())["title"] for _ in range(3)} == {"seed", "item", "plain"}
            following.kill()
