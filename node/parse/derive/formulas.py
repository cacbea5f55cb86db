"""Formulas, as MathML, KaTeX, MathJax and pictures of them mark them up, reduced to their TeX."""

import re

from lxml import etree

from ringcrawl.node.parse.derive.tree import Element, all_text, drop, is_inside
from ringcrawl.node.parse.text import squeeze
from ringcrawl.node.parse.trees import fit

FORMULA = "language-math"  # the class of the `code` or `pre` that stands for one

_CLASSED = etree.XPath("descendant::*/@class[contains(., 'mat')]/..")
_HOLDERS = {"math", "arithmatex", "mwe-math-fallback-image-inline", "mwe-math-fallback-image-display"}
_DELIMITED = re.compile(r"\\\((.+)\\\)|\\\[(.+)\\\]|\$\$(.+)\$\$|\$(.+)\$|(\\begin\{.+)", re.DOTALL)


def write_formulas(root: Element) -> None:
    for math in list(root.iter("math")):
        annotations = (each.text for each in math.iter("annotation") if "tex" in each.get("encoding", "tex").lower())
        _write(math, next(annotations, None) or math.get("alttext"), math.get("display") == "block")
    for script in list(root.iter("script")):
        if (kind := script.get("type", "")).startswith("math/tex"):
            _write(script, script.text, "display" in kind)
    repeated = []
    for element in _CLASSED(root):
        names = element.get("class", "")
        if _HOLDERS.isdisjoint(names.split()) or is_inside(element, "pre", "code"):
            continue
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


def _write(element: Element, tex: str | None, is_block: bool) -> None:
    if tex := squeeze(fit(tex or "")):
        element.clear(keep_tail=True)
        element.tag, element.text = "pre" if is_block else "code", tex
        element.set("class", FORMULA)
