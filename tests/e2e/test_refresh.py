"""`crawl --refresh` and `crawl --watch`, against real sites."""

import gzip
import json
import shutil
import signal
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from zipfile import ZipFile

import msgpack
import pytest
from msgspec.structs import replace
from warcio import ArchiveIterator

from ringcrawl.node.client.pages import Pages
from ringcrawl.node.client.stopped import Stopped
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.common.host_ids import host_id_of
from ringcrawl.node.config import files
from ringcrawl.node.export.output import Output
from ringcrawl.node.export.selection import Selection
from ringcrawl.node.export.source import Options
from ringcrawl.node.store.records import Store
from tests.support.command import export, run, start, until
from tests.support.web import Reply, Web, page, plain


def article(words, advert=""):
    text = f"This is an account of {words}, which runs on for long enough to be the main text of its page. " * 4
    return f"<title>Story</title><nav><a href='/'>Home</a> {advert}</nav><main><p>{text}</p></main>"


def tagged(request):
    if request.headers.get("if-none-match") == '"one"':
        return Reply(status=304)
    return Reply(article("tags"), headers={"ETag": '"one"'})


def records():
    return {
        (record := json.loads(line))["url"].rpartition("/")[2]: record
        for line in Path("out.jsonl").read_text().splitlines()
    }


def test_a_refresh_of_a_crawl_that_was_not_watched():
    with Web(hosts=1) as web:
        (site,) = web.sites
        names = ["/tagged", "/advert", "/edited", "/gone", "/failing", "/forbidden"]
        site["/"] = page(*names)
        for name in names:
            site[name] = article(name)
        site["/tagged"] = tagged
        run("crawl", site.url(), "--delay", 0, "--retries", 0)
        site.log.clear()
        site["/robots.txt"] = plain("User-agent: *\nDisallow: /forbidden")
        site["/advert"], site["/new"] = article("/advert", "<a href='/new'>Buy now</a>"), article("news")
        site["/edited"], site["/gone"], site["/failing"] = article("other things"), Reply(status=404), Reply(status=500)
        with closing(sqlite3.connect("ringcrawl-data/n1/store.sqlite")) as db, db:
            by_other_rules = msgpack.packb({"fingerprint": (1, None)})
            entry = (store := Store(db)).get(host_id_of(site.url(), "host"), site.url("/advert"))
            store._replace_body(entry.id, replace(store.body(entry), annotations=by_other_rules))
        said = run("crawl", "--refresh", "-o", "out.jsonl").err
        assert "1 new, 1 changed, 1 gone, 3 unchanged; 2 gave no answer" in said
        assert sorted(site.targets) == sorted(["/", "/robots.txt", "/sitemap.xml", "/new", *names[:-1]])
        assert [request.target for request in site.log if "if-none-match" in request.headers] == ["/tagged"]
        found = records()
        assert [found[name[1:]]["status"] for name in names] == [200, 200, 200, 404, 200, 200]
        assert "other things" in found["edited"]["text"]


def test_a_refresh_stores_what_differs_and_the_archives_have_what_came_before():
    def shop(price, n):
        beside = f"<aside><p>{price} euros</p></aside>"
        return {
            "/aside": article("kettles") + beside,
            "/link": article("fees").replace("</main>", f"<p>Read <a href='/fees/{n}'>the fees</a>.</p></main>"),
            "/header": Reply(article("maps"), headers={"X-Robots-Tag": f"max-snippet:{n}"}),
            "/same": Reply(gzip.compress(article("clocks").encode(), mtime=n), headers={"Content-Encoding": "gzip"}),
        }

    def archived(*statuses):
        with Stopped(Path("ringcrawl-data")) as stopped:
            Output("all.wacz", "wacz", Options(Selection(statuses))).write(Pages(stopped))
        found = {}
        with ZipFile("all.wacz") as package, package.open("archive/data.warc.gz") as file:
            for record in ArchiveIterator(file):
                if record.rec_type == "response":
                    name, date = (record.rec_headers[key] for key in ("WARC-Target-URI", "WARC-Date"))
                    capture = date, int(record.http_headers.get_statuscode()), record.content_stream().read()
                    found.setdefault(name.removeprefix(site.url("/")), []).append(capture)
            assert len(package.read("indexes/index.cdx").splitlines()) == sum(map(len, found.values()))
        return found

    with Web(hosts=1) as web:
        (site,) = web.sites
        later = {"/gone": Reply(status=404), "/locked": Reply(status=403), "/down": page(text="Back soon")}
        site.routes = shop(20, 1) | {name: article(f"puffins{name}") for name in later}
        site["/"] = page(*site.routes)
        run("crawl", site.url(), "--delay", 0, "--nodes", 2, "--exclude", "/fees/", "-o", "out.jsonl")
        first, since = records(), datetime.now(UTC).isoformat()
        site.routes |= shop(15, 2) | later
        assert "0 new, 3 changed, 1 gone, 4 unchanged." in run("crawl", "--refresh").err
    fresh = {url.removeprefix(site.url("/")): record for url, record in export("--since", since).items()}
    assert (
        fresh.keys() == {"aside", "link", "header", "gone", "locked", "down"} and "15 euros" in fresh["aside"]["text"]
    )
    diffs = {(c := json.loads(line))["url"]: c["diff"] for line in run("changes", "--json").out.splitlines()}
    assert diffs.keys() == set(map(site.url, ["/link", *later]))
    assert diffs[site.url("/link")] == f"- [the fees]({site.url('/fees/1')})\n+ [the fees]({site.url('/fees/2')})"
    shutil.rmtree("ringcrawl-data/n1")
    found = archived()
    for name, status in {"gone": 404, "locked": 403, "down": 200}.items():
        (date, _, body), newest = found[name]
        assert b"puffins" in body and date == first[name]["fetched_at"] < newest[0] and newest[1] == status
    assert len(found["same"]) == 1 and [status for _, status, _ in archived("200")["gone"]] == [200]


def test_watching_follows_a_sitemap_until_it_is_interrupted():
    def sitemap(**dates):
        entries = (
            f"<url><loc>{site.url('/' + name)}</loc><lastmod>{date}</lastmod></url>" for name, date in dates.items()
        )
        return Reply(f"<urlset>{''.join(entries)}</urlset>", type="application/xml")

    with Web(hosts=1) as web:
        (site,) = web.sites
        site["/"], site["/a"], site["/b"] = (article(name) for name in "/ab")
        site["/sitemap.xml"] = sitemap(a="2020-01-01")
        Path("watch.toml").write_text("[crawl]\nwatch = true\ndelay = 0\n[refresh]\nmin_interval = 0.2\n")
        process = start("crawl", site.url(), "--config", "watch.toml", "--policy", "uniform", "-o", "out.jsonl")
        until(lambda: "/a" in site.targets)
        site["/a"], site["/sitemap.xml"] = article("more"), sitemap(a="2020-01-01T10:00Z", b="junk")
        until(lambda: "/b" in site.targets and site.targets.count("/a") > 1 and site.targets[-1] == "/sitemap.xml")
        process.send_signal(signal.SIGINT)
        process.finish()
        assert "more" in records()["a"]["text"] and "b" in records()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[crawl]\npolicy = 'uniform'", r"belongs under \[refresh\]"),
        ("[refresh]\nwatch = true", r"belongs under \[crawl\]"),
        ("[refresh]\npolicy = 'often'", "policy must be"),
        ("[refresh]\nmax_interval = 5", r"min_interval \(300\) must not be above"),
    ],
)
def test_a_mistake_in_the_table_is_named(text, complaint):
    Path("file.toml").write_text(text)
    with pytest.raises(RingcrawlError, match=complaint):
        files.load(Path("file.toml"))


def test_a_policy_may_be_written_with_capitals():
    Path("file.toml").write_text("[refresh]\npolicy = 'Uniform'")
    assert files.load(Path("file.toml")).crawl.policy == "uniform"


def test_a_refresh_does_not_wait_for_a_host_that_now_asks_for_days_between_requests():
    with Web() as web:
        web.site["*"] = page("/a", "/b")
        run("crawl", web.site.url(), "--delay", 0, "--no-avoid-traps")
        web.site["/robots.txt"] = plain("User-agent: *\nCrawl-delay: 99999")
        assert "3 gave no answer or were forbidden" in run("crawl", "--refresh", code=1).err
