"""Real crawls with the machine's Chromium."""

import json
import os
import re
import select
import socket
from contextlib import suppress
from pathlib import Path

import pytest

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.plugins.render import chromium
from tests.support.command import by_url, free_address, run, start, until
from tests.support.web import Reply, Web, page, plain, redirect

try:
    chromium()
except RingcrawlError as error:
    pytest.skip(str(error), allow_module_level=True)

ESCAPES = """
const at = "ADDRESS", url = `http://${at}/`, add = (html) => document.body.insertAdjacentHTML("beforeend", html);
const worker = (code) => URL.createObjectURL(new Blob([code], {type: "text/javascript"}));
const attempts = [
  () => fetch(url), () => fetch("/away"), () => import(url), () => fetch("file:///etc/passwd"),
  () => new WebSocket(`ws://${at}/`), () => new EventSource(url), () => navigator.sendBeacon(url, "x"),
  () => new WebTransport(`https://${at}/`).ready, () => open(url),
  () => new Worker(worker(`fetch("${url}"); new WebSocket("ws://${at}/")`)),
  () => new SharedWorker(worker(`fetch("${url}")`)), () => navigator.serviceWorker.register("/app.js"),
  () => add(["preconnect", "prefetch", "stylesheet"].map((rel) => `<link rel=${rel} href=${url}>`).join("")),
  () => add(`<img src=${url}><iframe src=${url}></iframe><object data=${url}></object>`),
  () => Object.assign(document.createElement("a"), {href: url, download: "x"}).click(),
  async () => {
    const urls = [`stun:${at}`, `turn:${at}?transport=tcp`];
    const peer = window.peer = new RTCPeerConnection({iceServers: [{urls, username: "u", credential: "c"}]});
    peer.createDataChannel("x");
    await peer.setLocalDescription();
  },
];
for (const attempt of attempts) (async () => attempt())().catch(() => {});
setTimeout(() => show(`tried ${attempts.length}`), 700);
"""


def app(code):
    return f'<title>Shell</title><div id="root"></div><script src="/app.js"></script><script>{code}</script>'


def script(code):
    return Reply(code, type="text/javascript")


def serve(site):
    site["/robots.txt"] = plain("User-agent: *\nDisallow: /private")
    site["/app.js"] = script("const show = (html) => root.innerHTML += html, text = (r) => r.text();")


def descendants(pid):
    parents = {}
    for each in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            parents[int(each)] = int(Path(f"/proc/{each}/stat").read_text().rpartition(") ")[2].split()[1])
    found = [pid]
    for each in found:
        found += [child for child, parent in parents.items() if parent == each]
    return found[1:]


def alive(pid):
    with suppress(OSError):
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    return False


def test_pages_are_built_within_the_rules():
    address = free_address()
    host, port = address.split(":")
    with (
        Web(hosts=2) as web,
        socket.create_server((host, int(port))) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        udp.bind((host, int(port)))
        site, other = web.sites
        serve(site)
        site["/"] = Reply(
            app(f"""
            alert("hello"); document.title = "Café";
            for (const url of ["/private", "/excluded", "{other.url("/secret")}"]) fetch(url).then(text).then(show);
            fetch("/posted", {{method: "POST"}});
            show("<img src=/photo.png><noscript>No scripts</noscript><p id=host>slotted</p>");
            const load = () => fetch("/data", {{headers: {{"X-Key": "k"}}}});
            setTimeout(() => import("/moved.js").then(load).then(text).then((html) => {{
              show(html); host.attachShadow({{mode: "open"}}).innerHTML = "shadow <slot></slot>";
            }}), 700)"""),
            type="text/html",
            headers={"Set-Cookie": "visit=1"},
        )
        site["/moved.js"] = redirect("/lib/main.js")
        site["/lib/main.js"] = script('import "./part.js"')
        site["/lib/part.js"] = script("")
        site["/data"] = lambda request: plain(f"<a href=/leaves>{request.headers['cookie']}</a>")
        site["/leaves"] = app('location = "/plain"') + "<p>Still here</p>"
        site["/plain"] = page(title="Plain")
        site["/escapes"] = app(ESCAPES.replace("ADDRESS", address))
        site["/away"] = redirect(f"http://{address}/")
        site["/empty"] = app('fetch("/private").then(text).then(show)')
        other["/secret"] = plain("another origin's text")
        seeds = [site.url(target) for target in ("/", "/escapes", "/empty")]
        flags = ["--delay", 0, "--host-concurrency", 3, "--exclude", "excluded", "--allow-networks", other.host]
        done = run("crawl", *seeds, *flags, "--render", "/(|leaves|escapes|empty)$", "--requisites", "-o", "out.jsonl")
        assert select.select([tcp, udp], [], [], 0)[0] == []
    records = by_url(Path("out.jsonl").read_text())
    home, leaves = records[site.url("/")], records[site.url("/leaves")]
    assert (home["title"], home["text"], home["error"]) == ("Café", "shadow slotted\nvisit=1", None)
    assert (leaves["text"], [link["url"] for link in leaves["links"]]) == ("Still here", [site.url("/plain")])
    assert records[site.url("/plain")]["title"] == "Plain"
    assert records[site.url("/escapes")]["text"] == "tried 16"
    assert "/private: forbidden by robots.txt" in records[site.url("/empty")]["error"]
    assert "shell" not in done.err
    assert {"/private", "/excluded", "/posted"}.isdisjoint(site.targets)
    assert [site.targets.count(target) for target in ("/", "/robots.txt", "/photo.png")] == [1, 1, 1]
    assert site.targets.count("/app.js") <= 4  # three pages may miss the cache together, and it is a requisite
    assert records[site.url("/lib/part.js")]["status"] == 200
    assert [r.headers.get("x-key") for r in site.log if r.target == "/data"] == ["k"]
    assert next(r.headers["origin"] for r in other.log if r.target == "/secret") == site.url("")
    assert "another origin" not in json.dumps(home)


def test_an_endless_page_costs_itself_and_the_browser_dies_with_the_node():
    with Web() as web:
        site = web.site
        serve(site)
        site["/"] = "<a href=/0>Next</a><script>for (;;);</script>"
        begin = app("const r = new XMLHttpRequest(); r.open('GET', '/begun', false); r.send(); for (;;);")
        for n in range(20):  # on a busy machine, a page may time out before its script has begun
            site[f"/{n}"] = f"<a href=/{n + 1}>Next</a>{begin}"
        crawl = start("crawl", site.url("/"), "--delay", 0, "--timeout", 3, "--render", ".", "--data", "data")
        until(lambda: "/begun" in site.targets)
        record = by_url(run("export", "--data", "data", code=None).out)[site.url("/")]
        family = descendants(crawl.pid)
        assert any("chrom" in Path(f"/proc/{pid}/comm").read_text() for pid in family if alive(pid))
        os.kill(family[0], 9)
        crawl.kill()
        until(lambda: not any(map(alive, family)))
    assert (record["text"], record["error"]) == ("Next", "rendering failed: timeout after 3 s")


def test_a_check_believes_the_browser_and_keeps_pages_that_are_loaded_ahead():
    with Web() as web:
        serve(site := web.site)
        ahead = "<p>A page with text of its own. " * 30 + "<a href=/next>n</a><link rel=prefetch href=/next>"
        ahead += "<link rel=preload as=fetch href=/later><a href=/later>l</a>"
        site["/"] = app('for (const url of ["/data", "/lost"]) fetch(url, {headers: {"X-Key": "k"}})') + ahead
        site["/data"] = lambda request: plain("a", 200 if "x-key" in request.headers else 406)
        site["/later"] = site["/next"] = page("/beyond")
        site["/shell"] = app("")
        flags = "--delay", 0, "--retries", 0, "--render", "/$", "--max-depth", 0, "--json"
        report = run("check", site.url(), site.url("/shell"), *flags, code=1).json
    assert report["summary"]["pages"] == 2  # as a requisite, /next would have been read beyond max_depth
    assert [link["url"] for link in report["links"]] == [site.url("/lost")]
    assert [each["url"] for each in report["unread"]] == [site.url("/shell")]


def test_a_login_goes_only_where_a_browser_would_send_it():
    def private(request):
        given = " ".join(name for name in ("authorization", "cookie") if name in request.headers) or "nothing"
        origin = request.headers.get("origin", "*")
        cors = {"Access-Control-Allow-Origin": origin, "Access-Control-Allow-Credentials": "true"}
        return Reply(f"show('{request.target}: {given};')", type="text/javascript", headers=cors)

    with Web(2) as web, Web([web.site.host]) as beside:
        home, foreign = web.sites
        asking = f"""
            const ask = (path, credentials) => fetch("{home.url()}" + path, {{credentials}}).then(text).then(eval);
            ask("plain", "same-origin"), ask("include", "include"), ask("omit", "omit"), ask("x?do=delete", "include");
            document.body.append(Object.assign(document.createElement("script"), {{src: "{home.url()}tag"}}));"""
        for site in (home, foreign, beside.site):
            serve(site)
            site["/"] = app(asking)
        home["*"] = private
        home["/"] = app(asking) + page(foreign.url(), beside.site.url())
        flags = ["--scope", "any", "--allow-networks", "127.0.0.0/8", "--render", "/$", "--delay", 0, "--no-sitemaps"]
        login = ["--auth", "ann:pw-5f1c9a77", "--header", "Cookie: sid=93aa41c0"]
        records = by_url(run("crawl", home.url(), *flags, *login, "-o", "-").out)

    def got(site):
        return dict(re.findall(r"/(\w+): ([a-z ]+);", records[site.url()]["text"]))

    both = "authorization cookie"
    assert got(home) == {"plain": both, "include": both, "tag": both, "omit": "nothing"}
    assert got(beside.site) == {"plain": "nothing", "include": "cookie", "tag": "cookie", "omit": "nothing"}
    assert got(foreign) == dict.fromkeys(["plain", "include", "tag", "omit"], "nothing")
    assert "/x?do=delete" not in home.targets
