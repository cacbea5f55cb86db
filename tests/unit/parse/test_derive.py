"""Metadata, language and selectors."""

import json
import subprocess
import sys

import pytest

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.parse.derive.details import DETAILS, derive
from ringcrawl.node.parse.derive.language import detect
from ringcrawl.node.parse.derive.selectors import check

URL = "https://example.com/a/b"


def detail(name, page, url=URL, **headers):
    return derive(url, page, None, [name], {}, headers)[name]


def linked(source):
    return f'<script type="application/ld+json">{source}</script>'


def test_absent_details():
    found = derive(URL, None, None, DETAILS, {"x": "p"}, {})
    assert found == dict.fromkeys(DETAILS) | {"keywords": [], "json_ld": [], "fields": {"x": []}}


def test_only_what_is_wanted_is_imported():
    code = """import sys; from ringcrawl.node.parse.derive.details import derive
derive('http://a/', '<p>a', 'a', ['published', 'canonical', 'keywords'], {}, {})
sys.exit(any(name in sys.modules for name in ('trafilatura', 'html_to_markdown', 'gcld3', 'cssselect')))"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_description_and_keywords():
    page = '<meta property=og:description content=b><meta NAME=Description content=" a\n a">'
    assert detail("description", page) == "a a"
    assert detail("keywords", '<meta name=keywords content="Ring, hash ring,,ring，爬虫">') == [
        "Ring",
        "hash ring",
        "爬虫",
    ]
    assert detail("keywords", linked('{"keywords": ["a", "b"]}')) == ["a", "b"]


def test_canonical():
    page = '<base href=/c/><link rel="Canonical" href="d?utm_source=x#e">'
    assert detail("canonical", page) == "https://example.com/c/d"
    assert (
        detail("canonical", None, link='</x,y>; rel=next, </z>; title="a,b"; rel="canonical"')
        == "https://example.com/z"
    )
    assert detail("canonical", '<link rel=canonical href="javascript:a">') is None


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ('<meta property=article:published_time content="2021-03-04T05:06:07.000+0800">', "2021-03-04T05:06:07+08:00"),
        (linked('{"@graph": [{"@type": "Article", "datePublished": "2021-03-04"}]}'), "2021-03-04"),
        ('<meta name=date content="Thu, 04 Mar 2021 05:06:07 GMT">', "2021-03-04T05:06:07+00:00"),
        ("<time datetime=2021-03-04>x</time><div id=comments><time datetime=2022-01-01>y</time></div>", "2021-03-04"),
        ("<p class=byline>By Ann, March 4th, 2021. Updated May 1, 2022</p>", "2021-03-04"),
        ("<p>Posted on 4 March 2021 by Ann</p>", "2021-03-04"),
        ("<div>来源：本站 发布时间：2021年3月4日 10:00</div>", "2021-03-04"),
        ('<meta name=article_date_original content="Thursday, March 4, 2021, 12:06 PM">', "2021-03-04"),
        ('<meta name=cXenseParse:recs:publishtime content="2021-03-04T05:06:07Z">', "2021-03-04T05:06:07+00:00"),
        ("<h1>A</h1><div class=info>2021-03-04 20:52:15 <span>Agency</span></div>", "2021-03-04"),
        ("<h1>A</h1><p>1945-05-08 was the end of the war.</p>", None),
        ("<span class=date>4. März 2021</span>", "2021-03-04"),
        ("<footer>© 2021. Last updated on <time>March 4, 2021</time></footer>", None),
        ("<p>The war ended on 8 May 1945.</p><meta name=date content=2021-13-45>", None),
        ("<article><time>2021-03-04</time></article><article><time>2021-03-05</time></article>", None),
    ],
)
def test_published(page, expected):
    assert detail("published", page) == expected


def test_json_ld_survives():
    blocks = [
        "{broken",
        "[" * 100_000,
        '{"a":' * 500 + "1" + "}" * 500,
        '<!-- /* c */ {"url": "http://a/*b*/", "list": [1,],} // d\n -->',
        '//<![CDATA[\n[{"n": NaN, "big": 1e999, "id": 123456789012345678901234, "s": "\\ud800\n"}];\n//]]>',
    ]
    found = detail("json_ld", "".join(map(linked, blocks)))
    assert json.loads(json.dumps(found, allow_nan=False, ensure_ascii=False).encode()) == [
        {"url": "http://a/*b*/", "list": [1]},
        {"n": None, "big": None, "id": "123456789012345678901234", "s": "\ufffd\n"},
    ]


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("en", "The bridge will stay closed until the spring, because two of its bearings have cracked."),
        ("de", "Die Brücke bleibt bis zum Frühling geschlossen, weil zwei ihrer Lager gebrochen sind."),
        ("fr", "Le pont restera fermé jusqu'au printemps, car deux de ses appuis sont fissurés."),
        ("ru", "Мост будет закрыт до весны, потому что две его опоры дали трещины, сообщили власти."),
        ("zh", "使用 asyncio.gather 可以同时运行多个任务，并且按照顺序返回结果。"),
        ("ja", "橋は二つの支承が割れたため、春まで閉鎖されます。"),
        ("ko", "다리는 받침 두 개가 갈라져서 봄까지 폐쇄됩니다."),
    ],
)
def test_the_text_outweighs_a_templates_language(code, text):
    for declared in ("en-US", None):
        assert detect(f"Home\nAbout\n{text}", declared) == detect(f"Home\nAbout\n{text}\n" * 500, declared) == code


def test_the_declared_language_decides_without_text():
    assert [detect("404", tag) for tag in ("pt_BR", "{{lang}}", "en, de", None)] == ["pt", None, None, None]
    assert detail("language", "<html lang=DE-at><p>Hallo") == "de"


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("p", ["a b c", "d"]),
        ("p::text", ["a ", " c", "d"]),
        ("p ::text", ["a ", "b", " c", "d"]),
        ("p > *::text", ["b"]),
        ("A::attr(HREF), title::text", ["T", "/x"]),
        ("p ::attr(class)", ["k"]),
        ("css:title", ["T"]),
        ("div", ["a b c\nd"]),
        ("//a/@href", ["/x"]),
        ("(//p)[2]", ["d"]),
        ("//p[re:test(., '^d') and (1)]", ["d"]),
        ("xpath:count(//p)", ["2"]),
        ("xpath:boolean(//q)", ["false"]),
        ("q", []),
    ],
)
def test_selectors(selector, expected):
    page = "<title>T</title><div><p class=k>a <a href=/x>b</a> c</p><p>d</p></div>"
    check({"f": selector})
    assert derive(URL, page, None, [], {"f": selector}, {}) == {"fields": {"f": expected}}


@pytest.mark.parametrize(
    "selector",
    ["", "p[", "//p[", "p::before", "a::attr()", "count(//p)", "//a[ends-with(., 'x')]", "//x:p", "//\x00", 3],
)
def test_a_bad_selector_is_named(selector):
    with pytest.raises(RingcrawlError, match="'price'"):
        check({"price": selector})


def test_a_bad_name_is_named():
    with pytest.raises(RingcrawlError, match="'a b'"):
        check({"a b": "p"})
