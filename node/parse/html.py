"""HTML and XHTML: title, text, links and what the meta elements ask."""

from itertools import chain
from typing import NamedTuple

from lxml import etree

from ringcrawl.node.parse.actions import mark_actions
from ringcrawl.node.parse.directives import robots_rules
from ringcrawl.node.parse.job import Link
from ringcrawl.node.parse.reading import Reading
from ringcrawl.node.parse.requisites import read_requisites
from ringcrawl.node.parse.shell import LONGEST_TEXT, is_shell
from ringcrawl.node.parse.text import anchor_texts, flatten, unmarked, visible_text
from ringcrawl.node.parse.trees import build_trees
from ringcrawl.protocol.records import Flag

_WANTED = ("a", "area", "base", "frame", "iframe", "link", "meta", "template", "title")
_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/rdf+xml")


class _Built(NamedTuple):
    roots: list[etree._Element]
    lowered: bytes  # the source in lower case: searching that can spare a far dearer search of the trees
    elements: list[etree._Element]  # those of `_WANTED`, in order
    others: dict[etree._Element, object]  # those that are no anchors, with their tags, which `flatten` may change


def read_html(page: Reading, body: bytes) -> None:
    roots, lowered, elements, others = _build(page.decode(body))
    page.roots = roots
    for element, tag in others.items():
        if tag == "title" and next(element.iterancestors("svg", "math"), None) is None:
            page.title = _squeeze(element.text)
            break
    for element, tag in others.items():
        if tag == "base" and (href := element.get("href")) is not None:
            page.set_base(href)
            break
    if page.document.requisites:
        read_requisites(page, roots)
    flat = flatten(roots, lowered)
    page.text = visible_text(flat)
    # A page with much text is no mere frame for scripts, and is spared the search.
    page.scripted = len(page.text) <= max(LONGEST_TEXT, 2000) and b"<script" in lowered
    if page.scripted and len(page.text) <= LONGEST_TEXT and is_shell(roots):
        page.flags |= Flag.SHELL
    texts, resolve, add = iter(anchor_texts(flat)), page.resolve, page.links.append
    for element in elements:
        if (tag := others.get(element)) is None:
            text, href = next(texts), element.get(b"href")
            if text and href is not None and element.get(b"rel") is None:
                if url := resolve(href):
                    add(Link(url, text, False))
            else:
                _add_anchor(page, element, text)
        elif tag == "area":
            _add_anchor(page, element, _squeeze(element.get("alt")))
        elif tag == "link" and _is_followed(element):
            _add_anchor(page, element, "")
        elif tag == "meta":
            _read_meta(page, element)
        elif tag in ("frame", "iframe") and (src := element.get("src")):
            page.add_link(src, _squeeze(element.get("title")))
    if page.document.actions:
        mark_actions(page, elements)


def text_of(markup: str) -> str:
    """The visible text of a piece of HTML."""
    built = _build(markup)
    return visible_text(flatten(built.roots, built.lowered))


def _build(markup: str) -> _Built:
    source = unmarked(markup).encode()
    roots = build_trees(source)
    tops = [top for root in roots for top in (root, *root.itersiblings())]
    elements, others = _find(tops)
    if "template" in others.values():
        del elements, others  # lxml searches a removed tree each time that one of its elements is let go
        for top in tops:
            etree.strip_elements(top, "template", with_tail=False)
        elements, others = _find(tops)
    return _Built(roots, source.lower(), elements, others)


def _find(tops: list[etree._Element]) -> tuple[list[etree._Element], dict[etree._Element, object]]:
    elements = list(chain.from_iterable(top.iter(_WANTED) for top in tops))
    return elements, {element: element.tag for element in elements if element.tag != "a"}


def _add_anchor(page: Reading, element: etree._Element, text: str) -> None:
    href = element.get("href")
    if href is not None:
        rel = element.get("rel")
        nofollow = rel is not None and "nofollow" in rel.lower().replace(",", " ").split()
        page.add_link(href, text or _squeeze(element.get("aria-label") or element.get("title")), nofollow)


def _is_followed(link: etree._Element) -> bool:
    rel = link.get("rel", "").lower().split()
    if "alternate" in rel and link.get("type", "").strip().lower().startswith(_FEED_TYPES):
        return True
    return "next" in rel or "prev" in rel or "previous" in rel


def _read_meta(page: Reading, meta: etree._Element) -> None:
    agent = page.document.agent
    if meta.get("name", "").strip().lower() in ("robots", agent.lower()):
        page.rules |= robots_rules(meta.get("content", ""), agent)
    elif meta.get("http-equiv", "").strip().lower() == "refresh":
        page.add_refresh(meta.get("content", ""))


def _squeeze(text: str | None) -> str:
    return " ".join(text.split()) if text else ""
