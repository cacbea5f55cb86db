"""Which parts of a page are its story, judged by the text that trafilatura finds in it."""

import unicodedata
import warnings
from itertools import takewhile

from lxml import etree

from ringcrawl.node.parse.derive.boilerplate import HEADINGS
from ringcrawl.node.parse.derive.manuals import is_note
from ringcrawl.node.parse.derive.tree import Element, all_text, drop
from ringcrawl.node.parse.text import squeeze

TELLING = 25  # a text this long is seldom in both the content and a menu
_BOXES = ("div", "section", "aside", "header", "footer", "form", "center", "article", "main", "body")
_FLOW = ("p", "ul", "ol", "dl", "table", "blockquote", "figure", "details", "pre", *HEADINGS)
_STRUCTURE = etree.XPath("boolean(descendant-or-self::*[self::h1 or self::pre or self::th or @class = 'tab-label'])")


class Story:
    def __init__(self, page: Element | None, url: str) -> None:
        """Changes the page. Without one, the story is empty."""
        text = "" if page is None else _extract(page, url)
        self.length, self._text = len(text), _unspaced(text)
        self._known: dict[str, bool] = {}

    def _holds(self, text: str) -> bool:
        if (text := _unspaced(text)) not in self._known:
            self._known[text] = text in self._text
        return self._known[text]

    def weights(self, root: Element, once: bool = False) -> dict[Element, int]:
        """How many characters of the story each element holds. With `once`, a repeated text counts only once."""
        weights = dict.fromkeys(root.iter(), 0)
        seen: set[str] = set()
        for element in weights if self._text else ():
            for text in (element.text, *(child.tail for child in element)):
                if text and len(text := text.strip()) >= TELLING and element.tag != "a" and text not in seen:
                    weights[element] += len(text) * self._holds(text)
                    if once:
                        seen.add(text)
        for element in reversed(weights):
            if (parent := element.getparent()) in weights:
                weights[parent] += weights[element]
        return weights

    def prune(self, root: Element, facts: list[Element], lead: list[Element]) -> None:
        """Removes the blocks that are no part of the story.

        trafilatura passes over some of an author's lists, tables and short paragraphs, so those that stand between
        parts of the story stay, as do lists and tables beside it that are not of links. So do pictures, code, notes and
        tabs, the facts and the lead.
        """
        foreign: list[Element] = []
        for header in list(root.iter("header")):
            _wrap_byline(header)
        if (weights := self.weights(root))[root] * 3 >= self.length:  # or the story is not recognised here
            for part in _around(facts) & weights.keys():
                weights[part] += 1
            self._judge(root, weights, foreign)
        drop(root, list(set(foreign) - _around(lead)))

    def trim_links(self, root: Element) -> None:
        """Removes the small boxes of links that follow the box with the whole story.

        An author's own list of links stands in that box, or under a heading beside it.
        """
        weights, boxes = self.weights(root), list[Element]()
        for body in (each for each in root.iterdescendants(*_BOXES) if weights[each] > 0.9 * weights[root]):
            for box in takewhile(lambda each: each.tag not in HEADINGS, body.itersiblings()):
                links = [each for each in box if not _is_label(each)]
                is_small = box.tag == "div" and not weights[box] and len(squeeze(all_text(box))) * 20 < self.length
                if is_small and links and not (is_note(box) or _STRUCTURE(box) or any(map(_has_few_links, links))):
                    boxes.append(box)
        drop(root, boxes)

    def _judge(self, box: Element, weights: dict[Element, int], foreign: list[Element]) -> bool:
        """Adds the foreign blocks in the box to the list, and says whether any text stays."""
        blocks = [child for child in box if (_is_box(child) or child.tag in _FLOW) and all_text(child).strip()]
        stays = [self._stays(block, weights, foreign) for block in blocks]
        if any(stays):
            stays = [does or _is_data(block) for does, block in zip(stays, blocks, strict=True)]
        kept = [number for number, does in enumerate(stays) if does]
        has_loose_text = weights[box] > sum(weights[block] for block in blocks)
        first, last = (0, len(blocks)) if has_loose_text else (kept[0], kept[-1]) if kept else (0, 0)
        for number, block in enumerate(blocks):
            is_title = _is_title(block) and number < last
            is_authors = block.tag in _FLOW or (number > 0 and _is_title(blocks[number - 1]) and _has_few_links(block))
            if not (stays[number] or is_title or (first <= number < last and is_authors)):
                foreign.append(block)
        return bool(kept)

    def _stays(self, block: Element, weights: dict[Element, int], foreign: list[Element]) -> bool:
        if is_note(block) or self._holds(all_text(block)):
            return True
        holds_text = _is_box(block) and not _is_title(block) and self._judge(block, weights, foreign)
        items = (_unspaced(all_text(item)) for item in block.iterchildren("li"))
        holds_text = holds_text or any(len(item) >= TELLING and self._holds(item) for item in items)
        return bool(holds_text or weights[block] or _STRUCTURE(block))


def _wrap_byline(header: Element) -> None:
    """Makes a paragraph of a loose last line with a link or a time in it, since only blocks are judged."""
    inline = list(takewhile(lambda child: not (_is_box(child) or child.tag in _FLOW), reversed(header)))
    tags = {each.tag for child in inline for each in child.iter()}
    if tags & {"a", "time"} and "img" not in tags and (block := inline[-1].getprevious()) is not None:
        line = etree.SubElement(header, "p")
        line.text, block.tail = block.tail, None
        line.extend(reversed(inline))


def _around(elements: list[Element]) -> set[Element]:
    """With their ancestors and descendants."""
    return {part for element in elements for part in (*element.iterancestors(), *element.iter())}


def _is_label(block: Element) -> bool:
    """A heading, or a few words that serve as one."""
    text = all_text(block).strip()
    is_bare = next(block.iter("a", "img"), None) is None and not any(map(str.isdigit, text))
    return block.tag in HEADINGS or (is_bare and len(text) < TELLING)


def _is_data(block: Element) -> bool:
    """Such as ingredients, specifications or an answer that can be opened."""
    return block.tag in ("ul", "ol", "dl", "table", "details") and _has_few_links(block)


def _has_few_links(block: Element) -> bool:
    return 2 * sum(len(all_text(link).strip()) for link in block.iter("a")) < len("".join(all_text(block).split()))


def _is_box(element: Element) -> bool:
    return element.tag in _BOXES or "-" in str(element.tag)


def _is_title(block: Element) -> bool:
    heading = next(block.iter(*HEADINGS), None)
    if heading is None or all_text(heading).strip() != all_text(block).strip():
        return False
    # A minor heading that leads to another page is a teaser.
    return heading.tag in ("h1", "h2") or all("#" in link.get("href", "#") for link in heading.iter("a"))


def _extract(page: Element, url: str) -> str:
    with warnings.catch_warnings(action="ignore"):  # about the proxies of its downloader, which is not used
        import trafilatura

    etree.strip_attributes(page, "colspan", "rowspan")  # it would fill in every cell that they cover
    html = etree.tostring(page, method="html", encoding="unicode")
    return trafilatura.extract(html, url=url, include_comments=False) or ""


def _unspaced(text: str) -> str:
    """For comparing texts: trafilatura changes spaces, composes accents and drops what is invisible."""
    text = unicodedata.normalize("NFC", "".join(text.split()))
    return text if text.isprintable() else "".join(filter(str.isprintable, text))
