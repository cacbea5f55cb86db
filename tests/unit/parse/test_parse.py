import gzip
import json
import random
import time
import zlib
from types import SimpleNamespace

import pytest

from ringcrawl.node.common.outlinks import LinkKind, unpack_outlinks
from ringcrawl.node.common.packing import unpack
from ringcrawl.node.common.urls import normalise
from ringcrawl.node.parse import reading
from ringcrawl.node.parse.document import parse
from ringcrawl.node.parse.job import Document, Parsed
from ringcrawl.protocol.codes import ErrorCode

SITE = "http://site.test"


def read(body, type="text/html", *, at="/dir/page", coding="", tags=(), refresh=None, size=10**7, sitemap=False):
    body = body.encode() if isinstance(body, str) else body
    parsed = parse(Document(SITE + at, type, coding, list(tags), refresh, body, size, "RingCrawl", sitemap))
    page = SimpleNamespace(**json.loads(unpack(parsed.content)), parsed=parsed, error=parsed.error)
    page.outlinks = {url.removeprefix(SITE): link_kind for url, link_kind in unpack_outlinks(parsed.outlinks).items()}
    page.anchors = [(link["url"].removeprefix(SITE), link["text"]) for link in page.links]
    return page


def test_the_stored_form():
    body = b"<title> A\n &amp; B </title><a href=/x rel=nofollow>go</a>"
    parsed = read(gzip.compress(body), coding="gzip").parsed
    assert unpack(parsed.content) == (
        b'{"title":"A & B","text":"go","links":[{"url":"http://site.test/x","text":"go","nofollow":true}]}'
    )
    assert (parsed.checksum, parsed.noindex, parsed.error) == (zlib.crc32(body), False, None)
    assert unpack(Parsed.failed("why").content) == b'{"title":null,"text":null,"links":[]}'


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("", ""),
        ("<!-- nothing -->", ""),
        ("<ul><li>red<li>green</ul><p>b<b>lu</b>e <a href=x>sk</a>y<br>\n sea", "red\ngreen\nblue sky\nsea"),
        ("<table><tr><td>a<td>b<tr><th>c</table>d", "a b\nc\nd"),
        ("<b>a</b> <i>b</i>&nbsp;c<!-- x -->d", "a b cd"),
        ("x<pre>\nif a:\n    <b>b</b><br>c\n</pre>y  z", "x\nif a:\n    b\nc\ny z"),
        ("a<script>x</script><style>x</style><template><p>x</template><iframe>x</iframe>b", "ab"),
        ("<div>a<span hidden>x<i HIDDEN=''>x</i>x</span>b<i style='top:0; DISPLAY: none'>x</i>c", "abc"),
        ("<p aria-hidden=true>a<p hidden=until-found>b<p style='--display:none'>c", "a\nb\nc"),
        ("<body style='display:none'><embed hidden=true>a", "a"),
        ("<dialog>x</dialog><dialog open>a</dialog><noscript>b</noscript><video>x</video>", "a\nb"),
        ("<title>x</title><main>a</main><svg><title>x</title><desc>x</desc><text>b</text></svg>", "a\nb"),
        ("<html><body>one</body></html><html><body>two<p hidden>x</p><template>x</template>", "onetwo"),
        ("<p>a\0b&#134;", "ab†"),
    ],
)
def test_visible_text(html, text):
    assert read(html).text == text


def test_the_title_is_the_first_outside_svg():
    assert read("<svg hidden><title>icon</title></svg>").title is None
    assert read("<svg><title>icon</title></svg><title>one</title><title>two</title>").title == "one"


@pytest.mark.parametrize(
    ("html", "anchors"),
    [
        ("<A HREF=a>one</A><a name=n>x</a><a href='a#f'>two</a>", [("/dir/a", "one"), ("/dir/a", "two")]),
        ("<a href='mailto:x@y'>x</a><a href='http://[x]/'>x</a><a href=' /b\n'>b</a>", [("/b", "b")]),
        ("<a href=/a><h2>Head</h2><p>b<b>od</b>y<script>x</script><i hidden>x</i></p></a>", [("/a", "Head body")]),
        ("<a href=/a><img alt='A logo'></a><a href=/b><img alt=x>b</a>", [("/a", "A logo"), ("/b", "b")]),
        ("<a href=/a aria-label=Home><svg></svg></a>", [("/a", "Home")]),
        ("<nav hidden><a href=/a>a</a></nav><a hidden style=display:none href=/b>b</a>", [("/a", "a"), ("/b", "b")]),
        ("<a href=/a><b>a<a href=/b>b", [("/a", "a"), ("/b", "b")]),
        ("<template><a href=/x>x</a></template><a href=/a>a</a>", [("/a", "a")]),
        ("<template><base href=/x/><area href=y></template><a href=/a> a  b\xa0</a>", [("/a", "a b")]),
        ("<iframe src=/i></iframe><map><area href=/m alt=M></map>", [("/i", ""), ("/m", "M")]),
        ("<frameset><frame src=/f><frame src=/g></frameset>", [("/f", ""), ("/g", "")]),
        ("<a href=p>p</a><base target=x><base href=/shop/><base href=/x/>", [("/shop/p", "p")]),
        ("<base href='http://[x]/'><a href=p>p</a>", [("/dir/p", "p")]),
        ("<meta content=\"0; URL='/new' x\" http-equiv=Refresh><meta http-equiv=refresh content=30>", [("/new", "")]),
        ("<link rel=stylesheet href=/x><link rel=alternate href=/x><link rel=next href=/2>", [("/2", "")]),
        ("<link rel=Alternate type=application/atom+xml href=/feed>", [("/feed", "")]),
        ("<p>x</p></body></html><a href=/late>late</a>", [("/late", "late")]),
    ],
)
def test_links(html, anchors):
    assert read(html).anchors == anchors


def test_the_refresh_header_is_followed():
    assert read("", refresh="5;url=next").outlinks == {"/dir/next": LinkKind.REFRESH}


def test_cached_resolution_equals_direct_resolution(monkeypatch):
    monkeypatch.setattr(reading, "_MOST_CACHED", 200)
    monkeypatch.setattr(reading, "_folders", reading._Folders())
    rng = random.Random(1)
    parts = ["", "a", "/", ".", "..", "?", "q", "#", " ", "\t", "http:", "utm_a", "%2e", "\\", "a?é"]
    for _ in range(300):
        at, encoding = rng.choice(["/d/one", "/d/two?x=/y", "/d/", "/d/?z", "/"]), rng.choice(["utf-8", "cp1252"])
        hrefs = ["".join(rng.choices(parts, k=rng.randint(1, 3))) for _ in range(30)]
        body = "".join(f'<a href="{href}">x</a>' for href in hrefs).encode(encoding)
        expected = [url for href in hrefs if (url := normalise(href, SITE + at, encoding))]
        assert [link["url"] for link in read(body, f"text/html; charset={encoding}", at=at).links] == expected


def test_a_url_linked_both_ways_is_followed():
    page = read("<a href=/a rel='ugc NOFOLLOW'></a><a href=/b rel=nofollow></a><a href=/c></a><a href=/a></a>")
    assert list(page.outlinks.items()) == [("/a", LinkKind.LINK), ("/b", LinkKind.NOFOLLOW), ("/c", LinkKind.LINK)]


@pytest.mark.parametrize(
    ("meta", "tags", "noindex", "nofollow"),
    [
        ("<meta name=ROBOTS content='index, NoFollow'>", [], False, True),
        ("<meta name=ringcrawl content='noindex nofollow'>", [], True, True),
        ("<meta name=otherbot content=none>", [], False, False),
        ("<meta name=robots content='max-image-preview: none'>", [], False, False),
        ("", ["none"], True, True),
        ("", ["otherbot: noindex, nofollow", "ringcrawl: noindex"], True, False),
        ("", ["otherbot: noindex, RingCrawl: nofollow"], False, True),
        ("", ["unavailable_after: Friday, 25 Jun 2010 15:00:00 PST, noindex"], True, False),
    ],
)
def test_robots_rules(meta, tags, noindex, nofollow):
    page = read("<a href=/a>a</a>" + meta, tags=tags)
    assert (page.parsed.noindex, page.links[0]["nofollow"]) == (noindex, nofollow)
    assert page.outlinks == {"/a": LinkKind.NOFOLLOW if nofollow else LinkKind.LINK}


@pytest.mark.parametrize(
    ("body", "type", "text"),
    [
        (b"<meta charset=iso-8859-1><p>th\xe9 \x93vert\x94", "text/html", "thé “vert”"),
        ("\ufeff<p>thé".encode(), "text/html; charset=iso-8859-1", "thé"),
        ("<meta charset=gb2312><p>天气镕".encode("gbk"), "text/html", "天气镕"),
        ("<meta charset=utf-8><p>thé", "text/html; charset=utf-88", "thé"),
        ("<p>thé".encode("utf-16"), None, "thé"),
        ("thé".encode("utf-16-le"), "text/plain; charset=UTF-16", "thé"),
        ('<?xml version="1.0"?><html><head><title/></head><body>thé</body></html>', "application/xhtml+xml", "thé"),
        (" <!DOCTYPE html><b>x</b>", None, "x"),
        ("<h1>x</h1>", "application/octet-stream", "x"),
        ("<b>x</b>\r\n", "text/plain", "<b>x</b>\n"),
        ("just words", "", "just words"),
        ('{"a": 1}', "application/json", '{"a": 1}'),
        ("<note><to>a</to><from>b</from></note>", "text/xml", "a\nb"),
        ("<b>x</b>", "image/png", "x"),
        (b"%PDF-1.4 x", None, None),
        (b"\x89PNG\r\n\x1a\n\0", "text/plain", None),
        (gzip.compress(b"an archive", mtime=0), "application/gzip", None),
    ],
)
def test_types_and_encodings(body, type, text):
    assert read(body, type).text == text


def test_a_query_is_in_the_pages_encoding():
    html = "<a href='/中?q=中'>x</a>"
    assert list(read(html.encode("gbk"), "text/html; charset=gbk").outlinks) == ["/%E4%B8%AD?q=%D6%D0"]
    assert list(read(html).outlinks) == ["/%E4%B8%AD?q=%E4%B8%AD"]


def test_a_page_past_max_size_keeps_its_start():
    page = read(gzip.compress(b"<a href=/a>a</a>" + b" word" * 1000), coding="gzip", size=26)
    assert (page.text, page.anchors) == ("a word word", [("/a", "a")])
    assert "max_size" in page.error


@pytest.mark.parametrize("depth", [300, 2040, 2050, 7000])
@pytest.mark.parametrize("tag", ["<div>", "<font>", "<dialog open>"])
def test_no_depth_loses_content(tag, depth):
    nest = "".join(f"{tag}<a href=/{i}>w{i}</a> <script>'<p>'</script>" for i in range(depth))
    page = read("<title>T</title><p>" + "</i>" * 200 + nest)
    assert page.title == "T"
    assert page.text.split() == [f"w{i}" for i in range(depth)]
    assert page.anchors == [(f"/{i}", f"w{i}") for i in range(depth)]


@pytest.mark.parametrize("unit", ["<a href=x><b>word ", "<div></span>", "<p hidden>x</html>", "<pre><img alt=x>"])
def test_pathological_pages_are_cheap(unit):
    start = time.process_time()
    page = read(unit * 30_000)
    assert time.process_time() - start < 3
    assert len(unpack(page.parsed.content)) < 100 * 30_000


def test_tag_soup_keeps_each_anchor_with_its_text():
    rng = random.Random(3)
    tags = "a b div p li td table svg pre html body head template dialog select video frameset span img br"
    soup = [form.format(tag) for tag in tags.split() for form in ("<{}>", "</{}>", "<{} hidden>", "<{}/>")]
    soup += ["text", " ", "&", "\0", "é", "<!-- c -->", "<script>x</script>"]
    for _ in range(1500):
        parts = [rng.choice(soup) if rng.random() < 0.8 else f"<a href=/{i}>{i}</a>" for i in range(30)]
        page = read("".join(parts))
        assert all(url == f"/{text}" for url, text in page.anchors), parts
        assert not any("\x80" <= character <= "\x9f" for character in page.text), parts


URLSET = f"""
<?xml version="1.0"?><!-- <html> --><s:urlset xmlns:s="urn:any" xmlns:image="urn:image">
<s:url><image:image><image:loc>{SITE}/x.png</image:loc></image:image><s:loc> {SITE}/a?b=1&copy=2 </s:loc></s:url>
<s:url><s:loc><![CDATA[{SITE}/c?d&amp;e]]></s:loc></s:url><s:url><s:loc>/f?g&amp;h</s:loc></s:url><s:url/></s:urlset>"""
LISTED = dict.fromkeys(["/a?b=1&copy=2", "/c?d&amp;e", "/f?g&h"], LinkKind.LISTED)


@pytest.mark.parametrize("type", [None, "text/html", "text/plain", "application/xml", "application/x-gzip"])
@pytest.mark.parametrize("sitemap", [False, True])
def test_a_sitemap_is_known_under_any_type(type, sitemap):
    for body in (URLSET, URLSET.encode("utf-16"), gzip.compress(URLSET.encode())):
        assert read(body, type, sitemap=sitemap).outlinks == LISTED


def test_sitemap_index():
    index = f"<sitemapindex><sitemap><loc>{SITE}/1</loc></sitemap><sitemap>\n{SITE}/2\n</sitemap></sitemapindex>"
    assert read(index).outlinks == {"/1": LinkKind.SITEMAP, "/2": LinkKind.SITEMAP}


def test_a_cut_off_sitemap_gives_whole_urls_only():
    assert list(read("<urlset><url><loc>/whole</loc></url><url><loc>/ha").outlinks) == ["/whole"]


@pytest.mark.parametrize("coding", ["", "gzip"])
def test_an_announced_sitemap_file_may_pass_max_size(coding):
    body = gzip.compress(URLSET.replace("<s:url>", " " * 2000 + "<s:url>").encode())
    assert read(body, None, at="/map.xml.gz", coding=coding, size=1000, sitemap=True).outlinks == LISTED
    assert "max_size" in read(body, None, at="/map.xml.gz", coding=coding, size=1000).error


def test_entities_are_never_expanded(tmp_path):
    (secret := tmp_path / "secret").write_text("secret")
    dtd = f'<!DOCTYPE urlset [<!ENTITY a SYSTEM "{secret.as_uri()}"><!ENTITY b "<x>bomb</x>">]>'
    assert list(read(dtd + "<urlset><url><loc>/&a;&b;</loc></url></urlset>").outlinks) == ["/&a;&b;"]


def test_a_soft_404_is_html():
    page = read("<title>Not found</title><a href=/>home</a>", at="/sitemap.xml", sitemap=True)
    assert (page.title, page.outlinks) == ("Not found", {"/": LinkKind.LINK})


def test_text_lists_of_urls():
    urls = f"\ufeff{SITE}/a\r\n\r\n  {SITE}/b "
    lines = {"/a": LinkKind.LINE, "/b": LinkKind.LINE}
    assert read(urls, "text/plain").outlinks == lines
    assert read(urls + "\njunk", "text/plain").outlinks == {}
    assert read(urls + "\njunk", "text/html", sitemap=True).outlinks == lines
    assert read(gzip.compress(urls.encode()), "application/gzip", sitemap=True).outlinks == lines


def test_rss():
    page = read(
        f"""<rss><channel><title>News</title><link>/home</link>
        <item><title>Th&eacute; & cake</title><link>/p?a=1&b=2</link>
        <description>&lt;p>One&lt;/p></description></item>
        <item><guid>{SITE}/guid</guid></item><item><guid>17</guid></item>
        <item><description>Two<br></description><link>/q?a=1&amp;b=2</link></item>
        <item><link>/last</link></item></channel></rss>""",
        "application/rss+xml",
    )
    assert (page.title, page.text) == ("News", "Thé & cake\nOne\nTwo")
    assert page.anchors == [("/p?a=1&b=2", "Thé & cake"), ("/guid", ""), ("/q?a=1&b=2", ""), ("/last", "")]
    assert set(page.outlinks.values()) == {LinkKind.LINK}


def test_atom_and_rdf():
    atom = """<?xml version="1.0" encoding="gbk"?><feed xmlns="http://www.w3.org/2005/Atom" xml:base="/blog/">
    <entry><title>天气</title><link rel="edit" href="edit"/><link href="post"/></entry></feed>"""
    assert read(atom.encode("gbk"), "text/xml").anchors == [("/blog/post", "天气")]
    rdf = '<r:RDF xmlns:r="urn:r" xmlns="http://purl.org/rss/1.0/"><item><link>/a</link></item></r:RDF>'
    assert read(rdf, "application/rdf+xml").outlinks == {"/a": LinkKind.LINK}


def test_the_kinds_of_text_in_feeds():
    page = read(
        """<feed xmlns="http://www.w3.org/2005/Atom" xmlns:x="http://www.w3.org/1999/xhtml" xmlns:media="m">
        <title type="html">A &amp;amp; B</title>
        <entry><title type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">Hi <b>x</b></div></title><link href="/1"/>
        <media:content/><content type="xhtml"><x:div><x:p>One</x:p><x:p>Two</x:p></x:div></content></entry>
        <entry><title>a &lt;b></title><summary type="text">c &lt;d></summary></entry></feed>"""
    )
    assert (page.title, page.text, page.anchors) == ("A & B", "Hi x\nOne\nTwo\na <b>\nc <d>", [("/1", "Hi x")])
    item = "<item><media:title>M</media:title><title>T</title><link>/1</link></item>"
    assert read(f"<rss xmlns:media='m'><channel>{item}</channel></rss>").anchors == [("/1", "T")]


def test_a_sitemap_gives_its_entries_despite_nofollow():
    def outlinks(body, type):
        return read(body, type, tags=["noindex, nofollow"], sitemap=True).outlinks

    assert outlinks("<urlset><url><loc>/a</loc></url></urlset>", "text/xml") == {"/a": LinkKind.LISTED}
    assert outlinks("<sitemapindex><sitemap><loc>/a</loc></sitemap></sitemapindex>", "text/xml") == {
        "/a": LinkKind.SITEMAP
    }
    assert outlinks(f"{SITE}/a", "text/plain") == {"/a": LinkKind.LINE}
    assert outlinks("<html><a href=/a>a</a>", "text/html") == {"/a": LinkKind.NOFOLLOW}


def test_a_refresh_that_is_also_a_link_is_a_link():
    refresh = "<meta http-equiv=refresh content='0;url=/a'>"
    assert read(refresh).outlinks == {"/a": LinkKind.REFRESH}
    assert read(refresh + "<a href=/a>next</a>").outlinks == {"/a": LinkKind.LINK}


def test_mangled_documents_never_raise():
    rng = random.Random(4)
    feed = "<feed xml:base='/'><title>t</title><entry><link href='a'/><summary>&#1;x</summary></entry></feed>"
    for _ in range(3000):
        body = bytearray(rng.choice([URLSET, feed, "<a><b:c>x</b:c></a>", "<title>t</title><a href=a>x</a>"]).encode())
        for _ in range(rng.randint(1, 4)):
            body[rng.randrange(len(body))] = rng.choice(b"<>&\"':/\0\x01\xff !")
        read(bytes(body[: rng.randint(0, 2 * len(body))]), rng.choice([None, "text/xml", "text/html"]))


@pytest.mark.parametrize(
    ("base", "url", "href"),
    [("d" * 1900, "", "{}"), ("d" * 8000, "", ""), ("", "p" * 4000, "{}")],
    ids=["a long base", "one long link over and over", "a long referrer"],
)
def test_a_page_may_add_only_so_much(base, url, href):
    html = f'<base href="/{base}/">' + "".join(f'<a href="{href.format(n)}">x</a>' for n in range(30_000))
    parsed = parse(Document(f"http://a.test/{url}", "text/html", "", [], None, html.encode(), 10**7, "test", False))
    assert parsed.code == ErrorCode.TOO_MANY_LINKS
    assert 0 < len(unpack_outlinks(parsed.outlinks)) < 12_000 and len(unpack(parsed.content)) < 25_000_000


def test_a_real_index_page_keeps_all_its_links():
    html = "".join(f'<a href="/simple/some-package-{n}/">some-package-{n}</a>' for n in range(170_000))
    parsed = parse(Document("https://a.test/simple/", "text/html", "", [], None, html.encode(), 2**24, "test", False))
    assert (parsed.error, len(unpack_outlinks(parsed.outlinks))) == (None, 170_000)
