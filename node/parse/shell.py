"""Whether a page seems to be empty until its scripts have run."""

import re
from itertools import islice

from lxml import etree

LONGEST_TEXT = 800  # characters, menus included; a page with more is not looked at
_LONGEST_SLOGAN = 100  # beside an application's empty element
_MOST_MOUNTS = 5

_FRAME = frozenset(("head", "script", "style", "noscript", "svg", "nav", "header", "footer", "aside", "a", "button"))
_MEDIA = ("img", "video", "audio", "object", "embed", "iframe", "form", "canvas", "svg")
_MOUNT = re.compile(
    r"_*(?:(?:react|vue|ng|q|elm|ember|app|spa|main)[-_]?)?(?:app|application|root|mount|next|nuxt|gatsby|svelte|react)"
    r"(?:[-_]?(?:root|container|mount))?",
    re.IGNORECASE,
)
_VIEWS = frozenset(("ng-app", "ng-view", "ui-view", "data-ng-view", "data-reactroot", "v-cloak"))
_PLACEHOLDER = re.compile(
    r"\{\{|\}\}|javascript|\bloading|please wait|chargement|cargando|\b(?:ge)?laden|загрузка|加载|読み込み",
    re.IGNORECASE,
)
_ANALYTICS = re.compile(
    r"analytics|googletagmanager|gtag|gtm\.|\bga\.js|matomo|piwik|plausible|umami|fathom|hotjar|clarity|segment\."
    r"|insights|beacon|fbevents|adsbygoogle|hm\.baidu|metrika|goatcounter|statcounter|\bstats?\b|track",
    re.IGNORECASE,
)
_BUILDS = re.compile(r"innerHTML|innerText|textContent|append|insertAdjacent|document\.write|fetch\(|import\b|render")


def is_shell(root: etree._Element) -> bool:
    elements = list(root.iter(etree.Element))
    if not any(element.tag == "script" and _may_build(element) for element in elements):
        return False
    if any(map(_redirects, elements)):
        return False
    words = _words(root)
    if any(map(_is_bare, islice(filter(_is_mount, elements), _MOST_MOUNTS))):
        return words <= _LONGEST_SLOGAN
    return not words and _is_bare(root)


def _may_build(script: etree._Element) -> bool:
    kind = script.get("type", "").lower()
    if kind and kind != "module" and "script" not in kind and "babel" not in kind:
        return False
    if source := script.get("src"):
        return not _ANALYTICS.search(source)
    code = (script.text or "")[:20_000]
    return bool(_BUILDS.search(code)) and not _ANALYTICS.search(code)


def _redirects(element: etree._Element) -> bool:
    refreshes = element.tag == "meta" and element.get("http-equiv", "").strip().lower() == "refresh"
    return refreshes and next(element.iterancestors("noscript"), None) is None


def _is_mount(element: etree._Element) -> bool:
    """Where a framework puts its application."""
    named = _MOUNT.fullmatch(element.get("id", "")) or str(element.tag).endswith(("-root", "-app", "router-view"))
    return bool(named) or not _VIEWS.isdisjoint(element.keys())


def _content(top: etree._Element) -> list[etree._Element]:
    """The elements that are no part of a menu or the like, and the outermost of those that are."""
    found, stack = [], [top]
    while stack:
        found.append(element := stack.pop())
        if element.tag not in _FRAME and isinstance(element.tag, str):
            stack.extend(element)
    return found


def _words(top: etree._Element) -> int:
    """How many letters and digits it shows, apart from menus and notices."""
    elements = _content(top)
    texts = [element.text for element in elements if element.tag not in _FRAME and isinstance(element.tag, str)]
    texts += [element.tail for element in elements[1:]]
    pieces = (piece for text in texts if text for piece in re.split(r"[.!…]", text.strip()[:LONGEST_TEXT]))
    return sum(sum(map(str.isalnum, piece)) for piece in pieces if not _PLACEHOLDER.search(piece))


def _is_bare(top: etree._Element) -> bool:
    """It holds no content. In an application's element, an image is a spinner or a logo."""
    kinds = ("iframe", "form", "video") if _is_mount(top) else (*_MEDIA, "a")
    return not _words(top) and not any(element.tag in kinds for element in _content(top))
