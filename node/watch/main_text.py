"""The text of an HTML page that an edit would touch.

The main text of an export may drop a price or a table to get clean prose. Here that would be a missed change, so a box
goes only when something speaks against it.
"""

import re
from copy import deepcopy
from typing import NamedTuple
from urllib.parse import urlsplit

from lxml import etree

from node.derive.chrome import HEADINGS, flatten_depths
from node.derive.tree import Element, all_text, block_text, drop, squeeze
from node.watch.boxes import ADVERT, COOKIES, ROLES, TAGS, TEASERS, Named, named
from node.watch.noise import is_stamp

_UNSHOWN = ("title", "script", "style", "svg", "noscript", "iframe", "textarea", "dialog", "Hidden", "HiddenAnchor")
_BOXES = ("div", "section", "aside", "table", "td", "center", "form")
_LISTS = ("ul", "ol")
_MAINS = etree.XPath("descendant::main | descendant::*/@role[. = 'main']/..")
_ATTRIBUTES = etree.XPath("descendant::*/@*[name() = 'class' or name() = 'id' or name() = 'role']")
_PAID = etree.XPath("descendant::a/@rel[contains(., 'sponsored')]/..")
_AD_ADDRESS = re.compile(
    r"(?:^|[/.])(?:ads?|adclick|adserver|doubleclick|sponsor|click)[/.?]|utm_medium=(?:cpc|banner)"
)
_RELEASE = re.compile(r"\d\.\d|\.(?:pdf|zip|gz|docx?|xlsx?|csv)\b")
_NEWS = re.compile(r"news|headline|latest|stories|posts|最新|新闻|要闻|公告", re.IGNORECASE)
_FRONT = re.compile(r"/(?:(?:index|default|home|news|latest|blog)(?:\.\w+)?)?$")
_HEADLINE = 20  # bytes of a link's text; a menu's are shorter
_STORY = 100  # bytes of prose
_LABEL = 60  # characters
_SMALL = 400  # bytes, of an advert or a banner
_DEEPEST = 50  # boxes within boxes that are looked into
_IS_DEEP = etree.XPath(f"boolean({'*/' * _DEEPEST}*)")


class Main(NamedTuple):
    text: str
    hub: bool


def main_text(roots: list[Element], url: str) -> Main:
    page = etree.Element("div")
    page.extend(deepcopy(top) for root in roots for top in (root, *root.itersiblings()))
    etree.strip_elements(page, *_UNSHOWN, with_tail=False)
    if _IS_DEEP(page):
        flatten_depths(page, _DEEPEST)
    return _Scope(page, url).main()


def _size(element: Element) -> int:
    """In bytes, so that Chinese weighs about as much as the same in English."""
    return len(b" ".join(etree.tostring(element, method="text", encoding="utf-8", with_tail=False).split()))


def _links(element: Element) -> list[Element]:
    return [link for link in element.iter("a") if link.get("href") is not None]


def _linked(element: Element) -> int:
    return sum(map(_size, _links(element)))


def _prose(element: Element) -> int:
    return _size(element) - _linked(element)


def _is_inside(element: Element, *tags: str) -> bool:
    return next(element.iterancestors(*tags), None) is not None


class _Scope:
    def __init__(self, page: Element, url: str) -> None:
        self._url = urlsplit(url)
        mains = [main for main in _MAINS(page) if _size(main)]
        self._marked = len(mains) > 0 and all(mains[0] in main.iterancestors() for main in mains[1:])
        self._root: Element = mains[0] if self._marked else page
        headings = list(self._root.iter("h1")) or list(self._root.iter("h2"))[:1]
        # A site's name is often an h1 too, and so is a sidebar's title.
        self._heading = min(headings[:8], key=self._framing, default=None)
        self._spine = set() if self._heading is None else {self._heading, *self._heading.iterancestors()}
        if self._heading is not None and self._heading.tag == "h2" and self._framing(self._heading):
            self._heading, self._spine = None, set()

    def _framing(self, heading: Element) -> int:
        boxes = [heading, *heading.iterancestors()][:3]
        is_logo = any(link.get("href") == "/" for link in heading.iter("a"))
        framed = any(
            box.tag in TAGS or named(f"{box.get('class', '')} {box.get('id', '')}") != Named.NOTHING for box in boxes
        )
        return is_logo + framed + bool(TEASERS.match(squeeze(all_text(heading))))

    def main(self) -> Main:
        root = self._root
        self._drop_named()
        self._drop_labelled()
        core = self._core()
        links = _links(root)
        headlines = [link for link in links if _size(link) >= _HEADLINE and "#" not in link.get("href", "")]
        is_front = bool(_FRONT.search(self._url.path))
        is_story = (prose := _prose(core)) >= _STORY and (prose > _linked(core))
        titles = sum(_is_inside(link, *HEADINGS) or next(link.iter(*HEADINGS), None) is not None for link in headlines)
        if is_story and titles >= 3 and (core is root or is_front or any(core in a.iterancestors() for a in headlines)):
            is_story = prose > 500 * titles  # else they are headlines, each with its teaser
        if len(headlines) >= 5 and (is_front or core not in self._spine) and sum(map(_size, headlines)) > prose:
            is_story = False  # the prose only introduces them
        outside = self._link_boxes(core) if is_story else self._menus(bool(headlines))
        news = [box for box in outside if is_story and is_front and self._is_news(box)]
        drop(root, [box for box in outside if box not in news])
        rolling = not is_story and (len(headlines) >= 3 or (is_front and len(links) >= 5))
        return Main(self._text(), bool(news) or rolling)

    def _text(self) -> str:
        lines = block_text(self._root).split("\n")
        heading = "" if self._heading is None or self._marked else squeeze(all_text(self._heading))
        top = lines.index(heading) if heading in lines and not _is_inside(self._heading, "article") else 0
        return "\n".join([*(line for line in lines[:top] if not is_stamp(line)), *lines[top:]])  # a masthead's date

    def _drop_named(self) -> None:
        root = self._root
        found = [(box, TAGS[str(box.tag)]) for box in root.iterdescendants(*TAGS)]
        found += [(link, Named.NOISE) for link in _PAID(root)]
        for value in _ATTRIBUTES(root):
            kind = ROLES.get(value, Named.NOTHING) if value.attrname == "role" else named(str(value))
            if kind != Named.NOTHING and not (value.attrname == "id" and _is_anchor(value.getparent(), value)):
                found.append((value.getparent(), kind))
        total = _size(root)
        drop(root, [box for box, kind in found if box not in self._spine and self._is_chrome(box, kind, total)])

    def _is_chrome(self, box: Element, kind: Named, total: int) -> bool:
        if box.tag in ("html", "body", "main") or _is_inside(box, "pre", "code"):
            return False
        size = _size(box)
        if kind == Named.CLOCK:
            return size < _LABEL and (box.tag == "div" or not _is_inside(box, "tr", "li", "dd"))
        if kind == Named.COMMENTS:
            return self._heading is not None and total - size >= _STORY
        if size > max(_SMALL, total / 2) and box.tag not in TAGS and _prose(box) > total / 2:
            return False  # a wrapper that is named after the layout
        if kind == Named.NOISE:
            return True
        in_content = self._marked or _is_inside(box, "article")
        if kind == Named.FRAME and not _is_inside(box, "article") and not _is_note(box, in_content):
            return True
        if box.tag == "header" and not in_content and not _is_inside(box, "section"):
            return True
        if (
            _is_inside(box, *HEADINGS)
            or next(box.iter(*HEADINGS), None) is not None
            and _is_inside(box, "article", "li")
        ):
            return kind == Named.FRAME and 2 * _linked(box) > size
        return 2 * _linked(box) > size or (size < _SMALL and self._leads_away(box))

    def _leads_away(self, box: Element) -> bool:
        hrefs = [link.get("href", "") for link in _links(box)]
        own = f"//{self._url.netloc}/"
        return any(_AD_ADDRESS.search(href) or ("//" in href[:8] and own not in f"{href}/") for href in hrefs)

    def _drop_labelled(self) -> None:
        """Boxes that begin with "Advertisement" or "Most read", or speak of cookies."""
        found = []
        for element in self._root.iterdescendants(*HEADINGS, "div", "p", "span", "b", "strong", "small", "td", "a"):
            if element.tag == "a" and _AD_ADDRESS.search(element.get("href", "")):
                box = self._box_of(element)
                found.append(box if _size(box) < _size(element) + _LABEL else element)
            elif not (text := (element.text or "").strip()) or element in self._spine:
                continue
            elif ADVERT.match(text):
                box = self._box_of(element) if len(text) < 20 and not len(element) else element
                found.append(box if _size(box) < _SMALL else element)
            elif len(text) < _LABEL and TEASERS.match(text):
                found += self._teasers(element)
            elif "ookie" in text and COOKIES.search(text) and "cookie" not in self._url.path:
                box = self._box_of(element) if element.tag != "div" else element
                found += [box] if _size(box) < _SMALL and not (self._marked and box.tag == "p") else []
        drop(self._root, found)

    def _box_of(self, first: Element) -> Element:
        """The box that an element opens, or else the element."""
        parent = first.getparent()
        if parent is None or parent is self._root or parent in self._spine or parent.tag in ("body", "html"):
            return first
        return parent if first.getprevious() is None and len(parent.text or "") < _LABEL else first

    def _teasers(self, label: Element) -> list[Element]:
        box = self._box_of(label)
        if box is not label and _size(box) == _size(label):
            label, box = box, self._box_of(box)
        for candidate in (label, box):
            if 4 * _linked(candidate) > _size(candidate) and candidate.tag != "a" and candidate.find(".//h1") is None:
                return [candidate]
        following = label.getnext()
        if following is None or following in self._spine:
            return []
        return [label, following] if 2 * _linked(following) > _size(following) else []

    def _core(self) -> Element:
        """The smallest box with the heading and most of the prose."""
        core, least = self._root, 0.6 * _prose(self._root)
        for _ in range(_DEEPEST):
            boxes = (child for child in core if child.tag in (*_BOXES, "html", "body", "article", "tbody", "tr"))
            inner = next((box for box in boxes if _size(box) >= least and _prose(box) >= least), None)
            if inner is None or (inner not in self._spine and self._heading is not None and _prose(inner) < _STORY):
                break
            if inner.tag in ("table", "tbody") and inner.find(".//th") is not None:
                break
            core = inner
            if core.tag == "article":
                break
        return core

    def _link_boxes(self, core: Element) -> list[Element]:
        """Around a story, links are menus, teasers and adverts. In it, they are the author's."""
        beside = [] if self._marked or core.tag not in ("body", "html") else list(core.iterchildren("div", "center"))
        inner = core
        while inner is not self._root and (outer := inner.getparent()) is not None:
            tags = _BOXES if self._marked or inner not in self._spine else (*_BOXES, *_LISTS, "a", "tr")
            beside += [box for box in outer.iterchildren(*tags) if box is not inner]
            inner = outer
        return [box for box in beside if box not in self._spine and self._is_link_box(box)]

    def _is_link_box(self, box: Element) -> bool:
        links = _links(box)
        if not links or box.find(".//th") is not None or any(_RELEASE.search(all_text(link)) for link in links):
            return False
        if self._marked and box.tag == "section":
            return False
        size = _size(box)
        if size < _SMALL and self._leads_away(box):
            return True
        return len(links) > 1 and 2 * _linked(box) > size

    def _menus(self, has_headlines: bool) -> list[Element]:
        """On a page of links: the boxes of short ones before the heading, and adverts."""
        found = []
        before = has_headlines and self._heading is not None
        for box in self._root.iterdescendants("div", *_LISTS, "h1", "h2"):
            before = before and box is not self._heading
            if before and box not in self._spine and len(box) < 50 and _size(box) < _SMALL:
                links = _links(box)
                if len(links) > 1 and max(map(_size, links)) < _HEADLINE:
                    found.append(box)
        return found

    def _is_news(self, box: Element) -> bool:
        names = f"{box.get('class', '')} {box.get('id', '')} {squeeze(all_text(box))[:20]}"
        return bool(_NEWS.search(names)) and any(_size(link) >= _HEADLINE for link in _links(box))


def _is_anchor(element: Element, name: str) -> bool:
    """An id that comes from a heading or a term, which may well be "Navigation" or "Comments"."""
    if element.tag in (*HEADINGS, "dt", "a") or "." in name or "sect" in element.get("class", ""):
        return True
    return element.tag == "section" and any(link.get("href") == f"#{name}" for link in element.iter("a"))


def _is_note(box: Element, in_content: bool) -> bool:
    """An author's aside among the paragraphs, and not a column beside them."""
    parent = box.getparent()
    if "footnote" in box.get("class", ""):
        return True
    return in_content and box.tag != "footer" and parent is not None and parent.find("p") is not None
