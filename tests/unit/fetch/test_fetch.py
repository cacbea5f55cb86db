"""The client against real sockets, on both event loops. DNS is a table."""

import asyncio
import functools
import gzip
import inspect
import socket
import ssl
import struct
import subprocess
import sys
import threading
from contextlib import asynccontextmanager, closing
from ipaddress import ip_network

import pytest
import trustme
import uvloop

from ringcrawl.node.fetch import cookies, dial, pool, resolver, tls
from ringcrawl.node.fetch.client import Client
from ringcrawl.protocol.codes import ErrorCode
from tests.support.proxy import deaf
from tests.support.web import Raw, Reply, Web, endless, in_turn, silence

LOOPBACK = [ip_network("127.0.0.0/8")]
OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
HELLO = b"Content-Type: text/html\r\nContent-Length: 5\r\n\r\nhello"


def on_both_loops(test):
    """Runs a coroutine test on uvloop, and on asyncio's own loop. An error in a callback fails it."""

    @pytest.mark.parametrize("loop", [uvloop.new_event_loop, asyncio.SelectorEventLoop], ids=["uvloop", "asyncio"])
    def run(loop, **fixtures):
        errors = []
        with asyncio.Runner(loop_factory=loop) as runner:
            runner.get_loop().set_exception_handler(lambda _, context: errors.append(context))
            runner.run(test(**fixtures))
        assert not errors

    names = ["loop", *inspect.signature(test).parameters]
    run.__signature__ = inspect.Signature([inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in names])
    return run


@pytest.fixture
def web():
    with Web(3) as web:
        for site in web.sites:
            site["*"] = "hello"
        yield web


@pytest.fixture
def site(web):
    return web.site


class Names(dict):
    """Names to lists of addresses, or to functions that give one."""

    def __init__(self):
        self.asked = []

    def getaddrinfo(self, name, *_, **__):
        self.asked.append(name.decode())
        found = self.get(name.decode())
        if found is None:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [(0, 0, 0, "", (address, 0)) for address in (found() if callable(found) else found)]


@pytest.fixture(autouse=True)
def dns(monkeypatch):
    names = Names()
    monkeypatch.setattr(socket, "getaddrinfo", names.getaddrinfo)
    return names


@pytest.fixture
def ca(tmp_path, monkeypatch):
    ca = trustme.CA()
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    return ca


@asynccontextmanager
async def getter(connections=10, per_address=4):
    """`Client.get` with defaults; its `client` is the client."""
    client = Client(connections, per_address)
    get = functools.partial(
        client.get,
        jar="site",
        user_agent="tester/1",
        timeout=10,
        max_size=2**20,
        networks=LOOPBACK,
        trusted=False,
        cleared=lambda: True,
    )
    get.client = client
    try:
        yield get
    finally:
        await client.close()


async def fetch(url, **options):
    async with getter() as get:
        return await get(url, **options)


async def until(condition):
    async with asyncio.timeout(5):
        while not condition():
            await asyncio.sleep(0.002)


def outcome(response):
    return response.status, response.body, response.code


# Requests and responses


@on_both_loops
async def test_a_page_comes_as_it_was_sent(site):
    packed = gzip.compress(b"hello")
    reply = site["/"] = Reply(packed, headers={"Content-Encoding": "gzip", "X-City": b"K\xf6ln\xa0"})
    response = await fetch(site.url())
    assert (*outcome(response), response.error) == (200, packed, None, None)
    assert response.head + response.body == bytes(reply)
    assert response.headers[-2:] == [("content-encoding", "gzip"), ("x-city", "K\xf6ln\xa0")]
    headers = site.log[0].headers
    assert headers["host"] == f"{site.host}:{site.web.port}"
    assert (headers["user-agent"], headers["accept-encoding"]) == ("tester/1", "gzip, deflate, br, zstd")


@on_both_loops
async def test_the_target_goes_out_byte_for_byte(site):
    targets = ["/a%2Fb|c[1]^?q={x}`\\%zz&%e9", "//twice//", "/?", "/100%", "/" + "x" * 70_000]
    async with getter() as get:
        for target in targets:
            assert outcome(await get(site.url(target))) == (200, b"hello", None)
    assert (site.targets, site.connections) == (targets, 1)


SLOPPY = {
    "bare LF": (OK + HELLO).replace(b"\r", b""),
    "doubled CR": (OK + HELLO).replace(b"\r", b"\r\r"),
    "junk first": b"\r\n\r\n\xef\xbb\xbfWarning: oops\n" + OK + HELLO,
    "no reason": b"HTTP/1.1 200\r\n" + HELLO,
    "lower case": b"http/1.1  200  ok\r\n" + HELLO,
    "odd version": b"HTTP/2 200 OK\r\n" + HELLO,
    "no version": b"HTTP 200 OK\r\n" + HELLO,
    "spaces in names": OK + b"X Y: 1\r\n" + HELLO.replace(b":", b" \t:"),
    "no colon, no name": OK + b"stray\r\n: x\r\n" + HELLO,
    "folded": OK + HELLO.replace(b": ", b":\r\n\t "),
    "indented first line": OK + b" " + HELLO,
    "control bytes": OK + b"X-\0: a\0\x01\x7f\r\n" + HELLO.replace(b"html", b"html\0"),
    "length twice": OK + b"Content-Length: 5, 05\r\n" + HELLO,
    "lengths that differ": OK + b"Content-Length: 2\r\n" + HELLO,
    "invalid length": OK + HELLO.replace(b"5", b"-1"),
    "huge length": OK + HELLO.replace(b"5", b"9" * 30),
    "no length": b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\nhello",
    "bytes beyond the length": OK + HELLO + b", world",
    "identity": OK + b"Transfer-Encoding: identity\r\n" + HELLO,
    "interim": b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: </a>\r\n\r\n" + OK + HELLO,
    **{
        name: OK + b"Content-Type: text/html\r\nContent-Length: 2\r\nTransfer-Encoding: Chunked\r\n\r\n" + body
        for name, body in {
            "chunks beat the length": b"2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n",
            "sloppy chunks": b" 002  \nhe\n3;x=y\r\nllo\r\n\r\n000 \nTrailer: 1\n\n",
            "no blank line after the chunks": b"5\r\nhello\r\n0",
        }.items()
    },
}


@pytest.mark.parametrize("name", SLOPPY)
@on_both_loops
async def test_sloppy_responses_yield_their_page(site, name):
    data = SLOPPY[name]
    site["/whole"] = data
    site["/bytewise"] = Raw([bytes([byte]) for byte in data], pause=0)
    for target in ["/whole", "/bytewise"]:
        response = await fetch(site.url(target))
        assert outcome(response) == (200, b"hello", None)
        assert response.header("content-type") == "text/html"
        assert response.head in data and response.head[:4].upper() == b"HTTP"


@on_both_loops
async def test_heads_may_be_256_kib_long(site):
    site["/long"] = OK + b"X: " + b"x" * 260_000 + b"\r\n" + HELLO
    site["/longer"] = OK + b"X: x\r\n" * 50_000 + HELLO
    assert outcome(await fetch(site.url("/long"))) == (200, b"hello", None)
    response = await fetch(site.url("/longer"))
    assert (response.code, "256 KiB" in response.error) == (ErrorCode.UNREACHABLE, True)


@pytest.mark.parametrize(
    ("data", "expected", "words"),
    [
        (b"", (None, b"", ErrorCode.UNREACHABLE), "without answering"),
        (b"SSH-2.0-server\r\n", (None, b"", ErrorCode.NOT_HTTP), "not HTTP: it begins 'SSH-2.0"),
        (b"x" * 9000, (None, b"", ErrorCode.NOT_HTTP), "not HTTP"),
        (OK + b"Server: x\r\n", (None, b"", ErrorCode.UNREACHABLE), "middle of its headers"),
        (b"HTTP/1.0 302 Found\r\nLocation: /x\r\n", (302, b"", None), ""),
        (OK + HELLO[:-2], (200, b"hel", ErrorCode.CUT_OFF), "3 of 5 bytes"),
        (CHUNKED + b"5\r\nhello\r\n", (200, b"hello", ErrorCode.CUT_OFF), "last chunk"),
        (CHUNKED + b"9\r\nhello", (200, b"hello", ErrorCode.CUT_OFF), "last chunk"),
        (CHUNKED + b"5\r\nhello\r\nwhat\r\n", (200, b"hello", ErrorCode.CUT_OFF), "chunked encoding is broken"),
    ],
    ids=range(9),
)
@on_both_loops
async def test_responses_that_end_early(site, data, expected, words):
    site["/"] = data
    response = await fetch(site.url())
    assert outcome(response) == expected
    assert words in (response.error or "")
    assert len(site.log) == 1


@on_both_loops
async def test_a_reset_cuts_off_a_body_without_a_length():
    async def serve(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(OK + b"\r\nhel")
        await asyncio.sleep(0.05)
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        writer.transport.abort()

    with closing(await asyncio.start_server(serve, "127.0.0.1", 0)) as server:
        response = await fetch(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/")
    assert outcome(response) == (200, b"hel", ErrorCode.CUT_OFF)


@on_both_loops
async def test_the_timeout_covers_the_whole_fetch(site):
    site["/drip"], site["/mute"] = endless(b"x", pause=0.01), silence()
    drip, mute = await asyncio.gather(fetch(site.url("/drip"), timeout=0.3), fetch(site.url("/mute"), timeout=0.3))
    assert (drip.status, set(drip.body), drip.code) == (200, set(b"x"), ErrorCode.TIMEOUT)
    assert outcome(mute) == (None, b"", ErrorCode.TIMEOUT)
    assert mute.error == "timeout after 0.3 s, waiting for an answer"


@on_both_loops
async def test_the_size_cap(site):
    site["/endless"] = endless(b"x" * 5000)
    assert outcome(await fetch(site.url(), max_size=5)) == (200, b"hello", None)
    assert outcome(await fetch(site.url(), max_size=4)) == (200, b"hell", ErrorCode.TOO_LARGE)
    assert outcome(await fetch(site.url("/endless"), max_size=99_999)) == (200, b"x" * 99_999, ErrorCode.TOO_LARGE)
    await until(lambda: site.open == 0)


@on_both_loops
async def test_a_closed_port_is_unreachable():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        port = unlistening.getsockname()[1]
        response = await fetch(f"http://127.0.0.1:{port}/")
    assert response.code is ErrorCode.UNREACHABLE
    assert response.error == f"cannot connect to 127.0.0.1 port {port}: connection refused"


@on_both_loops
async def test_a_withdrawn_request_is_not_sent(site):
    async with getter() as get:
        assert (await get(site.url(), cleared=lambda: False)).code is ErrorCode.WITHDRAWN
        assert site.connections == 0
        assert (await get(site.url(), cleared=[False, True].pop)).code is ErrorCode.WITHDRAWN
        await get(site.url("/sent"))
        assert (await get(site.url(), cleared=lambda: False)).code is ErrorCode.WITHDRAWN
    assert site.targets == ["/sent"]


# The guard and DNS


@on_both_loops
async def test_the_guard_refuses_before_connecting(dns):
    with Web(["127.0.0.1"]) as web:
        web.site["/"] = "hello"
        dns["inside.test"] = ["127.0.0.1"]
        hosts = ["127.0.0.1", "localhost", "app.localhost", "[::ffff:7f00:1]", "inside.test"]
        async with getter() as get:
            for n, host in enumerate(hosts):
                url = f"http://{host}:{web.port}/"
                response = await get(url, networks=[])
                assert response.code is ErrorCode.ADDRESS
                assert "127.0.0.1" in response.error and "allow_networks" in response.error
                assert web.site.connections == n
                assert outcome(await get(url, networks=[], trusted=True)) == (200, b"hello", None)
                assert (await get(url, networks=[])).code is ErrorCode.ADDRESS
        assert [request.headers["host"] for request in web.log] == [f"{host}:{web.port}" for host in hosts]


@on_both_loops
async def test_only_permitted_dns_answers_are_tried(web, dns):
    refused, allowed, _ = web.sites
    dns["mixed.test"] = [refused.host, allowed.host]
    await fetch(f"http://mixed.test:{web.port}/", networks=[ip_network(allowed.host)])
    assert (refused.connections, allowed.connections) == (0, 1)


@on_both_loops
async def test_lookups_are_shared_and_cached_within_bounds(web, dns, monkeypatch):
    monkeypatch.setattr(resolver, "MAX_NAMES", 1)
    dns["a.test"] = dns["b.test"] = [web.site.host]
    async with getter() as get:
        await asyncio.gather(*(get(f"http://a.test:{web.port}/") for _ in range(3)))
        await get(f"http://a.test:{web.port}/")
        await get(f"http://b.test:{web.port}/")
        monkeypatch.setattr(resolver, "TTL", 0)
        await get(f"http://a.test:{web.port}/")
        await get(f"http://a.test:{web.port}/")
    assert (dns.asked, len(web.log)) == (["a.test", "b.test", "a.test", "a.test"], 7)


@on_both_loops
async def test_dead_names_hold_up_no_others(web, dns):
    over = threading.Event()
    dns.update({f"slow{n}.test": lambda: over.wait(10) and [] for n in range(50)})
    dns["quick.test"] = [web.site.host]
    async with getter() as get:
        slow = await asyncio.gather(*(get(f"http://slow{n}.test/", timeout=0.05) for n in range(50)))
        assert {response.error for response in slow} == {"timeout after 0.05 s, waiting for DNS"}
        assert (await get(f"http://quick.test:{web.port}/", timeout=3)).status == 200
        missing = await get("http://missing.test/")
    over.set()
    assert missing.code is ErrorCode.NO_HOST
    assert missing.error == "DNS cannot resolve missing.test: name or service not known"


@on_both_loops
async def test_the_next_address_is_tried_when_one_fails_or_hangs(web, dns, monkeypatch):
    monkeypatch.setattr(dial, "HEAD_START", 0.05)
    with deaf("127.255.0.2", web.port):
        dns["three.test"] = ["127.255.0.1", "127.255.0.2", web.site.host]
        async with getter(connections=2, per_address=1) as get:
            assert (await get(f"http://three.test:{web.port}/")).status == 200
            checks = []
            assert (await get(f"http://three.test:{web.port}/", cleared=lambda: not checks.append(1))).status == 200
            assert (await get(f"http://127.255.0.2:{web.port}/", timeout=0.05)).code is ErrorCode.TIMEOUT
    assert (len(checks), web.site.connections) == (1, 1)


@on_both_loops
async def test_a_slow_first_address_still_wins_after_the_next_has_been_tried(web, dns, monkeypatch):
    async def slowly(address, port):
        tried.append(str(address))
        await asyncio.sleep(0.2 if str(address) == web.site.host else 60)
        return await connect(address, port)

    tried, connect = [], dial.dial
    monkeypatch.setattr(dial, "dial", slowly)
    monkeypatch.setattr(dial, "HEAD_START", 0.02)
    dns["two.test"] = [web.site.host, "127.255.0.1"]
    assert (await fetch(f"http://two.test:{web.port}/", timeout=2)).status == 200
    assert tried == dns["two.test"]


@on_both_loops
async def test_the_next_address_is_tried_only_when_it_has_a_free_slot(site, dns, monkeypatch):
    monkeypatch.setattr(dial, "HEAD_START", 0.01)
    site["/slow"], dns["two.test"] = Reply(wait=0.15), ["127.255.0.2", site.host]
    with deaf("127.255.0.2", site.web.port):
        async with getter(per_address=1) as get:
            responses = await asyncio.gather(get(site.url("/slow")), get(f"http://two.test:{site.web.port}/"))
    assert [response.status for response in responses] == [200, 200]
    assert site.gaps[0] >= 0


@on_both_loops
async def test_a_temporary_dns_failure_is_tried_again_or_bridged(web, dns, monkeypatch):
    def answer():
        if next(failing):
            raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")
        return [web.site.host]

    monkeypatch.setattr(resolver, "RETRY", 0)
    monkeypatch.setattr(resolver, "TTL", 0)
    dns["a.test"], failing = answer, iter([True, True, True, False, True])
    async with getter() as get:
        codes = [(await get(f"http://a.test:{web.port}/")).code for _ in range(3)]
    assert (codes, len(dns.asked)) == ([ErrorCode.DNS, None, None], 5)


# Connections


@pytest.mark.parametrize(
    ("data", "connections"),
    [
        (OK + HELLO, 1),
        (CHUNKED + b"5\r\nhello\r\n0\r\nTrailer: 1\r\n\r\n", 1),
        (b"HTTP/1.1 304 Not Modified\r\nContent-Length: 5\r\n\r\n", 1),
        (OK + b"Content-Length: 0\r\n\r\n", 1),
        (b"HTTP/1.0 200 OK\r\nConnection: Keep-Alive\r\n" + HELLO, 1),
        (b"HTTP/1.0 200 OK\r\n" + HELLO, 2),
        (OK + b"Connection: close\r\n" + HELLO, 2),
        (OK + HELLO + b"HTTP/1.1 500 Stray\r\n\r\n", 2),
    ],
    ids=range(8),
)
@on_both_loops
async def test_a_connection_is_kept_only_after_a_clean_response(site, data, connections):
    site["/first"] = Raw(data, then="keep")
    async with getter() as get:
        assert (await get(site.url("/first"))).code is None
        assert outcome(await get(site.url())) == (200, b"hello", None)
    assert site.connections == connections


@on_both_loops
async def test_a_connection_that_speaks_while_idle_is_closed(site):
    site["/first"] = Raw([OK + HELLO, b"HTTP/1.1 408 Timeout\r\n\r\n"], pause=0.02, then="keep")
    async with getter() as get:
        await get(site.url("/first"))
        await until(lambda: site.open == 0)
        assert outcome(await get(site.url())) == (200, b"hello", None)


@on_both_loops
async def test_a_stale_connection_is_replaced_once(site):
    site["/once"], site["/always"] = in_turn(b"", "again"), b""
    async with getter() as get:
        await get(site.url())
        assert outcome(await get(site.url("/once"))) == (200, b"again", None)
        assert (await get(site.url("/always"))).code is ErrorCode.UNREACHABLE
    assert [request.connection for request in site.log] == [1, 1, 2, 2, 3]


@on_both_loops
async def test_idle_connections_expire(site, monkeypatch):
    async with getter() as get:
        await get(site.url())
        get.client.tidy()
        monkeypatch.setattr(pool, "KEEP_ALIVE", 0)
        await get(site.url())
        get.client.tidy()
        await until(lambda: site.open == 0)
    assert site.connections == 1


@on_both_loops
async def test_waiting_for_a_slot_costs_no_time(site):
    site["/slow"] = Reply("slow", wait=0.6)
    async with getter(per_address=1) as get:
        slow = asyncio.create_task(get(site.url("/slow")))
        others = asyncio.gather(*(get(site.url(f"/{n}"), timeout=0.4) for n in range(3)))
        await until(lambda: get.client.parked == 3)
        assert [response.code for response in [await slow, *await others]] == [None] * 4
        assert get.client.parked == 0
    assert (site.targets, site.connections) == (["/slow", "/0", "/1", "/2"], 1)


@on_both_loops
async def test_hosts_share_the_slots_of_their_address(site, dns):
    site["/mute"] = silence()
    dns.update({f"{n}.test": [site.host] for n in range(5)})
    async with getter(per_address=2) as get:
        stuck = asyncio.create_task(get(site.url("/mute")))
        await until(lambda: site.log)
        responses = await asyncio.gather(*(get(f"http://{n}.test:{site.web.port}/") for n in range(5)))
        assert [response.status for response in responses] == [200] * 5
        await until(lambda: site.open == 2)
        assert not stuck.done()
        stuck.cancel()
        await until(lambda: site.open == 1)


@on_both_loops
async def test_the_overall_cap_evicts_the_oldest_idle_connection(web):
    async with getter(connections=2) as get:
        for site in web.sites:
            await get(site.url())
        await until(lambda: [site.open for site in web.sites] == [0, 1, 1])
    await until(lambda: not any(site.open for site in web.sites))


@on_both_loops
async def test_the_overall_cap_holds_requests_back(web):
    for site in web.sites:
        site["/"] = Reply(wait=0.02)
    async with getter(connections=1) as get:
        await asyncio.gather(*(get(site.url()) for site in web.sites))
    first, second, third = web.log
    assert first.answered < second.arrived and second.answered < third.arrived


@on_both_loops
async def test_cancelling_at_any_moment_leaks_nothing(ca):
    with Web(ca=ca) as web:
        web.site["/"] = "hello"
        web.site["/drip"] = endless(pause=0.001)
        async with getter(connections=1, per_address=2) as get:
            for turns in range(40):
                tasks = [asyncio.create_task(get(web.site.url("/drip"))) for _ in range(3)]
                for _ in range(turns):
                    await asyncio.sleep(0 if turns < 30 else 0.001)
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)
                assert all(task.cancelled() for task in tasks)
            await until(lambda: web.site.open == 0)
            assert get.client.parked == 0
            assert (await asyncio.wait_for(get(web.site.url()), 5)).status == 200


# TLS


@on_both_loops
async def test_https(ca, dns):
    with Web(ca=ca, names=["secure.test"]) as web:
        dns["secure.test"] = dns["secure.test."] = dns["other.test"] = [web.site.host]
        web.site["/"] = Reply(b"x" * 500_000)
        web.site["/closed"] = OK + b"\r\nhello"
        web.site["/dropped"] = Raw(OK + b"\r\nhello", then="drop")
        url = f"https://secure.test:{web.port}/"
        async with getter() as get:
            assert outcome(await get(url)) == (200, b"x" * 500_000, None)
            assert outcome(await get(url + "closed")) == (200, b"hello", None)
            assert web.site.connections == 1
            assert outcome(await get(url + "dropped")) == (200, b"hello", None)
            assert (await get(f"https://secure.test.:{web.port}/")).status == 200
            wrong = await get(f"https://other.test:{web.port}/")
        assert (wrong.code, "mismatch" in wrong.error) == (ErrorCode.CERTIFICATE, True)


@on_both_loops
async def test_an_underscore_matches_a_wildcard_and_nothing_else_is_loosened(ca, dns):
    good = ["my_blog.a.test", "_.a.test."]
    bad = ["x.my_blog.a.test", "x_.y.a.test", "my_blog.other.test", "my_blog.test", "b_c.test", "part_x.c.test"]
    with Web(ca=ca) as web, Web([web.site.host], ca=trustme.CA(), names=["*.a.test"]) as forged:
        ca.issue_cert("*.a.test", "*.test", "c.test").configure_cert(web._tls)
        dns.update({name: [web.site.host] for name in good + bad})
        async with getter() as get:
            urls = [f"https://{name}:{web.port}/" for name in (*good, *bad, web.site.host)]
            codes = [(await get(url)).code for url in (*urls, f"https://{good[0]}:{forged.port}/")]
    assert codes == [None] * len(good) + [ErrorCode.CERTIFICATE] * (len(bad) + 2)
    assert (len(web.log), forged.log) == (len(good), [])


def test_a_certificate_may_itself_name_an_underscore():
    subject = {"subject": [[("commonName", "A_b.test")]]}
    assert tls.certifies(subject, "a_b.test")
    assert not tls.certifies(subject | {"subjectAltName": [("DNS", "other.test")]}, "a_b.test")
    for kind, name, fits in [("DNS", "x.a_b.test", True), ("DNS", "*.A_b.test", True), ("URI", "x.a_b.test", False)]:
        assert tls.certifies({"subjectAltName": [(kind, name)]}, "x.a_b.test") == fits


@on_both_loops
async def test_the_suites_of_browsers_are_offered_and_no_weaker_ones(ca):
    suites = dict.fromkeys(["AES128-GCM-SHA256", "AES256-SHA", "ECDHE-RSA-AES128-SHA"], 404)
    suites |= dict.fromkeys(["CAMELLIA128-SHA", "AECDH-AES128-SHA", "NULL-SHA256"])
    with Web(ca=ca) as web:
        ca.issue_cert(web.site.host, key_type=trustme.KeyType.RSA).configure_cert(web._tls)
        web._tls.maximum_version = ssl.TLSVersion.TLSv1_2
        for suite, status in suites.items():
            web._tls.set_ciphers(f"{suite}:@SECLEVEL=0")
            assert (await fetch(web.site.url())).status == status, suite


@on_both_loops
async def test_an_unknown_authority_is_refused(ca, monkeypatch):
    with Web(ca=trustme.CA()) as web:
        response = await fetch(web.site.url())
        assert (response.code, "SSL_CERT_FILE" in response.error) == (ErrorCode.CERTIFICATE, True)
        monkeypatch.setenv("SSL_CERT_FILE", "absent.pem")
        response = await fetch(web.site.url())
        assert (response.code, "absent.pem" in response.error) == (ErrorCode.CERTIFICATE, True)
        assert not web.log


@on_both_loops
async def test_https_to_a_plain_server_names_tls(ca):
    async def serve(reader, writer):
        await reader.read(4096)
        writer.write(OK + HELLO)
        writer.close()

    with closing(await asyncio.start_server(serve, "127.0.0.1", 0)) as server:
        response = await fetch(f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}/")
    assert (response.code, "TLS" in response.error) == (ErrorCode.UNREACHABLE, True)


# Cookies


def setting(*values):
    return Reply(headers=[("Set-Cookie", value) for value in values])


@on_both_loops
async def test_cookies_come_back_to_their_site_and_path(site):
    site["/set"] = setting("city=Köln voilà", b"old=th\xe9", "deep=1; Path=/deep", "safe=1; Secure")
    site["/unset"] = setting("city=; Max-Age=0", "old=; Expires=Thu, 01 Jan 1970 00:00:00 GMT")

    async def sent(target, **options):
        await get(site.url(target), **options)
        return set(site.log[-1].headers.get("cookie", "").encode("latin-1").split(b"; ")) - {b""}

    async with getter() as get:
        assert [(await get(site.url(target))).new_cookies for target in ["/set", "/set", "/"]] == [True, False, False]
        assert await sent("/") == {"city=Köln voilà".encode(), b"old=th\xe9"}
        assert await sent("/", jar="other") == set()
        assert (await get(site.url("/unset"))).new_cookies
        assert await sent("/deep/page?q") == {b"deep=1"}


@on_both_loops
async def test_cookies_reach_a_subdomain_only_if_they_name_the_domain(site, dns):
    dns["shop.test"] = dns["www.shop.test"] = [site.host]
    site["/set"] = setting("own=1", "shared=1; Domain=shop.test", "foreign=1; Domain=bank.test")
    async with getter() as get:
        response = await get(f"http://shop.test:{site.web.port}/set")
        await get(f"http://www.shop.test:{site.web.port}/", shared=response.domain_cookies)
    assert site.log[-1].headers["cookie"] == "shared=1"


@on_both_loops
async def test_the_oldest_cookies_and_jars_go_first(site, monkeypatch):
    monkeypatch.setattr(cookies, "MAX_COOKIES", 2)
    monkeypatch.setattr(cookies, "MAX_JARS", 1)
    site["*"] = lambda request: setting(f"{request.target[1:]}=1", "big=" + "x" * 5000)
    async with getter() as get:
        for name in "abcd":
            await get(site.url(f"/{name}"))
        assert site.log[-1].headers["cookie"] == "b=1; c=1"
        await get(site.url("/e"), jar="other")
        await get(site.url("/f"))
        assert "cookie" not in site.log[-1].headers


def test_imports_are_light():
    code = "import sys, ringcrawl.node.fetch.client; print(*{'rich', 'click', 'pygments'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
