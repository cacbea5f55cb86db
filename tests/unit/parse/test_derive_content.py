"""Markdown and main text, on pages written in the markup of the common generators."""

import html
import random

import lxml.html
import pytest
from markdown_it import MarkdownIt

from ringcrawl.node.parse.derive.details import derive

URL = "https://example.com/docs/page.html"
CODE = "def f(x):\n\n\n\treturn x < 1  # `a`"
LINES = [html.escape(line) for line in CODE.split("\n")]
PROSE = [
    "The harbour authority said on Monday that the old swing bridge will stay closed until the spring tides pass.",
    "Engineers found that two of its bearings had cracked, and new ones must be cast in a foundry abroad.",
    "A ferry will carry people across in the meantime, although drivers face a detour of eleven kilometres.",
]
CHINESE = [
    "港务局星期一表示，这座老旧的平转桥将继续关闭，直到春季大潮过去为止，请市民提前安排好出行的路线。" * 2,
    "工程师发现桥上的两个轴承已经开裂，新的轴承必须在国外的铸造厂里重新制造，预计需要三个月的时间。" * 2,
    "在此期间将有一艘渡轮运送行人过河，不过开车的人需要绕行十一公里，高峰时段可能会出现比较严重的拥堵。" * 2,
]
BODY = "".join(f"<p>{line}</p>" for line in PROSE)
MENU = "<ul>" + "".join(f'<li><a href="/{n}">Chrome {n}</a></li>' for n in range(6)) + "</ul>"
PLAIN = f"<pre>{html.escape(CODE)}</pre>"
PRISM = "".join(f"<span class=token-line>{line}<br></span>" for line in LINES)
SHIKI = "".join(f"<span class=highlight-line><span>{line}</span></span>" for line in LINES)
SITES = {
    "sphinx": f"""<div class=related role=navigation>{MENU}</div><div class=bodywrapper><div class=body role=main>
        <section id=navigation><h1><a class=toc-backref role=doc-backlink href="#i">Title</a><a
        class=headerlink href="#navigation">¶</a></h1>{BODY}
        <div class="highlight-python notranslate"><div class=highlight>{PLAIN}</div></div></section></div></div>
        <div class=footer>Chrome</div>""",
    "docbook": f"""<meta name=generator content="DocBook XSL"><div class=navheader><table><tr><th>Chrome</table></div>
        <div class=sect1><h1>Title</h1><div class=sidebar>{BODY}</div>{PLAIN}</div><div class=navfooter>Chrome</div>""",
    "mkdocs": f"""<header class=md-header>Chrome</header><main><div class=md-sidebar>{MENU}</div>
        <article class="md-content__inner md-typeset"><a class=md-content__button href=/edit>Chrome</a><h1>Title</h1>
        {BODY}<div class="language-python highlight"><table class=highlighttable><tr><td class=linenos><pre>1\n2</pre>
        <td class=code><div><pre><button>Chrome</button><code>{html.escape(CODE)}</code></pre></div></table></div>
        </article></main>""",
    "docusaurus": f"""<nav>{MENU}</nav><main><article><nav>Chrome</nav><div class="theme-doc-markdown markdown">
        <header><h1>Title<a class=hash-link href="#t">&#8203;</a></h1></header>{BODY}<div role=tabpanel hidden>
        <pre class="prism-code language-python"><code>{PRISM}</code></pre>
        <button>Chrome</button></div></div><footer>Chrome</footer></article></main>""",
    "gitbook": f"""<aside>{MENU}</aside><main><header><nav>Chrome</nav><h1>Title</h1></header><div>{BODY}
        <pre><code>{SHIKI}</code></pre></div></main>""",
    "javadoc": f"""<meta name=generator content="javadoc/ClassWriter"><header role=banner>{MENU}</header>
        <main role=main><div class=header><h1>Title</h1></div><section class=class-description>{BODY}{PLAIN}</section>
        </main><footer role=contentinfo>Chrome</footer>""",
    "rustdoc": f"""<meta name=generator content=rustdoc><nav class=sidebar>{MENU}</nav><main><section id=main-content>
        <div class=main-heading><div class=rustdoc-breadcrumbs>Chrome</div><h1>Title<button>Chrome</button></h1>
        <span class=sub-heading><a class=src href=/src>Chrome</a></span></div><details class=toggle>
        <summary class=hideme>Chrome</summary><div class=docblock>{BODY}{PLAIN}</div></details></section></main>""",
    "mediawiki": f"""<title>Title - Wiki</title><div id=content role=main><h1 id=firstHeading>Title</h1>
        <div id=siteSub>Chrome</div><div id=mw-content-text><div id=toc role=navigation>{MENU}</div>{BODY}
        <span class=mw-editsection>[Chrome]</span><div class="mw-highlight mw-highlight-lang-python">{PLAIN}</div>
        <div class=navbox>{MENU}</div></div><div class=catlinks>Chrome</div></div>""",
    "soup": f"""<title>Title | Blog</title><div class=a>{MENU}</div><div class="b has-sidebar"><div class=c>
        <h1>Title</h1><div class=d>{BODY}{PLAIN}</div><div id=comments><p>Chrome, {PROSE[0][::-1] * 9}</p></div></div>
        <div class=e><h3>Chrome</h3>{MENU}</div></div><div class=f>Chrome 2020</div>""",
}


def read(page):
    return derive(URL, page, None, ["markdown", "main_text"], {}, {})


def rendered(markdown):
    return lxml.html.fromstring(f"<div>{MarkdownIt().enable(['table', 'strikethrough']).render(markdown)}</div>")


@pytest.mark.parametrize("site", SITES)
def test_content_stays_and_navigation_goes(site):
    found = read(SITES[site])
    assert found["markdown"].startswith("# Title\n")
    assert f"\n{CODE}\n```" in found["markdown"]
    assert ("```python\n" in found["markdown"]) == ("python" in SITES[site])
    for text in found.values():
        assert all(line in text for line in PROSE)
        assert "Chrome" not in text and "¶" not in text


@pytest.mark.parametrize("lines", [PROSE, CHINESE])
def test_a_page_laid_out_with_a_table(lines):
    found = read(f"<table><tr><td>{MENU}<td><h2>Title</h2>{'<br><br>'.join(lines)}</table><div>{MENU}</div>")
    assert "|" not in found["markdown"]
    for text in found.values():
        assert all(line in text for line in lines)
    assert "Chrome" not in found["markdown"]


def test_structure_and_links():
    markdown = read(
        """<base href="/v2/"><main><h2>A</h2><ol start=3><li>one<ul><li>two</ul></ol>
        <table><tr><th>k<th>v<tr><td><code>a|b</code><td><p>x<p>y</table>
        <p><a href="b (1).html#c">good</a> <a href=" JavaScript:go()">bad</a>
        <img src=i.png alt="<b>"> snake_case</main>"""
    )["markdown"]
    page = rendered(markdown)
    assert page.xpath("//ol[@start=3]/li/ul/li/text()") == ["two"]
    assert [cell.text_content() for cell in page.iter("td")] == ["a|b", "xy"]
    assert page.xpath("//a/@href") == ["https://example.com/v2/b%20%281%29.html#c"]
    assert page.xpath("//img/@src") == ["https://example.com/v2/i.png"]
    assert "bad" in markdown and "snake_case" in markdown and "<b>" not in markdown


def test_text_stays_text():
    pieces = ["<script>", "<b", "</i>", "<!--", "&lt;", "&", "[a](javascript:b)", "![", "`", "```", "*", "__", "\\"]
    pieces += ["a", " ", "|", "~~", "# ", "> ", "1. ", "- ", "中", "<1@b.c>", "---", "+ ", "="]
    holders = ["<p>{}</p>", "<h2>x{}x</h2>", "<ul><li>{}</ul>", "<table><tr><th>k<th>v<tr><td>{}<td>y</table>"]
    holders += ["<p><a href=/x>{}</a>", "<p><code>{}</code>", "<pre>{}</pre>", "<blockquote>{}</blockquote>"]
    holders += ["<div>{}</div>", "<p>x<br>{}", "<table><tr><th>k<th>v<tr><td><code>{}</code><td>y</table>"]
    chance = random.Random(5)
    for _ in range(600):
        parts = [html.escape(piece) for piece in chance.choices(pieces, k=chance.randint(1, 6))]
        source = chance.choice(holders).format(chance.choice(["", "<span></span>"]).join(parts))
        page = f"<main><p>start</p>{source}</main>"
        markdown = derive(URL, page, None, ["markdown"], {}, {})["markdown"]
        shown, meant = (tree.text_content() for tree in (rendered(markdown), lxml.html.fromstring(page)))
        assert "".join(shown.split()) == "".join(meant.split()), (source, markdown)


@pytest.mark.parametrize(
    "page",
    [
        "needle",
        "<nav><a href=/a>needle</a></nav>",
        "<p>a</p></html><p>needle",
        "<font>x" * 500 + "<p>needle",
        "<main></main><p>needle &#1;\x00\ud800",
        "<form><p>needle</p></form>",
    ],
    ids=range(6),
)
def test_a_page_with_text_is_never_empty(page):
    assert all("needle" in text for text in read(page).values())


def test_nesting_beyond_the_parsers_limit():
    found = read("<div>x" * 3000 + "<p>needle")
    assert found["markdown"].count("x") == 3000 and "needle" in found["markdown"]
    assert found["main_text"].count("x") > 2900


def test_other_files_and_empty_pages():
    assert read("") == {"main_text": None, "markdown": None}
    found = derive(URL, None, "a <b> c", ["markdown", "main_text"], {}, {})
    assert found == {"main_text": "a <b> c", "markdown": "a &lt;b> c\n"}


def test_spans_cannot_multiply_a_table():
    page = "<main><table><tr><th>a<th>b" + "<tr><td colspan=999 rowspan=999>c" * 200
    assert len(read(page)["markdown"]) < len(page)


def test_a_buttons_words_and_an_inactive_tab_survive():
    more = '<p>Click <button>Save</button> to go on.</p><div class=tab-pane style="display:none">On Windows</div>'
    text = derive(URL, f"<main>{BODY}{more}</main>", None, ["markdown"], {}, {})["markdown"]
    assert "Click Save to go on." in text and "On Windows" in text


@pytest.mark.parametrize(
    ("page", "stays"),
    [
        ("<main>{body}<div id=csrf>needle</div></main>", True),
        ("<div>{body}<table><tr><th>a<th>b<tr><td class=rank>needle<td>c</table>{body}</div>", True),
        ("<main><div class=entry-header><h2><a href=/a>needle</a></h2></div>{body}</main>", True),
        ("<main>{body}<div class=taboola>needle</div></main>", False),
        ("<main>{body}<div class=newsletter-box>needle</div></main>", False),
    ],
)
def test_a_label_removes_only_what_is_no_content(page, stays):
    assert ("needle" in read(page.format(body=BODY))["markdown"]) == stays


def test_a_story_loses_its_link_boxes():
    box = "<div>" + "".join(f'<p><a href="/{n}">Teaser {n}</a> today</p>' for n in range(3)) + "</div>"
    page = f"<meta property=og:type content=article><article><h1>Title</h1>{BODY}{box}{BODY}</article>"
    text = derive(URL, page, None, ["markdown"], {}, {})["markdown"]
    assert PROSE[0] in text and "Teaser" not in text


def test_a_markdown_file_keeps_all_but_its_html():
    def kept(text):
        return derive("https://a.test/README.md", None, text, ["markdown"], {}, {})["markdown"]

    text = "# A\n\n*b* [c](d) `<e>` <https://f.test>\n\n- g\n\n  ```html\n  <p>\n  ```\n\n"
    assert kept(text + "<script>x</script>") == text + "&lt;script>x&lt;/script>\n"
    pieces = ["`", "``", "```", "\n", "\n\n", "<x>", "\\", "- ", "> ", "    ", "[a](", ")", "![", "]", "a"]
    for seed in range(200):
        assert "<x>" not in MarkdownIt().render(kept("".join(random.Random(seed).choices(pieces, k=15))))


@pytest.mark.parametrize("byline", ["", "<p>By Ann Lee</p>"])
def test_an_article_after_a_main_that_holds_only_the_headline(byline):
    for text in read(f"<div><main><h1>Title</h1>{byline}</main></div><div class=text>{BODY}</div>").values():
        assert "Title" in text and all(line in text for line in PROSE)


def test_a_class_does_not_remove_the_story():
    page = f'<main><h1>Title</h1><section class="part part--ads">{BODY}</section>{BODY.replace("e", "a") * 2}</main>'
    assert all(PROSE[0] in text for text in read(page).values())


@pytest.mark.parametrize("menu", ["<nav>{}</nav>", "<div>{}</div>"])
def test_the_language_is_that_of_the_content(menu):
    page = "<html lang=en>" + menu.format(f"<a href=/a>{PROSE[0]}</a>" * 40) + f"<p>{CHINESE[0]}</p>"
    assert derive(URL, page, None, ["language"], {}, {}) == {"language": "zh"}


@pytest.mark.parametrize("head", ["", "<meta property=og:type content=article>"])
@pytest.mark.parametrize(
    "after",
    [
        "<h2>Ingredients</h2><ul><li>2 eggs<li>Wanted</ul>",
        "<h2>Specifications</h2><table><tr><td>Wanted<td>1.7 l</table>",
        "<details><summary>Why?</summary><div>Wanted</div></details>",
    ],
)
def test_short_data_after_the_story_stays(head, after):
    details = derive(URL, f"{head}<main><h1>Bridge</h1>{BODY}{after}</main>", None, ["main_text", "markdown"], {}, {})
    assert "Wanted" in details["main_text"] and "Wanted" in details["markdown"]


@pytest.mark.parametrize("frame", ["<main>{}</main>", "<article>{}</article>", "<div>{}</div>"])
@pytest.mark.parametrize(
    "after",
    [
        "<div class=product-price>Wanted 12</div>",
        "<div><b>Wanted:</b> $19.99</div>",
        "<div class=faq><h3>Why?</h3><div class=panel>Wanted</div></div>",
        "<div><button aria-expanded=false aria-controls=a>Why?</button><div id=a hidden>Wanted</div></div>",
        "<div><h3>Why?</h3><div class=collapse><p>Wanted</div></div>",
    ],
)
def test_a_price_or_an_answer_stays_on_a_page_that_calls_itself_an_article(frame, after):
    page = "<meta property=og:type content=article>" + frame.format(f"<h1>Kettle</h1><div>{BODY}</div>{after}")
    assert all("Wanted" in text for text in read(page).values())


@pytest.mark.parametrize("frame", ["<main>{}{}</main>", "<article>{}</article>{}"])
@pytest.mark.parametrize(
    ("path", "head", "heading", "stays"),
    [
        ("/forum/12", "", "", True),
        ("/12", '<script type="application/ld+json">{"@type": "QAPage"}</script>', "", True),
        ("/12", "", "<h2>2 Answers</h2>", True),
        ("/12", "", "<h2>2 Comments</h2>", False),
    ],
)
def test_comments_stay_where_they_are_a_forums_answers(frame, path, head, heading, stays):
    answers = f"<div id=comments>{heading}<div class=comment><p>Wanted: try the ferry.</div></div>"
    page = f"{head}<nav>{MENU}</nav>" + frame.format(f"<h1>Bridge</h1>{BODY}", answers)
    text = derive(f"https://example.com{path}", page, None, ["main_text"], {}, {})["main_text"]
    assert ("Wanted" in text) == stays and PROSE[0] in text and "Chrome" not in text


@pytest.mark.parametrize(
    ("after", "stays"),
    [
        ("<div class=post-tags><a href=/t>needle</a></div>", False),
        ("<div><h2>Topics</h2><ul><li><a href=/t>needle</a></ul></div>", False),
        ("<form>Get our needle <input type=email></form>", False),
        ("<h2>See also</h2><div><ul><li><a href=/t>needle</a></ul></div>", True),
        ("<form>A needle for $5 <input type=email></form>", True),
    ],
)
def test_what_follows_a_post(after, stays):
    page = f"<article><h1>Bridge</h1><div>{BODY}{BODY.replace('e', 'a')}</div>{after}</article>"
    assert ("needle" in read(page)["main_text"]) == stays


@pytest.mark.parametrize("hidden", ["", " hidden"])
def test_details_are_the_same_along_with_the_content(hidden):
    page = f"""<html lang=en><div{hidden}><meta name=description content=Shut><time>2020-03-04</time></div>
        <nav>{f"<a href=/a>{PROSE[0]}</a>" * 40}</nav><p>{CHINESE[0]}</p>"""
    details = {"language": "zh", "description": "Shut", "published": "2020-03-04"}
    assert derive(URL, page, None, details, {}, {}) == details
    assert derive(URL, page, None, [*details, "markdown"], {}, {}).items() > details.items()


@pytest.mark.parametrize(("head", "between"), [("<meta name=description content='{}'>", "<hr>"), ("", "")])
def test_a_story_keeps_its_lead(head, between):
    lead = "Why must the town wait so long for its bridge, and who will pay for it? A report from both of its banks."
    page = f"""<meta property=og:type content=article>{head.format(lead)}<main><div><h1>Bridge</h1>
        {between}<div class=teaser>{lead}</div></div><div class=entry-content>{BODY}</div></main>"""
    assert lead in read(page)["main_text"]


@pytest.mark.parametrize(("line", "stays"), [("by <a href=/ann>Ann Lee</a>", False), ("Ann Lee, $19", True)])
def test_a_headers_loose_byline_goes(line, stays):
    lead = f"Closed: {PROSE[0]}"
    page = f"<meta property=og:type content=article><main><header><h1>Bridge</h1><p>{lead}</p>{line}</header>"
    found = read(f"{page}<div class=entry-content>{BODY}</div></main>")["main_text"]
    assert ("Ann Lee" in found) == stays and lead in found


@pytest.mark.parametrize(("label", "stays"), [("See also", False), ("Open 9 to 5", True)])
def test_a_box_of_links_beside_the_story_goes_with_its_label(label, stays):
    story = "".join(f"<p>{number}. {line}</p>" for number in range(8) for line in PROSE)
    box = f"<div><div>{label}</div><div><a href=/a>Ferry times</a></div></div>"
    assert ("Ferry times" in read(f"<main><div><h1>Bridge</h1>{story}</div>{box}</main>")["main_text"]) == stays
