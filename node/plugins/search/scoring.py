"""A page's final score, as a multiple of the query's weight.

It uses no figure of the index that holds the page, so it is the same on any node, and compares between crawls.
"""

import math
from collections import Counter
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ringcrawl.node.plugins.search import analysis, filters, stemming
from ringcrawl.node.plugins.search.layout import Stored, code, lift, spaced
from ringcrawl.node.plugins.search.messages import RankPages, Weighing
from ringcrawl.node.plugins.search.query import Address, Fuzzy, ParsedQuery, Words, keys

_K1, _B = 1.2, 0.75
_FIELDS = (3.0, 1.5, 1.0, 0.2)  # title, anchors, content, menus
_ASTRIDE = 0.2  # the worth of characters that spell a Chinese word but belong to its neighbours
_MISSPELT, _SLIGHT = 0.5, 0.5
# Bonuses. People often seek a page by name, so a title that is the query beats one that holds its words. They were
# tuned with `benchmarks.relevance`.
_TITLE, _NAMED, _TITLE_IN_ORDER, _TEXT_IN_ORDER, _PAIRS = 2.0, 3.5, 0.5, 0.5, 0.3
_COMPLETE = 1.0  # for having all the words that matter
_STRAY = 0.3  # a frequency, for a page's length, below which a word may be there by chance
_MEANING, _UNRELATED = 8.0, 0.2  # for each unit of cosine above that of unrelated texts
PREFERRED = 2.0


def rarity(found: float, pages: float) -> float:
    return math.log(1 + (max(pages - found, 0) + 0.5) / (found + 0.5))


def weights(parsed: ParsedQuery, weighing: Weighing) -> dict[str, float]:
    sought = (key for leaf in parsed.sought for key in keys(leaf))
    return {key: weighing.rarity.get(key, 0.0) * (_SLIGHT if key in parsed.slight else 1) for key in sought}


def by_meaning(cosine: float) -> float:
    return _MEANING * max(0.0, cosine - _UNRELATED)


class Scorer:
    def __init__(self, parsed: ParsedQuery, request: RankPages) -> None:
        self._parsed, self._weighing = parsed, request.weighing
        self._weights = weights(parsed, request.weighing)
        self._whole = sum(self._weights.values())
        self._vector = {code(term): weight for term, weight in request.weighing.vector.items()}
        self._urls = {url for part in parsed.root.parts if isinstance(part, Address) for url in part.urls}
        self._preferred = [filters.site(host) for host in request.prefer]
        self._telling = {key for key in self._weights if key not in parsed.slight}
        # The more words are asked for, the likelier it is that only the longest pages have them all.
        self._stray = _STRAY * max(1, len(parsed.telling) - 2)
        self._readings: dict[str, _Reading] = {}

    def score(self, page: Stored, cosine: float) -> float:
        if self._vector:
            score = self._likeness(page)
        else:
            score = max(self._read_as(language, page) for language in page.terms) if self._whole else 1.0
            score = (score + by_meaning(cosine) + 30 * (page.url in self._urls)) * lift(page.importance)
        return score * (PREFERRED if any(filters.within(page.url, site) for site in self._preferred) else 1)

    def _read_as(self, language: str, page: Stored) -> float:
        """BM25F, with bonuses."""
        if not (reading := self._readings.get(language)):
            reading = self._readings[language] = _Reading(self._parsed, self._weighing, language)
        terms, ends = np.frombuffer(page.terms[language], np.uint32), np.array(page.ends)
        scales = [
            weight / (1 - _B + _B * length / max(mean, 1))
            for weight, length, mean in zip(_FIELDS, page.lengths, self._weighing.lengths, strict=True)
        ]
        score, titled, complete = 0.0, 0.0, 1.0
        for key, weight in self._weights.items():
            counts = reading.count(key, terms, ends, page.chinese)
            frequency = sum(count * scale for count, scale in zip(counts, scales, strict=True))
            score += weight / self._whole * frequency * (_K1 + 1) / (frequency + _K1)
            titled += weight / self._whole * min(counts[0], 1)
            complete *= min(1, frequency / self._stray) if key in self._telling else 1
        if self._parsed.name in page.names:
            score += _NAMED
        elif titled:
            covered = sum(map(reading.tokens.__contains__, terms[: page.lengths[0]].tolist())) / max(1, page.lengths[0])
            score += _TITLE * titled**2 * (0.25 + covered)
        title, content = terms[: ends[0]].tobytes(), terms[ends[1] : ends[2]].tobytes()
        if reading.row:
            score += _TITLE_IN_ORDER * (reading.row in title) + _TEXT_IN_ORDER * (reading.row in content)
        if reading.pairs:
            score += _PAIRS * sum(pair in content or pair in title for pair in reading.pairs) / len(reading.pairs)
        return score * (1 + _COMPLETE * complete)

    def _likeness(self, page: Stored) -> float:
        terms = np.frombuffer(next(iter(page.terms.values())), np.uint32)
        own = np.concatenate((terms[: page.ends[0]], terms[page.ends[1] : page.ends[2]]))
        counts = Counter(own[np.isin(own, list(self._vector))].tolist())
        return sum(self._vector[term] * (1 + math.log(count)) for term, count in counts.items()) / (page.norm or 1)


class _Reading:
    """The query in one language."""

    def __init__(self, parsed: ParsedQuery, weighing: Weighing, language: str) -> None:
        stem = stemming.stemmer(language)
        self._forms: dict[str, list[tuple[int, float]]] = {}  # with their worth
        self._cut: set[str] = set()  # the terms that the segmenter should see
        first: dict[str, str] = {}
        for leaf in parsed.sought:
            for key in keys(leaf):
                own = [form for form in weighing.forms.get(key, []) if stemming.language_of(form) in (language, None)]
                wrong = set(own) - {stem(leaf.word)} if isinstance(leaf, Fuzzy) else set()
                self._forms[key] = [(code(form), _MISSPELT if form in wrong else 1.0) for form in own]
                first[key] = next(iter(own), key)
                if isinstance(leaf, Words) and len(leaf.tokens) == len(key) == 2 and analysis.chinese(key):
                    self._cut.add(key)
        row = [first.get(token, token) for token in parsed.row]
        self.tokens = {*map(code, row), *(form for own in self._forms.values() for form, _ in own)}
        self.row = _in_a_row(row) if len(row) > 1 else b""
        telling = [leaf for leaf in parsed.sought if isinstance(leaf, Words) and not parsed.slight >= set(leaf.terms)]
        self.pairs = [_in_a_row([first.get(t, t) for t in (*a.tokens, *b.tokens)]) for a, b in pairwise(telling)]

    def count(self, key: str, terms: NDArray[np.uint32], ends: NDArray[np.intp], chinese: list[bytes]) -> list[float]:
        """Its frequency in each field."""
        counts = [0.0] * len(ends)
        for form, worth in self._forms[key]:
            if len(places := (terms == form).nonzero()[0]):
                for field, (start, end) in enumerate(pairwise([0, *places.searchsorted(ends).tolist()])):
                    counts[field] += worth * (end - start)
        if key in self._cut and any(counts):
            cut = (field.count(spaced([key])) for field in chinese)
            counts = [_ASTRIDE * count + (1 - _ASTRIDE) * own for count, own in zip(counts, cut, strict=True)]
        return counts


def _in_a_row(terms: list[str]) -> bytes:
    return np.array(list(map(code, terms)), np.uint32).tobytes()
