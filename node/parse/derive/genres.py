"""What kind of page it is, and which of its parts are content although they are no prose."""

import re
from itertools import islice

from lxml import etree

from ringcrawl.node.parse.derive.boilerplate import HEADINGS
from ringcrawl.node.parse.derive.labels import Named, named, names_of, words_of
from ringcrawl.node.parse.derive.tree import Element, all_text, metas
from ringcrawl.node.parse.text import squeeze

_TYPE = re.compile(r'"@type"\s*:[\s\[]*"(\w+)"')
_ITEM_TYPES = etree.XPath("descendant-or-self::*/@itemtype", smart_strings=False)
_ARTICLE_METAS = etree.XPath(
    "boolean(.//meta[@property = 'article:published_time' or @property = 'og:type' and @content = 'article'])"
)
_ARTICLES, _DISCUSSIONS = {"Article", "NewsArticle", "BlogPosting"}, {"QAPage", "DiscussionForumPosting"}
_FORUM = re.compile(
    r"[/.](?:forums?|bbs|community|discuss(?:ions?)?|(?:show|view)?threads?|viewtopic|topic|questions?|issues)[/.?-]"
)
_ANSWERS = re.compile(r"\W*(?:\d+ )?(?:answers?|replies|solutions?)\W*\d*\W*|.{0,8}回[答复覆].{0,8}", re.IGNORECASE)
_FACT = re.compile(r"\b(?:prices?|faqs?|accordion|answers?|spoiler)\b")
_AMOUNT = re.compile(r"[$€£¥￥₹] ?\d|\d ?(?:[€元円]|(?:USD|EUR|GBP|CHF)\b)")
_LONGEST_PRICE, _LEAD_START, _SHORTEST_LEAD = 60, 30, 100


def _types(root: Element) -> set[str]:
    """Those of schema.org that the page names."""
    blocks = (script.text or "" for script in root.iter("script") if "ld+json" in script.get("type", ""))
    return {*_TYPE.findall(" ".join(blocks)), *(name.rpartition("/")[2] for name in _ITEM_TYPES(root))}


def says_article(root: Element) -> bool:
    return bool(_ARTICLE_METAS(root) or _ARTICLES & _types(root))


def comments_in(root: Element) -> list[Element]:
    return [block for block in root.iter("div", "section", "ol", "ul") if named(names_of(block)) == Named.COMMENTS]


def is_discussion(root: Element, url: str, comments: list[Element]) -> bool:
    """Whether its comments are what the page is for, as a forum's answers are."""
    headings = (next(block.iter(*HEADINGS), None) for block in comments)
    return bool(
        _FORUM.search(url)
        or _DISCUSSIONS & _types(root)
        or any(heading is not None and _ANSWERS.fullmatch(all_text(heading).strip()) for heading in headings)
    )


def facts_in(root: Element) -> list[Element]:
    """Prices, and questions with answers that open. trafilatura passes over both."""
    opened = {
        name for opener in root.iterfind(".//*[@aria-controls]") for name in opener.get("aria-controls", "").split()
    }
    return [each for each in root.iter() if (each.get("id") in opened or _is_fact(each)) and not _is_link(each)]


def lead_in(root: Element, page: Element) -> list[Element]:
    """The summary above a story, known by the page's description, or else by its place below the headline."""
    described = metas(page)
    said = (text for name in ("description", "og:description") for text in described.get(name, ()))
    starts = tuple(text[:_LEAD_START] for text in said if len(text) >= _LEAD_START)
    leads = [each for each in root.iter() if squeeze(each.text).startswith(starts) and not _is_link(each)]
    below = (each for headline in islice(root.iter("h1", "h2"), 3) for each in islice(headline.itersiblings(), 1))
    return leads[:1] or [each for each in below if len(squeeze(each.text)) >= _SHORTEST_LEAD][:1]


def _is_fact(element: Element) -> bool:
    if element.tag == "details" or "collapse" in element.get("class", "").split():
        return True
    if element.get("aria-expanded") is not None or (element.get("aria-labelledby") and element.get("role") == "region"):
        return True
    if _FACT.search(words_of(f"{names_of(element)} {element.get('itemprop', '')}")):
        return True
    text = all_text(element).strip() if len(element) < 4 and all(len(child) == 0 for child in element) else ""
    return len(text) <= _LONGEST_PRICE and bool(_AMOUNT.search(text))


def _is_link(element: Element) -> bool:
    """Such as a teaser of another product."""
    return element.tag == "a" or next(element.iterancestors("a"), None) is not None
