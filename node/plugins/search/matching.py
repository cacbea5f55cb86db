"""A parsed query as tantivy's, which finds the matches and orders them roughly."""

from tantivy import FieldType, Occur, Query, Schema, Searcher

from ringcrawl.node.plugins.search import analysis
from ringcrawl.node.plugins.search.filters import EVERY, Dated, Tagged
from ringcrawl.node.plugins.search.messages import Weighing
from ringcrawl.node.plugins.search.query import Address, Fuzzy, Group, Not, ParsedQuery, Part, Words
from ringcrawl.node.plugins.search.scoring import rarity

_NAMED = 4  # about the most that BM25 gives in two fields, so that a page with the name is among those scored again


def fuzzy(schema: Schema, part: Fuzzy) -> Query:
    return Query.fuzzy_term_query(schema, "spellings", part.word, part.edits)


def _unscored(query: Query) -> Query:
    return Query.const_score_query(query, 0.0)


def _any(queries: list[Query], least: int = 1) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries], least)


class Matcher:
    def __init__(self, schema: Schema, searcher: Searcher, weighing: Weighing) -> None:
        self._schema, self._searcher, self._weighing = schema, searcher, weighing
        self._size = searcher.doc_freq("tags", EVERY)  # with deleted pages, as tantivy counts

    def strict(self, parsed: ParsedQuery) -> Query:
        clauses = [(Occur.Must, self._part(parsed.root))]
        if vector := self._weighing.vector:
            clauses.append((Occur.Must, _any([self._term("all", term, weight) for term, weight in vector.items()])))
        elif not parsed.sought:
            clauses.append((Occur.Must, Query.all_query()))  # scores 1, for importance to multiply
        return Query.boolean_query(clauses + self._titles(parsed))

    def loose(self, parsed: ParsedQuery) -> Query | None:
        """For pages with at least half of the terms."""
        terms = self._terms(parsed)
        if not parsed.plain or self._weighing.vector or len(terms) < 2:
            return None
        if len(parsed.sought) == 1 and not analysis.unspaced(terms[0]):
            return None
        rest = Group(tuple(part for part in parsed.root.parts if not isinstance(part, Words)), every=True)
        some = _any([self._term("all", term) for term in terms], (len(terms) + 1) // 2)
        return Query.boolean_query([(Occur.Must, some), (Occur.Must, self._part(rest)), *self._titles(parsed)])

    def _terms(self, parsed: ParsedQuery) -> list[str]:
        return list(dict.fromkeys(term for leaf in parsed.sought if isinstance(leaf, Words) for term in leaf.terms))

    def _titles(self, parsed: ParsedQuery) -> list[tuple[Occur, Query]]:
        queries = [self._term("title", term) for term in self._terms(parsed)]
        queries += [query for leaf in parsed.sought if isinstance(leaf, Fuzzy) for query in self._spelt("title", leaf)]
        named = Query.term_query(self._schema, "names", parsed.name, "basic")
        queries.append(Query.const_score_query(named, _NAMED * sum(self._weighing.rarity.values())))
        return [(Occur.Should, query) for query in queries]

    def _spelt(self, field: str, part: Fuzzy) -> list[Query]:
        weight = self._weighing.rarity.get(part.key, 1.0)
        return [self._term(field, term, weight) for term in self._weighing.spellings.get(part.key, [])]

    def _term(self, field: str, term: str, weight: float | None = None) -> Query:
        """With the ring's weight in place of this index's."""
        weight = self._weighing.rarity.get(term, 1.0) if weight is None else weight
        local = rarity(self._searcher.doc_freq(field, term), self._size)
        return Query.boost_query(Query.term_query(self._schema, field, term, "freq"), weight / local)

    def _part(self, part: Part) -> Query:
        schema = self._schema
        match part:
            case Words():
                return self._words(part)
            case Fuzzy():
                return _any([Query.const_score_query(fuzzy(schema, part), 0.01), *self._spelt("all", part)])
            case Address():
                page = Query.const_score_query(Query.term_set_query(schema, "url", list(part.urls)), 1e4)
                return _any([page, self._words(part.words)])
            case Tagged():
                query = _any([Query.term_query(schema, "tags", tag, "basic") for tag in part.tags])
                if part.path:
                    prefix = "".join(f"\\x{{{ord(char):x}}}" for char in part.path)
                    query = query.and_must_match(Query.regex_query(schema, "path", prefix + ".*"))
                return _unscored(query)
            case Dated():
                dates = Query.range_query(schema, "date", FieldType.Integer, part.start, part.end, include_upper=False)
                return _unscored(dates) if part.start < part.end else Query.empty_query()
            case Not():
                return self._part(Group((part,), every=True))
            case Group(every=False):
                return _any([self._part(inner) for inner in part.parts])
            case Group():
                wanted = [self._part(inner) for inner in part.parts if not isinstance(inner, Not)]
                clauses = [(Occur.Must, query) for query in wanted or [_unscored(Query.all_query())]]
                clauses += [(Occur.MustNot, self._part(inner.part)) for inner in part.parts if isinstance(inner, Not)]
                return Query.boolean_query(clauses)

    def _words(self, part: Words) -> Query:
        terms = [self._term("all", term) for term in part.terms]
        if len(part.tokens) == 1 or part.terms == ("".join(part.tokens),):
            return terms[-1]  # a word, a name such as __init__, or a pair of characters
        phrase = _unscored(Query.phrase_query(self._schema, "all", list(part.tokens)))
        return Query.boolean_query([(Occur.Must, phrase), *((Occur.Should, term) for term in terms)])
