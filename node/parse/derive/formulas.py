"""Formulas, as MathML, KaTeX, MathJax and pictures of them mark them up, reduced to their TeX."""

import re

from lxml import etree

from ringcrawl.node.parse.derive.tree import Element, all_text, drop, is_inside
from ringcrawl.node.parse.text import squeeze
from ringcrawl.node.parse.trees import fit

FORMULA = "language-math"  # the class of the `code` or `pre` that stands for one

_HOLDERS = {"math", "latex", "arithmatex", "mwe-math-fallback-image-inline", "mwe-math-fallback-image-display"}
_LAYOUTS = {
    "mfrac": r"\frac{%s}{%s}",
    "msup": "{%s}^{%s}",
    "msub": "{%s}_{%s}",
    "msubsup": "{%s}_{%s}^{%s}",
    "mover": "{%s}^{%s}",
    "munder": "{%s}_{%s}",
    "munderover": "{%s}_{%s}^{%s}",
    "mroot": r"\sqrt[%s]{%s}",
}
_JOINTS = {"mtr": " & ", "mtable": r" \\ "}
_AROUND = {"msqrt": r"\sqrt{%s}", "mtable": r"\begin{matrix}%s\end{matrix}", "mfenced": "(%s)", "mtext": r"\text{%s}"}
_SPECIAL = re.compile(r"[{}%&#$_]")
_DELIMITED = re.compile(r"\\\((.+)\\\)|\\\[(.+)\\\]|\$\$(.+)\$\$|\$(.+)\$|(\\begin\{.+)", re.DOTALL)
# What MathJax and KaTeX look for in prose. Each stops at the next opening, so that a search takes linear time.
_DISPLAYED = r"\\\[((?:[^\\]|\\[^\[\]])++)\\\]|\$\$([^$]++)\$\$"
_IN_PROSE = re.compile(rf"{_DISPLAYED}|\\\(((?:[^\\]|\\[^()])++)\\\)")
_WITH_DOLLARS = re.compile(rf"{_IN_PROSE.pattern}|(?<!\\)\$(?!\s)([^$]++)(?<![\s\\])\$(?!\d)")
_DOLLARS_SET = re.compile(r"""\$["'], ?(?:right: ?)?["']\$["']""")  # as delimiters, in the script's settings
_PROSE = etree.XPath(
    """descendant::text()[contains(., '$') or contains(., '\\')]
    [not(ancestor::*[self::pre or self::code or self::script or self::style or self::head or self::svg])]"""
)


def write_formulas(root: Element) -> None:
    for drawn in list(root.iter("mjx-container")):
        sources = (tex for each in drawn.iter() if (tex := each.get("data-latex")))
        _write(drawn, next(sources, None), drawn.get("display") == "true")
    for math in list(root.iter("math")):
        annotations = (each.text for each in math.iter("annotation") if "tex" in each.get("encoding", "tex").lower())
        _write(math, next(annotations, None) or math.get("alttext") or _tex_of(math), math.get("display") == "block")
    scripts = list(root.iter("script"))
    code = " ".join(script.get("src") or script.text or "" for script in scripts).lower()
    for script in scripts:
        if (kind := script.get("type", "")).startswith("math/tex"):
            _write(script, script.text, "display" in kind)
    repeated = []
    for element in list(root.iterdescendants("span", "div", "p", "img")):
        if _HOLDERS.isdisjoint((names := element.get("class", "")).split()) or is_inside(element, "pre", "code"):
            continue
        if (number := element.find(".//span[@class='eqno']")) is not None:
            element.addprevious(label := etree.Element("p"))
            label.text = fit(number.text or "")
            number.clear(keep_tail=True)
        text = all_text(element).strip()
        image = None if text else next(element.iter("img"), None)
        if image is None:
            if match := _DELIMITED.fullmatch(text):
                _write(element, match[match.lastindex or 0], element.tag == "div" or "display" in names)
        elif (before := element.getprevious()) is not None and before.find(f"*[@class='{FORMULA}']") is not None:
            repeated.append(element)  # MediaWiki gives both MathML and a picture
        else:
            _write(element, image.get("alt"), element.tag == "div" or "display" in names)
    drop(root, repeated)
    if "mathjax" in code or "auto-render" in code or "rendermathinelement" in code:
        _write_from_prose(root, _WITH_DOLLARS if _DOLLARS_SET.search(code) else _IN_PROSE)


def _write_from_prose(root: Element, pattern: re.Pattern[str]) -> None:
    """Those that the page's script would typeset."""
    for holder, side in dict.fromkeys((text.getparent(), "tail" if text.is_tail else "text") for text in _PROSE(root)):
        end = len(text := getattr(holder, side))
        for match in reversed(list(pattern.finditer(text))):
            formula, kind = etree.Element("span"), match.lastindex or 0
            formula.tail, end = fit(text[match.end() : end]), match.start()
            _write(formula, match[kind], kind <= 2)
            if side == "tail":
                holder.tail = None
                holder.addnext(formula)
            else:
                holder.insert(0, formula)
        setattr(holder, side, fit(text[:end]))


def _tex_of(math: Element) -> str:
    """For MathML that comes without TeX, if its layout says more than its text."""
    if next(math.iter(*_LAYOUTS, "msqrt", "mtable"), None) is None or is_inside(math, "math"):
        return ""
    written: dict[Element, str] = {}
    for element in reversed(list(math.iter())):  # the inner ones first
        parts, tag = [written.pop(child) for child in element], str(element.tag)
        if (layout := _LAYOUTS.get(tag)) and layout.count("%s") == len(parts):
            written[element] = layout % tuple(reversed(parts) if tag == "mroot" else parts)
        else:
            pieces = [_escaped(element.text)]
            pieces += (part + _escaped(child.tail) for part, child in zip(parts, element, strict=True))
            text = pieces[0] + _JOINTS.get(tag, "").join(pieces[1:])
            written[element] = "" if tag.startswith("annotation") else _AROUND.get(tag, "%s") % text
    return written[math]


def _escaped(text: str | None) -> str:
    return _SPECIAL.sub(r"\\\g<0>", squeeze(text))


def _write(element: Element, tex: str | None, is_block: bool) -> None:
    if tex := squeeze(fit(tex or "")):
        element.clear(keep_tail=True)
        element.tag, element.text = "pre" if is_block else "code", tex
        element.set("class", FORMULA)
