"""The text of an HTML page that an edit would touch.

The main text of an export may drop a price or a table to get clean prose. Here that would be a missed change, so a
block goes only when something speaks against it.
"""

import re
from copy import deepcopy
from typing import NamedTuple

from lxml import etree

from ringcrawl.node.parse.derive.boilerplate import HEADINGS, flatten_depths
from ringcrawl.node.parse.derive.labels import Named, named, names_of
from ringcrawl.node.parse.derive.tree import Element, all_text, block_text, drop, is_inside
from ringcrawl.node.parse.text import squeeze
from ringcrawl.node.parse.trees import fit
from ringcrawl.node.plugins.recrawl.declared import (
    DIGIT,
    ITEMS,
    PRICE,
    SMALL,
    STORY,
    Declared,
    linked_size,
    links_in,
    prose_size,
    size_of,
)
from ringcrawl.node.plugins.recrawl.noise import DATA, is_stamp, steady

_UNSHOWN = ("title", "script", "style", "svg", "noscript", "iframe", "textarea", "dialog")
_BLOCKS = ("div", "section", "aside", "table", "td", "center", "form")
_LISTS = ("ul", "ol")
_FILE = re.compile(r"\.(?:pdf|zip|gz|docx?|xlsx?|csv)\b")
_RELEASE = re.compile(rf"\d\.\d|{_FILE.pattern}")
_CONTENT = re.compile(r"(?:^| )(?:main|content|main[-_]?content|article|story|post|entry)(?: |$)", re.IGNORECASE)
_FACT = re.compile(
    "content|main|post|entry|story|reply|answer|notice|alert|announce|price|stock|product|hours|event|info|detail|status"
)
_FOOT = re.compile(r"©|\d:\d\d:(?!00)\d\d")
_NEWS = re.compile(r"news|headline|latest|stories|posts|最新|新闻|要闻|公告", re.IGNORECASE)
_FRONT = re.compile(r"/(?:(?:index|default|home|news|latest|blog)(?:\.\w+)?)?$")
_HEADLINE = 20  # bytes of a link's text; a menu's are shorter
_DEEPEST = 50  # blocks within blocks that are looked into
_WITH_ROLE = etree.XPath("descendant::*/@role/..")
_IS_DEEP = etree.XPath(f"boolean({'*/' * _DEEPEST}*)")


class Main(NamedTuple):
    text: str
    hub: bool  # it lists other pages, as a front page does
    links: list[tuple[str, str]]  # the text and `href` of each


def main_text(root: Element, url: str) -> Main:
    page = etree.Element("div")
    page.append(deepcopy(root))
    etree.strip_elements(page, *_UNSHOWN, with_tail=False)
    if _IS_DEEP(page):
        flatten_depths(page, _DEEPEST)
    return _Scope(page, url).main()


class _Scope(Declared):
    def main(self) -> Main:
        """A story is a page that is read for its prose, and loses the links outside that. Others keep their links."""
        root = self._root
        self.drop_declared()
        core = self._core()
        links = links_in(root)
        headlines = [link for link in links if "#" not in link.get("href", "") and size_of(link) >= _HEADLINE]
        is_front = bool(_FRONT.search(self._url.path))
        is_story = (prose := prose_size(core)) >= STORY and (prose > linked_size(core))
        titles = sum(is_inside(link, *HEADINGS) or next(link.iter(*HEADINGS), None) is not None for link in headlines)
        if is_story and titles >= 3 and (is_front or not set(headlines).isdisjoint(core.iter("a"))):
            is_story = prose > 500 * titles  # else they are headlines, each with its teaser
        if len(headlines) >= 5 and (is_front or core not in self._spine) and sum(map(size_of, headlines)) > prose:
            is_story = False  # the prose only introduces them
        outside = self._link_blocks(core) if is_story else self._menus(bool(headlines))
        news = [block for block in outside if is_story and is_front and self._is_news(block)]
        drop(root, [*(set(outside) - set(news)), *self._frame(core, is_story, set(news))])
        rolling = not is_story and (len(headlines) >= 3 or (is_front and len(links) >= 5))
        targets = [(squeeze(all_text(link)), link.get("href", "")) for link in links_in(root)]
        return Main(self._text(), bool(news) or rolling, targets)

    def _text(self) -> str:
        """A line for each block. Those of tables and lists that hold a number begin with `DATA`."""
        items = set(filter(self._is_item, (*self._root.iter(*ITEMS), *_WITH_ROLE(self._root))))
        for item in (item for item in items if items.isdisjoint(item.iterancestors())):
            for element in item.iter():
                if element.text and DIGIT.search(element.text):
                    element.text = _flag_digits(element.text)
                if element.tail and element is not item and DIGIT.search(element.tail):
                    element.tail = _flag_digits(element.tail)
        lines = block_text(self._root).split("\n")
        return "\n".join(DATA + line.replace(DATA, "") if DATA in line else line for line in lines)

    def _core(self) -> Element:
        """The smallest block with the heading and most of the prose."""
        core, least = self._root, 0.6 * prose_size(self._root)
        for _ in range(_DEEPEST):
            blocks = (child for child in core if child.tag in (*_BLOCKS, "html", "body", "article", "tbody", "tr"))
            inner = next((block for block in blocks if size_of(block) >= least and prose_size(block) >= least), None)
            if inner is None or (inner not in self._spine and self._heading is not None and prose_size(inner) < STORY):
                break
            if inner.tag in ("table", "tbody") and inner.find(".//th") is not None:
                break
            core = inner
            if core.tag == "article":
                break
        return core

    def _frame(self, core: Element, is_story: bool, spared: set[Element]) -> list[Element]:
        """Short blocks beside the content's own: a masthead with the date, a slogan, a line at the foot."""
        if self._has_main or core not in self._spine:
            return []
        found, inner, is_named = [], core, False
        while inner.tag != "body" and (outer := inner.getparent()) is not None:
            is_named = is_named or inner.tag == "article" or bool(_CONTENT.search(names_of(inner)))
            for above in (True, False):
                for block in inner.itersiblings("div", "p", "span", "center", "td", preceding=above):
                    if block in spared or size_of(block) >= SMALL or (not is_story and linked_size(block) >= _HEADLINE):
                        continue
                    if _is_frame(block, above) or (
                        is_named and is_story and not (_is_fact(block) or self._has_figures(block))
                    ):
                        found.append(block)
            inner = outer
        return found

    def _link_blocks(self, core: Element) -> list[Element]:
        """Outside a story's prose, links are menus, teasers and adverts. In it, they are the author's."""
        beside = [] if self._has_main or core.tag not in ("body", "html") else list(core.iterchildren("div", "center"))
        if self._heading is not None and self._heading.getparent() is core and core.tag == "body":
            beside += self._heading.itersiblings(*_LISTS, preceding=True)
        inner = core
        while inner is not self._root and (outer := inner.getparent()) is not None:
            tags = _BLOCKS if self._has_main or inner not in self._spine else (*_BLOCKS, *_LISTS, "a", "tr")
            beside += [block for block in outer.iterchildren(*tags) if block is not inner]
            inner = outer
        return [block for block in beside if block not in self._spine and self._is_link_block(block)]

    def _is_link_block(self, block: Element) -> bool:
        links = links_in(block)
        if not links or block.find(".//th") is not None or any(_RELEASE.search(all_text(link)) for link in links):
            return False
        if _offers_file(block) or (block.tag == "table" and self._has_figures(block)):
            return False
        if self._has_main and (block.tag == "section" or (len(links) == 1 and not self._links_away(block))):
            return False
        size = size_of(block)
        if size < SMALL and self._links_away(block):
            return True
        return 2 * linked_size(block) > size

    def _menus(self, has_headlines: bool) -> list[Element]:
        """On a page of links: the blocks of short ones before the heading."""
        found = []
        before = has_headlines and self._heading is not None
        for block in self._root.iterdescendants("div", *_LISTS, "h1", "h2"):
            before = before and block is not self._heading
            if before and block not in self._spine and len(block) < 50 and size_of(block) < SMALL:
                links = links_in(block)
                if len(links) > 1 and max(map(size_of, links)) < _HEADLINE:
                    found.append(block)
        return found

    def _is_news(self, block: Element) -> bool:
        names = f"{names_of(block)} {squeeze(all_text(block))[:20]}"
        return bool(_NEWS.search(names)) and any(size_of(link) >= _HEADLINE for link in links_in(block))


def _flag_digits(text: str) -> str:
    return DIGIT.sub(rf"\g<0>{DATA}", fit(text))


def _is_frame(block: Element, above: bool) -> bool:
    if named(names_of(block)) == Named.LINKS and "menu" not in names_of(block).lower():
        return True
    text = squeeze(all_text(block))
    for link in links_in(block):
        text = text.replace(squeeze(all_text(link)), "", 1)
    return bool(_FOOT.search(steady(text))) or (above and is_stamp(text.strip()))


def _offers_file(block: Element) -> bool:
    return any(_FILE.search(link.get("href", "")) for link in links_in(block))


def _is_fact(block: Element) -> bool:
    """What belongs to the content although it stands beside it."""
    text = steady(squeeze(all_text(block)))
    is_told = _FACT.search(names_of(block)) or PRICE.search(text) or _RELEASE.search(text) or _offers_file(block)
    return bool(is_told) or next(block.iter("table", "dl", "time", "h2", "pre"), None) is not None
