"""HTML as lxml's trees, for the readings that need XPath or a library built on lxml."""

import re

from lxml import etree
from turbohtml import Element

from ringcrawl.node.parse.settle import assemble, settle

_PARSER = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True, collect_ids=False)
_UNFIT = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_FITTED = bytes(32 if _UNFIT.match(chr(byte)) else byte for byte in range(256))


def fit(text: str) -> str:
    """Without the characters that lxml refuses to put into a tree."""
    return _UNFIT.sub(" ", text)


def settled_root(markup: str) -> etree._Element:
    """What a reader sees or can open. Scripts, styles and the head are still there."""
    settle(root := assemble(markup))
    return parse(settled_markup(root))


def settled_markup(root: Element) -> str:
    """Of a settled tree, for `parse`."""
    for button in root.select(":is(h1,h2,h3,h4,h5,h6,dt) > button[aria-expanded]"):
        button.tag = "span"
    return _markup(root)


def whole_root(markup: str) -> etree._Element:
    """With the hidden elements too."""
    return parse(_markup(assemble(markup)))


def stored_root(markup: str, parser: etree.HTMLParser = _PARSER) -> etree._Element:
    """The tree that users' selectors are written for: as the markup has it, with no `tbody` added."""
    root = parse(markup, parser)
    if parser.error_log.filter_from_fatals():  # libxml2 gives up at a depth of 2,048
        return parse(_markup(assemble(markup)), parser)
    for rest in list(root.itersiblings("*")):  # what follows `</html>`
        body = root.find("body")
        for part in rest.iter("html", "body"):
            part.tag = "div"
        (root if body is None else body).append(rest)
    return root


def _markup(root: Element) -> str:
    # libxml2 does not know that these are empty, and would put all that follows inside them.
    for element in list(root.remove("wbr").iter_elements(("source", "track", "embed", "keygen", "bgsound"))):
        element.wrap(Element("span"))
    return root.html


def parse(markup: str, parser: etree.HTMLParser = _PARSER) -> etree._Element:
    # As `fit` would leave it, but several times sooner.
    data = markup.replace("\ufffe", " ").replace("\uffff", " ").encode(errors="replace").translate(_FITTED)
    try:
        root = etree.fromstring(data or b" ", parser)
    except etree.XMLSyntaxError as error:
        raise MemoryError from error  # the parser recovers from everything else
    if parser.error_log.filter_types([etree.ErrorTypes.ERR_NO_MEMORY]):
        raise MemoryError
    return parser.makeelement("html") if root is None else root
