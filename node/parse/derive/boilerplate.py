"""What a page shows around its content: navigation, sidebars, footers, comments and controls."""

import re
from collections.abc import Container
from functools import lru_cache
from typing import NamedTuple

from lxml import etree

from ringcrawl.node.parse.derive.labels import ROLES, TAGS, Named, named, names_of, words_of
from ringcrawl.node.parse.derive.tree import Element, all_text, drop, is_inside, unwrap

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")

_UNSHOWN = """head script style template svg iframe noembed noframes canvas audio video select textarea datalist dialog
    rp title link meta clipboard-copy rustdoc-toolbar"""
_UNSHOWN_TAGS = frozenset(_UNSHOWN.split())
_SUSPECT_TAGS = _UNSHOWN_TAGS | {"noscript", "input", "button", "form"}
_CONTROLS = """headerlink hash-link header-anchor anchorjs-link doc-anchor id_link mw-editsection mw-jump-link
    mw-cite-backlink mw-indicators mw-empty-elt catlinks printfooter navbox noprint navheader navfooter copybtn
    copy-button copy-btn copy-code-button md-clipboard md-content__button md-source-file md-feedback linenos linenodiv
    lineno gutter line-numbers-rows line-numbers-wrapper react-syntax-highlighter-line-number viewcode-link sr-only
    visually-hidden screen-reader-text skip-link hideme out-of-band sub-heading theme-edit-this-page
    theme-doc-version-badge theme-doc-toc-mobile katex-html MathJax_Preview"""
_CONTROL_CLASSES = frozenset(_CONTROLS.split())
_PERMALINK_MARKS = {"¶", "#", "§", "🔗", "⚓", "\uf0c1", "\u200b"}
_COPY = re.compile(r"copy(?: code| to clipboard)?|copied!?|复制(?:代码)?", re.IGNORECASE)

_WITH_ROLE = etree.XPath("descendant::*/@role/..")
_SHORT_LINKS = etree.XPath("descendant::a[contains(@href, '#')][string-length(normalize-space()) < 3]")
_ICON = 10  # the characters that a linked image counts for
_BLOCKS = {"div", "section", "aside", "header", "footer", "nav", "ul", "ol", "table", "td", "form", "p", "center"}


class Size(NamedTuple):
    prose: int  # characters outside links
    linked: int

    @property
    def mostly_links(self) -> bool:
        return self.linked > self.prose


def sizes(root: Element) -> dict[Element, Size]:
    found: dict[Element, Size] = {}
    for element in reversed(list(root.iter())):
        prose, linked = len((element.text or "").strip()), 0
        for child in element:
            size = found[child]
            prose += size.prose + len((child.tail or "").strip())
            linked += size.linked
        if element.tag == "img" and (parent := element.getparent()) is not None and parent.tag == "a":
            linked = _ICON
        is_link = element.tag == "a" and element.get("href") is not None
        found[element] = Size(0, prose + linked) if is_link else Size(prose, linked)
    return found


class _LazySizes(dict[Element, Size]):
    """Measures only the blocks that are asked about, which in a manual are few."""

    def __missing__(self, element: Element) -> Size:
        self.update(sizes(element))
        return self[element]


def remove_controls(root: Element) -> None:
    """Removes from a settled page what is no text, or only there to be clicked."""
    found = [
        element
        for element in root.iterdescendants()
        if (element.tag in _SUSPECT_TAGS or _is_suspect(element.get("class"))) and _is_control(element)
    ]
    marks = [link for link in _SHORT_LINKS(root) if all_text(link).strip() in _PERMALINK_MARKS]
    drop(root, found + marks)


@lru_cache(maxsize=4096)
def _is_suspect(names: str | None) -> bool:
    return names is not None and ("copy" in names.lower() or not _CONTROL_CLASSES.isdisjoint(names.split()))


def _is_control(element: Element) -> bool:
    tag = element.tag
    if tag in _UNSHOWN_TAGS:
        return True
    if tag == "noscript":
        return "javascript" in all_text(element).lower() and len(all_text(element)) < 300
    if tag == "form" and element.find(".//input[@type='email']") is not None:
        text = " ".join(all_text(element).split())  # a sign-up, unless it has a title or a figure such as a price
        return len(text) < 400 and element.find(".//h1") is None and not any(map(str.isdigit, text))
    if tag == "input":
        return element.get("type") != "checkbox" or not is_inside(element, "li")
    if tag == "button":
        if (element.tail or "").strip() and not _COPY.fullmatch(all_text(element).strip()):
            return False  # a part of a sentence: "Click Save to go on"
        return not is_inside(element, *HEADINGS) or element.get("aria-expanded") is None
    if tag == "body" or not element.attrib:
        return False
    names = element.get("class", "")
    if not _CONTROL_CLASSES.isdisjoint(names.split()):
        # Some themes put a heading's own text into its permalink, or call a whole column of the layout a gutter.
        text = all_text(element)
        if "anchor" in names or "headerlink" in names:
            return not any(map(str.isalnum, text))
        if "gutter" in names or "lineno" in names:
            return not any(map(str.isalpha, text))
        return "sub-heading" not in names or tag == "span"
    return "copy" in names.lower() and bool(_COPY.fullmatch(all_text(element).strip()))


def remove_boilerplate(root: Element, is_content: bool) -> None:
    drop(root, boilerplate_in(root, is_content))


def boilerplate_in(root: Element, is_content: bool, spared: Container[Element] = ()) -> list[Element]:
    """`is_content` says that the page marks the root as such, so that a "sidebar" of prose there is the author's."""
    size = _LazySizes()
    code = {inner for outer in root.iter("pre", "code") if len(outer) for inner in outer.iterdescendants(*_BLOCKS)}
    blocks = [block for block in root.iterdescendants(*_BLOCKS) if block.tag in TAGS or block.keys()]
    found = []
    for element in (*blocks, *(other for other in _WITH_ROLE(root) if other.get("role") in ROLES)):
        if element in code or element in spared:
            continue
        # A wrapper's class often tells of the layout, as in "has-sidebar".
        if _is_boilerplate(element, size, is_content) and (
            size[element].prose * 2 <= size[root].prose or element.tag == "nav" or _is_beside_heading(element, root)
        ):
            found.append(element)
    return found


def _is_beside_heading(element: Element, root: Element) -> bool:
    """Comments may be longer than the post that they follow."""
    return (
        "comment" in words_of(names_of(element))
        and element.find(".//h1") is None
        and next(root.iter("h1", "h2"), element) not in (element, *element.iter("h2"))
    )


def _is_boilerplate(element: Element, size: dict[Element, Size], is_content: bool) -> bool:
    tag, names, role = element.tag, element.get("class", ""), element.get("role")
    if tag == "nav" or (role in ROLES and role != "complementary"):
        return True
    if tag == "footer":
        return not is_inside(element, "blockquote", "figure") and "footnote" not in names
    if tag in ("aside", "header"):
        in_content = is_content or is_inside(element, "article", "section")
        if tag == "header":
            return size[element].mostly_links and not (in_content and _has_heading(element))
        if not in_content or (size[element].mostly_links and "footnote" not in names):
            return True
    # A section's id comes from its heading, which may well be "Navigation" or "Comments".
    if not (is_content and (tag == "section" or "sect" in names)):
        names = names_of(element)
    if "toc" in words_of(names).split():
        return size[element].mostly_links and _points_at_one_page(element)
    if (kind := named(names)) in (Named.NOTHING, Named.CLOCK):
        return False
    if size[element].mostly_links:
        return not ("header" in words_of(names) and _has_heading(element))
    if kind == Named.LINKS or element.find(".//h1") is not None:
        return False
    # Prose inside the content goes only for a class, since an id such as "csrf" may name its subject.
    is_noise = named(element.get("class", "")) == Named.NOISE or "newsletter" in names
    return not is_content or is_noise or kind == Named.COMMENTS


def _has_heading(element: Element) -> bool:
    return next(element.iter(*HEADINGS), None) is not None


def _points_at_one_page(element: Element) -> bool:
    return len({link.get("href", "").partition("#")[0] for link in element.iter("a")}) == 1


def flatten_depths(root: Element, deepest: int) -> None:
    """Unclosed tags can nest a page beyond what the converters follow. Its text stays, with a break between blocks."""
    if not root.xpath(f"boolean({'/'.join('*' * deepest)})"):
        return
    depth = 0
    deep = []
    for event, element in etree.iterwalk(root, events=("start", "end")):
        depth += 1 if event == "start" else -1
        if event == "start" and depth > deepest and any(len(child) for child in element):
            deep.append(element)
    for element in deep:
        if element.tag in _BLOCKS:
            element.addprevious(etree.Element("br"))
    unwrap(root, deep)
