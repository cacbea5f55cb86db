"""One rendered crawl of pages that grow as they are scrolled, and its archive in ReplayWeb.page."""

import gzip
import io
import json
import os
import re
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from warcio.archiveiterator import ArchiveIterator

from ringcrawl.node.client.pages import Pages
from ringcrawl.node.client.stopped import Stopped
from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.export.output import Output
from ringcrawl.node.export.source import Options
from ringcrawl.node.plugins.render import chromium
from tests.support import files
from tests.support.command import by_url, run
from tests.support.web import Reply, Web, plain

try:
    chromium()
except RingcrawlError as error:
    pytest.skip(str(error), allow_module_level=True)

VIEWER = os.environ.get("REPLAYWEBPAGE")
SECRET = "0f3a9c27d41b85e6"
HELPERS = """<!doctype html><style>p { height: 300px; margin: 0 }</style><body><script>
const rows = (name, from, to) => Array.from({length: to - from}, (_, n) => `<p>${name} ${from + n}.</p>`).join("");
const add = (where, html) => where.insertAdjacentHTML("beforeend", html);
const seen = (target, then) => new IntersectionObserver(([e]) => e.isIntersecting && then()).observe(target);
</script>"""
APP = """
import { load } from "./load.js";
let n = 0, busy = false;
const more = async () => {
  if (busy || n == 3) return;
  busy = true; add(feed, await load(`/posts/${n++}`)); busy = false;
};
more();
addEventListener("scroll", () => innerHeight + scrollY > document.body.offsetHeight - 100 && more());
load("/");
"""
PAGES = {
    "/": '<img id=photo src=/photo.png><main id=feed></main><script type=module src="/app.js"></script>',
    "/lists": """<div id=box style="height: 400px; overflow: auto"><div id=inner></div><hr id=end></div>
        <p></p><p></p><p></p><section id=late><p>Loading</p></section><img id=lazy><p></p><p></p><p></p>
        <div id=frame style="height: 6000px; box-sizing: border-box"></div><script>
        let n = 0;
        seen(end, () => n < 9 && add(inner, rows("Box", n, n += 3)));
        seen(late, () => late.innerHTML = rows("Late", 0, 1));
        seen(lazy, () => lazy.src = "/lazy.png");
        const draw = () => {
          const first = Math.min(16, Math.max(0, Math.floor(-frame.getBoundingClientRect().top / 300)));
          frame.style.paddingTop = `${first * 300}px`;
          frame.innerHTML = rows("Window", first, first + 4);
        };
        let timer;
        draw(); addEventListener("scroll", () => { clearTimeout(timer); timer = setTimeout(draw, 40) })</script>""",
    "/recycled": """<div style="height: 1500px"><div id=list style="position: fixed"></div></div><script>
        add(list, rows("Row", 0, 4));
        onscroll = () => [...list.children].forEach((row, n) => row.firstChild.data = `Row ${scrollY + n}.`)
        </script>""",
}


def posts(request):
    if "x-view" not in request.headers:
        return plain("no", 406)
    text = f"<p style='height: 900px'>Post {request.target[-1]}. <i hidden>{request.headers['x-login']}</i></p>"
    return Reply(gzip.compress(text.encode()), headers={"Content-Encoding": "gzip"})


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    with Web() as web:
        site = web.site
        site.routes = {target: HELPERS + markup for target, markup in PAGES.items()}
        site["/"] = lambda request: plain("data") if "x-view" in request.headers else HELPERS + PAGES["/"]
        site["/app.js"] = Reply(APP, type="text/javascript")
        load = 'export const load = async (u) => (await fetch(u, {headers: {"X-View": 1, "X-Token": "own"}})).text()'
        site["/load.js"] = Reply(load, type="text/javascript")
        site["/photo.png"] = site["/lazy.png"] = Reply(files.image("PNG"), type="image/png")
        site.routes |= {f"/posts/{n}": posts for n in range(3)}
        flags = "--render", ".", "--requisites", "--delay", 0, "--host-concurrency", 4
        flags += "--header", f"X-Login: {SECRET}", "--data", folder / "data", "--nodes", 1
        records = by_url(run("crawl", *map(site.url, PAGES), *flags, "-o", "-").out)
    records = {url.removeprefix(site.url("")): record for url, record in records.items()}
    with Stopped(folder / "data") as stopped:
        Output(str(folder / "site.wacz"), "wacz", Options()).write(Pages(stopped))
    return SimpleNamespace(site=site, records=records, wacz=(folder / "site.wacz").read_bytes())


def test_scrolling_and_its_archive(crawl):
    """One test, so that one worker makes the crawl."""
    check_scrolling(crawl.records)
    check_archive(crawl)
    if not VIEWER:
        pytest.skip("all but the replay passed, which needs REPLAYWEBPAGE: the folder of npm's replaywebpage")
    check_replay(crawl.site.url(), crawl.wacz)


def check_scrolling(records):
    def numbers(target, name):
        return [int(number) for number in re.findall(rf"{name} (\d+)\.", records[target]["text"])]

    assert numbers("/", "Post") == [0, 1, 2]
    assert [numbers("/lists", name) for name in ("Box", "Late", "Window")] == [[*range(9)], [0], [*range(20)]]
    assert "Loading" not in records["/lists"]["text"] and records["/lazy.png"]["status"] == 200
    assert records["/"]["error"] is records["/lists"]["error"] is None
    assert "replaced its text as it was scrolled" in records["/recycled"]["error"]


def check_archive(crawl):
    assert crawl.site.targets.count("/posts/2") == 1 and "/posts/2" not in crawl.records
    with zipfile.ZipFile(io.BytesIO(crawl.wacz)) as package:
        warc, index, pages = map(package.read, ("archive/data.warc.gz", "indexes/index.cdx", "pages/pages.jsonl"))
    payloads = [record.content_stream().read() for record in ArchiveIterator(io.BytesIO(warc))]
    assert b"data" in payloads and any(b"Post 2." in each for each in payloads)
    whole = gzip.decompress(warc).lower() + b"".join(payloads)
    assert b"x-view: 1" in whole and b"x-token: own" not in whole and SECRET.encode() not in whole
    entries = [json.loads(line.split(b" ", 2)[2]) for line in index.splitlines()]
    assert [each["mime"] for each in entries if each["url"] == crawl.site.url()] == ["text/html"]
    assert b"/posts/" not in pages


def viewer(request):
    name = request.target.partition("?")[0].rpartition("/")[2]
    return Reply(Path(VIEWER, name).read_bytes(), type="text/javascript") if name.endswith(".js") else plain("", 404)


def ranges(data):
    def answer(request):
        if not (wanted := re.fullmatch(r"bytes=(\d*)-(\d*)", request.headers.get("range", ""))):
            return Reply(data, type="application/zip", headers={"Accept-Ranges": "bytes"})
        start = int(wanted[1]) if wanted[1] else max(0, len(data) - int(wanted[2]))
        part = data[start : int(wanted[2]) + 1 if wanted[1] and wanted[2] else None]
        headers = {"Content-Range": f"bytes {start}-{start + len(part) - 1}/{len(data)}"}
        reply = bytes(Reply(part, 206, "application/zip", headers))
        return reply.removesuffix(part) if request.method == "HEAD" else reply

    return answer


def check_replay(url, wacz):
    """The crawled site is gone by now."""
    from playwright.sync_api import expect, sync_playwright

    with Web() as web, sync_playwright() as driver:
        site = web.site
        site["*"] = viewer
        only_here = f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {site.host}"
        browser = driver.chromium.launch(
            executable_path=chromium(), args=[only_here, "--no-proxy-server", "--disable-gpu"]
        )
        tab = browser.new_page()
        site["/site.wacz"] = ranges(wacz)
        site["/"] = f"""<script src=/ui.js></script>
            <replay-web-page source=/site.wacz url={url} embed=replayonly style="height: 600px"></replay-web-page>"""
        tab.goto(site.url())
        page = tab.frame_locator("iframe").frame_locator("iframe")
        expect(page.locator("#feed")).to_contain_text("Post 0.", timeout=60_000)
        expect(page.locator("#photo")).not_to_have_js_property("naturalWidth", 0)
        page.locator("#feed").evaluate("() => scrollTo(0, 9999)")
        expect(page.locator("#feed")).to_contain_text("Post 1.", timeout=30_000)
