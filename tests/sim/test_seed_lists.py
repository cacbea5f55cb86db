import pytest

from tests.support.served import HOME, crawled
from tests.support.web import Reply, page, redirect


def index(path):
    return f"<sitemapindex><sitemap><loc>{path}</loc></sitemap></sitemapindex>"


def feed(entry, onward):
    return Reply(f"<rss><item><link>{entry}</link></item></rss>", headers={"Link": f"<{onward}>; rel=next"})


SITE = {
    "/maps/index.xml": index("/more/index.xml"),
    "/more/index.xml": index("/more/news.xml"),
    "/more/news.xml": f"""<urlset xmlns:x="http://www.w3.org/1999/xhtml"><url><loc>{HOME}/en/a</loc>
        <x:link rel="alternate" hreflang="de" href="{HOME}/de/a"/></url><url><loc>http://b.test/</loc></url></urlset>""",
    "/sitemap.xml": "<urlset><url><loc>/unlisted</loc></url></urlset>",
    "/en/a": redirect("/en/a/"),
    "/en/a/": page("/linked"),
    "/feeds/new": feed("/en/a/", "/2"),
    "/2": feed("/de/a", "/3"),
    "/3": feed("http://b.test/", f"{HOME}:81/4"),
}


@pytest.mark.parametrize(
    ("seed", "scope", "expected"),
    [
        ("/maps/index.xml", "prefix", {"/more/index.xml", "/more/news.xml", "/en/a", "/en/a/", "/de/a"}),
        ("/feeds/new", "prefix", {"/en/a/", "/2", "/de/a", "/3"}),
        ("/feeds/new", "page", set()),
    ],
)
def test_what_a_seed_lists_may_leave_its_folder(seed, scope, expected):
    assert set(crawled(SITE, seed, scope=scope)) == {seed, *expected}
