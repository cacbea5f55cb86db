"""`ringcrawl crawl` as a whole: a ring, its end, interruptions, and the data folder."""

import os
import signal
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.command import by_url, export, page_hits, pages, plant, run, start, until
from tests.support.web import Reply, Web, page, plain

ANYWHERE = ("--scope", "any", "--allow-networks", "127.0.0.0/8")


def test_three_nodes_fetch_each_page_once_and_politely():
    with Web(hosts=30) as web:
        urls = plant(web, 300)
        crawl = start("crawl", urls[0], "--nodes", 3, "--delay", 0.1, *ANYWHERE, "-o", "pages.jsonl").finish()
    assert crawl.family() == []
    assert page_hits(web) == dict.fromkeys(urls, 1)
    for site in web.sites:
        assert site.targets[0] == "/robots.txt" and site.targets.count("/robots.txt") == 1
        assert min(site.gaps) >= 0.1 - 0.005

    records = by_url(Path("pages.jsonl").read_text())
    assert records.keys() == pages(records) == set(urls)
    for n, url in enumerate(urls[1:], 1):
        parent = records[urls[(n - 1) // 3]]
        assert (records[url]["referrer"], records[url]["depth"]) == (parent["url"], parent["depth"] + 1)

    assert crawl.out == "" and "\x1b" not in crawl.err
    assert "300 fetched, 0 queued" in crawl.err and "kept in ringcrawl-data" in crawl.err
    owners = Counter(place["owner"] for place in run("owner", "--json", *urls).json)
    status = run("status", "--json").json
    assert (status["fetched"], status["queued"], status["ended"]) == (300, 0, True)
    assert {node["name"]: node["fetched"] for node in status["nodes"]} == owners


def test_interruptions_lose_nothing_and_leave_no_process():
    interruptions = [
        (lambda crawl: crawl.signal_all(signal.SIGINT), 128 + signal.SIGINT),
        (lambda crawl: crawl.terminate(), 128 + signal.SIGTERM),
        (lambda crawl: crawl.kill(), -signal.SIGKILL),
        (lambda crawl: crawl.signal_all(signal.SIGKILL), -signal.SIGKILL),
    ]
    with Web(hosts=8) as web:
        urls = plant(web, 400)
        command = ("crawl", urls[0], "--nodes", 2, *ANYWHERE, "-o", "pages.jsonl")
        for interrupt, code in interruptions:
            goal = len(page_hits(web)) + 25
            crawl = start(*command, "--delay", 0.3)
            until(lambda goal=goal: len(page_hits(web)) >= goal)
            interrupt(crawl)
            crawl.finish(code)
            if code > 0:
                assert crawl.family() == [] and "the same command resumes it" in crawl.err
                assert set(page_hits(web).values()) == {1}
            until(lambda crawl=crawl: not crawl.family(), "the nodes to exit")
            assert not Path("pages.jsonl").exists()
        run(*command, "--delay", 0)
    assert pages(by_url(Path("pages.jsonl").read_text())) == set(urls)
    assert sum(page_hits(web).values()) <= len(urls) + 50


def test_ctrl_c_while_the_command_loads():
    Path("click.py").write_text("import os, signal\nos.kill(os.getpid(), signal.SIGINT)\n")
    path = os.pathsep.join(filter(None, [os.getcwd(), os.environ.get("PYTHONPATH")]))
    assert run("crawl", env={"PYTHONPATH": path}, code=-signal.SIGINT).err == ""


def test_a_node_that_is_killed_is_started_again():
    with Web(hosts=4) as web:
        urls = plant(web, 60)
        crawl = start("crawl", urls[0], "--delay", 0.1, *ANYWHERE)
        until(lambda: len(page_hits(web)) > 5)
        for pid in set(crawl.family()) - {crawl.pid}:
            os.kill(pid, signal.SIGKILL)
        assert "Node n1 was killed, and is started again" in crawl.finish().err
    assert pages(export()) == set(urls)


def test_resuming_with_more_and_with_fewer_nodes():
    with Web(hosts=12) as web:
        urls = plant(web, 240)
        for nodes, limit in ((1, 40), (3, 100), (2, 160), (1, 240)):
            run("crawl", urls[0], "--nodes", nodes, "--max-pages", limit, "--delay", 0, *ANYWHERE)
            assert sum(page_hits(web).values()) == limit
            assert pages(export()) == page_hits(web).keys()
            folders = sorted(path.name for path in Path("ringcrawl-data").iterdir() if path.is_dir())
            assert folders == [f"n{n + 1}" for n in range(nodes)]
    assert page_hits(web) == dict.fromkeys(urls, 1)


def test_running_again_retries_only_what_failed_for_a_passing_reason():
    with Web(hosts=2) as web:
        a, b = web.sites
        a["/"] = page("/busy", "/gone", "/secret", "/cut", b.url("/"))
        a["/busy"], a["/secret"], b["/robots.txt"] = Reply(status=500), Reply(status=403), plain("", 500)
        a["/cut"] = bytes(Reply(page(text="whole")))[:-20]
        run("crawl", a.url(), "--delay", 0, "--retries", 0, *ANYWHERE)
        assert pages(export()) == {a.url()}

        a["/busy"], b["/robots.txt"] = page("/behind"), plain("")
        a["/behind"] = a["/cut"] = b["/"] = page()
        web.log.clear()
        run("crawl")
    again = {a.url("/busy"), a.url("/behind"), a.url("/cut"), b.url()}
    assert page_hits(web) == dict.fromkeys(again, 1)
    assert pages(export()) == {a.url(), *again}


def test_a_different_crawl_is_neither_mixed_in_nor_overwritten_unasked():
    with Web() as web:
        site = web.site
        site["*"] = page()
        one, two, three = (site.url(f"/{name}/") for name in ("one", "two", "three"))
        site["/gone/"] = Reply(status=404)
        run("crawl", one, "--delay", 0)
        refusal = run("crawl", two, "--delay", 0, code=1).err
        assert all(words in refusal for words in ("ringcrawl-data holds a different crawl", "--add", "--fresh"))
        assert export().keys() == {one}
        run("crawl", two, "--delay", 0, "--add")
        assert export().keys() == {one, two}
        assert "no seed gave a page" in run("crawl", site.url("/gone/"), "--delay", 0, "--add", code=1).err

        Path("other.toml").write_text("[cluster]\nkey = 'domain'\n")
        assert 'key = "host"' in run("crawl", one, "--config", "other.toml", code=1).err
        run("crawl", one, "--delay", 0)

        Path("ringcrawl-data/notes.txt").write_text("mine")
        run("crawl", "not a url", "--fresh", code=1)
        assert pages(export()) == {one, two}
        run("crawl", three, "--delay", 0, "--fresh")
        assert export().keys() == {three}
        assert Path("ringcrawl-data/notes.txt").read_text() == "mine"

        with closing(sqlite3.connect("ringcrawl-data/n1/store.sqlite")) as db:
            db.execute("PRAGMA user_version = 99")
        for command in (["crawl", three], ["export"]):
            assert "format 99, from a newer ringcrawl" in run(*command, code=1).err
    assert page_hits(web) == dict.fromkeys([one, two, three, site.url("/gone/")], 1)


@pytest.mark.parametrize("how", ["list", "table", "standard input", "config"])
def test_ways_to_give_seeds(how):
    with Web() as web:
        web.site["*"] = page()
        urls = [web.site.url("/a"), web.site.url("/b,c")]
        listing = f"# mine\n{urls[0]}#top\n\n{urls[1].removeprefix('http://')}\n"
        Path("seeds.txt").write_text(listing)
        Path("seeds.csv").write_text(f'\ufeffName,Address\r\nA,{urls[0]}\r\n"B, C","{urls[1]}"\r\n')
        Path("crawl.toml").write_text(f"[crawl]\nseeds = {urls}\ndelay = 1000\nuser_agent = 'mine/1'\n")
        arguments = {
            "list": ("-i", "seeds.txt"),
            "table": ("--input", "seeds.csv"),
            "standard input": ("-i", "-"),
            "config": ("--config", "crawl.toml"),
        }
        crawl = run("crawl", *arguments[how], "--delay", 0, "-o", "-", stdin=listing)
    assert by_url(crawl.out).keys() == set(urls)
    assert (web.log[0].headers["user-agent"] == "mine/1") == (how == "config")


def test_the_demo_loses_no_page():
    demo = start("demo").finish()
    assert "600 of the 600 pages" in demo.err
    assert demo.family() == [] and os.listdir() == []
