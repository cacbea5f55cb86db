"""The text of a settled page, with a line for each block.

Once the inline elements are unwrapped and neighbouring texts joined, each text node is one line. Both steps run in C.
"""

from turbohtml import Element, Namespace, Text
from turbohtml.clean import collapse_whitespace_node

_PREFORMATTED = ("listing", "plaintext", "pre", "xmp")
_BLOCKS = """address article aside blockquote body caption center dd details dialog dir div dl dt fieldset figcaption
    figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr html legend li main menu nav ol optgroup option p search
    section summary table tr ul br"""
_BOXES = ("button", "img", "input", "mtd", "select", "td", "text", "textarea", "th")  # they part words, but not lines
_WORDLESS = (
    *("annotation", "annotation-xml", "audio", "datalist", "desc", "iframe", "metadata", "noembed", "noframes"),
    *("script", "style", "title", "video"),
)
# What stands between the children of an element of MathML.
_SIGNS = {"msup": "^", "msub": "_", "msubsup": "_^", "munderover": "_^", "mfrac": "/", "mroot": " "}
_COMMON_INLINE = "span,code,em,td"  # a short list is matched sooner, and leaves few elements for the long one
_INLINE = f":not({','.join(['a', *_BLOCKS.split(), *_PREFORMATTED])})"
_VERBATIM = "\0"  # no page's text holds it


def squeeze(text: str | None) -> str:
    return " ".join(text.split()) if text else ""


def flatten(root: Element) -> None:
    """Leaves only blocks, links and text in the tree."""
    for element in list(root.iter_elements((*_BOXES, *_WORDLESS, *_SIGNS))):
        if (tag := element.tag) in _WORDLESS:
            if tag not in ("desc", "metadata") or element.namespace == Namespace.SVG:
                element.extract()
        elif tag in _SIGNS:
            _write_signs(element, _SIGNS[tag])
        else:
            element.insert_before(Text(" "))
            if tag != "td":
                element.insert_after(Text(" "))
    root.strip_tags(_COMMON_INLINE).strip_tags(_INLINE).normalize()


def _write_signs(formula: Element, signs: str) -> None:
    parts = [child for child in formula if isinstance(child, Element)]
    for sign, part in zip(signs, parts[1:], strict=False):
        part.insert_before(Text(sign))
    for part in parts if signs == "/" else parts[1:]:
        if part.tag == "mrow" and sum(isinstance(child, Element) for child in part) > 1:
            part.insert_before(Text("("))
            part.insert_after(Text(")"))


def anchor_text(anchor: Element) -> str:
    """Of a link in a flattened tree."""
    text = " ".join(anchor.stripped_strings)
    return text if text.isprintable() and "  " not in text else " ".join(text.split())


def visible_text(root: Element) -> str:
    """Of a flattened tree, which it uses up. White space is collapsed, except in preformatted text."""
    for anchor in root.select("a + a"):
        before = anchor.previous_sibling
        touches = isinstance(before, Element) and before.attr("href") != anchor.attr("href")
        if touches and before is not None and before.text[-1:].isalnum() and anchor.text[:1].isalnum():
            anchor.insert_before(Text(" "))
    root.strip_tags("a").normalize()
    verbatim: dict[str, str] = {}
    for block in list(root.iter_elements(_PREFORMATTED)):
        if root in block.ancestors:  # or it lay in an earlier one
            verbatim[key := f"{_VERBATIM}{len(verbatim)}"] = _preformatted(block)
            block.text = key
    # `isprintable` rules out the kinds of white space that are left, and is quicker than splitting.
    lines = [
        line if line.isprintable() else verbatim[line] if line in verbatim else " ".join(line.split())
        for line in collapse_whitespace_node(root).stripped_strings
    ]
    return "\n".join(filter(None, lines))


def _preformatted(block: Element) -> str:
    for line_break in list(block.iter_elements("br")):
        line_break.replace_with(Text("\n"))
    block.normalize()
    return "\n".join(piece.removesuffix("\n") for piece in block.strings).rstrip().lstrip("\n")
