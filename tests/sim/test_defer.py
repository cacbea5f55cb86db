import pytest

from ringcrawl.node.plugins.defer.shapes import Verdicts
from tests.support.served import HOME, crawled
from tests.support.web import page

NOINDEX = "<meta name=robots content=noindex>"
PAGES = 24


def wiki():
    """A chain of real pages. Each links first to a form, a sorted copy of itself and a list of what links to it."""
    site = {"/sitemap.xml": "<urlset><url><loc>/listed</loc></url></urlset>", "/listed": page(text="Listed")}
    for n in range(PAGES):
        own, onward = f"/w?id={n}", f"/w?id={(n + 1) % PAGES}"
        site[own] = page(f"{own}&do=edit", f"{own};sort=up", f"/links/{n}", onward, text=f"Page {n}")
        site[f"{own};sort=up"] = page(onward, f"/links/{n}", text=f"{n} Page")
        site[f"{own}&do=edit"] = site[f"/links/{n}"] = page(head=NOINDEX)
    return site


@pytest.mark.parametrize(("strategy", "nodes"), [("bfs", 3), ("dfs", 1), ("opic", 1), ("pagerank", 1), ("big-site", 1)])
def test_real_pages_come_first_and_none_is_lost(strategy, nodes):
    asked = crawled(site := wiki(), "/w?id=0", nodes, strategy=strategy)
    assert sorted(asked) == sorted(site.keys() - {"/sitemap.xml"})
    assert {"/listed", *(f"/w?id={n}" for n in range(PAGES))} <= set(asked[: PAGES + 16])


def test_a_real_page_lifts_a_wrong_verdict():
    site = {f"/?p={n}": page(text=f"Page {n}", head=NOINDEX * (n < 3)) for n in range(7)}
    site |= {"/": page(*site), "/?p=3": page("/deep", text="Real"), "/deep": page()}
    assert crawled(site, "/")[-1] == "/deep"


def test_what_a_verdict_covers():
    verdicts = Verdicts({"?do&id": True, "?act=edit&n": True, "?act&n": False, "?id&print.php": True, "/tag/": True})
    deferred = ["/?id=1&do=x", "/a?do=x&id=1&more", "/?n=1&act=edit", "/print.php?id=1", "/tag/a/", "/tag/b"]
    others = ["/?id=1", "/?n=1&act=view", "/show.php?id=1", "/tag/", "/tag/a/b", "/?"]
    assert [path for path in deferred + others if verdicts.defers(HOME + path)] == deferred
