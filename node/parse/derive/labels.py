"""What a block of a page says of itself, by its tag, its role, its class or id, or its first words.

These are the only lists of what may be boilerplate. Exports and change detection weigh a label differently, since the
one may drop a price to get clean prose and the other must not.
"""

import re
from enum import Enum, auto
from functools import lru_cache

from lxml import etree

from ringcrawl.node.parse.derive.tree import Element


class Named(Enum):
    """What a label makes of a block."""

    NOTHING = auto()
    NOISE = auto()  # boilerplate, wherever it stands
    FRAME = auto()  # a sidebar or footer: boilerplate, unless it is the author's own, inside the content
    LINKS = auto()  # boilerplate if it is full of links: a restaurant has a "menu" too
    COMMENTS = auto()
    CLOCK = auto()  # a clock or a counter, if it is short and in no table or list


TAGS = {"nav": Named.NOISE, "aside": Named.FRAME, "footer": Named.FRAME, "header": Named.LINKS, "marquee": Named.LINKS}
ROLES = {
    **dict.fromkeys(("navigation", "search", "menubar", "toolbar", "dialog", "alertdialog", "timer"), Named.NOISE),
    **dict.fromkeys(("banner", "contentinfo", "complementary"), Named.FRAME),
    "menu": Named.LINKS,
}
_NAMES = {
    Named.NOISE: """ads?|adv|adverts?|advertis\\w+|ad(?:sbygoogle|sense|slot|box|unit|banner)|dfp|sponsored|taboola
        |outbrain|guanggao|breadcrumbs?|pagination|pager|consent|gdpr|onetrust|navbar|topnav|navheader|navfooter
        |cookies? ?(?:bar|banner|notice|law|popup|box|message|msg|warning|policy|notification)|sphinxsidebar|headerlink
        |most ?(?:read|popular|viewed|shared)|related ?(?:posts?|articles?|stories|products?|links|content|news)
        |csrf|sharedaddy""",
    Named.CLOCK: "clock|timeago|(?:current|server|local) ?(?:date|time)|(?:time|date) ?(?:ago|now)|countdown"
    "|(?<! )counter(?! )|(?:view|visit|visitor|hit|read|like|comment)s? (?:count|counter)|pageviews|busuanzi",
    Named.COMMENTS: "comments|comment ?(?:list|area|section|form|respond)|disqus",
    Named.FRAME: "side ?bar|footer|foot|ftr|masthead|top ?bar|rail|aside|copyright|newsletter|weather widget"
    "|banner|sponsor|related|trending",
    Named.LINKS: """nav|navigation|subnav|crumbs?|menu|side|header|hdr|recommend\\w*|popular|hot|rank|ranking
        |share|sharing|social|widget|promo|promotion|sponsors|subscribe|cookies?|ticker|tag ?cloud""",
}
_PATTERNS = {kind: re.compile(r"\b(?:" + re.sub(r"\n *", "", names) + r")\b") for kind, names in _NAMES.items()}
_LAYOUT = re.compile(r"(?:has|with|no|without|is|tag|category|not) ")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_MAINS = etree.XPath("descendant::main | descendant::*/@role[. = 'main']/..")

ADVERT = re.compile(
    r"\W{0,3}(?:ads?|advert|advertisement|sponsored(?: (?:content|links?|by .{1,40}))?|promoted|广告|廣告|推广|赞助)"
    r"\W{0,3}(?:$|(?<=[:：\]】|])|(?<=[:：\]】|] )|(?<=[-–—] ))",
    re.IGNORECASE,
)
TEASERS = re.compile(
    r"\W{0,3}(?:most (?:read|popular|viewed|shared|commented)|(?:related|similar|popular|recommended|trending|random)"
    r"(?: \w+){0,2}|you (?:may|might) (?:also )?(?:like|enjoy)|more (?:from .{1,30}|stories|like this)"
    r"|read (?:next|also)|(?:customers|people|readers) (?:also|who) .{1,40}|editor.?s.? picks|recently viewed"
    r"|(?:热门|熱門|相关|相關|推荐|推薦).{0,4}|.{0,4}排行榜?|猜你喜欢|大家都在看)(?: (?:today|this week|now))?\W{0,3}$",
    re.IGNORECASE,
)
COOKIES = re.compile(
    r"\b(?:we|this (?:web ?)?site|our (?:web ?)?site)(?: and our \S+ partners)? uses? cookies\b|使用\s?cookie",
    re.IGNORECASE,
)


def mains_in(root: Element) -> list[Element]:
    """The elements that are marked as the main content, in order."""
    return list(_MAINS(root))


def names_of(element: Element) -> str:
    return f"{element.get('class', '')} {element.get('id', '')}"


@lru_cache(maxsize=4096)
def words_of(names: str) -> str:
    """Split at capitals, digits and punctuation, in lower case."""
    return " ".join(_WORD.findall(names)).lower()


@lru_cache(maxsize=4096)
def named(names: str) -> Named:
    """For a class attribute or an id. A name that tells of the layout, such as "has-sidebar", does not count."""
    words = ",".join(label for label in map(words_of, names.split()) if not _LAYOUT.match(label))
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.search(words)), Named.NOTHING)
