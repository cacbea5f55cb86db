import random
import re
from collections import Counter

import pytest

from ringcrawl.node.parse.derive.blocks import without_targets
from ringcrawl.node.parse.derive.chunks import chunks_of
from ringcrawl.node.parse.derive.details import PageDetails, derive

URL = "https://a.test/p"


def of_page(html, selector=None, text=None):
    page = PageDetails(URL, html, text, {}, True)
    page.selector, page.with_anchors = selector, True
    markdown = page.markdown
    assert selector or markdown == derive(URL, html, text, ["markdown"], {}, {})["markdown"]
    return page.chunks(markdown, "Title", 200)


def texts(markdown, size):
    return [chunk.text for chunk in chunks_of(URL, "", markdown, {}, size)]


@pytest.mark.parametrize(
    ("markup", "fragment"),
    [
        ("<section id=s><h2 id=x> Fuel</h2>", "#x"),
        ("<section id=x><span id=old></span><h2>Fuel<a class=headerlink href=#x>¶</a></h2>", "#x"),
        ("<div class=sect2 id=x><div><div><h2>Fuel<a id=i class=indexterm></a></h2></div></div>", "#x"),
        ("<section id=x><p>Before</p><h2>Fuel</h2>", "#x"),
        ("<a name=x></a><h2>Fuel</h2>", "#x"),
        ("<p><a name=x></a></p><h2><b>Fuel</b></h2>", "#x"),
        ("<h2><span id=x>Fuel</span></h2>", "#x"),
        ("<h2 id=x><div>Fuel</div></h2>", "#x"),
        ("<ul><li><h2 id='é %'><a href=/fuel>Fuel</a></h2>", "#%C3%A9%20%25"),
        ("<dl class=py><dt class=sig id=x>Fuel</dt><dd>", "#x"),
        ("<p id=x>Before</p><h2 id=x>Fuel</h2>", ""),
        ("<h2>Fuel</h2>", ""),
    ],
)
def test_anchors(markup, fragment):
    last = of_page(f"<main id=main><h1>Harbour</h1><p>Welcome.</p>{markup}<p>Diesel is sold.</p></main>")[-1]
    assert (last.url, last.headings) == (URL + fragment, ["Harbour", "Fuel"])


def test_only_headings_are_headings():
    found = of_page("<main><h1>A_b *c*</h1><h3>Deep</h3><pre># no\n```\n# no</pre><h2>Empty</h2><h2>Last</h2><p># no")
    assert [chunk.headings for chunk in found] == [["A_b *c*", name] for name in ("Deep", "Empty", "Last")]
    found = of_page(None, text="# comment\n\n" + "    An indented line. And more\n" * 30)
    assert len(found) > 3 and all(not chunk.headings and len(chunk.text) <= 200 for chunk in found)
    assert texts("---\ntitle: a\n---\n\nText\r\n\r\n# B\r\nMore", 100) == ["---\ntitle: a\n---\n\nText", "# B\r\nMore"]


def test_a_selected_content():
    page = "<main><p>Usual</p></main><table><tr class=x><td>a<td>b</table><nav class=x><p class=x>c</nav><p id=e>"
    assert [chunk.text for chunk in of_page(page, ".x")] == ["a\n\nb\n\nc"]
    for selector in (".none", "#e", "xpath:count(//p)"):
        assert "Usual" in of_page(page, selector)[0].text


@pytest.mark.parametrize("sentence", ["Boat {} is in, e.g. today. ", "第{}艘船今天进港了。"])
def test_prose_is_cut_at_sentences(sentence):
    found = texts("".join(map(sentence.format, range(99))), 100)
    assert all(len(text) <= 100 and re.fullmatch("(Boat|第).*(today.|了。)", text) for text in found)
    assert max(map(len, texts("船" * 999, 100))) <= 100


def test_a_block_over_the_limit_stays_whole():
    code = "# Run\n\n```\n" + "a line.\n\n" * 50 + "```"
    assert texts(code + "\n\nAfter", 100) == [code, "After"]


def test_repeats_have_their_own_ids():
    found = chunks_of(URL, "", "# Same\n\nText\n\n" * 3 + "Again and again.\n\n" * 999, {}, 200)
    assert len({chunk.id for chunk in found}) == len(found) < 300


def blocks(rng):
    def words(most):
        return " ".join(f"w{rng.randrange(10**6)}" for _ in range(rng.randint(1, most)))

    makers = [
        lambda: " ".join(f"The {words(9)}." for _ in range(rng.randint(1, 9))),
        lambda: words(60),
        lambda: "\n".join(f"- {words(5)}\n  - {words(5)}" for _ in range(rng.randint(1, 9))),
        lambda: f"```\n# {words(5)}\n\n{words(9)}\n```",
        lambda: "| A | B |\n| --- | --- |" + "".join(f"\n| {words(4)} | {words(4)} |" for _ in range(12)),
    ]
    return [f"## {words(2)}\n\n" * (rng.random() < 0.1) + rng.choice(makers)() for _ in range(40)]


@pytest.mark.parametrize("seed", range(20))
def test_nothing_is_lost_or_split_and_an_edit_stays_local(seed):
    rng, size = random.Random(seed), 250
    parts = blocks(rng)
    markdown = "\n\n".join(parts)
    chunks = chunks_of(URL, "", markdown, {}, size)
    assert re.findall(r"w\d+", " ".join(chunk.text for chunk in chunks)) == re.findall(r"w\d+", markdown)
    for text in (chunk.text for chunk in chunks):
        assert len(text) <= size and text.count("```") % 2 == 0 and "\n## " not in text
        assert all(row.count("|") == 3 for row in text.split("\n") if "|" in row)
        assert not re.search(r"(?:\A|\n\n)\| w", text)

    at = rng.randrange(len(parts))
    edited = "\n\n".join([*parts[:at], "A new paragraph.", *parts[at:]])
    ids, place = Counter(chunk.id for chunk in chunks_of(URL, "", edited, {}, size)), len("\n\n".join(parts[:at]))
    for chunk in chunks:
        assert ids[chunk.id] or abs(markdown.index(re.search(r"w\d+", chunk.text)[0]) - place) <= 2 * size


@pytest.mark.parametrize(
    ("markdown", "bare"),
    [
        ('[![A boat](a.png)](b) and [`x[0]`](c_(d) "e") [1]', "A boat and `x[0]` [1]"),
        ("- [1. One](a)\n\n[# Two](b)", "- 1\\. One\n\n\\# Two"),
        ("`a[0](b)` \\[c\\](d)\n\n- ```\n  a[0](b)\n  ```", None),
    ],
)
def test_without_targets(markdown, bare):
    assert without_targets(markdown) == (bare or markdown)
