"""Endless sites end soon, and honest ones that resemble them lose nothing."""

import itertools
from html import escape
from urllib.parse import quote

from ringcrawl.node.client.local import LocalRing
from tests.support.command import until
from tests.support.web import Web, page, redirect


def visit(routes):
    """The targets that each site was asked for."""
    with Web(hosts=len(routes)) as web:
        for site, route in zip(web.sites, routes.values(), strict=True):
            site["/robots.txt"], site["*"] = "", lambda request, route=route: route(request.target)
        with LocalRing("data", seeds=[site.url() for site in web.sites], delay=0, sitemaps=False) as ring:
            until(lambda: ring.status().ended or len(web.log) > 5000)
    return {name: site.targets[1:] for name, site in zip(routes, web.sites, strict=True)}


def anywhere(*links):
    return lambda target: page(*links, text=target)


def test_endless_sites():
    numbers = itertools.count()
    cases = {
        "digits": (127, anywhere("1/", "2/")),
        "copies": (127, lambda _: page("2023/", "2024/")),
        "languages": (121, anywhere("en/", "de/", "fr/")),
        "up and down": (121, anywhere("../a/b/", "../c/d/", "../e/f/")),
        "no slash": (241, lambda t: page("en", "de", "fr") if t.endswith("/") else redirect(t + "/")),
        "next": (15, lambda t: page(*(f"/{to}?next={quote(t, safe='')}" for to in ("login", "signup")))),
        "flag": (4, lambda t: page(escape(t + ("&" if "?" in t else "?") + "print"))),
        "ampersand": (5, lambda t: page(escape(escape(t) if "?" in t else "/?a=1&b=2"))),
        "refresh": (11, lambda _: page(head=f"<meta http-equiv=refresh content='0;url=/r{next(numbers)}'>")),
    }
    asked = visit({name: route for name, (_, route) in cases.items()})
    assert {name: len(targets) for name, targets in asked.items()} == {name: n for name, (n, _) in cases.items()}


def test_honest_sites():
    def tree(*levels):
        return lambda t: page(*(f"{name}/" for name in (*levels, ())[t.count("/") - 1]))

    def only(paths, *links):
        return lambda t: page(*links) if t in paths else page()

    odd = [
        "/w/-/-/-/-/-/list",
        "/node_modules/a/node_modules/b/node_modules/c/node_modules/d/",
        "/form?row=&row=&row=&row=&row=",
        "/sso?to=" + quote("/auth?back=" + quote("/login?next=" + quote("/p?id=1"))),
    ]
    asked = visit(
        {
            "index": only(("/", "/v2/"), "v2/", "a.html", "b.html"),
            "source": only(("/", "/src/", "/src/test/"), "src/", "test/", "README"),
            "odd": only(("/",), *odd),
            "hashed": tree(*[("00", "01", "7f", "a0", "fe", "ff")] * 3),
            "dates": tree(["2024"], ["01", "02"], ["01", "02", "03", "04"], ["00", "01", "02", "03"]),
        }
    )
    assert {"/v2/a.html", "/v2/v2/"} <= set(asked["index"])
    assert {"/src/test/README", "/src/test/src/"} <= set(asked["source"])
    assert asked["odd"] == ["/", *odd]
    assert (len(asked["hashed"]), len(asked["dates"])) == (1 + 6 + 36 + 216, 1 + 1 + 2 + 8 + 32)
