import pytest

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.config.settings import CrawlSettings
from ringcrawl.node.parse.document import parse
from ringcrawl.node.parse.job import Document
from ringcrawl.node.plugins.render import PLUGIN
from ringcrawl.protocol.records import Flag

APP = '<script type="module" src="/assets/index-4f2a.js"></script>'
ANALYTICS = '<script async src="https://www.googletagmanager.com/gtag/js?id=G-1"></script>'
MENU = '<nav><a href="/">Home</a> <a href="/about">About</a></nav>'


def is_shell(body):
    html = f"<!doctype html><html><head><title>A site</title></head>{body}</html>".encode()
    document = Document("http://a.test/", "text/html; charset=utf-8", "", [], None, html, 10**6, "ringcrawl", False)
    return bool(parse(document).flags & Flag.SHELL)


@pytest.mark.parametrize(
    "body",
    [
        f'<noscript>You need to enable JavaScript to run this app.</noscript><div id="root"></div>{APP}',
        f"<noscript><b>We're sorry but shop doesn't work without it.</b></noscript><div id=app></div>{APP}",
        f"<app-root>Loading…</app-root>{APP}{ANALYTICS}",
        f'<div id="__next"><img src="spinner.gif"></div><script type="application/json">{{}}</script>{APP}',
        f'{MENU}<h1>Shop</h1><div id="app"><p>Loading, please wait...</p></div><footer>© Shop</footer>{APP}',
        f'<div id="app">{{{{ item.name }}}}</div>{APP}',
        f'{MENU}<div id="list"></div><script>list.innerHTML = "made"</script>',
    ],
)
def test_shells(body):
    assert is_shell(body)


@pytest.mark.parametrize(
    "body",
    [
        f"<h1>Contact</h1><p>Write to us.</p>{ANALYTICS}",
        f"<h1>Contact</h1><p>Write to us.</p>{APP}",
        f"<body>{ANALYTICS}</body>",
        f'<div id="root"><h1>Made on the server</h1></div>{APP}',
        f'<meta http-equiv="refresh" content="0; url=/new">{APP}',
        '<script>location.replace("/new")</script>',
        f'<img src="photo.jpg">{APP}',
        f'<ul><li><a href="/a">One</a><li><a href="/b">Two</a></ul>{APP}',
        f'{APP}<frameset><frame src="a.html"></frameset>',
        f'<p>{"An article. " * 30}</p><div id="app"></div>{APP}',
    ],
)
def test_ordinary_pages(body):
    assert not is_shell(body)


def test_a_missing_browser_is_named_only_when_it_is_needed(monkeypatch):
    monkeypatch.setenv("RINGCRAWL_CHROMIUM", "/nowhere/chromium")
    PLUGIN.require(CrawlSettings())
    with pytest.raises(RingcrawlError, match=r"RINGCRAWL_CHROMIUM names no program|extra 'render'"):
        PLUGIN.require(CrawlSettings(render=["."]))
