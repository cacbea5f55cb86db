"""XML as sites really write it: with bare ampersands, HTML's entities, and stray text before the declaration.

Parsing starts at the root element. No DTD is ever read, so no entity can expand or name a file.
"""

import re
from html.entities import html5

from lxml import etree

from ringcrawl.node.parse.balance import balanced
from ringcrawl.node.parse.prose import field
from ringcrawl.node.parse.reading import Reading

_PARSER = etree.XMLParser(
    encoding="utf-8", recover=True, huge_tree=True, resolve_entities=False, remove_comments=True, remove_pis=True
)
_ROOT = re.compile(
    r"""(?: [^<]++ | <\?[^>]*+> | <!--.*?--> | <!(?!--)(?:[^<>"']++|"[^"]*+"|'[^']*+')*+ )*+
    (?P<start><) (?:[\w.-]++:)? (?P<name>[\w.-]++)""",
    re.DOTALL | re.VERBOSE,
)
_AMPERSAND = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?!#\d++;|#x[0-9a-fA-F]++;)(\w++;)?", re.DOTALL)


def root_name(text: str) -> str:
    """The first element's name without its prefix, or ""."""
    match = _ROOT.match(text)
    return match["name"].lower() if match else ""


def prolog(text: str) -> str:
    """What comes before the first element."""
    match = _ROOT.match(text)
    return text[: match.start("start")] if match else ""


def build_xml(text: str) -> etree._Element:
    """The tree, which is empty if there is nothing to recover."""
    root = None
    if match := _ROOT.match(text):
        # Text after the last tag is cut off, and half a URL is worse than none.
        markup = _AMPERSAND.sub(_numeric, text[match.start("start") : text.rfind(">") + 1])
        root = etree.fromstring(markup.encode(), _PARSER) if markup else None
        if markup and _PARSER.error_log.filter_from_fatals():
            root = etree.fromstring(balanced(markup).encode(), _PARSER)
    return etree.Element("empty") if root is None else root


def _numeric(match: re.Match[str]) -> str:
    """After any error libxml2 drops named entities, even `&amp;`, but keeps numeric ones."""
    if match[0][0] == "<":
        return match[0]
    if characters := html5.get(match[1]):
        return "".join(f"&#{ord(character)};" for character in characters)
    return "&#38;" + match[0][1:]


def child_text(element: etree._Element, name: str) -> str:
    """The text of the first child so named, in any namespace."""
    for child in element.iterchildren("{*}" + name):
        return (child.text or "").strip()
    return ""


def read_xml(page: Reading, body: bytes) -> None:
    """XML of a kind that has no reader of its own gives its text, and its first title."""
    root = build_xml(page.decode(body))
    pieces = (" ".join(piece.split()) for piece in root.itertext())
    page.text = "\n".join(filter(None, pieces))
    page.title = title_in(root)


def title_in(root: etree._Element) -> str | None:
    title = next(root.iter("{*}title", "{*}Title", "{*}TITLE", "{*}标题"), None)
    return None if title is None else field("".join(title.itertext())) or None
