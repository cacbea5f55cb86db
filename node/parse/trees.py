"""HTML to element trees, with nothing dropped however deeply it nests."""

import re
from collections.abc import Iterator

from lxml import etree

_PARSER = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True, collect_ids=False)

# libxml2 gives up at a depth of 2,048. Such a page is parsed in pieces with fewer start tags than that.
_FEWEST_TAGS, _MOST_TAGS = 1000, 2000
_GOOD_CUTS = {b"a", b"br", b"div", b"li", b"p", b"tr"}  # these seldom stand inside a word or a link
_MARKUP = re.compile(
    rb"""<!--.*?(?:-->|\Z)
    | <(script|style|textarea|title|xmp|iframe|noembed|noframes)[\s/>].*?(?:</\1|\Z)
    | <([a-z][^\s/>]*+)(?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?)?)*+""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)


def build_trees(source: bytes) -> list[etree._Element]:
    """The roots of UTF-8 HTML, in order. Whatever follows `</html>` is in a root's siblings."""
    roots = [_build(source)]
    if _PARSER.error_log.filter_from_fatals():
        roots = [_build(b"<body>" + piece) for piece in _pieces(source)]
    return [root for root in roots if root is not None]


def _build(source: bytes) -> etree._Element | None:
    try:
        root = etree.fromstring(source or b" ", _PARSER)
    except etree.XMLSyntaxError as error:
        raise MemoryError from error  # the parser recovers from everything else
    if _PARSER.error_log.filter_types([etree.ErrorTypes.ERR_NO_MEMORY]):
        raise MemoryError
    return root


def _pieces(source: bytes) -> Iterator[bytes]:
    start = tags = 0
    for match in _MARKUP.finditer(source):
        if name := match[2]:
            tags += 1
            if tags >= _MOST_TAGS or (tags >= _FEWEST_TAGS and name.lower() in _GOOD_CUTS):
                yield source[start : match.start()]
                start, tags = match.start(), 0
    yield source[start:]
