"""The text of a settled page, with a line for each block.

turbohtml lays it out, in C. It would number lists, draw tables as grids, and join the text after a block to it if both
stand in an inline element. So it is given only plain blocks, links and text.
"""

from turbohtml import Element, Namespace, Text

_PREFORMATTED = ("listing", "plaintext", "pre", "xmp")
# The commonest first, since a selector tries them in turn.
_PLAIN_BLOCKS = """div p li dd dt dl br section h1 h2 h3 h4 h5 h6 hr address article aside body details figcaption
    figure footer header html main nav summary"""
_OTHER_BLOCKS = {
    *("blockquote", "caption", "center", "dialog", "dir", "fieldset", "form", "hgroup", "legend", "menu", "ol"),
    *("optgroup", "option", "search", "table", "tr", "ul"),
}
_BOXES = ("button", "img", "input", "mtd", "select", "td", "text", "textarea", "th")  # they part words, but not lines
_WORDLESS = (
    *("annotation", "annotation-xml", "audio", "datalist", "desc", "iframe", "metadata", "noembed", "noframes"),
    *("script", "style", "title", "video"),
)
# What stands between the children of an element of MathML.
_SIGNS = {"msup": "^", "msub": "_", "msubsup": "_^", "munderover": "_^", "mfrac": "/", "mroot": " "}
_REWRITTEN = (*_OTHER_BLOCKS, *_BOXES, *_WORDLESS, *_SIGNS, "msqrt")
_COMMON_INLINE = "span,code,em,td"  # a short list is matched sooner, and leaves few elements for the long one
_INLINE = f":not({','.join(['a', *_PLAIN_BLOCKS.split(), *_PREFORMATTED])})"
_IN_PREFORMATTED = ",".join(_PREFORMATTED)
_VERBATIM = "\0…"  # no page's text holds it, and it is neither ASCII nor printable


def squeeze(text: str | None) -> str:
    return " ".join(text.split()) if text else ""


def flatten(root: Element) -> None:
    """Leaves only blocks, links and text in the tree."""
    for element in list(root.iter_elements(_REWRITTEN)):
        if (tag := element.tag) in _OTHER_BLOCKS:
            element.tag = "div"
        elif tag in _BOXES:
            element.insert_before(Text(" "))
            if tag != "td":
                element.insert_after(Text(" "))
        elif tag in _SIGNS:
            _write_signs(element, _SIGNS[tag])
        elif tag == "msqrt":
            _write_root(element)
        elif tag not in ("desc", "metadata") or element.namespace == Namespace.SVG:
            element.extract()
    root.strip_tags(_COMMON_INLINE).strip_tags(_INLINE)
    for element in root.select("a + a, a *"):
        if element.tag == "a":
            _part_links(element)
        elif (parent := element.parent) and parent.closest(_IN_PREFORMATTED) is None:
            element.insert_before(Text(" "))  # the spaces are for the link's own text
            element.insert_after(Element("br"), Text(" "))


def _part_links(link: Element) -> None:
    """Anchors without text may stand between two links. One without an address may end inside a word."""
    before = link.previous_sibling
    if not isinstance(before, Element) or (href := link.attr("href")) is None or not link.text[:1].isalnum():
        return
    while isinstance(before, Element) and not before.text:
        before = before.previous_sibling
    if isinstance(before, Element) and before.attr("href") not in (None, href) and before.text[-1].isalnum():
        link.insert_before(Text(" "))


def _write_signs(formula: Element, signs: str) -> None:
    parts = [child for child in formula if isinstance(child, Element)]
    for sign, part in zip(signs, parts[1:], strict=False):
        part.insert_before(Text(sign))
    for part in parts if signs == "/" else parts[1:]:
        if _is_compound(part):
            part.insert_before(Text("("))
            part.insert_after(Text(")"))
    if signs == "/" and isinstance(formula.previous_sibling, Element):
        formula.insert_before(Text(" "))  # three and a half is not 31/2
    _part_from_digits(formula)


def _write_root(formula: Element) -> None:
    _part_from_digits(formula)
    formula.insert_before(Text("√"))
    if _is_compound(formula):
        formula.insert_before(Text("("))
        formula.append(Text(")"))


def _part_from_digits(formula: Element) -> None:
    if isinstance(after := formula.next_sibling, Element) and after.text[:1].isdigit():
        formula.insert_after(Text(" "))


def _is_compound(part: Element) -> bool:
    inner = [child.tag for child in part if isinstance(child, Element)]
    return part.tag in ("mfrac", "mrow", "msqrt") and (len(inner) > 1 or inner == ["mfrac"])


def visible_text(root: Element) -> str:
    """Of a flattened tree, which it uses up. White space is collapsed, except in preformatted text."""
    verbatim: dict[str, str] = {}
    for block in list(root.iter_elements(_PREFORMATTED)):
        if root in block.ancestors:  # or it lay in an earlier one
            verbatim[key := f"{_VERBATIM}{len(verbatim)}"] = _preformatted(block)
            block.replace_with(Element("br"), Text(key), Element("br"))
    # Only Unicode's further kinds of white space are left to collapse. Ruling them out is quicker than splitting.
    lines = [
        line if line.isascii() or line.isprintable() else verbatim[line] if line in verbatim else " ".join(line.split())
        for line in root.to_text().split("\n")
        if line
    ]
    return "\n".join(filter(None, lines))


def _preformatted(block: Element) -> str:
    for line_break in list(block.iter_elements("br")):
        line_break.replace_with(Text("\n"))
    block.strip_tags("a").normalize()
    return "\n".join(piece.removesuffix("\n") for piece in block.strings).rstrip().lstrip("\n")
