"""What is found in HTML and CSS, and what a crawl with requisites fetches."""

import random

import msgspec
import pytest

from ringcrawl.node.common.packing import unpack
from ringcrawl.node.parse.css import css_urls
from ringcrawl.node.parse.document import parse
from ringcrawl.node.parse.job import Document
from tests.support.command import LOOPBACK, export, page_hits, run
from tests.support.web import Reply, Web, page, plain, redirect

FOLDER = "http://example.com/d/"


def found(body, type="text/html", requisites=True):
    """The requisites' texts by URL, relative to the document's folder."""
    parsed = parse(Document(FOLDER + "page", type, "", [], None, body.encode(), 2**24, "bot", False, requisites))
    links = msgspec.json.decode(unpack(parsed.content)).get("requisites", [])
    return {link["url"].removeprefix(FOLDER): link["text"] for link in links}


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<IMG SRC=" a " srcset="w_1,h_2/b 1x,c 2x,\n d, e 3w (x, y), data:image/gif,AA 4x">', "a w_1,h_2/b c d e"),
        ('<picture><source srcset="a 1x"><img src=b></picture>', "a b"),
        ("<video src=a poster=b><source src=c><track src=d></video><audio src=e></audio>", "a b c d e"),
        ("<input type=IMAGE src=a><input src=no><object data=b></object><embed src=c>", "a b c"),
        ('<svg><image href="a"/><use xlink:href="b#icon"/><use href="#no"/><a href="no"/></svg>', "a b"),
        ('<link rel="Shortcut Icon" href=a><link rel=stylesheet href=b><link rel=canonical href=no>', "a b"),
        ('<link rel=preload imagesrcset="a 1x"><link rel=modulepreload href=b><link rel=preconnect href=no>', "a b"),
        ('<script src=a></script><script>"<img src=no>"</script><!-- <img src=no> -->', "a"),
        ('<img data-src=a.png data-srcset="b 2x" data-lazy=true data-original="{{no}}.png">', "a.png b"),
        ('<p data-bg=a.jpg><p data-bg="url(b)"><p data-bg=dark data-src=/no>', "a.jpg b"),
        ("<head><noscript><link rel=stylesheet href=a></noscript></head><noscript><img src=b></noscript>", "a b"),
        ('<style>@import "a";</style><body background=b><p hidden style="background:url(&quot;c&quot;)">', "a b c"),
        ('<base href="sub/"><img src=a><img src=""><img src="javascript:no"></html><img src=b>', "sub/a sub/b"),
    ],
)
def test_html(markup, expected):
    assert list(found(markup)) == expected.split()
    assert not found(markup, requisites=False)


@pytest.mark.parametrize(
    ("css", "expected"),
    [
        ("""a{b:URL( a ) url("b") url( 'c' ) myurl(no)}""", "a b c"),
        ("""@import/**/"a";@IMPORT url(b) screen;@import'c' supports(content:"no");""", "a b c"),
        ("""/* url(no) " */ a{content:"url(no) /*";b:url(a/*b*/c)}""", "a/*b*/c"),
        (r"""a{b:\75rl(\61 \(1\)) url("b\"c") url('d\0')}""" + 'a{b:url("e\\\r\nf")}', "a(1) b%22c d%EF%BF%BD ef"),
        ("""a{b:image-set("a" 1x type("no"),url(b) 2x,'c' 3x) "no";c:-webkit-image-set("d" 1x)}""", "a b c d"),
        ("""@font-face{src:local("no"),url(a?#iefix) format("no")}""", "a?"),
        ("@namespace url(no);@supports(b:url(no)){a{b:url(a)}}", "a"),
        ('a{b:url(no no);c:url("no\n);d:url(#no) url(data:,no) url() url(../d/a', "a"),
    ],
)
def test_css(css, expected):
    assert [url.rstrip("?") for url in found(css, "text/css")] == [url.rstrip("?") for url in expected.split()]
    assert not found(css, "text/css", requisites=False)


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<image href="a"/><image xlink:href="b"/><use href="c#x"/><use href="#no"/><a href="no"/>', "a b c"),
        ('<filter><feImage xlink:href="a"/></filter><linearGradient href="b#x"/><script href="c"/>', "a b c"),
        ('<style><![CDATA[@import "a"; @font-face{src:url(b)}]]></style><font-face-uri xlink:href="c#f"/>', "a b c"),
        ('<path fill="url(a#x) red" stroke="url(#no)" clip-path="url(\'b#x\')" style="mask:url(c)"/>', "a b c"),
        ('<foreignObject><img xmlns="http://www.w3.org/1999/xhtml" src="a"/></foreignObject>', "a"),
    ],
)
def test_svg_in_a_file_and_inline(markup, expected):
    for namespaces in ('xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"', ""):
        svg = f"<svg {namespaces}>{markup}</svg>"
        assert list(found(svg, "image/svg+xml")) == list(found(f"<!doctype html><p>{svg}")) == expected.split()
    assert not found(svg, "image/svg+xml", requisites=False)


def test_the_stylesheets_of_an_svg_file():
    prolog = """<?xml version="1.0"?><!-- <?xml-stylesheet href="no"?> -->
        <?xml-stylesheet type="text/css" href = 'a?b&amp;c'?><?xml-stylesheet href="#no"?>"""
    svg = (
        '<s:svg xmlns:s="http://www.w3.org/2000/svg" xmlns:l="http://www.w3.org/1999/xlink"><s:use l:href="d"/></s:svg>'
    )
    assert list(found(prolog + svg, "image/svg+xml")) == ["a?b&c", "d"]


def test_any_url_survives_escaping():
    rng = random.Random(5)
    for _ in range(300):
        url = "".join(rng.choices("af09 ()'\"\\/*;{é中", k=rng.randint(1, 9)))
        written = "".join(f"\\{ord(c):x} " if c.isalnum() or rng.random() < 0.5 else "\\" + c for c in url)
        quote = rng.choice(["", "'", '"'])
        assert list(css_urls(f"a{{b:url({quote}{written}{quote}) url(z)}}")) == [url, "z"]


@pytest.mark.timeout(20)
@pytest.mark.parametrize("piece", ["url(", "url( ", "/*", '"\\', "(", "\\", " ", ",", "a ("])
def test_repetition_does_not_stall(piece):
    noise = piece * 40_000
    assert "z" in found(f"<img src=z srcset='{noise}' data-bg='{noise}'><style>{noise}</style>")


def test_alt_is_the_text_within_bounds():
    assert found(f'<img src=a><img src=a alt="A\n cat"><img srcset=b alt={"x" * 999}>') == {
        "a": "A cat",
        "b": "x" * 300,
    }


def plant(web):
    """The URLs of two pages, and of their requisites that may be fetched."""
    home, cdn, fonts = web.sites
    images = f'<img src="/moved"><img src="{cdn.url("/private.png")}"><img src="/skip.png">'
    home["/d/"] = page("next", text=images, head=f'<link rel=stylesheet href="{cdn.url("/css/a.css")}">')
    home["/d/next"] = page("far", text='<img srcset="/deep.png 2x">')
    home["/d/far"] = page(text='<img src="/never.png">')
    home["/moved"] = redirect(cdn.url("/moved.png"))
    cdn["/robots.txt"] = plain("User-agent: *\nDisallow: /private")
    cdn["/css/a.css"] = Reply('@import "b.css"; a{background:url(../bg.png)}', type="text/css")
    cdn["/css/b.css"] = Reply(f'@import "a.css"; @font-face{{src:url({fonts.url("/f.woff")})}}', type="text/css")
    files = [(home, "/deep.png"), (cdn, "/moved.png"), (cdn, "/bg.png"), (fonts, "/f.woff")]
    for site, target in files:
        site[target] = Reply(b"\0\1", type="application/octet-stream")
    files += [(home, "/moved"), (cdn, "/css/a.css"), (cdn, "/css/b.css")]
    return [home.url("/d/"), home.url("/d/next")], [site.url(target) for site, target in files]


def test_a_ring_fetches_them_from_any_host_beyond_the_limits():
    with Web(hosts=3) as web:
        pages, files = plant(web)
        limits = ("--max-depth", 1, "--max-pages", 2, "--max-pages-per-host", 2, "--exclude", "skip")
        run("crawl", "--requisites", pages[0], "--nodes", 3, "--delay", 0, "--allow-networks", *LOOPBACK, *limits)
        assert page_hits(web) == dict.fromkeys(pages + files, 1)
        assert not [site for site in web.sites[1:] if "/sitemap.xml" in site.targets]
    assert "robots.txt" in export()[web.sites[1].url("/private.png")]["error"]


def test_turning_them_on_fetches_the_pages_again_under_the_guard():
    with Web(hosts=3) as web:
        pages, files = plant(web)
        allowed = ("--allow-networks", f"{web.sites[1].host}/32")
        run("crawl", pages[0], "--no-requisites", "--delay", 0, "--max-pages", 2, *allowed)
        assert page_hits(web) == dict.fromkeys(pages, 1)
        run("crawl", "--requisites")
        guarded = web.sites[2].url("/f.woff")
        fetched = {*files, web.site.url("/skip.png")} - {guarded}
        assert page_hits(web) == dict.fromkeys(pages, 2) | dict.fromkeys(fetched, 1)
        assert not web.sites[2].connections
    assert export()[guarded]["state"] == "refused"


def test_a_value_after_a_switch_is_not_taken_for_a_seed():
    assert "takes no value" in run("crawl", "--requisites", "false", code=1).err


def test_a_site_that_answers_every_path_with_one_page_does_not_multiply_them():
    with Web(1) as web:
        (site,) = web.sites
        site["/robots.txt"] = Reply(status=404)
        site["*"] = "<html><title>App</title>" + "".join(f"<img src='img{n}/a.png'>" for n in range(5))
        run("crawl", site.url(), "--requisites", "--max-pages", 1, "--delay", 0, "--no-sitemaps")
    assert 6 <= len(page_hits(web)) <= 1 + 5 + 25
