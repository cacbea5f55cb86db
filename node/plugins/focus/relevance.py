"""How much a page is about the topic, and how promising each of its links is."""

from collections.abc import Iterator, Sequence
from functools import cache

from ringcrawl.node.parse.derive.boilerplate import HEADINGS
from ringcrawl.node.parse.own_text import anchors, opening, own_text
from ringcrawl.node.parse.reading import Reading
from ringcrawl.node.plugins.focus.topic import Terms, Topic, url_words

_ANCHOR, _ADDRESS, _NEARBY, _PAGE = 0.35, 0.15, 0.15, 0.35  # the shares in a link's promise
_BLOCKS = ("p", "li", "dt", "dd", "tr", "div", "article", "section", "figure", *HEADINGS)
_SEQUELS = frozenset({"next", "prev", "previous", "up"})
_BESIDE = 5  # links on each side of an example
_NEAR = 150  # characters on each side of a link


def annotate(page: Reading, argument: tuple[int, Terms, Sequence[str]]) -> None:
    epoch, terms, examples = argument
    if page.type in ("style", "script") or (page.document.sitemap and page.type != "html"):
        return
    topic = Topic(terms)
    mention = cache(topic.mention)
    page.slots["score"] = score = topic.score(*own_text(page))
    nearby: dict[str, float] = {}
    for url, near, heading in _surroundings(page):
        nearby[url] = max(nearby.get(url, 0.0), mention(near), 0.7 * mention(heading))
    named: dict[str, float] = {}
    for link in page.links:
        named[link.url] = max(named.get(link.url, 0.0), mention(link.text[: 2 * _NEAR]))
    for url, kinship in _placed_well(page, list(named), examples):
        named[url] = max(named.get(url, 0.0), kinship)
        nearby[url] = max(nearby.get(url, 0.0), kinship)
    promises = {
        url: _ANCHOR * anchor + _ADDRESS * mention(url_words(url)) + _NEARBY * nearby.get(url, 0.0) + _PAGE * score
        for url, anchor in named.items()
    }
    page.annotations["focus"] = epoch, {url: round(1000 * promise) for url, promise in promises.items()}


def _placed_well(page: Reading, urls: list[str], examples: Sequence[str]) -> Iterator[tuple[str, float]]:
    """Links whose place says as much as an anchor could: the page's sequels, and those listed beside an example."""
    for element, url in anchors(page, "a", "link"):
        if url and not _SEQUELS.isdisjoint(element.get("rel", "").lower().split()):
            yield url, float(page.slots.get("score", 0.0))
    known = set(examples) - {page.document.url}
    for place in (place for place, url in enumerate(urls) if url in known):
        for other in range(max(0, place - _BESIDE), min(len(urls), place + _BESIDE + 1)):
            yield urls[other], 1 - abs(other - place) / (2 * _BESIDE)


def _surroundings(page: Reading) -> Iterator[tuple[str, str, str]]:
    """Each link's URL, the text around it, and the heading above it."""
    heading, block_text = "", cache(opening)
    for element, url in anchors(page, "a", *HEADINGS):
        if element.tag != "a":
            heading = opening(element)[:_NEAR]
        elif url and (parent := element.getparent()) is not None:
            near = block_text(next(element.iterancestors(*_BLOCKS), parent))
            if len(near) > 2 * _NEAR:
                previous = element.getprevious()
                before = parent.text if previous is None else previous.tail
                near = f"{(before or '')[-_NEAR:]} {(element.tail or '')[:_NEAR]}"
            yield url, near, heading
