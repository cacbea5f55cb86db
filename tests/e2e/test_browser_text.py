"""A page's text is what Chromium shows of it."""

import pytest

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.parse.html import text_of
from ringcrawl.node.plugins.render import chromium

AWKWARD = [
    "<ul><li hidden><b>Withdrawn<li>Berths are free.</ul><p style='display:none'><span>Withdrawn<p>Fuel at nine.",
    "<table>stray<tr><td>a<td>b</tr><p>fostered<tr><th>c</table>after",
    "<p><b>one<i>two</b>three</i><p>four",
    "<a href=x>a<div>b <a href=y>c</a></div></a>d",
    "<span>a<div>b</div>c</span><x-y>d<p>e</p></x-y>",
    "<h1>a<h2>b</h1>c",
    "<p hidden>x<div>shown</div><p hidden>x<table><td>cell</table>",
    "<html><body>one</body></html> two<!-- c -->three",
    "a<!-- <p>b --!>c<script>'<!--<script></script>'; //--></script>d",
    "<pre>\n if a:\n    <b>b</b><br>c\n</pre>d   e",
    "<dialog>x</dialog><dialog open>a</dialog><video>x</video><template><p>x</template>b",
    "<embed hidden>a<wbr>b<img hidden>c",
    "<dl><dt>t<dd>d<dt hidden>x<dd>e</dl>",
    "&notit; &amp &#x80; &nbsp;&copy2 a&b",
    "<div hidden></span></p></b>x</div>a</br>b</p>c",
    "<form hidden><div>x</form>y</div>z",
    "<head><title>t</title>loose<meta name=a></head><body>text",
    "<p hidden style='display:block'>a<p style='display:none;display:block'>b<p style='/**/display:none'>x",
    "<p style='display:none !important;display:block'>x<p>a",
    "<div><template shadowrootmode=no>x</template>a</div><ul><template shadowrootmode=open>x</template><li>b</ul>",
    "<font>" * 700 + "deep <a href=x>link</a><p>end",
]


def lines(text):
    return [" ".join(line.split()) for line in text.split("\n") if line.strip()]


def test_the_lines_are_those_of_inner_text():
    try:
        program = chromium()
    except RingcrawlError as error:
        pytest.skip(str(error))
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=program).new_context(offline=True).new_page()
        for markup in ("<!doctype html>" + markup for markup in AWKWARD):
            tab.set_content(markup)
            ours, theirs = text_of(markup), tab.inner_text("body")
            # A page that is read in pieces has a line for each.
            assert lines(ours) == lines(theirs) or (len(markup) > 1000 and ours.split() == theirs.split()), markup
