"""The commands, against a cluster of nodes and against a local crawl's folder."""

import os
import pty
import re
import signal
import stat
import subprocess
import tomllib
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from tests.support.command import (
    LOOPBACK,
    Cluster,
    by_url,
    export,
    free_address,
    page_hits,
    pages,
    plant,
    run,
    start,
    until,
)
from tests.support.web import Reply, Web, page, plain, redirect


def test_init_writes_a_private_file_that_a_node_runs_from():
    run("init", f"solo={free_address()}")
    text = Path("cluster.toml").read_text()
    assert stat.S_IMODE(os.stat("cluster.toml").st_mode) == 0o600
    assert "exists already" in run("init", code=1).err and Path("cluster.toml").read_text() == text
    run("init", "--config", "other.toml")
    other = tomllib.loads(Path("other.toml").read_text())
    assert other["cluster"]["secret"] != tomllib.loads(text)["cluster"]["secret"]
    assert [peer["name"] for peer in other["peers"]] == ["a", "b", "c"]

    node = start("node", "--name", "solo")
    assert "there are no seeds yet" in run("status").out
    assert "in use" in run("node", "--name", "solo", code=1).err
    assert "cannot listen" in run("node", "--name", "solo", "--data", "second", code=1).err

    # The node's folder can be read, but is no way to reach the node.
    assert "--config" in run("stop", "--data", "ringcrawl-data/solo", code=1).err
    assert run("status", "--json", "--data", "ringcrawl-data/solo").json["nodes"][0]["state"] == "running"
    node.signal_all(signal.SIGINT)
    assert node.finish().family() == []
    assert "the data of `ringcrawl node`" in run("crawl", free_address(), "--fresh", code=1).err
    assert Path("ringcrawl-data/solo/store.sqlite").exists()


def test_a_cluster_from_seed_to_stop():
    with Web(hosts=12) as web, Cluster("abc", delay=0, scope="any", allow_networks=LOOPBACK, max_pages=50) as cluster:
        urls = plant(web, 150)
        cluster.run("pause")
        assert cluster.run("seed", "-i", "-", stdin=urls[0]).err == "Stored 1 seed.\n"
        assert "paused" in cluster.run("wait", "--timeout", 0.5, code=1).err
        status = cluster.status()
        assert (status["queued"], status["fetched"], status["paused"], web.log) == (1, 0, True, [])
        assert abs(sum(node["share"] for node in status["nodes"]) - 1) < 0.001

        cluster.run("resume")
        assert "50 fetched" in cluster.run("wait").err
        assert "max_pages (50) is reached" in cluster.run("status").out
        cluster.run("set", "--max-pages", "none", "--exclude", "a", "--exclude", "b")
        settings = cluster.run("set").out.splitlines()
        assert {"max_pages = none", 'scope = "any"', 'exclude = ["a", "b"]', "sitemaps = true"} < set(settings)
        cluster.run("wait")
        assert page_hits(web) == dict.fromkeys(urls, 1)

        places, status = cluster.run("owner", "--json", *urls).json, cluster.status()
        for url, place in zip(urls, places, strict=True):
            assert place["url"] == url and 0 <= place["position"] < 2**32
            assert sorted([place["owner"], *place["successors"]]) == ["a", "b", "c"]
        for node in status["nodes"]:
            assert node["fetched"] == sum(place["owner"] == node["name"] for place in places)
        assert (status["queued"], status["fetched"], status["replicated"]) == (0, 150, True)
        why = cluster.run("why", urls[4]).out
        assert f"on {urls[1]}; at depth 2" in why and f"to {places[4]['owner']}" in why
        records = cluster.export()
        assert pages(records) == set(urls)

        cluster.run("stop")
        for node in cluster.nodes.values():
            assert node.finish().family() == []
        assert export("--data", cluster.folder) == records
        assert "incomplete" in run("export", "--data", cluster.folder / "a", code=1).err


def test_a_wrong_secret_is_named_as_a_likely_cause():
    with Cluster("a") as cluster:
        wrong = {"RINGCRAWL_SECRET": "this-is-not-the-secret"}
        error = cluster.run("stop", env=wrong, code=1).err
        assert cluster.addresses["a"] in error and "secret" in error and wrong["RINGCRAWL_SECRET"] not in error
        assert cluster.states() == {"a": "up"}


def test_a_local_crawl_while_it_runs_and_after():
    with Web(hosts=2) as web:
        a, b = web.sites
        a["/"], a["*"], b["*"] = page("/1", "/2"), page(), page()
        crawl = start("crawl", a.url(), "--data", "here", "--nodes", 2, "--delay", 500)
        data = ("--data", "here")
        until(lambda: "1 queued" in run("status", *data, code=None).out)
        for flags in ((), ("--fresh",)):
            assert "here is in use" in run("crawl", a.url(), *data, *flags, code=1).err
        run("seed", b.url("/live/"), *data)
        assert [node["state"] for node in run("status", "--json", *data).json["nodes"]] == ["up", "up"]
        assert "waits for its turn" in run("why", a.url(), *data).out
        assert export("--all", *data).keys() == {a.url(), b.url("/live/")}
        until(lambda: re.search(r"^0:00:\d\d  0 fetched, 2 queued, .* \(n1 0, n2 0\)$", crawl.err, re.MULTILINE))
        run("stop", *data)
        assert "Stopped after" in crawl.finish().err and crawl.family() == []

        assert "no node is running" in run("wait", *data, code=1).err
        assert "no local crawl is running in here" in run("pause", *data, code=1).err
        run("seed", b.url("/later/"), *data)
        assert run("status", "--json", *data).json["queued"] == 3

        crawl = start("crawl", *data)
        until(lambda: run("pause", *data, code=None).returncode == 0)
        run("set", "--delay", 0, *data)
        waiting = start("wait", *data)
        run("resume", *data)
        assert "5 fetched, 0 queued" in waiting.finish().err
        crawl.finish()
    assert pages(export(*data)) == {a.url(), a.url("/1"), a.url("/2"), b.url("/live/"), b.url("/later/")}


def test_states_are_told_apart():
    began = datetime.now(UTC).replace(microsecond=0)
    states = {
        "/d/": "fetched",
        "/d/moved": "fetched",
        "/d/missing": "dead",
        "/d/gone": "dead",
        "/d/broken": "failed",
        "/d/private": "refused",
        "/d/later": "queued",
        "/outside": "skipped",
    }
    with Web() as web:
        site = web.site
        site["/robots.txt"] = plain("User-agent: *\nDisallow: /d/private")
        links = [(path, path[3:]) for path in ("/d/private", *list(states)[1:5], "/outside")]
        site["/d/"] = page(*links, title="Home", text="Hello")
        site["/d/moved"], site["/d/gone"], site["/d/broken"] = redirect("later"), Reply(status=410), Reply(status=500)
        crawl = run("crawl", site.url("/d/"), "--delay", 0, "--retries", 0, "--max-pages", 5)
    assert "2 fetched (1 redirect), 1 queued, 2 dead, 1 failed" in crawl.err
    assert "held back by max_pages" in crawl.err
    status = run("status", "--json").json
    assert {state: status[state] for state in states.values()} == {
        s: [*states.values()].count(s) for s in states.values()
    }

    assert [(node["fetched"], node["queued"], node["errors"]) for node in status["nodes"]] == [(2, 1, 3)]

    # A file with no peers names no ring, so the commands go on to the default folder.
    Path("cluster.toml").write_text("[crawl]\ndelay = 0\n")
    records = export("--all")
    assert {url: record["state"] for url, record in records.items()} == {site.url(p): s for p, s in states.items()}
    assert export().keys() == records.keys() - {site.url("/d/later"), site.url("/outside")}
    home = records[site.url("/d/")]
    assert began <= datetime.fromisoformat(home.pop("fetched_at")) <= datetime.now(UTC)
    assert home == {
        "url": site.url("/d/"),
        "state": "fetched",
        "depth": 0,
        "referrer": None,
        "status": 200,
        "content_type": "text/html; charset=utf-8",
        "type": "html",
        "redirect": None,
        "noindex": False,
        "error": None,
        "title": "Home",
        "text": "Hello\n" + " ".join(text for _, text in links),
        "links": [{"url": site.url(path), "text": text, "nofollow": False} for path, text in links],
    }
    assert records[site.url("/d/gone")]["error"] == "HTTP 410 Gone"
    for path in ("/d/gone", "/d/broken", "/d/private", "/d/later"):
        assert re.search(rf"state +{states[path]}\n", run("why", site.url(path)).out)
    assert run("why", "--json", site.url("/never")).json == {"url": site.url("/never"), "state": "unknown"}


def test_a_terminal_shows_live_progress():
    ours, theirs = pty.openpty()
    with Web(hosts=4) as web, open(ours, "rb", buffering=0) as terminal:
        urls = plant(web, 40)
        flags = ("--nodes", 2, "--delay", 0.1, "--scope", "any", "--allow-networks", "127.0.0.0/8", "-o", "-")
        crawl = start("crawl", urls[0], *flags, stderr=theirs, env={"TERM": "xterm", "COLUMNS": "120"})
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while piece := terminal.read(4096):
                shown += piece
    assert pages(by_url(crawl.finish().out)) == set(urls)
    text = shown.decode()
    assert re.search(r"node +state +address +share +fetched +queued +errors", text) and re.search(r"n2 +up", text)
    assert "pages/s" in text and "Finished after" in text
    assert text.rindex("\x1b[?25h") > text.rindex("\x1b[?25l"), "the cursor is shown again"


def test_export_to_files_and_pipes():
    with Web() as web:
        web.site["*"] = page(*(f"/{n}" for n in range(20)), text="word " * 10_000)
        run("crawl", web.site.url(), "--delay", 0)
    assert run("export", "-o", "all.jsonl").err == "Wrote 21 records to all.jsonl.\n"
    assert by_url(Path("all.jsonl").read_text()) == export()
    assert "No space left" in run("export", "-o", "/dev/full", code=1).err

    reader = start("export", stdout=subprocess.PIPE)
    reader.stdout.readline()
    reader.stdout.close()
    assert reader.finish(None).err == ""
