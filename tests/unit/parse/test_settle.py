"""Content that is there, but marked hidden or written out of place."""

import random

import pytest

from ringcrawl.node.parse.derive.tree import block_text
from ringcrawl.node.parse.html import text_of
from ringcrawl.node.parse.trees import settled_root
from tests.unit.parse.test_parse import read

BOUNDARY = '<!--$?--><template id="B:{}"></template>{}<!--/$-->'
PIECE = '<div hidden id="S:{0}">{1}</div><script>$RC("B:{0}","S:{0}")</script>'
SHADOW = '<x-card><template shadowrootmode="open">{}</template>{}</x-card>'
PASSAGE = "It is sent within three days."
CASES = {
    "streamed": (f"<p>a</p>{BOUNDARY.format(0, '<p>Wait</p>')}<p>c</p>{PIECE.format(0, '<p>b')}", "a\nb\nc"),
    "streamed within streamed": (
        f"<main>{BOUNDARY.format(0, '<!--$-->Wait<!--/$-->more')} c</main>"
        + PIECE.format(0, "a " + BOUNDARY.format(1, "Wait"))
        + PIECE.format(1, "b"),
        "a b c",
    ),
    "a long fallback": ("a " + BOUNDARY.format(0, "<p>Wait</p>" * 1000) + " c" + PIECE.format(0, "b"), "a b c"),
    "a fallback without an end": ('<body><template id="B:0"></template><p>b</p>' + PIECE.format(0, "<p>a"), "a\nb"),
    "streamed rows": (
        '<table><tr><td>a</tr><template id="P:1"></template></table>'
        '<table hidden><tbody id="S:1"><tr><td>b</tbody></table><script>$RS("S:1","P:1")</script>',
        "a\nb",
    ),
    "a stream that was cut off": (BOUNDARY.format(0, "Wait") + '<div hidden id="S:0"><p>a', "Wait\na"),
    "streamed by Solid": (
        '<p>a</p><template id="pl-0"></template><!--$-->Wait<!--/--><!--pl-0--><p>d</p>'
        '<template id="0">b <template id="pl-1"></template>Wait<!--pl-1--></template><script>$df("0")</script>'
        '<template id="1">c</template><script>$df("1")</script>',
        "a\nb c\nd",
    ),
    "slots": (
        SHADOW.format(
            "<h1><slot name=t>x</slot></h1><slot></slot> <slot name=u>c</slot>", "b<i slot=t>a</i><i slot=v>x"
        ),
        "a\nb c",
    ),
    "shadow within shadow": (SHADOW.format(SHADOW.format("a <slot></slot>", "b <slot></slot>"), "c"), "a b c"),
    "srcdoc": (
        'a<iframe srcdoc="<title>x</title><p>b<p hidden>x"></iframe><iframe hidden srcdoc=x></iframe>c',
        "a\nb\nc",
    ),
    "text area": ("a<textarea>b\n  c</textarea>", "a\nb\n  c"),
    "answer": ("<button aria-controls=a>Why?</button><p id=a hidden style='display:none'>So.", "Why?\nSo."),
    "answer beside its question": ("<h3 aria-expanded=false>Why?</h3><div hidden>So.</div>", "Why?\nSo."),
    "tabs": ("<div role=tabpanel hidden>a</div><div class=tab-pane style='display:none'>b</div>", "a\nb"),
    "panels named like pop-ups": (
        "<a aria-controls='research unavailable'></a><p id=research hidden>a<p id=unavailable hidden>b"
        "<p class=accordion-body id=faq-cookies hidden>c<p class=tab-pane id=nav-home hidden>d",
        "a\nb\nc\nd",
    ),
    "panel of a link": ("<a href=#b data-toggle=collapse>a</a><p id=b hidden>b", "a\nb"),
    "disclosure": ("<p id=headlessui-disclosure-panel-1 hidden>a", "a"),
    "panels that only a script knows of": (
        f"<div x-show=open style='display:none'>a {PASSAGE}</div><a onclick=more()>b</a><p hidden>{PASSAGE}</p>"
        f"<dl><dt><button>c</button><dd style='display:none'>{PASSAGE}</dl>",
        f"a {PASSAGE}\nb\n{PASSAGE}\nc\n{PASSAGE}",
    ),
    "other things after a button": (
        f"<button>a</button><p hidden>Copied!</p><button>b</button><ul hidden>\n  <li><a href=/>{PASSAGE}</a></ul>"
        f"<button>c</button><form hidden>{PASSAGE}<input></form><nav><p x-show=open hidden>{PASSAGE}</nav>",
        "a b c",
    ),
    "what a click may lead to": (
        f"<button type=submit>a</button> <p hidden>{PASSAGE}</p><button>b</button><p class=Error hidden>{PASSAGE}</p>"
        f"<button>c</button><div aria-live=polite hidden>{PASSAGE}</div>",
        "a b c",
    ),
    "deep panels": ("<div>" * 60 + f"<button>a</button><div hidden>{PASSAGE}</div>", f"a\n{PASSAGE}"),
    "inline elements styled as blocks": (
        "<b style='display: block'>12</b>34<span style=display:inline-block>5</span>"
        "<pre><span style=display:flex>a\n</span><span style=display:flex>b</span></pre>",
        "12 345\na\nb",
    ),
    "anchors among links": ("<a href=a>a</a><a id=x></a><a href=b>b</a> <a id=y>H</a><a href=c>ut</a>", "a b Hut"),
    "numbers in a row in a formula": (
        "<math><mn>3</mn><mfrac><mn>1</mn><mn>2</mn></mfrac><mo>=</mo><mn>2</mn><msqrt><mn>3</mn></msqrt><mn>4</mn>"
        "<mo>+</mo><msqrt><mi>a</mi><mo>+</mo><mn>1</mn></msqrt><mo>+</mo>"
        "<msup><mi>x</mi><mrow><mfrac><mn>1</mn><mn>2</mn></mfrac></mrow></msup><mn>5</mn></math>",
        "3 1/2=2√3 4+√(a+1)+x^(1/2) 5",
    ),
    "blocks within inline elements": (
        "<b><p>a</p>b</b><a href=/><p>c</p>d</a><x-y><ul><li>e</ul>f</x-y>",
        "a\nb\nc\nd\ne\nf",
    ),
    "no layout": (
        "<ol start=3><li>a<ul><li>b</ul></ol><blockquote>c<br><br>d</blockquote>"
        "<table><td>long<td>e<tr><td>f<td>g</table>",
        "a\nb\nc\nd\nlong e\nf g",
    ),
    "pop-ups": (
        "<button aria-controls=m>a</button><div id=m role=dialog hidden>x</div><p class=nav-collapse hidden>x",
        "a",
    ),
    "numbers": ("10<sup>6</sup> $19<sup>99</sup> 10<sup>-3</sup> 101<sub>2</sub>", "10^6 $19^99 10^-3 101_2"),
    "numbers in spans": ("<b>19</b><span><sup>99</sup></span>", "19^99"),
    "numbers further apart": ("10<b><i><sup>6</sup></i></b> 10<span></span><sup>6</sup>", "10^6 10^6"),
    "numbers raised by a style": ("$19<span style='vertical-align: super'>99</span>", "$19^99"),
    "exponents": ("10<sup>\u20133</sup> 2<sup>(n+1)</sup> 1999<sup>(1)</sup>", "10^\u20133 2^(n+1) 1999(1)"),
    "number after a raised one": ("<sup>1</sup>23 men", "1 23 men"),
    "fraction": ("<math><mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><mn>2</mn></mfrac></math>", "(a+1)/2"),
    "index and power": ("<math><msubsup><mi>x</mi><mn>1</mn><mn>2</mn></msubsup></math>", "x_1^2"),
    "no numbers": ("1<sup>st</sup> H<sub>2</sub>O m<sup>2</sup> 1999<sup>[1]</sup>", "1st H2O m2 1999[1]"),
    "ruby": ("<ruby>漁<rp>(<rt>ぎょ<rp>)</ruby><ruby>船<rt>せん</ruby>", "漁船"),
    "links": ("<a href=a>one</a><i><a href=b>two</a></i> <a href=c>H</a><a href=c>arbour</a>", "one two Harbour"),
    "formula": ("<math><msup><mn>10</mn><mn>6</mn></msup></math>", "10^6"),
    "formulas that are drawn too": (
        "<span class=katex><span class=katex-mathml><math><msup><mn>10</mn><mn>6</mn></msup></math></span>"
        "<span class=katex-html>10<span>6</span></span></span> "
        "<mjx-container><mjx-math data-latex=2^8><mjx-c data-latex=2>2</mjx-c>8</mjx-math></mjx-container> "
        "<mjx-container><mjx-math>32</mjx-math><math><msup><mn>3</mn><mn>2</mn></msup></math></mjx-container>",
        "10^6 2^8 3^2",
    ),
    "XHTML": ('<?xml version="1.0"?><video src="v"/>a<div hidden="hidden" /><script/><p>b<br/>c</p>', "a\nb\nc"),
    "XHTML after a licence": (f'<!--{"x" * 2000}--><html xmlns="http://www.w3.org/1999/xhtml"><script/>a', "a"),
    "pre within pre": ("<pre>a\n<pre> b</pre></pre>c", "a\n b\nc"),
}


@pytest.mark.parametrize(("markup", "text"), CASES.values(), ids=CASES)
def test_every_reading_has_the_same_text(markup, text):
    assert read(markup).text == text == block_text(settled_root(markup).find("body"))


def test_links_are_read_from_all_of_it():
    page = read(
        SHADOW.format("<a href=/a>a</a>", "<a href=/b><b>un</b>slotted</a>")
        + "<iframe srcdoc='<meta name=robots content=nofollow><a href=/c>c</a>'></iframe>"
        + "<template><a href=/x></template>"
    )
    assert page.anchors == [("/a", "a"), ("/b", "unslotted"), ("/c", "c")]
    assert not any(link["nofollow"] for link in page.links)


def test_blocks_part_the_words_of_a_link():
    page = read("<a href=/a><h3>H<b>e</b>ad</h3>line<br>more<pre>x<br> y</pre></a>")
    assert (page.anchors, page.text) == ([("/a", "Head line more x y")], "Head\nline\nmore\nx\n y")


def test_frames_are_followed_wherever_they_stand():
    page = read("Warning<FRAMESET><frame src=/a><FRAME SRC='/b'/></FRAMESET><body><a href=/c>c</a>")
    assert list(page.outlinks) == ["/a", "/b", "/c"]


def test_frames_after_a_long_head_are_followed():
    page = read(f"<script>{'x' * 9000}</script><frameset><frame src=/a><frameset><frame src=/b></frameset></frameset>")
    assert (list(page.outlinks), page.text) == (["/a", "/b"], "")


def test_shadow_roots_beyond_the_parsers_depth_keep_their_text():
    assert text_of("<x-a><template shadowrootmode=open><slot></slot>w " * 1500).split() == ["w"] * 1500


def test_scripts_that_name_the_wrong_pieces_lose_no_shown_text():
    rng = random.Random(1)
    parts = [f'<template id="{n}"></template>' for n in "abc"] + [f'<div id="{n}">' for n in "abc"] + ["</div>"]
    parts += [f'<script>$R{kind}("{a}","{b}")</script>' for kind in "CS" for a in "abc" for b in "abc"]
    for _ in range(500):
        markup = "".join(f"{rng.choice(parts)} w{n} " for n in range(12))
        assert sorted(text_of(markup).split()) == sorted(f"w{n}" for n in range(12)), markup


def test_any_tangle_of_tags_keeps_its_words_and_gains_none():
    rng = random.Random(2)
    tags = "a b br blockquote caption dd div foreignObject li math ol p pre section svg table td textarea tr ul xmp"
    parts = [f"<{end}{tag}>" for tag in tags.split() for end in ("", "", "/")]
    for _ in range(2000):
        markup = "".join(f"{rng.choice(parts)} w{n} " for n in range(10))
        words = [word for word in text_of(markup).split() if not word.startswith("<")]  # `xmp` shows tags
        assert sorted(words) == [f"w{n}" for n in range(10)], markup
