"""HTML and XHTML: title, text, links and what the meta elements ask."""

from turbohtml import Element

from ringcrawl.node.parse.actions import mark_actions
from ringcrawl.node.parse.directives import robots_rules
from ringcrawl.node.parse.job import Link
from ringcrawl.node.parse.reading import Reading
from ringcrawl.node.parse.requisites import read_requisites
from ringcrawl.node.parse.settle import assemble, settle
from ringcrawl.node.parse.shell import LONGEST_TEXT, is_shell
from ringcrawl.node.parse.text import flatten, squeeze, visible_text
from ringcrawl.protocol.records import Flag

_LINKING = ("a", "area", "frame", "iframe", "link", "meta")
_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/rdf+xml")


def read_html(page: Reading, body: bytes) -> None:
    page.markup = page.decode(body)
    root = assemble(page.markup)
    _read_title_and_base(page, root)
    if page.document.requisites:
        read_requisites(page, page.whole_root)
    elements, has_script = list(root.iter_elements(_LINKING)), root.find("script") is not None
    names = _settle_and_flatten(root)
    resolve, add = page.resolve, page.links.append
    for element in elements:
        if (tag := element.tag) == "a":
            text, href = " ".join(element.text.split()), element.attr("href")
            if text and href is not None and element.attr("rel") is None:
                if url := resolve(href):
                    add(Link(url, text, False))
            else:
                _add_anchor(page, element, text or squeeze(" ".join(names.get(element, ()))))
        elif tag == "area":
            _add_anchor(page, element, squeeze(element.attr("alt")))
        elif tag == "link" and _is_followed(element):
            _add_anchor(page, element, "")
        elif tag == "meta":
            _read_meta(page, element)
        elif tag in ("frame", "iframe") and (src := element.attr("src")):
            page.add_link(src, squeeze(element.attr("title")))
    if page.document.actions:
        mark_actions(page, elements)
    page.heading = "" if (heading := root.find("h1")) is None else squeeze(heading.to_text())
    page.text = visible_text(root)
    # A page with much text is no mere frame for scripts, and is spared the search.
    page.scripted = has_script and len(page.text) <= max(LONGEST_TEXT, 2000)
    if page.scripted and len(page.text) <= LONGEST_TEXT and is_shell(page.whole_root):
        page.flags |= Flag.SHELL


def _read_title_and_base(page: Reading, root: Element) -> None:
    """The first of each counts."""
    has_base = False
    for element in root.iter_elements(("title", "base")):
        if element.tag == "title":
            if page.title is None and element.closest("svg,math") is None:
                page.title = squeeze(element.text)
        elif not has_base and (href := element.attr("href")) is not None:
            has_base = True
            page.set_base(href)


def text_of(markup: str) -> str:
    """The visible text of a piece of HTML."""
    settle(root := assemble(markup))
    flatten(root)
    return visible_text(root)


def _settle_and_flatten(root: Element) -> dict[Element, list[str]]:
    """Returns what names each link that may show no text: its images' alts, and what it hides."""
    names: dict[Element, list[str]] = {}
    for image in root.iter_elements(("img", "title")):
        if (name := image.attr("alt") or image.text) and (anchor := image.closest("a")) is not None:
            names.setdefault(anchor, []).append(name)
    for hidden, anchor in settle(root):
        if hidden.tag == "a" or anchor is not None or hidden.find("a") is not None:
            flatten(hidden)
            if anchor is not None:
                names.setdefault(anchor, []).append(hidden.to_text())
    flatten(root)
    return names


def _add_anchor(page: Reading, element: Element, text: str) -> None:
    href = element.attr("href")
    if href is not None:
        rel = element.attr("rel")
        nofollow = rel is not None and "nofollow" in rel.lower().replace(",", " ").split()
        page.add_link(href, text or squeeze(element.attr("aria-label") or element.attr("title")), nofollow)


def _is_followed(link: Element) -> bool:
    rel = (link.attr("rel") or "").lower().split()
    if "alternate" in rel and (link.attr("type") or "").strip().lower().startswith(_FEED_TYPES):
        return True
    return "next" in rel or "prev" in rel or "previous" in rel


def _read_meta(page: Reading, meta: Element) -> None:
    agent = page.document.agent
    if (meta.attr("name") or "").strip().lower() in ("robots", agent.lower()):
        page.rules |= robots_rules((meta.attr("content") or ""), agent)
    elif (meta.attr("http-equiv") or "").strip().lower() == "refresh":
        page.add_refresh(meta.attr("content") or "")
