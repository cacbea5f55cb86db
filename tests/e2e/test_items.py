"""Items through the commands: after a crawl, from one page, and while a ring runs."""

import json
import signal
import sqlite3
import threading
from collections import Counter
from contextlib import closing
from pathlib import Path

import ringcrawl
from tests.support.command import run, start, until
from tests.support.rings import Ring
from tests.support.web import Raw, Web, page

CARDS = '<p class="card"><b>Kettle</b><i>-9.50</i></p><p class="card"><b>Pot</b></p>'
SCRIPT = """
def parse(page):
    print("reading", page.url)
    yield from ({"name": name} for name in page.css(".card b::text").getall())
    if page.depth == 0:
        yield from (page.follow("/api", "POST", data={"n": n}, meta={"n": n}) for n in (1, 2))
"""


def objects(text):
    return [json.loads(line) for line in text.split("\n")[:-1]]


def held_back(gate, html):
    yield b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nConnection: close\r\n\r\n"
    while not gate.is_set():
        yield b" "
    yield html.encode()


def test_a_crawl_with_posts_in_each_form():
    Path("shop.py").write_text(SCRIPT)
    Path("bad.py").write_text("def parse(page):\n    1 / 0")
    with Web() as web:
        site, api = web.site, web.site.url("/api")
        site["/"], site["/api"] = CARDS, lambda request: page("/", title=request.body.decode())
        tried = run("get", site.url(), "--script", "shop.py")
        assert objects(tried.out) == [{"name": "Kettle"}, {"name": "Pot"}] and "/api" not in site.targets
        assert tried.err.count("reading") == 1 and f'POST {api} n=2, with meta {{"n":2}}' in tried.err
        assert "bad.py, line 2: ZeroDivisionError" in run("get", site.url(), "--script", "bad.py", code=1).err
        run("crawl", site.url(), "--delay", 0, "--script", "shop.py", "-o", "items.json")
    assert json.loads(Path("items.json").read_text()) == objects(tried.out)
    rows = run("export", "--each", ".card", "--field", "name=b", "--field", "off=//i", "--format", "csv").out
    assert rows.splitlines()[1:] == [f'"{site.url()}","Kettle","-9.50"', f'"{site.url()}","Pot",']
    told = run("why", api).out
    assert "a request of the script" in told and "2 fetched" in told
    with ringcrawl.open("ringcrawl-data") as crawl:
        assert [item["text"] for item in crawl.items(each="b")] == ["Kettle", "Pot"]
        crawl.export("posts.jsonl", columns=["post", "url"], match="/api$")
        crawl.export("all.db"), crawl.export("all.warc")
    posts = sorted(objects(Path("posts.jsonl").read_text()), key=str)
    assert posts == [{"post": "n=1", "url": api}, {"post": "n=2", "url": api}]
    with closing(sqlite3.connect("all.db")) as db:
        linking = db.execute("SELECT title FROM links JOIN pages ON source = url AND links.post IS pages.post")
        assert sorted(linking) == [("n=1",), ("n=2",)]
    assert "/api?__wb_method=post&n=2 " in Path("all.warc.cdxj").read_text()


def test_followed_items_come_at_once_and_only_once_though_a_node_is_lost_with_its_disk():
    Path("cluster").mkdir()
    Path("cluster/shop.py").write_text("def parse(page):\n    yield from [{'url': page.url}] * 2")
    gate = threading.Event()
    with Web(6) as web, Ring(script="shop.py", delay=0.05, sitemaps=False) as ring:
        for site in web.sites:
            for n in range(20):
                site[f"/{n}"] = page(f"/{min(n + 1, 19)}", title="T")
            site["/5"] = lambda _: Raw(held_back(gate, page("/6", title="T")), pause=0.05)
        ring.run("seed", *(site.url("/0") for site in web.sites))
        follow = ("export", "--config", ring.config, "--follow")
        stored, each = start(*follow, "--items"), start(*follow, "--each", "title")
        stopped = start(*follow, "--with", "description", "-o", "pages.jsonl")
        until(lambda: (stored.out.count("\n"), each.out.count("\n")) == (60, 30), "the rows before the gate")
        until(lambda: Path("pages.jsonl").exists() and Path("pages.jsonl").read_text().count("\n") == 30)
        stopped.signal_all(signal.SIGINT)
        stopped.finish(None)
        assert len(objects(Path("pages.jsonl").read_text())) == 30
        ring.lose("b")
        gate.set()
        for export, times in ((stored, 2), (each, 1)):
            found = Counter(item["url"] for item in objects(export.finish().out))
            assert len(found) == 120 and set(found.values()) == {times}
