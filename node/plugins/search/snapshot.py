"""One index's answers, as of one commit."""

import heapq
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import msgspec
from tantivy import DocAddress, Occur, Query, Schema, Searcher

from ringcrawl.node.plugins.search import (
    DEFAULT_MODEL,
    analysis,
    filters,
    layout,
    meaning,
    spelling,
    stemming,
    stopwords,
)
from ringcrawl.node.plugins.search.collapse import collapse, unpack
from ringcrawl.node.plugins.search.matching import Matcher
from ringcrawl.node.plugins.search.messages import (
    Candidate,
    CountTerms,
    RankedPages,
    RankPages,
    ShownPages,
    ShowPages,
    Spread,
    TermCounts,
)
from ringcrawl.node.plugins.search.pagefile import PageFile
from ringcrawl.node.plugins.search.query import Doubt, Fuzzy, Words, keys, parse
from ringcrawl.node.plugins.search.scoring import Scorer, by_meaning, rarity
from ringcrawl.node.plugins.search.snippets import Snippets

_BY_HOST = {"terms": {"field": "site", "size": 100, "segment_size": 1000}}
_VECTOR, _LONE = 30, 10  # terms, and of them those that no other page here has
_MOST_CORRECTED, _LONG_WORD = 8, 8  # words of one query; and the letters from which two edits are allowed
_COMPARED, _NEAR = 500, 60  # passages that are compared with a query's vector, and pages that then join the matches
_MOST_DUPLICATES = 10_000  # that one query passes over
_RUNS_SENT = 2**21  # bytes; further pages are compared across nodes by exact text alone
_TITLES, _PATHS = 3, 5  # a page that more than these name as their canonical was named by a template
_FRONT = re.compile(r"/(?:(?:index|default|home)(?:\.\w+)?)?", re.IGNORECASE)


def _spread(host_ids: dict[str, Any]) -> Spread:
    counts = {int(bucket["key"]): float(bucket["doc_count"]) for bucket in host_ids["buckets"]}
    return Spread(counts, float(host_ids["sum_other_doc_count"]))


class IndexSnapshot:
    def __init__(self, name: str, schema: Schema, searcher: Searcher, pages: PageFile, model: str) -> None:
        self._name, self._schema, self._searcher, self._pages, self._model = name, schema, searcher, pages, model
        self._terms: dict[tuple[str, ...], Spread] = {}
        self._believed: dict[str, bool] = {}

    def count(self, request: CountTerms) -> TermCounts:
        parsed, forms = parse(request.query), dict[str, list[str]]()
        for leaf in parsed.leaves:
            if isinstance(leaf, Fuzzy):
                forms[leaf.key] = self._stems([leaf.word, *spelling.near(self._searcher, leaf.word, leaf.edits)])
            else:
                forms |= {term: self._forms(term) for term in leaf.terms}
        terms = {key: self._pages_with(*forms[key]) for leaf in parsed.sought for key in keys(leaf)}
        lacking = [word for word in parsed.correctable if request.correct and not terms[word].host_ids]
        unknown = {
            word: spelling.near(self._searcher, word, 1 + (len(word) >= _LONG_WORD))
            for word in lacking[:_MOST_CORRECTED]
        }
        spelt = [doubt.term for doubt in parsed.doubts if self._spells(doubt)]
        if request.like and (page := self._pages.stored(request.like)):
            return TermCounts(*self._sizes, terms, forms, unknown, spelt, self._vector(page), page.fingerprint)
        return TermCounts(*self._sizes, terms, forms, unknown, spelt)

    def rank(self, request: RankPages) -> RankedPages:
        parsed, meant = parse(request.query), self._meant(request)
        matcher, scorer = Matcher(self._schema, self._searcher, parsed, request), Scorer(parsed, request)
        query = matcher.query(True, {})
        loose = len(parsed.telling) > 1 and not self._searcher.search(query, 1, count=False).hits
        if loose or not request.by_date:  # a list by date has no ranking to sink the pages with few of the words
            query = matcher.query(False, {} if meant is None else self._near(meant))
        first = self._search(query, request.by_date, 0, 2 * request.depth)
        candidates = (self._candidate(*hit, scorer, meant) for hit in self._hits(query, request, first))
        found = collapse(filter(None, candidates), request.depth)
        sent = 0
        for n, page in enumerate(found):
            if page.fingerprint and (sent := sent + len(page.fingerprint)) > _RUNS_SENT:
                brief = msgspec.structs.replace(unpack(page.fingerprint), runs=b"", bands=[], title=[], shown=[])
                found[n] = msgspec.structs.replace(page, fingerprint=msgspec.msgpack.encode(brief))
        return RankedPages(self._name, found, first.count, loose)

    def show(self, request: ShowPages) -> ShownPages:
        if not (urls := request.urls.get(self._name)):
            return ShownPages([])
        snippets = Snippets(parse(request.query), request.weighing)
        pages = filter(None, map(self._pages.stored, urls))
        return ShownPages([snippets.hit(page, self._pages.text(page.url)) for page in pages])

    @cached_property
    def _stemmers(self) -> list[str]:
        return sorted(language for language, _ in self._searcher.terms_with_prefix("stemmers", ""))

    def _stems(self, words: list[str]) -> list[str]:
        """Those that are here."""
        stems = dict.fromkeys(stemming.stemmer(language)(word) for word in words for language in self._stemmers)
        return [stem for stem in stems if self._searcher.doc_freq("all", stem)]

    def _forms(self, word: str) -> list[str]:
        if not stemming.inflects(word):
            return [word]
        return self._stems([word, *sorted(spelling.variants(self._searcher, word))])

    def _spells(self, doubt: Doubt) -> bool:
        query = self._any([doubt.term])
        if doubt.beside:
            query = query.and_must_match(self._any(form for word in doubt.beside for form in self._forms(word)))
        return bool(self._searcher.search(query, 1, count=False).hits)

    def _meant(self, request: RankPages) -> meaning.Vector | None:
        """The vector of the plain words, if they are to be searched by meaning."""
        parsed = parse(request.meaning)
        if not (self._model and parsed.optional) or request.by_date or request.weighing.vector:
            return None
        words = [leaf for leaf in parsed.sought if isinstance(leaf, Words)]
        foreign = stopwords.foreign(parsed.row) or not analysis.bare("".join(parsed.row)).isascii()
        if not words or (foreign and self._model == DEFAULT_MODEL):  # to which all foreign texts look alike
            return None
        return meaning.embedded(self._model, " ".join(parsed.row))

    @cached_property
    def _signs(self) -> meaning.Signs:
        return meaning.Signs(self._pages.all_vectors(), meaning.load(self._model).size)

    def _near(self, meant: meaning.Vector) -> dict[str, float]:
        pages = self._pages.vectors_at(self._signs.nearest(meant, _COMPARED))
        nearest = heapq.nlargest(_NEAR, ((by_meaning(meaning.similarity(meant, data)), url) for url, data in pages))
        return {url: earned for earned, url in nearest if earned}

    def _search(self, query: Query, by_date: bool, start: int, size: int) -> Any:
        order, weight = ("newness", None) if by_date else (None, "lift")
        return self._searcher.search(query, size, True, order, start, weight_by_field=weight)

    def _hits(self, query: Query, request: RankPages, first: Any) -> Iterator[tuple[float, DocAddress]]:
        """Further ones are sought only if duplicates use up the first."""
        yield from first.hits
        start = 2 * request.depth
        while start < min(first.count, request.depth + _MOST_DUPLICATES):
            yield from self._search(query, request.by_date, start, 3 * start).hits
            start *= 4

    def _candidate(
        self, place: float, address: DocAddress, scorer: Scorer, meant: meaning.Vector | None
    ) -> Candidate | None:
        if not (page := self._page(address)):
            return None
        canonical = page.canonical if page.canonical and self._believes(page.canonical) else ""
        score = scorer.score(page, 0.0 if meant is None else meaning.similarity(meant, self._pages.vectors(page.url)))
        return Candidate(page.url, float(place), score, page.importance, canonical, page.fingerprint)

    def _believes(self, canonical: str) -> bool:
        if canonical not in self._believed:
            hits = self._searcher.search(Query.term_query(self._schema, "canonical", canonical, "basic"), 20).hits
            pages = [page for _, address in hits if (page := self._page(address))]
            texts = {page.fingerprint for page in pages}
            paths = {page.url.partition("?")[0] for page in pages}
            self._believed[canonical] = (
                bool(filters.addresses(canonical))
                and not _FRONT.fullmatch(filters.path(canonical))
                and len({page.title for page in pages}) <= _TITLES
                and min(len(texts), len(paths)) <= _PATHS
            )
        return self._believed[canonical]

    def _page(self, address: DocAddress) -> layout.Stored | None:
        return self._pages.stored(self._searcher.doc(address)["url"][0])

    def _any(self, terms: Iterable[str]) -> Query:
        return Query.boolean_query([(Occur.Should, Query.term_query(self._schema, "all", t, "basic")) for t in terms])

    def _pages_with(self, *forms: str) -> Spread:
        """Unlike tantivy's own frequencies, this leaves out deleted pages."""
        if not (spread := self._terms.get(forms)):
            if len(self._terms) > 2000:
                self._terms.clear()
            found = self._searcher.aggregate(self._any(forms), {"sites": _BY_HOST})
            spread = self._terms[forms] = _spread(found["sites"])
        return spread

    @cached_property
    def _sizes(self) -> tuple[Spread, list[Spread]]:
        sums = {name: {"sum": {"field": name}} for name in layout.LENGTHS}
        found = self._searcher.aggregate(Query.all_query(), {"sites": {**_BY_HOST, "aggs": sums}, **sums})
        lengths = []
        for name in layout.LENGTHS:
            host_ids = {int(bucket["key"]): float(bucket[name]["value"]) for bucket in found["sites"]["buckets"]}
            lengths.append(Spread(host_ids, (found[name]["value"] or 0.0) - sum(host_ids.values())))
        return _spread(found["sites"]), lengths

    def _vector(self, page: layout.Stored) -> dict[str, float]:
        """Its heaviest terms by TF-IDF, at unit length."""
        folded = analysis.fold(analysis.clean(f"{page.title} {layout.blanked(self._pages.text(page.url), page.menus)}"))
        counts = Counter([*map(stemming.stemmer(next(iter(page.terms))), analysis.words(folded))])
        counts.update(analysis.compounds(folded))
        size = self._searcher.doc_freq("tags", filters.EVERY)
        own = self._searcher.doc_freq("url", page.url)  # with its deleted versions
        weights, lone = dict[str, float](), dict[str, float]()
        for term, count in counts.most_common(2000):
            if len(term) > 1 and not (analysis.chinese(term) and layout.spaced([term]) not in page.chinese[2]):
                found = self._searcher.doc_freq("all", term)
                (weights if found > own else lone)[term] = (1 + math.log(count)) * rarity(found, size)
        # A term of this page alone may find nothing, but another node may have it.
        few = max(_LONE, _VECTOR - len(weights))
        weights |= {term: 0.3 * lone[term] for term in heapq.nlargest(few, lone, key=lone.__getitem__)}
        heaviest = heapq.nlargest(_VECTOR, weights, key=weights.__getitem__)
        norm = math.hypot(*(weights[term] for term in heaviest))
        return {term: weights[term] / norm for term in heaviest}
