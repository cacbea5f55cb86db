"""Tabs, notes, formulas, images and reference entries, in the markup of the common generators."""

import pytest

from ringcrawl.node.parse.derive.details import derive

URL = "https://example.com/docs/page.html"
ONE, TWO = "<p>Open.</p>", "<p>Closed.</p>"
TABS = {
    "mkdocs": f"""<div class=tabbed-set><input type=radio><div class=tabbed-labels><label>Summer</label><label>Winter
        </label></div><div class=tabbed-content><div class=tabbed-block>{ONE}</div><div class=tabbed-block>{TWO}</div>
        </div></div>""",
    "docusaurus": f"""<div class=tabs-container><ul role=tablist class=tabs><li role=tab>Summer<li role=tab>Winter</ul>
        <div><div role=tabpanel>{ONE}</div><div role=tabpanel hidden>{TWO}</div></div></div>""",
    "sphinx-tabs": f"""<div role=tablist><button role=tab aria-controls=a>Summer</button><button role=tab
        aria-controls=b>Winter</button></div><div id=a role=tabpanel>{ONE}</div><div id=b role=tabpanel hidden>{TWO}
        </div>""",
    "bootstrap": f"""<ul class="nav nav-tabs"><li><a href=#b>Winter</a><li><a href=#a>Summer</a></ul><div>
        <div id=a class=tab-pane>{ONE}</div><div id=b class=tab-pane style="display:none">{TWO}</div></div>""",
}


def markdown(part):
    page = f"<meta name=generator content=Sphinx><main><h1>Title</h1>{part}<p>End.</p></main>"
    found = derive(URL, page, None, ["markdown"], {}, {})["markdown"]
    return found.removeprefix("# Title\n").removesuffix("End.\n").strip()


@pytest.mark.parametrize("generator", TABS)
def test_a_tabs_label_stands_before_its_panel(generator):
    assert markdown(TABS[generator]) == "**Summer**\n\nOpen.\n\n**Winter**\n\nClosed."


@pytest.mark.parametrize(
    "start",
    [
        '<div class="admonition note"><p class=admonition-title>Note</p>',
        "<div class=note><h3 class=title>Note</h3>",
        "<div class=theme-admonition><div class=admonitionHeading_Gvgb><svg></svg>Note</div>",
        "<div class=markdown-alert><p class=markdown-alert-title>Note</p>",
    ],
)
def test_a_note_keeps_its_bounds(start):
    assert markdown(f"{start}{ONE}{TWO}</div>") == "> **Note**\n>\n> Open.\n>\n> Closed."


@pytest.mark.parametrize(
    "formula",
    [
        r'<span class="math notranslate">\(a_1 &lt; \pi\)</span>',
        r'<mjx-container><svg><g data-latex="a_1 < \pi"><g data-latex=a></g></g></svg></mjx-container>',
        r"<script src=/MathJax.js></script>\(a_1 &lt; \pi\)",
        r"<script>MathJax = {tex: {inlineMath: [['$', '$']]}}</script>$a_1 &lt; \pi$",
        r'<img class=latex src=/a.png alt="a_1 < \pi">',
        r"<span class=arithmatex>\(a_1 &lt; \pi\)</span>",
        r'<span class=MathJax_Preview>a</span><script type="math/tex">a_1 < \pi</script>',
        r"""<span class=katex><math><semantics><mi>a</mi><annotation encoding="application/x-tex">a_1 &lt; \pi
            </annotation></semantics></math><span class=katex-html>a1</span></span>""",
        r"""<span style="display:none"><math alttext=a></math></span><img src=/a.svg alt="a_1 < \pi"
            class=mwe-math-fallback-image-inline>""",
    ],
)
def test_a_formula_keeps_its_tex(formula):
    assert markdown(f"<p>If {formula} then</p>") == r"If $`a_1 < \pi`$ then"


@pytest.mark.parametrize(
    ("mathml", "tex"),
    [
        ("<mfrac><mn>1</mn> <mn>2</mn></mfrac><mo>%</mo>", r"\frac{1}{2}\%"),
        ("<msqrt><mn>2</mn><msup><mi>x</mi><mn>3</mn></msup></msqrt>", r"\sqrt{2{x}^{3}}"),
        ("<mroot><mn>8</mn><mn>3</mn></mroot>", r"\sqrt[3]{8}"),
        ("<mtable><mtr><mtd>1</mtd><mtd>2</mtd></mtr></mtable>", r"\begin{matrix}1 & 2\end{matrix}"),
    ],
)
def test_bare_mathml_becomes_tex(mathml, tex):
    assert markdown(f"<p>If <math>{mathml}</math> then</p>") == f"If $`{tex}`$ then"


def test_prose_has_formulas_only_where_a_script_would_find_them():
    prose = r"<p>\(a\) or <b>\(b\)</b> \(c\), \(d\) for $5 or $6 <code>\(e\)</code> $$f$$</p>"
    script = "<script>renderMathInElement(document.body, {delimiters: [{left: '$', right: '$'}]})</script>"
    assert markdown(script + prose) == "$`a`$ or **$`b`$** $`c`$, $`d`$ for $5 or $6 `\\(e\\)`\n\n```math\nf\n```"
    assert "$`" not in markdown(prose)


def test_a_numbered_formula_keeps_its_tex():
    part = r"<div class=math><span class=eqno>(1)<a class=headerlink href=#e>¶</a></span>\[x_1\]</div>"
    assert markdown(part) == "(1)\n\n```math\nx_1\n```"


def test_notes_in_a_row_stay_apart():
    assert markdown(f"<div class=note>{ONE}</div><div class=tip>{TWO}</div>") == "> Open.\n\n> Closed."


def test_code_in_a_tab_keeps_its_language_and_loses_its_trimmings():
    part = """<div class=tabs><label>npm</label></div><div><div class=language-sh><span class=lang>sh</span><pre>npm i
</pre><div class=line-numbers-wrapper><span>1</span><br></div></div></div>"""
    assert markdown(part) == "**npm**\n\n```sh\nnpm i\n```"


def test_a_disclosure_keeps_its_label():
    part = "<button aria-expanded=false>Why?</button><div id=headlessui-disclosure-panel-1 hidden>So.</div>"
    assert markdown(part) == "Why?\n\nSo."


def test_a_displayed_formula_is_a_block():
    assert markdown(r"<div class=math>\[x^2\]</div>") == "```math\nx^2\n```"


@pytest.mark.parametrize(
    "image",
    [
        "<img src=/blank.gif data-lazy-src=/real.png>",
        "<img src=/blank.gif data-orig-src=/real.png>",
        '<img src="data:," data-srcset="/real.png 1x, /large.png 2x">',
        "<img src=/blank.gif><noscript><img src=/real.png></noscript>",
        "<picture><source data-srcset=/real.png><img></picture>",
    ],
)
def test_a_lazy_image_has_its_real_address(image):
    assert markdown(f"<p>{image}</p>") == "![](https://example.com/real.png)"


def test_each_entry_of_a_reference_is_a_heading_that_links_to_it():
    found = markdown(
        """<dl class="py class"><dt class=sig id=m.Boat><em>class </em>m.Boat<a class=headerlink href=#m.Boat>¶</a>
        <dd><dl class="py method"><dt class=sig id=m.Boat.row>row(<em>*oars</em>)<dd>Rows.</dl></dl>"""
    )
    assert found == f"## [`class m.Boat`]({URL}#m.Boat)\n\n### [`row(*oars)`]({URL}#m.Boat.row)\n\nRows."


def test_a_power_has_one_caret():
    assert markdown("<p>10<sup>6</sup> m<sup>2</sup></p>") == "10^6 m^2"


def test_a_power_shows_where_it_ends():
    assert markdown("<p>x<sup>n+1</sup> e<sup>x</sup>y 10<sup>-3</sup></p>") == "x^(n+1) e^(x)y 10^-3"


def test_a_link_after_an_exclamation_is_no_image():
    assert markdown("<p>Sold!<a href=/more>More</a> Go!</p>") == r"Sold\![More](https://example.com/more) Go!"


def test_a_note_that_is_laid_out_as_a_table_is_none():
    assert markdown("<div class=admonitionblock><table><tr><td>Note<td>Open.</table></div>") == "> Note\n>\n> Open."


def test_a_tab_keeps_its_label_when_another_has_no_panel_yet():
    strip = "<button role=tab aria-controls=a>Summer</button><button role=tab aria-controls=b>Winter</button>"
    assert markdown(f"<div role=tablist>{strip}</div><div id=a role=tabpanel>{ONE}</div>") == "**Summer**\n\nOpen."


@pytest.mark.timeout(20)
def test_many_strips_of_tabs_take_linear_time():
    assert markdown("<div class=tabs><label>a</label></div><div class=tab>x</div>" * 8000).count("x") == 8000


def test_a_signatures_own_links_follow_it():
    found = markdown('<dl><dt class=sig id=row>row(a: <a href="t.html#Oar">Oar</a>)<dd>Rows.</dl>')
    assert found == f"## [`row(a: Oar)`]({URL}#row)\n\n[`Oar`](https://example.com/docs/t.html#Oar)\n\nRows."
