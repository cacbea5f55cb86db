"""A page's final score. It uses no figure of the index that holds the page, so it is the same on any node."""

import math

from ringcrawl.node.plugins.search import analysis
from ringcrawl.node.plugins.search.layout import Passage, Stored, lift, spaced
from ringcrawl.node.plugins.search.messages import Weighing
from ringcrawl.node.plugins.search.query import Address, ParsedQuery, Words

_K1, _B = 1.2, 0.75
_FIELDS = (3.0, 1.5, 1.0)  # title, anchors, text
_ASTRIDE = 0.2  # the worth of characters that spell a Chinese word but belong to its neighbours
_MISSPELT = 0.5
# Bonuses, as multiples of the query's weight. People often seek a page by name, so a title that is the query beats one
# that holds its words, and word order only settles close cases. They were tuned with `benchmarks.relevance`.
_TITLE, _NAMED, _TITLE_IN_ORDER, _TEXT_IN_ORDER = 2.0, 3.5, 0.5, 0.2


def rarity(found: float, pages: float) -> float:
    return math.log(1 + (max(pages - found, 0) + 0.5) / (found + 0.5))


class Scorer:
    def __init__(self, parsed: ParsedQuery, weighing: Weighing) -> None:
        self._lengths, self._name = weighing.lengths, parsed.name
        self._vector = [(spaced([term]), weight) for term, weight in weighing.vector.items()]
        self._urls = {url for part in parsed.root.parts if isinstance(part, Address) for url in part.urls}
        # For each term: its weight, and its forms with their worth and whether the segmenter should see them.
        self._terms: dict[str, tuple[float, list[tuple[bytes, float, bool]]]] = {}
        row: list[str] = []
        self._tokens: set[bytes] = set()
        for leaf in parsed.sought:
            if isinstance(leaf, Words):
                row += leaf.tokens
                for term in leaf.terms:
                    cut = len(leaf.tokens) == len(term) == 2 and analysis.chinese(term)
                    self._terms[term] = weighing.rarity.get(term, 0.0), [(spaced([term]), 1.0, cut)]
            else:
                terms, typed = weighing.spellings.get(leaf.key, []), analysis.stem(leaf.word)
                forms = [(spaced([term]), 1.0 if term == typed else _MISSPELT, False) for term in terms]
                self._terms[leaf.key] = weighing.rarity.get(leaf.key, 0.0), forms
                self._tokens.update(map(str.encode, terms))
        self._tokens.update(map(str.encode, row))
        self._row = spaced(row) if len(row) > 1 else b""
        self._whole = sum(weight for weight, _ in self._terms.values())

    def score(self, page: Stored) -> float:
        if self._vector:
            return self._cosine(page)
        if not self._whole:
            return lift(page.importance)
        title, _, text = page.passages
        scales = [
            weight / (1 - _B + _B * passage.length / max(mean, 1))
            for weight, passage, mean in zip(_FIELDS, page.passages, self._lengths, strict=True)
        ]
        score = titled = 0.0
        for weight, forms in self._terms.values():
            counts = [_frequency(passage, forms) for passage in page.passages]
            frequency = counts[0] * scales[0] + counts[1] * scales[1] + counts[2] * scales[2]
            score += weight * frequency * (_K1 + 1) / (frequency + _K1)
            titled += weight * min(counts[0], 1)
        if self._name in page.names:
            score += _NAMED * self._whole
        elif titled:
            covered = sum(map(self._tokens.__contains__, title.terms.split()[: title.length])) / title.length
            score += _TITLE * titled * (0.25 + covered * titled / self._whole)
        if self._row:
            in_order = _TITLE_IN_ORDER * (self._row in title.terms) + _TEXT_IN_ORDER * (self._row in text.terms)
            score += self._whole * in_order
        return (score + 10 * self._whole * (page.url in self._urls)) * lift(page.importance)

    def _cosine(self, page: Stored) -> float:
        title, _, text = page.passages
        counts = ((title.terms.count(term) + text.terms.count(term), weight) for term, weight in self._vector)
        return sum(weight * (1 + math.log(count)) for count, weight in counts if count) / page.norm


def _frequency(passage: Passage, forms: list[tuple[bytes, float, bool]]) -> float:
    total = 0.0
    for form, weight, cut in forms:
        count = passage.terms.count(form)
        total += weight * (_ASTRIDE * count + (1 - _ASTRIDE) * passage.chinese.count(form) if cut and count else count)
    return total
