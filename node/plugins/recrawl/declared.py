"""Removes the blocks of a page that are labelled as boilerplate. Those that contain its heading always stay."""

import re
from urllib.parse import urlsplit

from lxml import etree

from ringcrawl.node.parse.derive.boilerplate import HEADINGS
from ringcrawl.node.parse.derive.labels import ADVERT, COOKIES, ROLES, TAGS, TEASERS, Named, mains_in, named, names_of
from ringcrawl.node.parse.derive.tree import Element, all_text, drop, is_inside
from ringcrawl.node.parse.text import squeeze

_ATTRIBUTES = {name: etree.XPath(f"descendant::*/@{name}", smart_strings=False) for name in ("class", "id", "role")}
_PAID = etree.XPath("descendant::a/@rel[contains(., 'sponsored')]/..")
_SIZE = "Size"  # noted on each link; a page's own attributes are in lower case
_LINKED = etree.XPath(f"sum(descendant-or-self::a/@{_SIZE})")
_AD_ADDRESS = re.compile(
    r"(?:^|[/.])(?:ads?|adclick|adserver|doubleclick|sponsor|click)[/.?]|utm_medium=(?:cpc|banner)"
)
ITEMS, ITEM_ROLES = ("td", "th", "li", "dt", "dd"), ("cell", "gridcell", "row", "listitem")
_TABLE_PARTS = ("table", "thead", "tbody", "tfoot", "tr", "td", "th")
DIGIT = re.compile(r"\d")
PRICE = re.compile(r"[$€£¥￥] ?\d|\d ?[€元]")
_LABEL = 60  # characters
SMALL = 400  # bytes, of an advert or a banner
STORY = 100  # bytes of prose


def size_of(element: Element) -> int:
    """In bytes, so that Chinese weighs about as much as the same in English."""
    return len(b" ".join(etree.tostring(element, method="text", encoding="utf-8", with_tail=False).split()))


def links_in(element: Element) -> list[Element]:
    return [link for link in element.iter("a") if link.get("href") is not None]


def linked_size(element: Element) -> int:
    return int(_LINKED(element))


def prose_size(element: Element) -> int:
    return size_of(element) - linked_size(element)


class Declared:
    """`_root` is the page's one main element if it has one. `_spine` is its heading and that one's ancestors."""

    def __init__(self, page: Element, url: str) -> None:
        self._url = urlsplit(url)
        mains = [main for main in mains_in(page) if size_of(main)]
        self._has_main = len(mains) > 0 and all(mains[0] in main.iterancestors() for main in mains[1:9])
        self._root: Element = mains[0] if self._has_main else page
        headings = list(self._root.iter("h1")) or list(self._root.iter("h2"))[:1]
        # A site's name is often an h1 too, and so is a sidebar's title.
        self._heading = min(headings[:8], key=self._framing, default=None)
        self._spine = set() if self._heading is None else {self._heading, *self._heading.iterancestors()}
        if self._heading is not None and self._heading.tag == "h2" and self._framing(self._heading):
            self._heading, self._spine = None, set()

    def drop_declared(self) -> None:
        for link in links_in(self._root):
            link.set(_SIZE, str(size_of(link)))
        self._drop_named()
        self._drop_labelled()

    def _is_item(self, block: Element) -> bool:
        """A table's cell or a list's item, unless it lays out the page, as one that contains the heading does."""
        if not (block.tag in ITEMS or block.get("role") in ITEM_ROLES) or block in self._spine:
            return False
        table = next(block.iterancestors("table"), None) if block.tag in ("td", "th") else None
        if table is None:
            return True
        holds_heading = table in self._spine and self._heading is not None and self._heading.tag == "h1"
        return not (holds_heading or table.get("role") == "presentation")

    def _has_figures(self, block: Element) -> bool:
        """Whether it holds a table's cell or a list's item with a number of its own, outside any link."""
        items = (item for item in block.iter(*ITEMS) if item.find(".//a") is None and self._is_item(item))
        return any(DIGIT.search(all_text(item)) for item in items)

    def _framing(self, heading: Element) -> int:
        blocks = [heading, *heading.iterancestors()][:3]
        is_logo = any(link.get("href") == "/" for link in heading.iter("a"))
        framed = any(block.tag in TAGS or named(names_of(block)) != Named.NOTHING for block in blocks)
        return is_logo + framed + bool(TEASERS.match(squeeze(all_text(heading))))

    def _drop_named(self) -> None:
        root = self._root
        found = [(block, TAGS[str(block.tag)]) for block in root.iterdescendants(*TAGS)]
        found += [(link, Named.NOISE) for link in _PAID(root)]
        for attribute, values in _ATTRIBUTES.items():
            kinds = {v: ROLES.get(v, Named.NOTHING) if attribute == "role" else named(v) for v in set(values(root))}
            if kinds := {value: kind for value, kind in kinds.items() if kind != Named.NOTHING}:
                blocks = (
                    (block, value) for block in root.iterdescendants() if (value := block.get(attribute)) in kinds
                )
                found += [
                    (block, kinds[v]) for block, v in blocks if v and not (attribute == "id" and _is_anchor(block, v))
                ]
        total = size_of(root)
        drop(
            root,
            [block for block, kind in found if block not in self._spine and self._is_boilerplate(block, kind, total)],
        )

    def _is_boilerplate(self, block: Element, kind: Named, total: int) -> bool:
        if block.tag in ("html", "body", "main") or is_inside(block, "pre", "code"):
            return False
        if kind != Named.NOISE and block.tag in _TABLE_PARTS and self._has_figures(block):
            return False
        size = size_of(block)
        if kind == Named.CLOCK:
            return size < _LABEL and not any(map(self._is_item, (block, *block.iterancestors())))
        if kind == Named.COMMENTS:
            return self._heading is not None and total - size >= STORY
        if (
            size > max(SMALL if self._spine else 0, total / 2)
            and block.tag not in TAGS
            and prose_size(block) > total / 2
        ):
            return False  # a wrapper that is named after the layout
        if kind == Named.NOISE:
            return True
        in_content = self._has_main or is_inside(block, "article")
        if kind == Named.FRAME and not is_inside(block, "article") and not _is_note(block, in_content):
            return True
        if block.tag == "header" and not in_content and not is_inside(block, "section"):
            return True
        if is_inside(block, *HEADINGS) or (
            next(block.iter(*HEADINGS), None) is not None and is_inside(block, "article", "li")
        ):
            return kind == Named.FRAME and 2 * linked_size(block) > size
        return 2 * linked_size(block) > size or (size < SMALL and self._links_away(block))

    def _links_away(self, block: Element) -> bool:
        hrefs = [link.get("href", "") for link in links_in(block)]
        own = f"//{self._url.netloc}/"
        return any(_AD_ADDRESS.search(href) or ("//" in href[:8] and own not in f"{href}/") for href in hrefs)

    def _drop_labelled(self) -> None:
        """Blocks that begin with "Advertisement" or "Most read", or speak of cookies."""
        found = []
        for element in self._root.iterdescendants(*HEADINGS, "div", "p", "span", "b", "strong", "small", "td", "a"):
            if element.tag == "a" and _AD_ADDRESS.search(element.get("href", "")):
                block = self._block_of(element)
                found.append(block if size_of(block) < size_of(element) + _LABEL else element)
            elif not (text := (element.text or "").strip()) or element in self._spine:
                continue
            elif ADVERT.match(text) and not (element.tag == "td" and self._is_item(element)):
                block = self._block_of(element) if len(text) < 20 and not len(element) else element
                found.append(block if size_of(block) < SMALL else element)
            elif len(text) < _LABEL and TEASERS.match(text):
                found += self._teasers(element)
            elif "ookie" in text and COOKIES.search(text) and "cookie" not in self._url.path:
                block = self._block_of(element) if element.tag != "div" else element
                found += [block] if size_of(block) < SMALL and not (self._has_main and block.tag == "p") else []
        drop(self._root, found)

    def _block_of(self, first: Element) -> Element:
        """The block that an element opens, or else the element."""
        parent = first.getparent()
        if parent is None or parent is self._root or parent in self._spine or parent.tag in ("body", "html"):
            return first
        return parent if first.getprevious() is None and len(parent.text or "") < _LABEL else first

    def _teasers(self, label: Element) -> list[Element]:
        block = self._block_of(label)
        if block is not label and size_of(block) == size_of(label):
            label, block = block, self._block_of(block)
        for candidate in (label, block):
            if (
                4 * linked_size(candidate) > size_of(candidate)
                and candidate.tag != "a"
                and candidate.find(".//h1") is None
            ):
                return [candidate]
        following = label.getnext()
        if following is None or following in self._spine:
            return []
        return [label, following] if 2 * linked_size(following) > size_of(following) else []


def _is_anchor(element: Element, name: str) -> bool:
    """An id that comes from a heading or a term, which may well be "Navigation" or "Comments"."""
    if element.tag in (*HEADINGS, "dt", "a") or "." in name or "sect" in element.get("class", ""):
        return True
    return element.tag == "section" and any(link.get("href") == f"#{name}" for link in element.iter("a"))


def _is_note(block: Element, in_content: bool) -> bool:
    """An author's aside among the paragraphs, or a product's price; not a column of other things."""
    if "footnote" in block.get("class", ""):
        return True
    if not in_content or block.tag == "footer":
        return False
    return any(near is not None and near.tag == "p" for near in (block.getprevious(), block.getnext())) or bool(
        PRICE.search(all_text(block))
    )
