"""Searching real crawls: a running ring, and its folder afterwards."""

import json
import os
import random
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from ringcrawl import LocalRing, RingcrawlError
from ringcrawl.node.client.pages import Pages
from ringcrawl.node.client.stopped import Stopped
from ringcrawl.node.plugins.search import calls, catalog, feeder, offline
from ringcrawl.node.plugins.search.client import search_when_built
from ringcrawl.node.plugins.search.coordinator import Coordinator
from ringcrawl.node.plugins.search.indexing import Replay
from ringcrawl.node.plugins.search.links import OTHER_ANCHORS, OWN_ANCHORS, weigh
from ringcrawl.node.plugins.search.messages import Search
from ringcrawl.node.plugins.search.moves import movers
from ringcrawl.node.plugins.search.offline import Offline
from ringcrawl.node.plugins.search.outline import Outline
from ringcrawl.node.plugins.search.replay import replay
from ringcrawl.node.store.folder import STORE
from ringcrawl.protocol import messages as m
from tests.support.command import run, until
from tests.support.samples import of_each_kind
from tests.support.web import Reply, Web, page, redirect


def urls(results):
    assert not results.partial
    return {hit.url for hit in results.hits}


def find(data, query, **options):
    with Stopped(data) as crawl:
        return search_when_built(crawl, Search(query, 100, **options))


def search_processes(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [int(child) for child in children if "search" in Path(f"/proc/{child}/cmdline").read_text()]


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    """A ring that still runs, and the pages that say "common"."""
    with Web(hosts=6) as web:
        a, b, c, *_ = web.sites
        for number, site in enumerate(web.sites):
            site["/"] = page(a.url("/hub"), title=f"Home {number}", text=f"common word{number}")
        a["/hub"] = page(
            (b.url("/moved"), "zeppelin"),
            *("/secret", "/absent", "/style.css", "/listing.xml", "/dated", "/modified", "/bridge"),
            title="Hub \x1b[31m",
            text=f'common <a rel="nofollow" href="{c.url("/target")}">quagga</a>',
        )
        b["/moved"] = redirect(c.url("/target"))
        c["/target"] = page(title="Target", text="common airship")
        menu = "".join(f'<li><a href="/#{n}">Maintenance and safety of the harbour, part {n}</a>' for n in range(40))
        story = "这座大桥建于上世纪六十年代，是连接南北交通的重要通道。当时的建设者克服了许多困难，用了八年时间才完成。"
        a["/bridge"] = Reply(f'<html lang="en"><meta charset="utf-8"><nav><ul>{menu}</ul></nav><main><p>{story}</main>')
        a["/secret"] = page(text="common hidden", head='<meta name="robots" content="noindex">')
        a["/absent"] = Reply(page(text="common missing"), 404)
        a["/style.css"] = Reply(".common {}", type="text/css")
        a["/listing.xml"] = Reply(f"<urlset><url><loc>{a.url('/#common')}</loc></url></urlset>", type="text/xml")
        a["/dated"] = page(title="One", text="common era", head='<meta name="date" content="2001-02-03">')
        a["/modified"] = Reply(page(text="common era too"), headers={"Last-Modified": "Sat, 01 Jan 2011 00:00:00 GMT"})
        seeds = [site.url("/") for site in web.sites]
        data = tmp_path_factory.mktemp("search") / "data"
        with LocalRing(data, 3, seeds=seeds, delay=0, index=True, avoid_traps=False) as ring:
            ring.wait(30)
            assert all(catalog.read_summary(data / name / "search") for name in ring.pids)
            yield ring, web, {*seeds, a.url("/hub"), a.url("/dated"), a.url("/modified"), c.url("/target")}


@pytest.fixture
def copied(crawled, tmp_path):
    return Path(shutil.copytree(crawled[0].data, tmp_path / "copy"))


def test_a_ring_finds_pages_and_their_anchors_and_leaves_out_the_rest(crawled):
    ring, web, common = crawled
    a, _, c, *_ = web.sites
    assert urls(ring.search("common", limit=100)) == common
    assert urls(ring.search("zeppelin")) == {a.url("/hub"), c.url("/target")}
    assert urls(ring.search("quagga")) == {a.url("/hub")}
    assert [hit.date for hit in ring.search("era", sort="date").hits] == [1293840000000, 981158400000]


def test_the_language_is_that_of_the_content_and_not_of_the_menu(crawled):
    ring, web, _ = crawled
    assert urls(ring.search("大桥 lang:zh")) == {web.sites[0].url("/bridge")}
    assert not urls(ring.search("大桥 lang:en"))


def test_the_command_takes_a_dash_and_keeps_the_terminal_safe(crawled, copied):
    out = run("search", "-airship", "zeppelin", "--data", copied).out
    assert "/hub" in out and "/target" not in out and "\x1b" not in out
    hits = json.loads(run("search", "airship", "--json", "--data", crawled[0].data).out)
    assert [hit["title"] for hit in hits] == ["Target"] and hits[0].keys() >= {"url", "snippet", "score"}


def test_the_command_searches_several_crawls_and_says_what_it_did(crawled, copied):
    both = "--data", crawled[0].data, "--data", copied
    hits = run("search", "airshpi", "--json", *both).json
    assert sorted((hit["crawl"], hit["title"]) for hit in hits) == [("copy", "Target"), ("data", "Target")]
    said = run("search", "airshpi", "-quagga", *both)
    assert "[copy] Target" in said.out and "results for: airship -quagga" in said.err and "by: -quagga" in said.err


def test_other_processes_build_the_same_index(crawled, copied, monkeypatch):
    before = find(copied, "common")
    for name in ("n1", "n2", "n3"):
        shutil.rmtree(copied / name / "search")
    monkeypatch.setattr(feeder, "_FEW", 0)
    monkeypatch.setattr(offline, "cores", lambda: 2)
    assert find(copied, "common") == before


def test_a_damaged_index_is_rebuilt_to_the_same_results(crawled, copied):
    before = find(copied, "common")
    shutil.rmtree(copied / "n1/search/index")
    for path in (copied / "n2/search/index").glob("*.idx"):
        path.write_bytes(b"rubbish")
    (copied / "n3/search/catalog.sqlite").write_bytes(b"rubbish" * 1000)
    (copied / "n3/search/summary.json").unlink()
    assert find(copied, "common") == before
    assert urls(before) == crawled[2]


def test_results_are_partial_only_when_the_copies_do_not_cover(crawled, copied):
    for name in ("n1", "n2", "n3"):
        shutil.rmtree(copied / name / "search")
    shutil.rmtree(copied / "n1")
    with ThreadPoolExecutor() as pool:  # searches at once share the building
        assert [*map(urls, pool.map(find, [copied] * 3, ["common"] * 3))] == [crawled[2]] * 3
    assert len(urls(find(copied, "zeppelin"))) == 2
    shutil.rmtree(copied / "n2")
    assert "n1 is left out" in find(copied, "common").partial


def test_a_refresh_is_followed(crawled, tmp_path):
    site = crawled[1].sites[5]
    site["/r/"] = page(("a", "ocelot"), "b")
    site["/r/a"], site["/r/b"] = page(title="A", text="before"), page(title="B", text="doomed")
    for refresh in (False, True):
        with LocalRing(tmp_path, seeds=[site.url("/r/")], delay=0, refresh=refresh) as ring:
            ring.wait(30)
            assert not search_processes(ring.pids["n1"])
        found = {word: len(urls(find(tmp_path, word))) for word in ("before", "after", "doomed", "ocelot")}
        assert list(found.values()) == ([0, 1, 0, 0] if refresh else [1, 0, 1, 2])
        site["/r/"] = page(("a", "margay"), "b")
        site["/r/a"], site["/r/b"] = page(title="A", text="after"), Reply("gone", 410)


def test_noise_is_not_taken_for_a_change_that_moved_the_results(crawled, tmp_path):
    site, rankings = crawled[1].sites[4], []
    noisy, edited = site.url("/noisy"), site.url("/edited")
    for refresh in (False, True):
        site["/noisy"] = page(title="Noisy", text="otter den", head=f"<script>nonce = {refresh:d}</script>")
        site["/edited"] = page(title="Edited", text="otter " + ("cubs play" if refresh else "swims home"))
        with LocalRing(tmp_path, seeds=[noisy, edited], delay=0, refresh=refresh) as ring:
            ring.wait(30)
        with Stopped(tmp_path) as crawl, closing(Offline(crawl)) as indexes:
            request = Replay({0: (Search("otter"), [])}, "host")
            rankings += replay(request, "n1", tmp_path / "n1" / STORE, indexes, Coordinator(indexes)).rankings.values()
            versions = [found.page.result.version for found in Pages(crawl).look([noisy, edited]).values()]
    before, after = rankings
    assert versions == [1, 1]
    assert movers(before, replace(after, places=[])) == [edited]  # as if both had left the results


def test_a_call_that_cannot_be_read_or_served_is_refused(crawled):
    remote = crawled[0].remote
    for call, words in [
        (m.Call("search", b"rubbish"), "could not read"),
        (m.Call("search", m.encode(Search("common", limit=10**6))), "could not read"),
        (m.Call("search", m.encode(m.Stop())), "could not read"),
        (m.Call("absent", b""), "no plug-in 'absent'"),
    ]:
        with pytest.raises(RingcrawlError, match=words):
            remote.call(call)


def test_every_kind_of_message_survives_the_trip():
    for request in of_each_kind(calls.Request):
        assert calls.read_request(calls.call(request).data) == request
    for reply in of_each_kind(calls.Reply):
        assert calls.unwrap(calls.wrap(reply)) == reply


def test_a_frozen_node_and_a_killed_search_process_lose_nothing(crawled):
    ring, _, common = crawled
    (first,) = search_processes(pid := ring.pids["n2"])
    os.kill(pid, signal.SIGSTOP)
    try:
        began = time.monotonic()
        assert urls(ring.search("common", limit=100)) == common
        assert time.monotonic() - began < 8
        os.kill(first, signal.SIGKILL)
    finally:
        os.kill(pid, signal.SIGCONT)
    until(lambda: set(search_processes(pid)) - {first}, "another search process")
    assert urls(ring.search("common", limit=100)) == common


@pytest.mark.parametrize("seed", range(3))
def test_importance_is_pagerank_whatever_a_node_holds_and_anchors_are_bounded(seed):
    rng, size = random.Random(seed), 120
    links = {n: {0, *rng.sample(range(size), rng.randrange(6))} - {n} for n in range(size)}
    outlines = [(n, Outline(n % 2, True, None, [(t, [f"from {n}"]) for t in links[n]])) for n in links]
    ranks = [0.15] * size
    for _ in range(60):
        ranks = [0.15 + 0.85 * sum(ranks[n] / len(links[n]) for n in links if t in links[n]) for t in links]
    whole = list(weigh(lambda: outlines, range(size)))
    assert [importance for _, importance, _ in whole] == pytest.approx(ranks, rel=0.08)
    assert len(whole[0][2].split("\n")) == OWN_ANCHORS + OTHER_ANCHORS
    assert list(weigh(lambda: outlines, range(0, size, 3))) == whole[::3]
