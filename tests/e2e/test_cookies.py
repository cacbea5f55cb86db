"""Cookies as browsers read them, and across the hosts of a domain on a ring."""

import math

import pytest

from ringcrawl.node.fetch.cookies import cookie_header, read_cookie
from tests.support.command import by_url, pages, run
from tests.support.web import Reply, Web, page, redirect

WWW = "https://www.shop.test/a/b"


def sent(line, source, target):
    cookie = read_cookie(line, source, 0.0)
    return cookie_header(target, [cookie._replace(expires=math.inf)] if cookie else []).decode()


@pytest.mark.parametrize(
    ("line", "source", "target", "expected"),
    [
        ("a=1; Domain=", WWW, WWW, "a=1"),
        ("a=1; Domain=.", WWW, WWW, "a=1"),
        ("a=1; Max-Age=soon; Expires=never; Version=x; Port", WWW, WWW, "a=1"),
        ("a=1; Domain=intranet", "http://intranet/", "http://intranet/x", "a=1"),
        ("a=1", "http://intranet:8080/", "http://intranet/x", "a=1"),
        ("a=1; Domain=127.0.0.1", "http://127.0.0.1/", "http://127.0.0.1/", "a=1"),
        ("a=1", "http://[::1]/", "http://[::1]/", "a=1"),
        (' a = "x y" ; PATH=/; DOMAIN=.Shop.Test', WWW, "http://a.b.shop.test/", 'a="x y"'),
        ("bare", WWW, WWW, "bare"),
        ("a=1; Path=relative", WWW, "https://www.shop.test/a", "a=1"),
        ("a=1", WWW, "https://www.shop.test/ab", ""),
        ("a=1", WWW, "https://x.www.shop.test/a/b", ""),
        ("a=1; Domain=shop.test", WWW, "https://myshop.test/a/b", ""),
        ("a=1; Domain=bank.test", WWW, "https://bank.test/a/b", ""),
        ("a=1; Domain=test", WWW, WWW, ""),
        ("a=1; Domain=co.uk", "https://shop.co.uk/", "https://shop.co.uk/", ""),
        ("a=1; Domain=0.0.1", "http://127.0.0.1/", "http://127.0.0.1/", ""),
        ("a=1; Secure", WWW, "http://www.shop.test/a/b", ""),
        ("a=1\rX: y", WWW, WWW, ""),
    ],
)
def test_where_a_cookie_goes(line, source, target, expected):
    assert sent(line, source, target) == expected


@pytest.mark.parametrize(
    ("attributes", "end"),
    [
        ("Max-Age=60; Expires=Thu, 01 Jan 1970 00:00:05 GMT", 160),
        ("Max-Age=6.5; Expires=Thu, 01-Jan-1970 00:00:05 GMT", 5),
        ("Max-Age=-1", 99),
        ("Expires=Mon, 01 Jan 1900 00:00:00 GMT", 0),
        ("Max-Age=" + "9" * 400, 100 + 400 * 86400),
        ("Max-Age=", math.inf),
    ],
)
def test_when_a_cookie_ends(attributes, end):
    assert read_cookie(f"a=1; {attributes}", WWW, 100.0).expires == end


@pytest.mark.parametrize("scope", ["prefix", "any"])
def test_a_site_that_bounces_visitors_through_a_sibling_host(scope):
    """On a ring of three, www and pass have different owners. The site is a proxy that plays every host."""
    www, gate, shop = (f"http://{name}.harbour.test" for name in ("www", "pass", "shop"))
    stories = [f"{www}/1", f"{www}/2", f"{www}/3", f"{shop}/4"]

    def answer(request):
        url, cookies = request.target, request.headers.get("cookie", "")
        if url == f"{www}/":
            return Reply(page(*stories, "http://other.test/"), headers={"Set-Cookie": "visit=1; Domain=harbour.test"})
        if url in stories:
            return page(title="Story") if "seen=1" in cookies else redirect(f"{gate}/in")
        if url == f"{gate}/in" and "visit=1" in cookies:
            return redirect(f"{www}/", headers={"Set-Cookie": "seen=1; Domain=harbour.test; Path=/"})
        return Reply(status=404)

    with Web() as web:
        web.site["*"] = answer
        flags = ["--scope", scope, "--nodes", 3, "--delay", 0, "--retries", 0, "--proxy-resolves", "*.test"]
        records = by_url(run("crawl", f"{www}/", *flags, "--proxy", web.site.url(""), "-o", "-").out)
    assert pages(records) == {f"{www}/", *stories[: 4 if scope == "any" else 3]}
    assert max(map(web.site.targets.count, stories)) == 2
    others = [request.headers.get("cookie") for request in web.log if request.target == "http://other.test/"]
    assert others == [None] * (scope == "any")
