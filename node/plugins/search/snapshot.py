"""One index's answers, as of one commit."""

import heapq
import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import msgspec
from tantivy import DocAddress, Document, Query, Schema, Searcher

from ringcrawl.node.plugins.search import analysis, filters, layout
from ringcrawl.node.plugins.search.collapse import collapse, unpack
from ringcrawl.node.plugins.search.matching import Matcher, fuzzy
from ringcrawl.node.plugins.search.messages import (
    Candidate,
    CountTerms,
    Hit,
    RankedPages,
    RankPages,
    ShownPages,
    ShowPages,
    Spread,
    TermCounts,
)
from ringcrawl.node.plugins.search.query import Words, parse
from ringcrawl.node.plugins.search.scoring import Scorer, rarity
from ringcrawl.node.plugins.search.snippets import Snippets
from ringcrawl.node.plugins.search.spelling import spellings

_BY_HOST = {"terms": {"field": "site", "size": 100, "segment_size": 1000}}
_VECTOR, _LONE = 30, 10  # terms, and of them those that no other page here has
_MOST_DUPLICATES = 10_000  # that one query passes over
_RUNS_SENT = 2**21  # bytes; further pages are compared across nodes by exact text alone
_TITLES, _PATHS = 3, 5  # a page that more than these name as their canonical was named by a template
_FRONT = re.compile(r"/(?:(?:index|default|home)(?:\.\w+)?)?", re.IGNORECASE)


def _spread(host_ids: dict[str, Any]) -> Spread:
    counts = {int(bucket["key"]): float(bucket["doc_count"]) for bucket in host_ids["buckets"]}
    return Spread(counts, float(host_ids["sum_other_doc_count"]))


class IndexSnapshot:
    def __init__(self, name: str, schema: Schema, searcher: Searcher) -> None:
        self._name, self._schema, self._searcher = name, schema, searcher
        self._terms: dict[str, Spread] = {}
        self._believed: dict[str, bool] = {}

    def count(self, request: CountTerms) -> TermCounts:
        terms: dict[str, Spread] = {}
        spelt = {}
        for leaf in parse(request.query).sought:
            if isinstance(leaf, Words):
                terms |= {term: self._pages_with(term) for term in leaf.terms}
            else:
                terms[leaf.key] = self._matches(fuzzy(self._schema, leaf))
                spelt[leaf.key] = spellings(self._schema, self._searcher, leaf)
        pages, lengths = self._sizes
        if not (request.like and (document := self._document(request.like))):
            return TermCounts(pages, lengths, terms, spelt)
        page = layout.stored(document)
        return TermCounts(pages, lengths, terms, spelt, self._vector(page), page.fingerprint)

    def rank(self, request: RankPages) -> RankedPages:
        parsed = parse(request.query)
        matcher = Matcher(self._schema, self._searcher, request.weighing)
        query, loose = matcher.strict(parsed), False
        first = self._search(query, request.by_date, 0, 2 * request.depth)
        if not first.hits and (looser := matcher.loose(parsed)):
            query, loose = looser, True
            first = self._search(query, request.by_date, 0, 2 * request.depth)
        scorer = Scorer(parsed, request.weighing)
        found = collapse((self._candidate(*hit, scorer) for hit in self._hits(query, request, first)), request.depth)
        sent = 0
        for n, page in enumerate(found):
            if page.fingerprint and (sent := sent + len(page.fingerprint)) > _RUNS_SENT:
                brief = msgspec.structs.replace(unpack(page.fingerprint), runs=b"", bands=[], title=[], shown=[])
                found[n] = msgspec.structs.replace(page, fingerprint=msgspec.msgpack.encode(brief))
        return RankedPages(self._name, found, first.count, loose)

    def show(self, request: ShowPages) -> ShownPages:
        urls = request.urls.get(self._name, [])
        snippets = Snippets(parse(request.query), request.weighing) if urls else None
        hits = []
        for url in urls:
            if snippets and (document := self._document(url)):
                page = layout.stored(document)
                snippet, highlights = snippets.of(document["text"][0].decode())
                hits.append(Hit(url, page.title, snippet, 0.0, highlights, page.type, page.language, page.date))
        return ShownPages(hits)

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

    def _candidate(self, place: float, address: DocAddress, scorer: Scorer) -> Candidate:
        page = layout.stored(self._searcher.doc(address))
        canonical = page.canonical if page.canonical and self._believes(page.canonical) else ""
        return Candidate(page.url, float(place), scorer.score(page), page.importance, canonical, page.fingerprint)

    def _believes(self, canonical: str) -> bool:
        if canonical not in self._believed:
            pages = [layout.stored(document) for document in self._documents("canonical", canonical, 20)]
            texts = {page.fingerprint for page in pages}
            paths = {page.url.partition("?")[0] for page in pages}
            self._believed[canonical] = (
                bool(filters.addresses(canonical))
                and not _FRONT.fullmatch(filters.path(canonical))
                and len({page.title for page in pages}) <= _TITLES
                and min(len(texts), len(paths)) <= _PATHS
            )
        return self._believed[canonical]

    def _documents(self, field: str, value: str, limit: int) -> list[Document]:
        hits = self._searcher.search(Query.term_query(self._schema, field, value, "basic"), limit, count=False).hits
        return [self._searcher.doc(address) for _, address in hits]

    def _document(self, url: str) -> Document | None:
        return next(iter(self._documents("url", url, 1)), None)

    def _matches(self, query: Query) -> Spread:
        """Unlike tantivy's own frequencies, this leaves out deleted pages."""
        return _spread(self._searcher.aggregate(query, {"sites": _BY_HOST})["sites"])

    def _pages_with(self, term: str) -> Spread:
        if not (spread := self._terms.get(term)):
            if len(self._terms) > 2000:
                self._terms.clear()
            spread = self._terms[term] = self._matches(Query.term_query(self._schema, "all", term, "basic"))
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
        title, _, text = page.passages
        counts = Counter((title.terms + text.terms).decode().split())
        size = self._searcher.doc_freq("tags", filters.EVERY)
        own = self._searcher.doc_freq("url", page.url)  # with its deleted versions
        weights, lone = dict[str, float](), dict[str, float]()
        for term, count in counts.most_common(2000):
            if len(term) > 1 and not (analysis.chinese(term) and layout.spaced([term]) not in text.chinese):
                found = self._searcher.doc_freq("all", term)
                (weights if found > own else lone)[term] = (1 + math.log(count)) * rarity(found, size)
        # A term of this page alone may find nothing, but another node may have it.
        few = max(_LONE, _VECTOR - len(weights))
        weights |= {term: 0.3 * lone[term] for term in heapq.nlargest(few, lone, key=lone.__getitem__)}
        heaviest = heapq.nlargest(_VECTOR, weights, key=weights.__getitem__)
        norm = math.hypot(*(weights[term] for term in heaviest))
        return {term: weights[term] / norm for term in heaviest}
