"""What it takes to show a page: its images, scripts and styles, and what the styles refer to."""

import re
from collections.abc import Callable, Iterable, Iterator
from html import unescape

from lxml import etree

from ringcrawl.node.parse.css import css_urls
from ringcrawl.node.parse.reading import Reading

_Reader = Callable[[etree._Element, str], Iterable[str]]

_LONGEST_TEXT = 300  # of an alt, which is repeated for every candidate of a srcset
_PLAYERS = ("img", "image", "source", "video", "audio")
_RELS = {
    *("stylesheet", "preload", "modulepreload", "manifest"),
    *("icon", "apple-touch-icon", "apple-touch-icon-precomposed", "apple-touch-startup-image", "mask-icon"),
}
# A URL runs to the next white space, so it may hold commas. Only at its end does one close the candidate.
_CANDIDATE = re.compile(r"([^\s,]\S*+)(?:(?<=,)|(?:[^,(]++|\([^)]*+\)?)*+)", re.ASCII)
_IMAGE_FILE = re.compile(r"\.(?:avif|gif|jpe?g|png|svg|webp)(?:[?#]|$)", re.IGNORECASE)
_XML_STYLESHEET = re.compile(r"<!--.*?(?:-->|\Z)|<\?xml-stylesheet(\s[^>]*+)", re.DOTALL)
_PSEUDO_HREF = re.compile(r"""\shref\s*+=\s*+("[^"]*+"|'[^']*+')""")
_XLINK_HREF = "{http://www.w3.org/1999/xlink}href"
# SVG's elements that load what their href names, and its attributes that may hold a url().
_REFERRING = "image use feimage script font-face-uri pattern lineargradient radialgradient filter textpath mpath cursor"
_PAINTS = "fill stroke filter mask clip-path marker-start marker-mid marker-end cursor"


def read_requisites(page: Reading, root: etree._Element) -> None:
    texts: dict[str, str] = {}
    for element in root.iter(etree.Element):
        if element.tag == "link" and element.get("as", "").lower() in ("fetch", "document"):
            for href in _hrefs(element):
                page.add_requisite(href, ahead=True)
        elif hrefs := list(_hrefs(element)):
            text = " ".join(element.get("alt", "")[:_LONGEST_TEXT].split())
            texts.update((href, texts.get(href) or text) for href in hrefs)
    for href, text in texts.items():
        page.add_requisite(href, text)


def read_svg_requisites(page: Reading, root: etree._Element, prolog: str) -> None:
    """Gives the tree the names that HTML's parser would, so that one set of rules serves SVG files and inline SVG."""
    for instruction in _XML_STYLESHEET.finditer(prolog):
        if match := _PSEUDO_HREF.search(instruction[1] or ""):
            page.add_requisite(unescape(match[1][1:-1]))
    for element in root.iter(etree.Element):
        if (name := str(element.tag).rpartition("}")[2].rpartition(":")[2].lower()).replace("-", "").isalnum():
            element.tag = name
        if href := element.get(_XLINK_HREF) or element.get("xlink:href"):
            element.set("href", element.get("href", href))
    read_requisites(page, root)


def read_style(page: Reading, body: bytes) -> None:
    page.text = page.decode(body)
    if page.document.requisites:
        for href in dict.fromkeys(css_urls(page.text)):
            page.add_requisite(href)


def _hrefs(element: etree._Element) -> Iterator[str]:
    tag = element.tag
    for name in element.keys():  # noqa: SIM118, since an element iterates over its children
        tags, read = _ATTRIBUTES.get(name, ((), _whole))
        if tags is None or tag in tags:
            yield from read(element, element.get(name, ""))
    if tag == "style" and element.text:
        yield from css_urls(element.text)


def _whole(_: etree._Element, value: str) -> list[str]:
    return [value]


def _source(element: etree._Element, value: str) -> list[str]:
    return [value] if element.tag != "input" or element.get("type", "").lower() == "image" else []


def _reference(element: etree._Element, value: str) -> list[str]:
    return [value] if element.tag != "link" or _RELS.intersection(element.get("rel", "").lower().split()) else []


def _candidates(_: etree._Element, value: str) -> list[str]:
    return [url.rstrip(",") for url in _CANDIDATE.findall(value)]


def _style(_: etree._Element, value: str) -> Iterable[str]:
    return css_urls(value) if "(" in value else ()


def _lazy(element: etree._Element, value: str) -> Iterable[str]:
    """No standard governs these attributes, so they also hold colours, switches and templates."""
    if value.lstrip().startswith("url("):
        return css_urls(value)
    is_url = ("/" in value or "." in value) if element.tag in (*_PLAYERS, "script") else _IMAGE_FILE.search(value)
    return [value] if is_url and "{" not in value else []


def _lazy_candidates(element: etree._Element, value: str) -> list[str]:
    return [] if "{" in value else _candidates(element, value)


_LAZY = "src original lazy lazy-src lazyload echo actualsrc src-retina poster bg background background-image"
# Each attribute, with the elements on which it counts (None for all) and how it is read.
_ATTRIBUTES: dict[str, tuple[tuple[str, ...] | None, _Reader]] = {
    "src": ((*_PLAYERS, "script", "track", "embed", "input"), _source),
    "srcset": (("img", "source"), _candidates),
    "imagesrcset": (("link",), _candidates),
    "poster": (("video",), _whole),
    "data": (("object",), _whole),
    "background": (("body", "table", "thead", "tbody", "tfoot", "tr", "td", "th"), _whole),
    **dict.fromkeys(("style", *_PAINTS.split()), (None, _style)),
    **dict.fromkeys(("href", "xlink:href"), (("link", *_REFERRING.split()), _reference)),
    **dict.fromkeys((f"data-{name}" for name in _LAZY.split()), (None, _lazy)),
    **dict.fromkeys(("data-srcset", "data-lazy-srcset", "data-original-set", "data-bgset"), (None, _lazy_candidates)),
}
