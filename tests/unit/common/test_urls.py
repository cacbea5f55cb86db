import random

import pytest

from ringcrawl.node.common.urls import hostname, normalise, origin, port, registered_domain, target

BASE = "https://site.test/docs/page?x=1"


@pytest.mark.parametrize(
    ("href", "expected"),
    [
        ("HTTP://Site.TEST:80", "http://site.test/"),
        (" \n../a/./b\t#top ", "https://site.test/a/b"),
        ("", BASE),
        ("?y=2", "https://site.test/docs/page?y=2"),
        ("\\\\other.test\\a", "https://other.test/a"),
        ("http://user:secret@site.test/@me", "http://site.test/@me"),
        ("http://bücher.test/é?é", "http://xn--bcher-kva.test/%C3%A9?%C3%A9"),
        ("http://0x7f.1/", "http://127.0.0.1/"),
        ("/%70%2d%7E%5F?%41=%31", "https://site.test/p-~_?A=1"),
        ("/c%23/a%2Fb/%2f/%2541/%e9//x?b=2&&a=+", "https://site.test/c%23/a%2Fb/%2f/%2541/%e9//x?b=2&&a=+"),
        ("/%%34%31/%4%31", "https://site.test/%%341/%4%31"),
        ("/?utm_source=a&id=1&GCLID=2&fbclid", "https://site.test/?id=1"),
        ("/?%75tm_source=a", "https://site.test/"),
        ("/?next=utm_source&gclid2=1&xutm_a=1", "https://site.test/?next=utm_source&gclid2=1&xutm_a=1"),
        ("/?", "https://site.test/?"),
        ("/\udce9", "https://site.test/%EF%BF%BD"),
        ("mailto:a@site.test", None),
        ("javascript:go()", None),
        ("httpx://site.test/", None),
        ("http://[your-site]/", None),
        ("http://site.test:99999/", None),
    ],
)
def test_normalise(href, expected):
    assert normalise(href, BASE) == expected


def test_a_relative_url_needs_a_base():
    assert normalise("site.test/a") is None


@pytest.mark.parametrize(
    ("encoding", "href", "expected"),
    [
        ("gbk", "/中?q=中#中", "/%E4%B8%AD?q=%D6%D0"),
        ("cp1252", "/?q=é中", "/?q=%E9%26%2320013%3B"),
        ("cp932", "/?q=ア", "/?q=%83A"),
        ("utf-16-le", "/?q=é", "/?q=%C3%A9"),
    ],
)
def test_the_query_is_in_the_pages_encoding(encoding, href, expected):
    assert target(normalise(href, BASE, encoding)) == expected


def test_normalising_twice_changes_nothing():
    rng = random.Random(1)
    parts = [*"%%%/?&=#. \\@:'24e1é", "%2e", "%25", "%32", "%34", "%65", "%45", "%41", "%75", "tm_a", "gclid"]
    for _ in range(30_000):
        href = "".join(rng.choices(parts, k=rng.randint(1, 9)))
        if url := normalise(href, BASE, rng.choice(["utf-8", "gbk"])):
            assert url.isascii()
            assert normalise(url) == url, href
            assert origin(url) + target(url) == url


@pytest.mark.parametrize(
    ("url", "parts"),
    [
        ("http://a/", ("http://a", "a", 80, "/")),
        ("https://a.test/b:1/?c=/d", ("https://a.test", "a.test", 443, "/b:1/?c=/d")),
        ("http://127.0.0.1:8080/x", ("http://127.0.0.1:8080", "127.0.0.1", 8080, "/x")),
        ("https://[::1]/", ("https://[::1]", "[::1]", 443, "/")),
        ("http://[::1]:81/", ("http://[::1]:81", "[::1]", 81, "/")),
    ],
)
def test_parts(url, parts):
    assert (origin(url), hostname(url), port(url), target(url)) == parts


@pytest.mark.parametrize(
    ("host", "domain"),
    [
        ("a.b.example.co.uk", "example.co.uk"),
        ("www.example.com.", "example.com"),
        ("docs.me.github.io", "me.github.io"),
        ("www.site.test", "site.test"),
        ("co.uk", "co.uk"),
        ("localhost", "localhost"),
        ("127.0.0.2", "127.0.0.2"),
        ("[::1]", "[::1]"),
    ],
)
def test_registered_domain(host, domain):
    assert registered_domain(host) == domain
