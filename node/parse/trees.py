"""HTML as lxml's trees, for the readings that need XPath or a library built on lxml."""

import re

from lxml import etree
from turbohtml import Element

from ringcrawl.node.parse.settle import assemble, settle

_PARSER = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True, collect_ids=False)
_UNFIT = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def fit(text: str) -> str:
    """Without the characters that lxml refuses to put into a tree."""
    return _UNFIT.sub(" ", text)


def settled_root(markup: str) -> etree._Element:
    """What a reader sees or can open. Scripts, styles and the head are still there."""
    settle(root := assemble(markup))
    for button in root.select(":is(h1,h2,h3,h4,h5,h6,dt) > button[aria-expanded]"):
        button.tag = "span"
    return _converted(root)


def whole_root(markup: str) -> etree._Element:
    """With the hidden elements too."""
    return _converted(assemble(markup))


def stored_root(markup: str) -> etree._Element:
    """The tree that users' selectors are written for: as the markup has it, with no `tbody` added."""
    root = _parse(markup)
    if _PARSER.error_log.filter_from_fatals():  # libxml2 gives up at a depth of 2,048
        return whole_root(markup)
    body = root.find("body")
    for rest in list(root.itersiblings()):  # what follows `</html>`
        for part in rest.iter("html", "body"):
            part.tag = "div"
        (root if body is None else body).append(rest)
    return root


def _converted(root: Element) -> etree._Element:
    # libxml2 does not know that these are empty, and would put all that follows inside them.
    for element in list(root.remove("wbr").iter_elements(("source", "track", "embed", "keygen", "bgsound"))):
        element.wrap(Element("span"))
    return _parse(root.html)


def _parse(markup: str) -> etree._Element:
    try:
        root = etree.fromstring(fit(markup).encode() or b" ", _PARSER)
    except etree.XMLSyntaxError as error:
        raise MemoryError from error  # the parser recovers from everything else
    if _PARSER.error_log.filter_types([etree.ErrorTypes.ERR_NO_MEMORY]):
        raise MemoryError
    return etree.Element("html") if root is None else root
