"""Model-labelled cases of what is a change and what is not, each in several layouts."""

import gzip
from datetime import UTC, datetime, timedelta

import msgpack
import pytest

from ringcrawl.node.common.packing import unpack
from ringcrawl.node.parse.document import parse
from ringcrawl.node.parse.job import Document
from ringcrawl.node.plugins.recrawl.conditions import FINGERPRINT
from ringcrawl.node.plugins.recrawl.versions import differs

STORY = """<h1>Harbour museum</h1><p>The museum tells the story of the harbour, from the first fishing boats to the
container port. Its collection fills three floors of the old customs house.</p>{inside}<p>Guided tours leave from the
entrance hall, and take about an hour. Children must come with an adult.</p>"""
MENU = '<a href="/">Home</a> <a href="/a">About</a> <a href="/c">Contact</a>'
LAYOUTS = {
    "semantic": f"<header><nav>{MENU}</nav></header>{{before}}<main><article>{STORY}</article></main>{{after}}",
    "named": f'<div id="menu">{MENU}</div>{{before}}<div class="content has-sidebar">{STORY}</div>{{after}}',
    "soup": f'<div class="x1"><div>{MENU}</div>{{before}}<div class="x2"><div>{STORY}</div></div>{{after}}</div>',
    "table": f"<table><tr><td>{MENU}{{before}}</td><td>{STORY}</td><td>{{after}}</td></tr></table>",
    "flat": f"{{before}}{STORY}{{after}}",
}
TEASERS = '<ul><li><a href="/1">{} wins the cup after a long night</a></li><li><a href="/2">Rain again</a></li></ul>'
AROUND = [
    ('<div class="ad-slot">Buy {} today</div>', "shoes", "a new sofa"),
    ("<div><span>Advertisement</span><p>Buy {} today</p></div>", "shoes", "hats"),
    ("<div>Sponsored: {}</div>", "shoes", "hats"),
    ("<div>广告：{}</div>", "买鞋", "买帽子"),
    ('<div><a href="https://shop.example/x">Cheap {}</a> from $9</div>', "shoes", "hats"),
    ("<aside>Quote of the day: {}</aside>", "be kind", "be quick"),
    ('<div id="rightSidebar">Tip: {}</div>', "be kind", "be quick"),
    (f"<div><h3>Most read</h3>{TEASERS}</div>", "Leeds", "York"),
    (f"<div><h3>热门文章</h3>{TEASERS}</div>", "Leeds", "York"),
    (f"<div>{TEASERS}</div>", "Leeds", "York"),
    ("<div><p>We use cookies, as do our {} partners.</p><button>OK</button></div>", "12", "14"),
    ("<footer>Served by {}</footer>", "web1", "web2"),
    ('<div class="clock">{}</div>', "12:03", "12:04"),
    ('<nav><a href="/x">{}</a></nav>', "Sale", "Offers"),
]
ANYWHERE = [
    ("<p>Generated at {}</p>", "12:03:44", "12:09:01"),
    ("<p>Page generated on {} in 0.02 s</p>", "Mon, 03 Mar 2031 12:03:44 GMT", "Tue, 04 Mar 2031 02:00:10 GMT"),
    ("<p>Last updated: {}</p>", "2031-03-03T12:03:44.123+00:00", "2031-03-04T02:03:45.9+00:00"),
    ("<p>Server time: {}</p>", "Mon Mar  3 12:03:44 2031", "Tue Mar  4 12:03:45 2031"),
    ("<p>Rendered in {} ms</p>", "12.5", "9"),
    ("<p>Posted {} by Ann</p>", "just now", "3 minutes ago"),
    ("<p>Posted {} by Ann</p>", "an hour ago", "2 days ago"),
    ("<p>Today is {}.</p>", "Monday, March 3, 2031", "Tuesday, March 4, 2031"),
    ("<p>今天是{}</p>", "2031年3月3日 星期一", "2031年3月4日 星期二"),
    ("<p>当前时间：{}</p>", "2031-03-03 12:03:44", "2031-03-03 12:05:00"),
    ("<p>发布于 {}</p>", "刚刚", "5分钟前"),
    ("<p>You are visitor number {}.</p>", "999", "1,000"),
    ("<p>Visitors: {}</p>", "41", "42"),
    ("<p>By Ann · {}</p>", "1 view", "1.2k views"),
    ("<p>This page has been viewed {} times.</p>", "41", "42"),
    ("<p>阅读量：{}</p>", "41", "1.2万"),
    ("<p>您是第{}位访客</p>", "41", "42"),
    ("<p>Request ID: {}</p>", "8f3a9c01", "77aa01bc"),
    ('<form><input type="hidden" name="csrf" value="{}"></form>', "a1", "b2"),
    ('<p>See <a href="/map;jsessionid={0}?sid={0}">the map</a> first.</p>', "a1", "b2"),
    ('<p>See <a href="/map.pdf?id=7&amp;X-Amz-Signature={0}&amp;_wpnonce={0}">the map</a> first.</p>', "a1", "b2"),
    ('<p>See <a href="/map?_={0}&amp;utm_source={0}">the map</a> first.</p>', "1930000000000", "1930000000700"),
    ('<p>See <a href="#panel-{0}">the map</a> or <a href="javascript:go({0})">this</a> first.</p>', "1", "2"),
    ("<ul><li>Posted {} by Ann</li></ul>", "just now", "3 minutes ago"),
    ("<table><tr><th>Seen</th><td>{} days ago</td></tr></table>", "2", "3"),
    ('<p><span class="view-count">{}</span></p>', "41", "42"),
    ("<script>var t = {}</script>", "1", "2"),
    ('<div class="advert">{}</div>', "Shoes", "Hats"),
    (f"<h2>Related articles</h2>{TEASERS}", "Leeds", "York"),
]
EDITS = [
    ("<p>Dogs are {} here.</p>", "allowed", "banned"),
    ("<p>Made in {}.</p>", "us", "US"),
    ('<div class="price">{}</div>', "$12.50", "$12.90"),
    ('<div class="promo">Family ticket {}</div>', "£30", "£25"),
    ('<ul class="menu"><li>Soup {}</li><li>Bread 2.00</li></ul>', "4.50", "4.80"),
    ("<p>Version {}</p>", "1.2.10", "1.2.11"),
    ('<ul><li><a href="/d">guide-{}.pdf</a></li></ul>', "1.2", "1.3"),
    ('<div><a href="https://files.example/d">Download {}</a></div>', "1.2", "1.3"),
    ('<ul><li><a href="/d">{}</a></li><li><a href="/e">Ships</a></li></ul>', "Nets", "Ropes"),
    ("<p>Open today: {}</p>", "9:00-17:00", "9:00-18:00"),
    ("<p>Today: {}</p>", "9:00", "10:00"),
    ("<p>The talk is now at {}.</p>", "10:30", "11:30"),
    ("<table><tr><td>Monday</td><td>{}</td></tr></table>", "09:00", "10:00"),
    ("<p><time>{}</time></p>", "17 May 2041", "18 May 2041"),
    ("<p>Starts {}</p>", "2041-05-17 19:00:00", "2041-05-17 20:00:00"),
    ("<p>活动时间：{}</p>", "2041年5月17日", "2041年5月18日"),
    ("<p>开放时间：{}</p>", "9:00-17:00", "9:00-16:00"),
    ("<p>The museum had {} visitors last year.</p>", "5,000", "6,000"),
    ("<p>The wreck was found {} years ago.</p>", "10", "12"),
    ("<p>Visits: {}</p>", "9:00-12:00", "10:00-12:00"),
    ("<p>Breakfast is served at {}</p>", "7:30", "8:00"),
    ("<p>Fares rise as of {}</p>", "1 May 2041", "1 June 2041"),
    ("<p>Next session: {}</p>", "2041-05-17", "2041-05-18"),
    ("<p>Groups of up to {} visitors</p>", "20", "25"),
    ("<table><tr><td>Starter</td><td>{} visits</td></tr></table>", "10,000", "5,000"),
    ("<table><tr><td><p>Starter</p></td><td><p><b>{}</b> views</p></td></tr></table>", "900", "800"),
    ('<table><tr><td>May</td><td class="pageviews">{}</td></tr></table>', "900", "800"),
    ('<table><tfoot class="footer"><tr><td>All</td><td class="comments">{}</td></tr></tfoot></table>', "9", "8"),
    ('<table class="ranking"><tr><td><a href="/l">Leeds United</a></td><td>{}</td></tr></table>', "9", "8"),
    ("<table><tr><td>Ads</td><td>{}</td></tr></table>", "5", "10"),
    ("<table><tr><th>Last updated</th><td>{}</td></tr></table>", "2021-05-17", "2021-06-01"),
    ('<div role="table"><div role="row"><span>Pro</span> <span>{} followers</span></div></div>', "50", "60"),
    ("<ul><li>{} page views</li><li>Support</li></ul>", "10k", "5k"),
    ("<ol><li><p>Loaded in {} ms</p></li></ol>", "12", "90"),
    ("<dl><dt>Visitors:</dt><dd>{} visitors</dd></dl>", "20", "25"),
    ("<ul><li>每月 {} 次访问</li></ul>", "1万", "2万"),
    ('<p>Read <a href="/fees-{}.pdf">the fees</a> first.</p>', "1", "2"),
    ('<p>Read <a href="/viewtopic.php?t={}&amp;sid=ab12">the thread</a> first.</p>', "41", "42"),
    ('<p>Or <a href="mailto:{}@site.example">write to us</a> first.</p>', "ann", "bob"),
    ('<p>Plan: <a href="https://{}.example/"><img src="/plan.png"></a></p>', "maps", "plans"),
    ("<p>{} left in stock</p>", "3", "2"),
    ("<pre>sha256 {}</pre>", "8f3a9c01" * 8, "77aa01bc" * 8),
    ("<p>Updated 3 minutes ago: the lift is {}</p>", "working", "broken"),
    ('<section id="comments"><h2>Comments<a href="#comments">¶</a></h2><p>Use {}.</p></section>', "#", "//"),
]


def annotations(body, media_type="text/html", path="/museum.html", encoding="", fetched=None):
    body = body if isinstance(body, bytes) else body.encode()
    url, header = f"http://site.example{path}", f"{media_type}; charset=utf-8"
    document = Document(
        url, header, encoding, [], None, body, 2**24, "ringcrawl", False, annotators={FINGERPRINT: fetched}
    )
    return msgpack.unpackb(parse(document).annotations)


def changed(layout, slot, case):
    template, *values = case
    slots = dict.fromkeys(("before", "inside", "after"), "")
    return differs(
        *(annotations(LAYOUTS[layout].format_map(slots | {slot: template.format(value)})) for value in values)
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_noise_is_no_change(layout):
    cases = [(slot, case) for slot in ("before", "after") for case in AROUND + ANYWHERE]
    cases += [("inside", case) for case in ANYWHERE]
    assert [(slot, case[0]) for slot, case in cases if changed(layout, slot, case)] == []


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_smallest_edit_is_a_change(layout):
    assert [case[0] for case in EDITS if not changed(layout, "inside", case)] == []


@pytest.mark.parametrize(
    "case",
    [
        ('<div><a href="/">Gazette</a> {}</div>', "Tuesday, March 4, 2031", "Wednesday, March 5, 2031"),
        ("<div>© Gazette {}</div>", "12:03", "12:04"),
        ('<div class="promo">{}</div>', "Buy shoes", "Fly to Rome"),
        ('<div><a href="/p">{} at half the usual price</a></div>', "Shoes", "Hats"),
    ],
)
def test_the_frame_of_div_soup_is_no_change(case):
    assert not changed("soup", "before", case)


@pytest.mark.parametrize(
    "box", ['<a class="button" href="https://files.example/app-{}.zip">Download</a>', "<ul><li>{} visits</li></ul>"]
)
def test_a_download_or_a_list_of_figures_beside_the_prose_counts(box):
    assert changed("named", "after", (f"<div>{box}</div>", 10, 5))


def test_a_price_beside_the_prose_counts():
    assert changed("soup", "after", ('<div>{} <a href="/cart">Buy</a></div>', "$12.50", "$12.90"))
    assert differs(
        *(annotations(f"<main><div>{STORY}</div><aside>Buy for ${price}</aside></main>") for price in (5, 6))
    )


@pytest.mark.parametrize(
    "form",
    [
        "%A, %d %B %Y",
        "%Y年%m月%d日",
        "Ann's page, %H:%M:%S",
        "%Y-%m-%d %H:%M",
        "See <a href='/?from=%Y%m%d%H%M%S'>more</a> news",
    ],
)
def test_a_bare_clock_is_known_by_telling_the_time(form):
    def visit(now, shown):
        return annotations(STORY.format(inside=f"<p>{shown.strftime(form)}</p>"), fetched=now.timestamp())

    first = datetime(2031, 3, 3, 12, 3, 44, tzinfo=UTC)
    second = first + timedelta(days=3, minutes=8)
    assert not differs(visit(first, first), visit(second, second))
    assert not differs(visit(first, first), visit(second, first))
    assert differs(visit(first, first), visit(second, second + timedelta(days=9, minutes=9)))


@pytest.mark.parametrize(
    "item",
    [
        '<li><a href="/{n}">{title}</a> {age} minutes ago</li>',
        '<div><h2><a href="/{n}">{title}</a></h2><p>A teaser that says a little more than the headline does.</p></div>',
        '<article><header><h2><a href="/{n}">{title}</a></h2></header><p>A short teaser.</p></article>',
        '<div><a href="https://other.example/{n}">{title}</a> {age} points by ann</div>',
    ],
)
@pytest.mark.parametrize("intro", ["", f"<div><p>{'All the news of the town, as it happens. ' * 4}</p></div>"])
def test_a_front_page_changes_with_its_headlines(item, intro):
    def front(first, age):
        titles = {n: f"Council votes on plan number {n}" for n in range(first, first + 6)}
        items = "".join(item.format(n=n, title=title, age=age) for n, title in titles.items())
        noise = f"<div><b>Most read</b>{TEASERS.format(age)}</div>"
        return annotations(f"<div>{MENU}</div><h1>Gazette</h1>{intro}<div>{items}</div>{noise}", path="/")

    assert front(0, 3)["hub"] and not annotations(STORY)["hub"]
    assert differs(front(0, 3), front(1, 3))
    assert not differs(front(0, 3), front(0, 4))


def test_a_feed_changes_with_its_entries():
    def feed(built, count):
        items = "".join(f"<item><title>Log</title><link>http://site.example/{n}</link></item>" for n in range(count))
        return annotations(
            f"<rss><channel><lastBuildDate>{built}</lastBuildDate>{items}</channel></rss>", "text/xml", fetched=1
        )

    assert feed(1, 2)["hub"] and b"site.example/1" in unpack(feed(1, 2)["main"])
    assert differs(feed(1, 2), feed(1, 3)) and not differs(feed(1, 2), feed(2, 2))


def test_a_sitemap_changes_with_its_urls():
    text = "<urlset><url><loc>http://site.example/{}</loc></url></urlset>"
    old, new = (annotations(text.format(name), "text/xml") for name in "ab")
    assert old["hub"] and differs(old, new)


@pytest.mark.parametrize(
    ("media_type", "text", "is_change"),
    [
        ("text/plain", "Plans\n- {} visits", True),
        ("text/plain", "| Starter | {} visits |", True),
        ("text/csv", "Starter,{} visits", True),
        ("text/plain", "Plans\n{} visits", False),
    ],
)
def test_plain_text_has_tables_and_lists_too(media_type, text, is_change):
    assert differs(*(annotations(text.format(n), media_type) for n in (10, 5))) == is_change


def test_files_change_with_their_bytes():
    pdf = b"%%PDF-1.4\n/CreationDate (D:2031030%d) (%s)"
    old = annotations(pdf % (1, b"a"), "application/pdf")
    assert differs(old, annotations(pdf % (1, b"b"), "application/pdf"))
    assert not differs(old, annotations(gzip.compress(pdf % (2, b"a")), "application/pdf", encoding="gzip"))
    assert differs(annotations(b"GIF89a\1\0\1\0a", "image/gif"), annotations(b"GIF89a\1\0\1\0b", "image/gif"))


@pytest.mark.parametrize(
    "body", ["", "<pre>a\n\nb</pre>", "<div class=menu><a href=x>a" * 3000, "1:" * 50_000, "<p>\x01a</p></html>b<nav>"]
)
def test_odd_pages_have_a_gist(body):
    assert differs(annotations(body), annotations(f"<p>word</p>{body}"))
