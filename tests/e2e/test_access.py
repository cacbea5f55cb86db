"""Logins, certificates and proxies, through the client and through the command."""

import asyncio
import base64
import gzip
import socket
import sqlite3
import time
from contextlib import closing
from ipaddress import ip_network
from pathlib import Path

import pytest
import trustme
import uvloop

from ringcrawl.node.common.packing import unpack
from ringcrawl.node.config.access import Access
from ringcrawl.node.config.logins import build
from ringcrawl.node.config.settings import LoginSettings, NetworkSettings
from ringcrawl.node.fetch import transport
from ringcrawl.node.fetch.client import Client
from ringcrawl.protocol.codes import ErrorCode
from tests.support.command import by_url, free_address, run
from tests.support.proxy import Proxy, deaf
from tests.support.web import Reply, Web, page, redirect

PASSWORD, KEY, SESSION, RENEWED = "pw-5f1c9a77", "key-0b7d22e1", "sid-93aa41c0", "sid-77e0d1b5"
BASIC = base64.b64encode(f"ann:{PASSWORD}".encode()).decode()
PROXY_PASSWORD, PROXY_BASIC = "px@4c1d8e02", base64.b64encode(b"bob:px@4c1d8e02").decode()
SECRETS = (PASSWORD, KEY, SESSION, RENEWED, BASIC, PROXY_PASSWORD, PROXY_BASIC)


def fetch(access, *urls, together=False, per_address=8, **options):
    terms = {"jar": "one", "user_agent": "test", "timeout": 5, "max_size": 10**6, "trusted": False}
    terms |= {"networks": [ip_network("127.0.0.0/8")], "cleared": lambda: True} | options

    async def main():
        client = Client(100, per_address, access)
        try:
            gets = (client.get(url, **terms) for url in urls)
            return await asyncio.gather(*gets) if together else [await get for get in gets]
        finally:
            await client.close()

    return uvloop.run(main())


def login(site):
    headers = {"X-Api-Key": KEY, "Cookie": f"sessionid={SESSION}"}
    return LoginSettings(origin=site.url(), user="ann", password=PASSWORD, headers=headers)


def leaked(*things):
    return [secret for secret in SECRETS if secret in repr(things)]


def through(proxy, user="", **network):
    return build([], NetworkSettings(proxy=f"http://{user}{proxy.address}", **network))


@pytest.fixture
def ca():
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    return authority


@pytest.fixture
def names(monkeypatch):
    """DNS is a table."""
    table = {}

    def look_up(host, *_, **__):
        host = host.decode() if isinstance(host, bytes) else host
        if host.startswith("127.") or host in table:
            return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (each, _[0] or 0)) for each in table.get(host, [host])]
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return table


def test_a_login_and_its_renewed_cookie_go_to_one_origin_only():
    with Web(2) as web, Web([web.site.host]) as other_port:
        web.site["*"] = Reply(headers={"Set-Cookie": f"sessionid={RENEWED}; Path=/; Domain={web.site.host}"})
        urls = [site.url() for site in (web.site, web.site, web.sites[1], other_port.site)]
        responses = fetch(build([login(web.site)]), *urls)
    first, second = (request.headers for request in web.site.log)
    assert (first["authorization"], first["x-api-key"]) == (f"Basic {BASIC}", KEY)
    assert (first["cookie"], second["cookie"]) == (f"sessionid={SESSION}", f"sessionid={RENEWED}")
    assert len(others := web.sites[1].log + other_port.log) == 2
    assert not leaked(others, responses)
    assert responses[0].request.startswith(b"GET / HTTP/1.1\r\nHost: ")
    assert responses[0].request.endswith(b"zstd\r\n\r\n")


def test_a_login_for_https_is_not_sent_over_http():
    with Web() as web:
        fetch(build([LoginSettings(origin=f"https://{web.site.host}:{web.port}", headers={"A": KEY})]), web.site.url())
    assert len(web.log) == 1
    assert not leaked(web.log)


def test_no_cookie_is_kept_in_a_request():
    with Web() as web:
        web.site["*"] = Reply(headers={"Set-Cookie": "a=b"})
        _, second = fetch(None, web.site.url(), web.site.url())
    assert (web.log[1].headers["cookie"], b"a=b" in second.request) == ("a=b", False)
    assert b"Set-Cookie: a=b" in second.head


def test_echoes_are_blanked_and_other_text_is_left():
    with Web() as web:
        web.site["/"] = lambda request: Reply(f"<p>{request.headers} {PASSWORD}", headers={"X-Seen": request.headers})
        web.site["/zip"] = Reply(gzip.compress(f"a {KEY} b".encode()), headers={"Content-Encoding": "gzip"})
        web.site["/clean"] = Reply(packed := gzip.compress(b"ann"), headers={"Content-Encoding": "gzip"})
        web.site["/away"] = redirect(f"/next?key={KEY}")
        web.site["/junk"] = f"{'-' * 30}{KEY}".encode()
        urls = map(web.site.url, ("/", "/zip", "/clean", "/away", "/junk"))
        _, zipped, clean, _, junk = responses = fetch(build([login(web.site)]), *urls)
    assert not leaked(responses)
    assert (zipped.body, b"gzip" in zipped.head) == (b"a ************ b", False)
    assert (clean.body, clean.head) == (packed, bytes(web.site.routes["/clean"]).removesuffix(packed))
    assert junk.error == "the answer is not HTTP"


def test_saved_cookies_keep_their_paths_also_on_localhost():
    Path("c.txt").write_text(".localhost\tTRUE\t/\tFALSE\t0\ta\t1\nlocalhost\tFALSE\t/in\tFALSE\t9999999999999\tb\t2\n")
    with Web(["127.0.0.1"]) as web:
        base = f"http://localhost:{web.port}"
        fetch(build([LoginSettings(origin=base, cookies="c.txt")]), f"{base}/inner", f"{base}/in/x")
    assert [request.headers["cookie"] for request in web.log] == ["a=1", "b=2; a=1"]


def test_a_ca_adds_to_the_default_roots(ca, monkeypatch):
    (usual := trustme.CA()).cert_pem.write_to_path("usual.pem")
    monkeypatch.setenv("SSL_CERT_FILE", "usual.pem")
    with Web(ca=ca) as private, Web(ca=usual) as public, Web(ca=trustme.CA()) as unknown:
        responses = fetch(build([], NetworkSettings(ca="ca.pem")), *(w.site.url() for w in (private, public, unknown)))
    assert [response.code for response in responses] == [None, None, ErrorCode.CERTIFICATE]


def test_a_proxy_relays_http_and_tunnels_https(ca):
    with Web() as plain, Web(ca=ca) as secure, Proxy(authorization=f"Basic {PROXY_BASIC}") as proxy:
        urls = [plain.site.url("/a?b"), secure.site.url("/c")]
        responses = fetch(through(proxy, "bob:px%404c1d8e02@", ca="ca.pem"), *urls, *urls)
        lines = [head.partition(" HTTP")[0] for head in proxy.heads]
        missing, wrong = (fetch(through(proxy, user, ca="ca.pem"), *urls) for user in ("", f"bob:{PASSWORD}@"))
    assert [response.status for response in responses] == [404] * 4
    assert lines == [f"GET {urls[0]}", f"CONNECT {secure.site.host}:{secure.port}", f"GET {urls[0]}"]
    assert all("asks for a login (HTTP 407)" in response.error for response in missing)
    assert all("refused its user and password (HTTP 407)" in response.error for response in wrong)
    assert not leaked(plain.log, secure.log, responses, wrong)


def test_a_dead_proxy_is_named_and_never_gone_round(monkeypatch):
    dead = free_address()
    monkeypatch.setenv("HTTP_PROXY", f"http://{dead}")
    with Web(2) as web, Proxy() as proxy:
        access = build([], NetworkSettings(proxy=dead, no_proxy=[web.sites[1].host]))
        failed, direct = fetch(access, *(site.url() for site in web.sites))
        assert (web.site.log, direct.status) == ([], 404)
        assert fetch(Access(), web.site.url())[0].status == 404
        assert "did not connect" in fetch(through(proxy), f"https://{dead}/")[0].error
    assert failed.error.startswith(f"the proxy {dead.replace(':', ' port ')} cannot be reached")


def test_the_guard_holds_behind_a_proxy(names):
    with Web(2) as web:
        a, b = (site.host for site in web.sites)
        names |= {"mixed.test": [a, b], "fine.test": [a]}
        hosts = [b, "mixed.test", "other.test", "fine.test", "wiki.corp.test"]
        with Proxy(dict.fromkeys(hosts[1:], a)) as proxy:
            access, urls = through(proxy, proxy_resolves=["*.corp.test"]), [f"http://{h}:{web.port}/" for h in hosts]
            responses = fetch(access, *urls, networks=[ip_network(a)])
    assert [each.code for each in responses] == [
        ErrorCode.ADDRESS,
        ErrorCode.ADDRESS,
        ErrorCode.NO_HOST,
        None,
        None,
    ]
    assert "proxy_resolves" in responses[2].error
    assert len(proxy.heads) == 2


def test_a_lookup_that_hangs_is_left_to_the_proxy_and_not_repeated(monkeypatch):
    monkeypatch.setattr(transport, "PATIENCE", 0.3)
    real = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *a, **k: real(host, *a) if a[0] else time.sleep(9) or [])
    with Web() as web, Proxy({"a.test": web.site.host}) as proxy:
        began = time.monotonic()
        responses = fetch(through(proxy, proxy_resolves=["*"]), *[f"http://a.test:{web.port}/"] * 10)
    assert [response.status for response in responses] == [404] * 10
    assert time.monotonic() - began < 2.5


def test_a_proxy_is_reached_at_the_address_that_accepts(names, ca):
    with Web(ca=ca, names=["*.a.test"]) as web, Proxy({"my_blog.a.test": web.site.host}) as proxy:
        port, url = proxy.server_address[1], f"https://my_blog.a.test:{web.port}/"
        names["proxy.test"] = ["127.255.0.2", "127.255.0.1", "127.0.0.1"]
        network = NetworkSettings(proxy=f"proxy.test:{port}", ca="ca.pem", proxy_resolves=["*"])
        with deaf("127.255.0.2", port):
            (response,) = fetch(build([], network), url, timeout=1.9)
    assert response.status == 404


def test_address_connections_count_for_each_site_behind_a_proxy():
    with Web(3) as web, Proxy() as proxy:
        for site in web.sites:
            site["*"] = Reply(wait=0.3)
        fetch(through(proxy), *(site.url() for site in web.sites * 2), together=True, per_address=1)
    assert max(site.log[0].arrived for site in web.sites) < min(site.log[0].answered for site in web.sites)
    assert all(site.gaps[0] >= 0 for site in web.sites)


def stored(folder):
    """Every file's bytes, and every value in the stores, unpacked too."""
    things = [path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()]
    for path in Path(folder).rglob("*.sqlite"):
        with closing(sqlite3.connect(path)) as db:
            for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                blobs = [value for row in db.execute(f"SELECT * FROM {table}") for value in row]
                things += [
                    unpack(each) for each in blobs if isinstance(each, bytes) and each[:4] == b"\x28\xb5\x2f\xfd"
                ]
    return things


def test_a_crawl_with_everything_keeps_no_secret(ca):
    with Web(2, ca=ca) as web, Proxy(authorization=f"Basic {PROXY_BASIC}") as proxy:
        site, other = web.sites
        renewal = {"Set-Cookie": f"sessionid={RENEWED}; Path=/"}
        site["/robots.txt"], site["/away"] = redirect(other.url("/rules")), redirect(other.url("/landed"))
        site["/"] = lambda request: Reply(page("/away", "/b", text=f"Echo {request.headers}"), headers=renewal)
        site["/b"] = other["/landed"] = page()
        later = int(time.time()) + 999
        rows = [f"{site.host} FALSE / TRUE {later} sessionid {SESSION}", f"{other.host} FALSE / FALSE 0 bank {KEY}"]
        Path("cookies.txt").write_text("\n".join(rows))
        flags = ["--auth", f"ann:{PASSWORD}", "--header", f"X-Api-Key: {KEY}", "--cookies", "cookies.txt"]
        flags += ["--ca", "ca.pem", "--proxy", f"bob:{PROXY_PASSWORD}@{proxy.address}", "--data", "data", "-o", "-"]
        crawl = run("crawl", site.url(), "--delay", 0, "--scope", "any", "--allow-networks", "127.0.0.0/8", *flags)
    assert by_url(crawl.out)[other.url("/landed")]["status"] == 200
    assert all(len(leaked(request)) == 3 for request in site.log)
    assert "/rules" in other.targets
    kept = stored("data")
    assert any(b"<p>Echo {" in thing for thing in kept)
    assert not leaked(other.log, proxy.heads[0].replace(PROXY_BASIC, ""), crawl.out, crawl.err, kept)
    assert f"a login for {site.url('')} and a CA and a proxy" in run("crawl", "--data", "data", code=1).err


def test_a_login_that_is_added_fetches_again_what_was_refused():
    def guarded(answer, refusal):
        return lambda request: answer if request.headers.get("authorization") == f"Basic {BASIC}" else refusal

    with Web(2) as web:
        site, other = web.sites
        site["/robots.txt"] = guarded("User-agent: *\nDisallow: /private", Reply(status=401))
        site["/"], site["/login"] = page("/a", "/b", "/never", "/moved", "/robots.txt", other.url()), page()
        site["/a"] = guarded(page("/private"), Reply(status=401))
        site["/b"], site["/moved"] = guarded(page(), redirect("/login")), redirect("/")
        site["/sitemap.xml"] = guarded(Reply(status=404), Reply(status=401))
        site["/never"] = other["/"] = Reply(status=403)
        command = ["crawl", site.url(), "--delay", 0, "--scope", "any", "--allow-networks", "127.0.0.0/8", "-o", "-"]
        run(*command)
        web.log.clear()
        records = by_url(run(*command, "--auth", f"ann:{PASSWORD}").out)
    assert web.hits() == dict.fromkeys(map(site.url, ("/robots.txt", "/sitemap.xml", "/a", "/b", "/never")), 1)
    assert [records[site.url(target)]["status"] for target in ("/a", "/b", "/never")] == [200, 200, 403]
    assert "robots.txt" in records[site.url("/private")]["error"]
