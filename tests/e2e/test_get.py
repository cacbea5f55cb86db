"""`ringcrawl get`."""

from pathlib import Path

import pytest

from tests.support.command import run
from tests.support.web import Reply, Web, page, plain, redirect

ARTICLE = page("/other", head='<meta name="robots" content="noindex">', text="<h1>Tides</h1><p>High water is at noon.")


@pytest.fixture(scope="module")
def site():
    with Web() as web:
        site = web.site
        site["/robots.txt"] = plain("User-agent: *\nDisallow: /hidden")
        site["/old"], site["/lost"] = redirect("/news/tides"), redirect("/absent")
        site["/news/tides"] = lambda request: Reply(ARTICLE, 200 if "authorization" in request.headers else 401)
        yield site


def test_it_prints_the_page_at_the_end_of_the_redirects_and_keeps_nothing(site):
    here, login = {"TMPDIR": str(Path.cwd())}, ("--auth", "ann:limpet-and-whelk")
    printed = run("get", site.url("/old"), *login, env=here)
    assert printed.out.startswith("# Tides\n\nHigh water") and printed.err == ""
    record = run("get", site.url("/old"), *login, "--field", "head=h1", env=here).json
    assert (record["url"], record["fields"]) == (site.url("/news/tides"), {"head": ["Tides"]})
    assert set(site.targets) == {"/robots.txt", "/old", "/news/tides"} and not any(Path.cwd().iterdir())


@pytest.mark.parametrize(
    ("path", "words"), [("/lost", "/absent: HTTP 404"), ("/hidden", "robots"), ("/{1..3}", "one URL")]
)
def test_without_a_page_it_fails_with_the_cause(site, path, words):
    failed = run("get", site.url(path), code=1)
    assert failed.out == "" and words in failed.err


def test_it_shows_what_a_script_prints_but_not_the_nodes_log(site):
    Path("try.py").write_text("def parse(page):\n    print('seen')\n    yield {'n': 1}")
    printed = run("get", site.url("/old"), "--auth", "ann:limpet-and-whelk", "--script", "try.py")
    assert (printed.json, printed.err) == ({"n": 1}, "seen\n")
