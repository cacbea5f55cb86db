"""HTML to the tree that a browser builds, with nothing dropped however deeply it nests."""

import re
from collections.abc import Iterator

import turbohtml
from turbohtml import Element

# XHTML may close any element in its start tag, where HTML would put all that follows inside it.
_SELF_CLOSED = re.compile(r"""<(?!(?:br|hr|img|input|link|meta|col)\b)([a-z][a-z0-9]*+)(?:\s[^<>]*+(?<=["'\s]))?""")
_LONGEST_PROLOGUE = 20_000  # such as a licence in a comment
# A browser ignores frames that follow any text, and all that follows them. Their links are wanted all the same.
_FRAMESET, _FRAME = re.compile(r"(</?)frameset\b", re.IGNORECASE), re.compile(r"<frame\b([^<>]*+)>", re.IGNORECASE)
_FRAMES_WITHIN = 8000  # characters; after more, they count only where a browser would show them
# From a depth of 512 the parser leaves elements empty and puts their content after them, so that a link loses its text
# and a script's code shows. Such a page is parsed in pieces with fewer start tags than that.
_is_deep = turbohtml.XPath(f"{'*/' * 60}* and {'*/' * 505}*")  # even a step that finds nothing takes time
_FEWEST_TAGS, _MOST_TAGS = 100, 160  # a table's cell may bring two more elements
_GOOD_CUTS = {"a", "br", "div", "li", "p", "tr"}  # these seldom stand inside a word or a link
_MARKUP = re.compile(
    r"""<!--.*?(?:-->|\Z)
    | <(script|style|textarea|title|xmp|iframe|noembed|noframes)[\s/>].*?(?:</\1|\Z)
    | <([a-z][^\s/>]*+)(?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?)?)*+""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_CELL = re.compile(r"<t[dhr]\b", re.IGNORECASE)


def build(markup: str) -> Element:
    start = max(0, markup.find("<html", 0, _LONGEST_PROLOGUE))
    if "/1999/xhtml" in markup[: start + 1000] or markup.startswith("<?xml"):
        *closed, rest = markup.rsplit("/>")  # twice as fast as `split`
        markup = "".join(map(_with_end_tag, closed)) + rest
    if markup.rfind("<frameset", 0, _FRAMES_WITHIN) >= 0 or markup.rfind("<FRAMESET", 0, _FRAMES_WITHIN) >= 0:
        markup = _FRAME.sub(r"<iframe\1></iframe>", _FRAMESET.sub(r"\1div", markup))
    if not _is_deep(root := _parse(markup)):
        return root
    pieces = _pieces(markup)
    root = _parse(next(pieces))
    body = root.find("body") or root
    for piece in pieces:
        # Outside their table, the tags of cells are ignored.
        if (more := _parse("<body>" + _CELL.sub(r" \g<0>", piece)).find("body")) is not None:
            more.tag = "div"
            body.append(more)
    return root


def _with_end_tag(piece: str) -> str:
    """Of a piece that ran up to "/>". Splitting there is many times faster than a search of every tag."""
    tag = _SELF_CLOSED.fullmatch(piece, max(0, piece.rfind("<")))
    return f"{piece}></{tag[1]}>" if tag else f"{piece}/>"


def _parse(markup: str) -> Element:
    root = turbohtml.parse(markup, positions=False, allow_declarative_shadow_roots=False).root
    assert root is not None
    return root


def _pieces(markup: str) -> Iterator[str]:
    start = tags = 0
    for match in _MARKUP.finditer(markup):
        if name := match[2]:
            tags += 1
            if tags >= _MOST_TAGS or (tags >= _FEWEST_TAGS and name.lower() in _GOOD_CUTS):
                yield markup[start : match.start()]
                start, tags = match.start(), 0
    yield markup[start:]
